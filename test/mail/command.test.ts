import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { LEAD, mailWorld, refusal, UP } from './mailing.ts';

const NOW = '2026-03-04T05:06:07.089Z';
const BOX = `--mailbox ${LEAD}`;

function stopClock() {
  vi.useFakeTimers({ now: new Date(NOW), toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
}

describe('output', () => {
  test('a message is sent, shown and acked in the text that scripts match', () => {
    stopClock();
    const { run } = mailWorld();
    const sent = run(`send ${UP} --type STATUS --ticket=T-1 --pr https://x.test/1 --head abc --body`, ' one\ntwo ');
    const id = sent.stdout.slice(5, -1);
    expect(id).toMatch(new RegExp(`^${Date.now().toString(36)}-[0-9a-f]{8}$`));
    expect(sent).toEqual({ stdout: `sent ${id}\n`, stderr: '', exitCode: 0 });
    const rest = `${NOW} worker:a→${LEAD} type=status ticket=T-1 pr=https://x.test/1 head=abc one\ntwo\n`;
    expect(run(`show ${BOX}`).stdout).toBe(`${id} [unread] ${rest}`);
    expect(run(`ack ${BOX} --id nothing --id ${id} --id ${id}`).stdout).toBe(`acked ${id}\n`);
    expect(run(`inbox --to ${LEAD}`).stdout).toBe(`${id} [acked] ${rest}`);
    expect(run(`show ${BOX} --id ${id}`).stdout).toBe(`${id} [acked] ${rest}`);
    expect(run(`ack ${BOX} --id ${id}`)).toEqual(refusal('no matching unacked messages'));
    for (const line of [`show ${BOX}`, `show ${BOX} --json`, `inbox ${BOX} --unread`, 'inbox --mailbox anything'])
      expect(run(line).stdout).toBe('(empty)\n');
    expect(run(`inbox ${BOX} --unread --json`).stdout).toBe('[]\n');
  });

  test('JSON has its keys in order, and a replacing status inherits nothing', () => {
    stopClock();
    const { run, send, ids } = mailWorld();
    const printed = (value) => `${JSON.stringify(value, null, 2)}\n`;
    const first = send(`${UP} --head abc --pr 7 --ticket T --type status`);
    expect(Object.keys(first).join()).toBe('id,from,to,type,body,ticket,pr,head,ts,acked');
    const { stdout } = run(`send ${UP} --type status --ticket T --json hello`);
    const [id] = ids();
    const message = {
      id,
      from: 'worker:a',
      to: LEAD,
      type: 'status',
      body: 'hello',
      ticket: 'T',
      ts: NOW,
      acked: false,
    };
    expect(stdout).toBe(printed({ message, replaced: first.id }));
    expect(run(`ack ${BOX} --json --id ${id}`).stdout).toBe(printed({ acked: [id] }));
    expect(run(`inbox ${BOX} --json`).stdout).toBe(printed([{ ...message, acked: true, ackedAt: NOW }]));
  });

  test('filters match exactly, and a limit keeps the newest', () => {
    const { run, send, ids, json } = mailWorld();
    const [a, b, c] = [
      `${UP} --type ask --ticket T`,
      `--from coordinator --to ${LEAD} --type ask`,
      `${UP} --type ac --ticket t`,
    ].map((line) => send(line).id);
    expect(ids('--newest-first', '--limit', '1')).toEqual([c]);
    expect(ids('--limit', '2', '--newest-first')).toEqual([c, b]);
    expect(ids('--limit', '2')).toEqual([b, c]);
    expect(ids('--limit', '0')).toEqual([a, b, c]);
    expect(ids('--type', 'ask', '--limit', '1')).toEqual([b]);
    expect(ids('--ticket', 'T')).toEqual([a]);
    expect(ids('--from', 'coordinator')).toEqual([b]);
    expect(run(`ack ${BOX} --id ${c} --id ${a}`).stdout).toBe(`acked ${a} ${c}\n`);
    expect(json(`show ${BOX}`).id).toBe(b);
  });

  test.each(['help', '--help', '-h', 'send --help'])('%s needs no database', (line) => {
    const { run, home } = mailWorld();
    expect(run(line)).toMatchObject({ stdout: expect.stringContaining('FLEET_MAIL_FROM'), exitCode: 0 });
    expect(existsSync(join(home, 'quarterdeck.db'))).toBe(false);
  });
});

describe('the body', () => {
  test.each([
    [['--body=--x=1'], '--x=1', ''],
    [['--body', '--force fails here'], '--force fails here', ''],
    [['--body', '---'], '---', ''],
    [['--body', '-1'], '-1', ''],
    [['--', '--verbose'], '--verbose', ''],
    [['--colour', 'red', '--notify', 'text'], 'text', ''],
    [['--body', ''], '', ''],
    [[], '', ''],
    [['--body', 'two', 'words'], 'two', 'ignored "words". Quote the whole body.'],
    [['--message', 'text'], '', 'the body is empty: --message is unknown. Use --body.'],
  ])('%j gives %j', (argv, body, warning) => {
    const { run, inbox } = mailWorld();
    expect(run(`send ${UP} --type done`, ...argv).stderr).toBe(warning && `fleet-mail: ${warning}\n`);
    expect(inbox()).toMatchObject([{ body }]);
  });

  test('is cut past 4,000 units, between characters, with a word on stderr', () => {
    const { run, inbox } = mailWorld();
    const bodies = ['x'.repeat(4000), 'x'.repeat(4001), '😀'.repeat(2001)];
    const said = bodies.map((body) => run(`send ${UP} --type done`, body).stderr.includes('cut to 4000'));
    expect(said).toEqual([false, true, true]);
    expect(inbox().map(({ body }) => body)).toEqual([bodies[0], `${'x'.repeat(3999)}…`, `${'😀'.repeat(1999)}…`]);
  });
});

describe('bad input', () => {
  // Each send also has the faults that are checked later.
  test.each([
    ['send', 'send requires --from --to --type'],
    ['send --from a/b --to x', 'send requires --from --to --type'],
    ['send --from --to x --type y', 'mailbox is required'],
    ['send --from x --to a..b --type y', 'invalid mailbox: a..b'],
    ['send --from x --to x --type y', 'type must be one of status|blocker|done|ask|review|ac'],
    ['send --from x --to x --type status', 'unknown mailbox role: x'],
    ['send --from worker --to project-lead-extra --type ask', 'unknown mailbox role: project-lead-extra'],
    ['send --from conductor --to coordinator --type status', 'cannot mail yourself'],
    [
      'send --from reviewer --to conductor --type status',
      'topology: reviewer may only mail project-lead (not conductor)',
    ],
    [
      'send --from conductor --to worker:a --type ask',
      'topology: conductor may only mail project-lead (not worker); worker mail is rejected',
    ],
    [`send ${UP} --type status --ticket --body x`, 'status messages require --ticket for replaceable slots'],
    [`send ${UP} --type ask --body --json`, '--body needs a value. Write one that starts with -- as --body=VALUE.'],
    [`send ${UP} --type ask --pr ${'x'.repeat(2001)}`, '--pr is longer than 2000 characters. Shorten it.'],
    ['inbox', 'inbox requires --mailbox'],
    [`inbox ${BOX} --limit few`, '--limit must be a whole number, or 0 for all (not few)'],
    ['show --id x', 'show requires --mailbox'],
    [`ack ${BOX}`, 'ack requires --mailbox and --id'],
    ['constructor', 'unknown command: constructor'],
  ])('%# is refused before anything is stored: %.40s', (line, message) => {
    const { run, home } = mailWorld();
    expect(run(line)).toEqual(refusal(message));
    expect(existsSync(join(home, 'quarterdeck.db'))).toBe(false);
  });

  test.each([
    [{ PI_FLEET_HOME: 'fleet' }, 'PI_FLEET_HOME must be absolute'],
    [{ PI_FLEET_HOME: '/tmp/..' }, 'PI_FLEET_HOME must be a normalized, non-root path'],
    [{ FLEET_MAIL_RATE_LIMIT: 'ten' }, 'FLEET_MAIL_RATE_LIMIT must be a number, 0 or more (not ten)'],
  ])('%j is refused', (variables, message) => {
    expect(mailWorld().withVariables(variables).run(`send ${UP} --type ask`)).toEqual(refusal(message));
  });
});

describe('the environment', () => {
  test.each([
    [{ FLEET_MAIL_TO: 'project-lead', FLEET_LEAD_MAILBOX: 'worker' }, 'project-lead'],
    [{ FLEET_LEAD_MAILBOX: 'project-lead:x', FLEET_PROJECT_KEY: 'other' }, 'project-lead:x'],
    [{ FLEET_LEAD_MAILBOX: '', FLEET_PROJECT_KEY: ' Pi Fleet! ' }, 'pi-fleet-project-lead'],
    [{ FLEET_PROJECT_KEY: 'App-Project-Lead' }, LEAD],
  ])('%j sends to %s', (variables, to) => {
    const { send } = mailWorld().withVariables({ FLEET_MAIL_FROM: 'worker:a', ...variables });
    expect(send('--type ask')).toMatchObject({ from: 'worker:a', to });
  });

  test('the lead is the mailbox to read when there is no sender, and never the sender', () => {
    const { withVariables } = mailWorld();
    const { run, send, json } = withVariables({ FLEET_PROJECT_KEY: 'app' });
    const message = send('--from worker --type ask');
    expect(json('show')).toEqual(message);
    for (const line of ['send --to conductor --type ask', 'send --from b-project-lead --type ask'])
      expect(run(line)).toEqual(refusal('send requires --from --to --type'));
    expect(withVariables({ FLEET_PROJECT_KEY: 'app', FLEET_MAIL_FROM: 'worker' }).json('inbox')).toEqual([]);
    expect(withVariables({ FLEET_LEAD_MAILBOX: 'conductor' }).run('inbox').stderr).toContain('FLEET_LEAD_MAILBOX must');
  });

  test('each PI_FLEET_HOME is a set of its own, by whatever path and whenever it is made', () => {
    const { home, withVariables, ids } = mailWorld();
    const at = (path) => withVariables({ PI_FLEET_HOME: `${home}/${path}` });
    symlinkSync('real', join(home, 'link'));
    const { id } = at('link/fleet').send(`${UP} --type ask`);
    mkdirSync(join(home, 'real/fleet'), { recursive: true });
    expect([at('link/fleet').ids(), at('real//fleet/').ids(), at('real').ids(), ids()]).toEqual([[id], [id], [], []]);
    expect(at('real').run(`show ${BOX} --id ${id}`)).toEqual(refusal(`message not found: ${id}`));
    expect(at('real').run(`ack ${BOX} --id ${id}`).exitCode).toBe(1);
  });

  test('the rate limit slides, for each pair, and counts neither statuses nor refusals', () => {
    stopClock();
    const { run } = mailWorld().withVariables({ FLEET_MAIL_RATE_LIMIT: '2', FLEET_MAIL_RATE_WINDOW_MS: '10000' });
    const codeAt = (ms, line = `${UP} --type ask`) => {
      vi.setSystemTime(Date.parse(NOW) + ms);
      return run(`send ${line}`).exitCode;
    };
    const status = `${UP} --type status --ticket T`;
    expect([codeAt(0), codeAt(1, status), codeAt(4000, `${UP} --type done`), codeAt(9999)]).toEqual([0, 0, 0, 1]);
    expect([codeAt(9999, status), codeAt(9999, `--from worker:b --to ${LEAD} --type ask`)]).toEqual([0, 0]);
    expect(codeAt(10_000)).toBe(0);
    expect(run(`send ${UP} --type ask`)).toEqual(
      refusal(`rate limit: max 2 non-status messages per 10s from worker:a → ${LEAD}`),
    );
    expect(codeAt(-3_600_000)).toBe(0);
  });
});

test('a fixed identity sends as itself and opens only its own mailbox', () => {
  const { fleet, withVariables, ids } = mailWorld();
  const variables = { FLEET_MAIL_FROM: 'conductor', PI_FLEET_HOME: '/elsewhere' };
  const { run, send } = withVariables(variables, { mailSet: fleet, name: 'worker:a' });
  const { id, from } = send(`--to ${LEAD} --type ask`);
  expect([from, ids()]).toEqual(['worker:a', [id]]);
  expect(run(`send --from conductor --to ${LEAD} --type ask`).stderr).toContain('cannot send as conductor');
  for (const line of [`inbox --to ${LEAD}`, `show ${BOX}`, `ack ${BOX} --id ${id}`])
    expect(run(line).stderr).toContain(`cannot open the mailbox ${LEAD}`);
  expect(ids('--unread')).toEqual([id]);
});

test('the first mail to a name that is one slip from a known one is sent, with a warning', () => {
  const { run } = mailWorld();
  const warningFor = (from, to) => {
    const { stdout, stderr, exitCode } = run(`send --from ${from} --to ${to} --type done --body Hi`);
    expect([stdout, exitCode]).toEqual([expect.stringMatching(/^sent \S+\n$/), 0]);
    return stderr;
  };
  expect(warningFor('worker:parser-1', 'billing-project-lead')).toBe('');
  expect(warningFor('worker:a', 'biling-project-lead')).toBe(
    'fleet-mail: this is the first mail to biling-project-lead. Did you mean billing-project-lead?\n',
  );
  expect(warningFor(LEAD, 'worker:praser-1')).toContain('Did you mean worker:parser-1?');
  for (const to of ['worker:parser-2', 'search-project-lead', 'conductor']) expect(warningFor(LEAD, to)).toBe('');
});
