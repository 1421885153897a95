import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { claimAddress } from '../../src/main/tools/mail/addresses.ts';
import { mailSetOf } from '../../src/main/tools/mail/environment.ts';
import { getSession } from '../../src/main/sessions/session.ts';
import { git, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';
import { isExpected } from '../support/programs.ts';
import { PROJECT, taskFile } from '../support/task-team.ts';
import { PATIENCE, seating } from './seating.ts';

const RESET = 'export PATH=/usr/bin:/bin FLEET_MAIL_FROM=worker:stale QUARTERDECK_HOME=/nowhere MINE=kept\n';
const START_UP_FILES = { bash: '.bash_profile', dash: '.profile', zsh: '.zshrc', fish: '.config/fish/config.fish' };

test.for(Object.keys(START_UP_FILES))(
  '%s keeps the mail set-up after start-up files reset it',
  async (shell, { skip }) => {
    skip(!isExpected(shell));
    const { open, run, home } = seating({ dotfiles: { [START_UP_FILES[shell]]: RESET }, env: { SHELL: shell } });
    const line = 'echo "<$MINE $FLEET_MAIL_FROM $QUARTERDECK_HOME>"; command -v fleet-mail';
    const [typed, given] = [await open({ name: 'worker:a' }), await run(line, { name: 'worker:b' })];
    await typed.type(line);
    for (const { name, screen } of [typed, given]) {
      await expect.poll(screen, PATIENCE).toContain(`<kept ${name} ${home}>\r\n${home}/seats/bin/fleet-mail`);
    }
  },
);

test('the first seat is the lead and later ones work for it, under names that are free and can be mailed', async () => {
  const { run, open, seats, engine, environment } = seating({
    workspace: join(makeFolder(onTestFinished, { '.Mon Café/a': '' }), '.Mon Café'),
  });
  const print = 'echo "$FLEET_MAIL_FROM > $FLEET_MAIL_TO, $FLEET_LEAD_MAILBOX, $FLEET_PROJECT_KEY."';
  await (await run(print)).shows('mon-cafe-project-lead > conductor, mon-cafe-project-lead, mon-cafe.');
  await (await run(print)).shows('worker:1 > mon-cafe-project-lead, mon-cafe-project-lead, mon-cafe.');

  await expect(open({ name: ' worker:1 ' })).rejects.toThrow('open already');
  for (const name of ['', 'bob', 'worker:a b', 'worker:../x']) {
    await expect(open({ name })).rejects.toThrow('cannot be a mailbox');
  }
  for (const name of ['conductor', ' coordinator']) await expect(open({ name })).rejects.toThrow('your own mailbox');
  await expect(open({ lead: 'conductor' })).rejects.toThrow('is not a lead');
  await expect(run('  ')).rejects.toThrow('Type the command');
  await expect(open({ inWorktree: true })).rejects.toThrow('no git commit');
  expect(seats.list()).toHaveLength(2);
  expect(await engine.invoke('mail.leads', { mailSet: mailSetOf(environment) })).toEqual(['mon-cafe-project-lead']);
});

test('a seat that cannot start leaves no worktree and no branch behind', async () => {
  const { open, home, workspace } = seating({ workspace: makeRepository(onTestFinished, { 'a.txt': 'a' }) });
  writeFiles(home, { seats: 'A file, where the folder of the launchers belongs.' });
  await expect(open({ inWorktree: true })).rejects.toThrow('seats');
  expect(git(workspace, 'branch')).toBe('* main\n');
  expect(git(workspace, 'worktree', 'list').trim().split('\n')).toHaveLength(1);
});

test('a seat and a built-in agent never share a mailbox, whichever comes first', async () => {
  const { engine, environment, workspace, seats, open } = seating();
  const { sessionId } = await engine.invoke('sessions.create', { workspace });
  claimAddress(engine.services.store, sessionId, { mailSet: mailSetOf(environment), role: 'worker', stem: 'mend' });
  expect(seats.offer({ workspace, taskId: 'mend' }).name).toBe('worker:mend-2');
  await expect(open({ name: 'worker:mend' })).rejects.toThrow("Quarterdeck's own agents");

  await open({ name: 'worker:quiet', program: 'command', command: 'true' });
  claimAddress(engine.services.store, sessionId, { mailSet: mailSetOf(environment), role: 'worker', stem: 'quiet' });
  expect(getSession(engine.services.store, sessionId).address).toBe('worker:quiet-2');
});

test("the app's own variables stay out, and no other child of the app holds the pty", async () => {
  const env = { ELECTRON_RUN_AS_NODE: '1', CHROME_DESKTOP: 'x', npm_config_prefix: '/x', TMUX: 'x', EDITOR: 'ed' };
  const { open, run, workspace } = seating({ env });
  await open();
  const seat = await run('env > variables; ls -l /dev/fd/ > descriptors; exit 3');
  expect(await seat.keeper.ask('ending')).toEqual({ isClean: false, text: 'Exited with code 3' });
  const variables = readFileSync(join(workspace, 'variables'), 'utf8');
  expect(Object.keys(env).filter((name) => variables.includes(`${name}=`))).toEqual(['EDITOR']);
  expect(readFileSync(join(workspace, 'descriptors'), 'utf8')).not.toContain('ptmx');
});

test('with no window, queries are answered in order, and a flood ends whole and is caught up with in one read', async () => {
  const { run } = seating();
  const asking = await run(String.raw`stty -echo; printf '\e[H\e]11;?\a\e[6n'; read -rd R reply; printf %q "$reply"`);
  await asking.shows(String.raw`\E]11;rgb:0e0e/1111/1616\E\\\E[1;1`);

  const flood = await run('seq 100000');
  await flood.keeper.ask('ending');
  await flood.shows('99999\r\n100000');
  const { text, redraw } = await flood.keeper.ask('read', 0);
  expect(redraw).toEqual({ cols: 400, rows: 24 });
  expect(text.length).toBeLessThan(50_000);
});

test('an installed preset gets the mail rules and the task as arguments, unread by any shell', async () => {
  const script = `#!/bin/sh\n[ "$1" = --help ] && exec echo '  --no-daemon'\nprintf '%s\\0' "$@" > "$0.given"\n`;
  const programs = makeFolder(onTestFinished, { claude: script, codex: script, pi: script });
  for (const name of ['claude', 'codex']) chmodSync(join(programs, name), 0o755);
  const { seats, engine, workspace, open } = seating({
    workspace: makeRepository(onTestFinished, PROJECT),
    dotfiles: { '.bash_profile': `PATH="${programs}:$PATH"` },
    env: { PATH: `${programs}:/usr/bin:/bin` },
  });
  expect(seats.offer({ workspace }).presets).toEqual(['claude', 'codex']);

  const body = `Print "$(date)" and \`id\`; it's \\ fine.`;
  const text = taskFile({ body: { text: body } });
  await engine.invoke('tasks.start', { workspace, text, driver: 'manual', pipeline: false });
  async function argumentsOf(program) {
    await open({ program, taskId: 'mend', name: `worker:${program}` });
    const file = join(programs, `${program}.given`);
    await expect.poll(() => existsSync(file) && readFileSync(file, 'utf8'), PATIENCE).toMatch(/uncommitted\.\0$/);
    return readFileSync(file, 'utf8').split('\0').slice(0, -1);
  }
  const rules = expect.stringMatching(/^Your mailbox is worker:\w+.*fleet-mail ack/s);
  expect(await argumentsOf('claude')).toEqual(['--append-system-prompt', rules, expect.stringContaining(body)]);
  const codex = await argumentsOf('codex');
  expect(codex).toEqual(['--no-daemon', rules]);
  expect(codex[1]).toContain(body);
});
