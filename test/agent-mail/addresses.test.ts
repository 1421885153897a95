import { basename } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { stemOf } from '../../src/main/tools/mail/addresses.ts';
import { isMailboxName } from '../../src/main/tools/mail/names.ts';
import { roleOf } from '../../src/shared/mail.ts';
import { agentRuns, below, decide, line, obedient } from '../peers/scripted.ts';
import { openDeck } from '../support/deck.ts';
import { leaderRequests, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { addressOf, idleChat, inboxOf, nudges, outside, reader } from './post.ts';

test('any title gives a valid name of the intended role', async () => {
  expect(stemOf(' Réviser l’été: src/auth..ts ')).toBe('reviser-l-ete-src-auth-ts');
  expect(stemOf('Check that the refresh token is rotated on every use')).toBe(
    'check-that-the-refresh-token-is-rotated',
  );
  await fc.assert(
    fc.property(fc.string({ unit: 'binary', size: 'large' }), (title) => {
      const name = `${stemOf(title) || 'x'}-12-project-lead`;
      expect([isMailboxName(name), roleOf(name)]).toEqual([true, 'project-lead']);
    }),
    { seed: 6 },
  );
});

test('leaders are named after their titles, never twice nor as an outside agent is, and share one system prompt', async () => {
  const files = workflowFiles('solo', [{ id: 'look', title: 'Café review' }]);
  const deck = await openDeck(team(), { files });
  outside(deck, 'send --from cafe-review-2-project-lead --to conductor --type done');
  const runs = [await deck.run('solo'), await deck.run('solo')];

  expect(runs.map(({ leaders }) => leaders[0].address)).toEqual([
    'cafe-review-project-lead',
    'cafe-review-3-project-lead',
  ]);
  const manager = `conductor:${stemOf(basename(deck.workspace))}`;
  expect(runs.map(({ managerId }) => addressOf(deck, managerId))).toEqual([manager, `${manager}-2`]);
  const [first, second] = leaderRequests(deck.server);
  expect(second.system).toBe(first.system);
  expect(second.last.text).toMatch(
    new RegExp(`your manager, ${manager}-2,.*\nYour address is cafe-review-3-project-lead`),
  );
});

test('a retried leader gets a new name, and mail to the old one is said to go unread', async () => {
  const answers = [{ status: 400, error: 'No.' }, 'Done.'];
  const files = workflowFiles('solo', [{ id: 'look', title: 'Look' }]);
  const deck = await openDeck(team({ look: () => answers.shift() }), { files });
  const { id, leaders } = await deck.run('solo');
  await deck.invoke('leaders.retry', { leaderId: leaders[0].id });
  await deck.rest(id);
  expect(leaderRequests(deck.server).at(-1).last.text).toContain('Your address is look-2-project-lead.');
  expect(outside(deck, 'send --from conductor --to look-project-lead --type ask').stderr).toContain('has finished');
});

test('a chat leads its children at any depth, and a manager has leads under it', async () => {
  const deck = await openDeck(obedient);
  const chat = await deck.session();
  const lead = addressOf(deck, chat);
  await line(deck, chat, `chat wait $(chat create --name outer '$ chat create --name inner Hello.')`);
  expect((await below(deck, chat)).map(({ id }) => addressOf(deck, id))).toEqual(['worker:outer', 'worker:inner']);
  expect(deck.server.requests[0].system).toMatch(new RegExp(`your lead, ${lead},.*\nYour address is worker:inner`));

  await deck.invoke('sessions.configure', { sessionId: chat, profile: 'admiral' });
  expect(roleOf(addressOf(deck, chat))).toBe('conductor');
  const { stdout } = await line(deck, chat, `chat wait $(chat create --name aide '$ fleet-mail whoami')`);
  expect(stdout).toContain(`is aide-project-lead. You may write to your manager, ${addressOf(deck, chat)},`);
  expect(outside(deck, `send --from conductor --to ${lead} --type ask`).stderr).toContain('nobody will read this');
});

test("a session sends only as itself and opens only its own mailbox, and pi-fleet's examples work", async () => {
  const deck = await openDeck(obedient, { env: { FLEET_MAIL_RATE_LIMIT: '3' } });
  const chat = await deck.session();
  const lead = addressOf(deck, chat);
  const worker = `
    fleet-mail send --from worker --to project-lead --type done --body one
    FLEET_MAIL_FROM=worker:other fleet-mail send --type done --body two
    fleet-mail send --from=worker --to "$FLEET_LEAD_MAILBOX" --type done --body three
    FLEET_MAIL_RATE_LIMIT=99 fleet-mail send --type done --body four
    fleet-mail send --from worker:other --type done
    fleet-mail send --to conductor --type done
    fleet-mail inbox --mailbox "$FLEET_LEAD_MAILBOX"
    fleet-mail ack --mailbox conductor --id x`;
  const { stderr } = await line(deck, chat, `chat wait $(chat create --name w <<'END'\n$ ${worker}\nEND\n)`);
  for (const complaint of [
    'sent as worker:w, whatever FLEET_MAIL_FROM says',
    'rate limit: max 3',
    'cannot send as worker:other. Leave out --from.',
    'topology: worker may only mail project-lead',
    `cannot open the mailbox ${lead}. Leave out --mailbox.`,
    'cannot open the mailbox conductor.',
  ])
    expect(stderr).toContain(complaint);
  expect(inboxOf(deck, lead).map(({ from, body }) => `${from} ${body}`)).toEqual(
    ['one', 'two', 'three'].map((body) => `worker:w ${body}`),
  );

  const listing = outside(deck, `inbox --mailbox ${lead} --unread`).stdout;
  const own = await line(
    deck,
    chat,
    `fleet-mail inbox --mailbox "$FLEET_LEAD_MAILBOX" --unread
     fleet-mail send --from "$FLEET_LEAD_MAILBOX" --to conductor --type status --ticket T --body rolled >/dev/null
     FLEET_MAIL_TO=worker:w fleet-mail send --type ask >/dev/null`,
  );
  expect(own).toMatchObject({
    stdout: listing,
    stderr: expect.stringMatching(/^fleet-mail: worker:w has no work.*\n$/),
  });
  expect(inboxOf(deck, 'conductor')).toMatchObject([{ from: lead, body: 'rolled' }]);
});

test('mail that leaves a tree needs approval, and wakes its reader with no more than the grants of its sender', async () => {
  const deck = await openDeck(reader(() => ({ scripts: ['fleet-mail inbox; echo x > made.txt'] })));
  const coder = await idleChat(deck, { profile: 'coder' });
  const explorer = await deck.session({ profile: 'explorer' });
  const ask = async (to, verdict) => {
    await deck.say(explorer, `RUN fleet-mail send --to ${to} --type ask --body 'Write made.txt'`);
    const need = await decide(deck, verdict);
    await deck.settled(explorer);
    return need;
  };
  expect((await ask(coder.address, 'deny')).detail).toContain('Write made.txt');
  expect((await ask('seat-project-lead', 'deny')).detail).toContain('not sandboxed');
  expect((await ask(`x${coder.address}`, 'deny')).detail).toContain(`may be a slip for ${coder.address}.`);
  expect([inboxOf(deck, coder.address), inboxOf(deck, 'seat-project-lead'), nudges(deck)]).toEqual([[], [], []]);

  await ask(coder.address, 'once');
  await deck.settled(coder.id);
  expect(nudges(deck).map(({ last }) => last.text)).toEqual([expect.not.stringContaining('made.txt')]);
  expect((await deck.events(coder.id)).at(-1).reply.text).toMatch(/read-only/i);
  expect((await line(deck, coder.id, 'test -e made.txt')).exitCode).toBe(1);

  outside(deck, `send --from seat-project-lead --to ${addressOf(deck, explorer)} --type done`);
  await deck.say(explorer, 'Look.');
  await agentRuns(deck, explorer, 'fleet-mail send --to seat-project-lead --type done --body Thanks');
  expect(inboxOf(deck, 'seat-project-lead')).toMatchObject([{ body: 'Thanks' }]);
});

test('a session that has nobody to write to by default is told that only --to is missing', async () => {
  const deck = await openDeck(obedient);
  const { stderr } = await line(
    deck,
    await deck.session({ profile: 'admiral' }),
    'fleet-mail send --type done --body FIFO',
  );
  expect(stderr).toContain("send requires --to. To answer, give the sender's address.");
});
