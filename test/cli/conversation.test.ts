import { spawn } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import xterm from '@xterm/headless';
import { expect, test } from 'vitest';
import { atTerminal, LAUNCHER, listedRuns, quarterdeck, watch } from '../support/command-line.ts';
import { gate, makeWorld } from '../support/deck.ts';
import { png } from '../support/images.ts';
import { admiral, handIn, items, leaderRequests, team } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const settings = { shell: { real_shell: 'never' } };
const commandOf = ({ workspace }) => `'${process.execPath}' '${LAUNCHER}' -C '${workspace}'`;

/** On a real pseudo-terminal, whose output an emulator draws, so that a test sees what a person would. */
function chat(world, words = '') {
  const screen = new xterm.Terminal({ cols: 80, rows: 24, allowProposedApi: true });
  const line = `stty cols 80 rows 24; exec ${commandOf(world)} chat ${words}`;
  const { child, ended } = watch(spawn('script', ['-qec', line, '/dev/null'], { env: world.environment }));
  child.stdout.on('data', (text) => screen.write(text));
  const shown = () => {
    const { active } = screen.buffer;
    const rows = Array.from({ length: active.length }, (_, row) => active.getLine(row));
    return rows
      .map((row) => (row.isWrapped ? '' : '\n') + row.translateToString(true))
      .join('')
      .trimEnd();
  };
  const sees = (text) => expect.poll(shown, { timeout: 20_000 }).toMatch(text);
  const type = (keys) => child.stdin.write(keys);
  return {
    shown,
    sees,
    type,
    /** Once the prompt is empty and nothing works. */
    async say(text) {
      await sees(/\n\n> ?$/);
      type(`${text}\r`);
      await sees(`\n> ${text}\n`);
    },
    async leave() {
      await sees(/\n> ?$/);
      type('\x04');
      const { code } = await ended;
      await sees('To go on: quarterdeck chat s-');
      return code;
    },
  };
}

test('a conversation streams, is steered and stopped, takes a paste whole, and is continued', async () => {
  const held = gate();
  const world = await makeWorld(
    ({ last }) => {
      if (last.text === 'Look') return held.pass({ text: 'Looking.', scripts: ['echo no >&2\nexit 3'] });
      if (last.text === 'Ramble')
        return { text: 'First line\n' + 'several words '.repeat(6) + '\nand half \x1b[2J 日本語', hang: true };
      return `Got ${JSON.stringify(last.text)}`;
    },
    { settings },
  );
  const first = chat(world);
  await first.sees(/\n> ?$/);
  first.type('Look\r');
  await held.reached;
  first.type('Only src\r');
  await first.sees('queued: Only src');
  first.type('half typed');
  held.open();
  await first.sees(
    /Looking\.\n {2}\$ echo no >&2 \(\+1 line\)\n {4}no\n {4}exit 3\n\n> Only src\nGot "Only src"\n.*\n\n> half typed$/,
  );

  first.type('\x03');
  await first.sees(/> ?$/);
  first.type('Ramble\r');
  await first.sees(/First line\n(several words ){5}several\nwords ?\nand half \\u001b\[2J 日本語\nWorking/);
  first.type('\x03');
  await first.sees(/日本語\nStopped\n.*\n\n> ?$/);
  expect(first.shown().match(/First line/g)).toHaveLength(1);

  first.type('Ramble\r');
  await first.sees(/Stopped\n[^]*日本語\nWorking/);
  first.type('$5 is too much\r');
  await first.sees('queued: $5 is too much');
  first.type('\x03');
  await first.sees(/Got "\$5 is too much"\n.*\n\n> ?$/);

  first.type('\x1b[200~/one\r\n\ttwo\r\x1b[201~three');
  await first.sees(/> \/one\n +two\n {2}three$/);
  first.type('\x01 \r');
  await first.sees('Got "/one\\n\\ttwo\\nthree"');
  first.type('unmarked\rpaste\r');
  await first.sees('Got "unmarked\\npaste"');
  expect(await first.leave()).toBe(0);

  const second = chat(world, '--continue');
  await second.sees(/Got "unmarked\\npaste"\n\n> ?$/);
  second.type('\x1b[A');
  await second.sees(/> unmarked\n {2}paste$/);
  second.type(' again\r');
  await second.sees('Got "unmarked\\npaste again"');
  expect(world.server.requests.at(-1).messages[0].text).toBe('Look');
}, 60_000);

test('slash commands are those of the command line, and a question is answered in place', async () => {
  const world = await makeWorld(
    ({ last }) => {
      if (last.text === 'Add it') return { scripts: ['ask-user "Which port?" > port.txt'] };
      return last.role === 'tool' ? 'Written.' : '[1] It is the usual one.\n\n[2] No.';
    },
    { settings },
  );
  const terminal = chat(world, '--agent coder');
  await terminal.say('Add it');
  await terminal.sees(/Which port\?\nYour answer: ?$/);
  terminal.type('8080\r');
  await terminal.sees('1 file staged');
  await terminal.say('/diff');
  await terminal.sees('+8080');
  await terminal.say("/comment port.txt:1 Why's that?");
  await terminal.say('/comment ./port.txt:1 "Is  it free?"');
  await terminal.say('/send');
  await terminal.sees('[2] No.');
  await terminal.say('/comments');
  await terminal.sees(
    /1 {2}port.txt:1 {2}answered\n.*8080\n +Why's that\?\n.*: It is the usual one\.\n[^]*Is {2}it free/,
  );
  writeFileSync(join(world.workspace, 'port.txt'), '80\n');
  await terminal.say('$ true');
  await terminal.sees('1 conflict with your folder: /conflicts');
  await terminal.say('/resolve port.txt --theirs');
  await terminal.say('/aply');
  await terminal.sees('Did you mean /apply?');
  await terminal.say('/apply');
  await terminal.sees('Applied 1 file');
  expect(readFileSync(join(world.workspace, 'port.txt'), 'utf8')).toBe('8080\n');
  await terminal.sees(/^(?![^]*Settled a conflict in)/);
  await terminal.say('/cost');
  await terminal.sees(/This conversation.*\$/);
  writeFileSync(join(world.home, 'shot.png'), png(30, 20));
  await terminal.say(`/image "${join(world.home, 'shot.png')}"`);
  await terminal.sees(/\n> \[image 30x20 \w{16}\] ?$/);
  terminal.type('\x15');
  await terminal.say('/help');
  await terminal.sees(/\/undo +take the last apply/);
  await terminal.say('/rewind 1');
  await terminal.sees(/Rewind\? \[y\/N\] ?$/);
  terminal.type('y\r');
  await terminal.sees(/rewound[^]*> Add it$/);
  terminal.type('\x03');
  expect(await terminal.leave()).toBe(0);
}, 60_000);

const fanWorld = (pass = (reply) => reply, scan = () => handIn(items(2))) => {
  const manager = (request) =>
    request.last.text === 'Run fan.' ? pass({ scripts: ['workflow run fan'] }) : admiral(request);
  return makeWorld(team({ scan, manager }), { files: fanOut(), settings });
};

test('a review that Admiral opens is asked in the conversation, not answered by earlier typing, and its run can be paused', async () => {
  const [held, scanning] = [gate(), gate()];
  const world = await fanWorld(
    (reply) => held.pass(reply),
    () => scanning.pass(handIn(items(2))),
  );
  const terminal = chat(world, '--agent admiral');
  await terminal.say('Run fan.');
  terminal.type('yes');
  await terminal.sees(/> yes$/);
  held.open();
  await terminal.sees(/Round 2: work[^]*\[y\/N\] ?$/);
  expect(leaderRequests(world.server)).toEqual([]);
  terminal.type('y\r');
  await scanning.reached;
  await terminal.sees(/Working.*\n> yes$/);
  terminal.type('\x03');
  await terminal.sees(/: paused[^]*workflow resume run-.*\n\n> yes$/);
  scanning.open();
  terminal.type('\x15/resume\r');
  await terminal.sees(/completed {2}wrap.*\nThat is the report.\n.*completed · 4 leaders/);
  expect(terminal.shown().match(/That is the report/g)).toHaveLength(1);
}, 60_000);

test('under -p a review is asked at a terminal, and without one it is shown and left with its command', async () => {
  const world = await fanWorld();
  const left = await quarterdeck(world, '-p', 'Run fan.', '--agent', 'admiral');
  const [{ id, status }] = await listedRuns(world);
  expect([left.code, status, leaderRequests(world.server)]).toEqual([1, 'awaiting_review', []]);
  expect(left.stderr).toMatch(new RegExp(`Round 2: work[^]*quarterdeck workflow resume ${id}`));
  expect((await quarterdeck(world, 'needs')).stdout).toContain(`quarterdeck workflow resume ${id}`);

  const terminal = atTerminal(world, '-p', 'Run fan.', '--agent', 'admiral');
  await terminal.answer('[y/N]', 'y\n');
  const { code, stdout } = await terminal.ended;
  expect([code, stdout.match(/That is the report/g).length]).toEqual([0, 1]);
}, 60_000);

const inShell = (world, line) =>
  watch(spawn('bash', ['-c', line.replaceAll('QD', commandOf(world))], { env: world.environment })).ended;

test('-p takes a slow pipeline whole, and --continue goes on with the latest conversation', async () => {
  const world = await makeWorld(({ messages }) => `${messages.length}`);
  expect(await quarterdeck(world, '-p', '--continue', 'Hi')).toMatchObject({ code: 1, stdout: '' });
  const line = `(sleep 2; printf '\\xef\\xbb\\xbfé failed\\n') | QD -p 'Why?' && QD sh -c true </dev/null && echo More | QD -p --continue`;
  expect(await inShell(world, line)).toMatchObject({ code: 0, stdout: '1\n3\n' });
  expect(world.server.requests.map(({ last }) => last.text)).toEqual(['Why?\n\n<stdin>\né failed\n</stdin>', 'More\n']);
}, 60_000);

test("-p does not wait on a parent's idle pipe, and refuses endless input before it starts a session", async () => {
  const world = await makeWorld(() => 'Hello.');
  expect(await inShell(world, 'yes | QD -p Why')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('over 1.0 MiB'),
  });
  expect((await quarterdeck(world, 'chat', 'list', '--json')).stdout).not.toContain('s-');
  // As with a coprocess of any language, the parent keeps the writing end open.
  const line = 'coproc { QD -p Hi >&3; } 3>&2; wait $COPROC_PID';
  expect(await inShell(world, line)).toMatchObject({ code: 0, stderr: expect.stringContaining('Hello.') });
}, 60_000);

test('comments are drafted, edited, deleted and sent by separate commands', async () => {
  const world = await makeWorld(({ last }) => `Read: ${last.text.split('\n').at(-1)}`, { settings });
  const line = [
    'QD sh --session notes -c \'seq 3 > "a b.txt"\' </dev/null',
    "QD changes comment notes 'a b.txt:2' Typo",
    "QD changes comment notes 'a b.txt:3' Never mind",
    'QD changes comments notes --delete 2 --edit 1 Why two',
    'QD changes send notes',
  ].join(' && ');
  expect(await inShell(world, line)).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/1 {2}a b\.txt:2 {2}answered\n +> 2\n +Why two\n.*: Read: Why two\n$/),
    stderr: expect.stringMatching(/quarterdeck changes send s-\w+/),
  });
}, 60_000);

test('a skill is completed and called with a slash, and /context lists it', async () => {
  const files = { '.agents/skills/ship-it/SKILL.md': '---\ndescription: Ships.\n---\nShip $ARGUMENTS today.' };
  const talk = chat(await makeWorld(({ last }) => `Got ${last.text.split('\n').at(-1)}`, { settings, files }));
  await talk.sees(/\n> ?$/);
  talk.type('/ship-\t');
  await talk.sees(/> \/ship-it ?$/);
  talk.type(' v2\r');
  await talk.sees('Got Ship v2 today.');
  await talk.say('/context');
  await talk.sees(/ship-it +22 B +\.agents\/skills\/ship-it\/SKILL\.md/);
  expect(await talk.leave()).toBe(0);
});

test('a turn that is out of steps prints the command that continues it', async () => {
  const replies = [{ scripts: ['true'] }, 'Done.'];
  const world = await makeWorld(() => replies.shift(), { settings: { ...settings, max_steps: 1 } });
  const { stderr } = await quarterdeck(world, '-p', 'Go.');
  const [, command] = /To continue: quarterdeck (chat resume \S+)/.exec(stderr);
  expect(await quarterdeck(world, ...command.split(' '))).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('Done.'),
  });
});
