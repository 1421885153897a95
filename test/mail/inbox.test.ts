import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { checkDraft, sendMail } from '../../src/main/tools/mail/send.ts';
import { listMail } from '../../src/main/tools/mail/mailbox.ts';
import { getSession } from '../../src/main/sessions/session.ts';
import { replyChoices } from '../../src/renderer/inbox/recipients.ts';
import { INBOX_PAGE, MAILBOX_PAGE } from '../../src/shared/inbox.ts';
import { MAIL_TYPES } from '../../src/shared/mail.ts';
import { openDeck } from '../support/deck.ts';

const LEAD = 'api-project-lead';
const UNLIMITED = { rate: { messages: Infinity, windowMs: 0 } };

async function openInbox() {
  const deck = await openDeck(() => 'Done.');
  const [{ mailSet }] = await deck.invoke('mail.sets');
  const ask = (name, input) => deck.invoke(`mail.${name}`, { mailSet, mailbox: 'conductor', ...input });
  return {
    ...deck,
    mailSet,
    ask,
    send: (draft, set = mailSet) =>
      sendMail(
        deck.store,
        set,
        checkDraft({ from: LEAD, to: 'conductor', type: 'done', body: '', ...draft }),
        UNLIMITED,
      ),
    threads: async (input) => (await ask('threads', input)).rows.map(({ thread }) => thread),
    bodies: async (thread) => (await ask('thread', { thread })).rows.map(({ body }) => body),
  };
}

test('unread blockers come first, then questions, then the newest, and a status keeps its place', async () => {
  const { send, ask, threads, bodies } = await openInbox();
  const { message } = send({ ticket: 'A', type: 'blocker', body: 'stuck' });
  send({ ticket: 'A', type: 'status', body: 'one' });
  send({ ticket: 'A', body: 'half' });
  send({ ticket: 'A', type: 'status', body: 'two' });
  send({ ticket: 'B', type: 'ask' });
  send({ body: 'no ticket' });
  expect(await threads()).toEqual(['#A', '#B', `@${LEAD}`]);
  expect((await ask('threads')).rows[0]).toMatchObject({ unread: 3, blockers: 1, message: { body: 'stuck' } });
  expect(await bodies('#A')).toEqual(['stuck', 'half', 'two']);

  await ask('ack', { id: message.id });
  expect(await threads()).toEqual(['#B', `@${LEAD}`, '#A']);
  const { thread } = await ask('send', { to: ` ${LEAD} `, type: 'ask', ticket: '', body: 'answer' });
  expect(await bodies(thread)).toEqual(['answer', 'no ticket']);
});

test('the counts of every thread equal a recount, after any sends, replacements and acks', async () => {
  const { send, ask, store } = await openInbox();
  const route = fc.constantFrom([LEAD, 'conductor'], ['conductor', LEAD], ['worker:a', LEAD], ['worker:b', LEAD]);
  const step = fc.tuple(route, fc.constantFrom('status', ...MAIL_TYPES), fc.constantFrom('A', 'B', ''), fc.boolean());
  let sets = 0;
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30, size: 'max' }), async (steps) => {
    const mailSet = `/set-${sets++}`;
    for (const [[from, to], type, ticket, acks] of steps) {
      const { message } = send({ from, to, type, ticket: ticket || (type === 'status' ? 'A' : '') }, mailSet);
      if (acks) await ask('ack', { mailSet, mailbox: to, id: message.id });
    }
    const unread = [LEAD, 'conductor'].flatMap((name) => listMail(store, { mailSet, name }, { unread: true }));
    const groups = Object.groupBy(unread, ({ to, ticket, from }) => `${to} ${ticket ? `#${ticket}` : `@${from}`}`);
    const count = (messages, wanted) => messages.filter(({ type }) => type === wanted).length;
    const { rows } = await ask('threads', { mailSet, mailbox: null, unread: true });
    expect(new Map(rows.map((row) => [`${row.mailbox} ${row.thread}`, [row.unread, row.blockers, row.asks]]))).toEqual(
      new Map(
        Object.entries(groups).map(([key, all]) => [key, [all.length, count(all, 'blocker'), count(all, 'ask')]]),
      ),
    );
  });
  await fc.assert(property, { seed: 6, numRuns: 40 });
});

test.each([
  ['ÉCHEC', ['#A']],
  ['100%', ['#A']],
  ['_', ['#B']],
  ['[x]*', ['#B']],
  ['?', []],
  ['ABC12', ['#B']],
  ['ßig', ['#A']],
])('a search for %s is literal, in any letter case', async (search, found) => {
  const { send, threads } = await openInbox();
  send({ ticket: 'A', body: 'échec at 100%, mäßig' });
  send({ ticket: 'B', body: '1000 a_b [X]*', head: 'abc1234' });
  expect(await threads({ search })).toEqual(found);
});

test('acking all keeps to the filter, the mailbox and what was listed', async () => {
  const { send, ask, threads } = await openInbox();
  send({ ticket: 'listed' });
  send({ ticket: 'other type', type: 'ask' });
  send({ ticket: 'theirs', from: 'conductor', to: LEAD });
  const { upTo, unacked } = await ask('threads', { type: 'done' });
  send({ ticket: 'later' });
  expect([unacked, await ask('ackAll', { type: 'done', upTo })]).toEqual([1, 1]);
  expect(await threads({ mailbox: null, unread: true })).toEqual(['#other type', '#later', '#theirs']);
});

test('a large ack lets other work run before it ends', async () => {
  const { send, ask, store } = await openInbox();
  store.transaction(() => {
    for (let count = 0; count < 600; count++) send({ type: 'status', ticket: `T${count}` });
  });
  const acking = ask('ackAll', { upTo: 600 });
  expect((await ask('threads')).unacked).toBe(100);
  expect([await acking, (await ask('threads')).unacked]).toEqual([600, 0]);
});

test('threads and mailboxes come in pages, and other sets are counted apart', async () => {
  const { send, ask, invoke, mailSet, threads } = await openInbox();
  for (let index = 0; index <= INBOX_PAGE; index++) send({ to: `worker:${index}`, ticket: `T${index}` });
  send({ type: 'ask' }, '/elsewhere');
  expect(await ask('threads', { mailbox: LEAD })).toMatchObject({ rows: { length: INBOX_PAGE }, more: true });
  expect(await threads({ mailbox: LEAD, offset: INBOX_PAGE })).toEqual(['#T0']);
  expect(await ask('mailboxes', { builtIn: false })).toMatchObject({ rows: { length: MAILBOX_PAGE }, more: true });
  expect((await ask('mailboxes', { builtIn: false, search: 'ER:50' })).rows).toMatchObject([
    { name: 'worker:50', unread: 1 },
  ]);
  expect(await invoke('mail.sets')).toMatchObject([
    { mailSet, unread: 0 },
    { mailSet: '/elsewhere', unread: 1 },
  ]);
  expect(await invoke('mail.waiting')).toMatchObject({
    asks: 1,
    urgentThreads: 1,
    threads: [{ mailSet: '/elsewhere' }],
  });
});

test("a built-in agent's mailbox is listed apart, and leads to its session while that exists", async () => {
  const { send, ask, invoke, session, store } = await openInbox();
  const sessionId = await session({ profile: 'coder' });
  const mailbox = getSession(store, sessionId).address;
  send({ to: mailbox });
  expect((await ask('mailboxes', { builtIn: true })).rows).toMatchObject([{ name: mailbox }]);
  expect((await ask('mailboxes', { builtIn: false })).rows).toEqual([]);
  expect(await ask('agent', { mailbox })).toMatchObject({ sessionId, runId: null });
  expect((await ask('leads')).toSorted()).toEqual([LEAD, mailbox].toSorted());

  await invoke('sessions.delete', { sessionId });
  expect([await ask('agent', { mailbox }), await ask('leads')]).toEqual([null, [LEAD]]);
  expect(await ask('absence', { mailbox })).toContain('nobody will read this');
});

test('only new blockers and questions for the person raise an alert, and a flood is told as one', async () => {
  const { send, ask, engine, store, mailSet } = await openInbox();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const heard = () => new Promise(setImmediate);
  const titles = [];
  send({ type: 'blocker' });
  onTestFinished(engine.onAlert(({ title }) => titles.push(title)));
  mkdirSync(join(mailSet, 'mail/conductor'), { recursive: true });
  const messages = [{ id: 'old', from: LEAD, type: 'blocker', ts: '2025-01-01T00:00:00Z' }];
  writeFileSync(join(mailSet, 'mail/conductor/inbox.json'), JSON.stringify({ messages }));
  await ask('import');
  send({ type: 'done' });
  send({ type: 'blocker', from: 'conductor', to: LEAD });
  send({ type: 'ask', ticket: 'A' });
  await heard();
  expect(titles).toEqual([`Question from ${LEAD} on A`]);

  for (let index = 0; index < 20; index++) {
    send({ type: 'blocker' });
    await heard();
  }
  expect(titles).toHaveLength(3);
  vi.runOnlyPendingTimers();
  expect(titles.slice(3)).toEqual(['18 new messages that need you']);
  expect(listMail(store, { mailSet, name: 'conductor' })).toHaveLength(24);
});

test.each([
  [LEAD, 'conductor', null],
  ['conductor', LEAD, null],
  ['worker:db', LEAD, 'worker:db'],
  ['conductor:api', LEAD, 'conductor:api'],
])('a reply to mail from %s to %s goes to the lead', (from, to, outOfReach) => {
  expect(replyChoices([{ from, to }])).toEqual({ leads: [LEAD], outOfReach });
});

test('the person is refused in plain words, and starts no mailbox by a slip', async () => {
  const { send, ask } = await openInbox();
  send({});
  const write = (to, more) => ask('send', { to, type: 'ask', ticket: '', body: 'Hello', ...more });
  for (const [to, refusal] of Object.entries({
    'worker:db': 'You can write only to leads, and worker:db is not one. Ask its lead to pass your message on.',
    api: `api is not a lead. Did you mean ${LEAD}?`,
    billing: 'billing is not a lead. A lead’s name ends in -project-lead.',
    'a pi-project-lead': 'cannot be a lead’s name',
    'apo-project-lead': `No agent has used the name apo-project-lead. Did you mean ${LEAD}?`,
    'web-project-lead': 'No agent has used the name web-project-lead. Correct',
  })) {
    await expect(write(to)).rejects.toThrow(refusal);
  }
  await expect(write(LEAD, { type: 'status' })).rejects.toThrow('A status needs a ticket.');
  expect(await ask('leads')).toEqual([LEAD]);

  await write('web-project-lead', { toNewMailbox: true });
  for (let sent = 1; sent < 30; sent++) await write('web-project-lead');
  await expect(write('web-project-lead')).rejects.toThrow('Wait, and send again.');
});
