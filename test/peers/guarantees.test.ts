import { expect, test } from 'vitest';
import { Leases } from '../../src/main/sessions/leases.ts';
import { spendSince } from '../../src/main/core/budget/spend.ts';
import { chatProgram } from '../../src/main/features/chat/chat-program.ts';
import { getSession } from '../../src/main/sessions/session.ts';
import { gate, openDeck } from '../support/deck.ts';
import { makeFolder } from '../support/folders.ts';
import { admiral, isAdmiral, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { agentRuns, below, decide, hanging, lastToolOutput, line, obedient, TWO_MODELS, view } from './scripted.ts';

const soon = { timeout: 20_000 };

test('a child has no grant that its parent lacks, and its script keeps the origin of the agent', async () => {
  const deck = await openDeck(obedient, { env: TWO_MODELS });
  const explorer = await deck.session({ profile: 'explorer' });
  const write = await agentRuns(deck, explorer, `chat wait $(chat create --agent coder '$ echo x > a.txt')`);
  expect(write.exitCode).toBe(1);
  const [child] = await below(deck, explorer);
  expect((await view(deck, child.id)).grants).toEqual((await view(deck, explorer)).grants);
  expect((await deck.events(child.id))[0]).toMatchObject({ kind: 'command', origin: 'agent' });

  const manager = await deck.session({ profile: 'admiral' });
  const { stdout: id } = await agentRuns(deck, manager, 'chat create --agent admiral');
  const grantsOfChild = async () => (await view(deck, id.trim())).grants;
  expect(await grantsOfChild()).toContain('edit_workspace');
  expect(await grantsOfChild()).not.toContain('workflow');
  await deck.invoke('sessions.configure', { sessionId: manager, profile: 'explorer' });
  expect(await grantsOfChild()).not.toContain('edit_workspace');

  expect((await agentRuns(deck, explorer, 'chat create --model unpriced Hello')).stderr).toContain(
    'cost limit could not be kept',
  );
});

test("an agent needs approval to instruct a peer, which then acts under the sender's grants", async ({
  onTestFinished,
}) => {
  const deck = await openDeck(obedient);
  const [explorer, coder] = [await deck.session({ profile: 'explorer' }), await deck.session({ profile: 'coder' })];
  const sendAfter = async (verdict, text) => {
    await agentRuns(deck, explorer, `chat send ${coder} '${text}' && chat wait ${coder}`);
    expect((await decide(deck, verdict)).detail).toBe(text);
    return lastToolOutput(deck, explorer);
  };

  expect((await sendAfter('deny', 'Hello')).stderr).toContain('did not allow');
  expect(await deck.events(coder)).toEqual([]);
  expect((await sendAfter('once', '$ touch a.txt || echo refused')).stdout).toContain('\nrefused\n');
  expect((await sendAfter('once', 'RUN touch a.txt || echo refused')).stdout).toContain('Saw: refused');
  expect((await agentRuns(deck, coder, 'touch a.txt && echo written')).stdout).toBe('written\n');

  const foreign = await deck.session({ workspace: makeFolder(onTestFinished) });
  const tries = await agentRuns(
    deck,
    explorer,
    `for verb in read state wait; do chat $verb ${foreign}; done; chat send ${foreign} hi`,
  );
  expect(tries.stderr.match(/There is no session/g)).toHaveLength(4);
});

test('a prompt under fewer grants waits for the turn under way, and takes nothing from it', async () => {
  const busy = gate();
  const deck = await openDeck((request) =>
    request.last.text === 'Work' ? busy.pass({ scripts: ['touch a.txt && echo written'] }) : obedient(request),
  );
  const [explorer, coder] = [await deck.session({ profile: 'explorer' }), await deck.session({ profile: 'coder' })];
  await deck.invoke('sessions.send', { sessionId: coder, text: 'Work' });
  await busy.reached;
  await agentRuns(deck, explorer, `chat send ${coder} 'RUN touch b.txt || echo refused'`);
  await decide(deck, 'once');
  await deck.settled(explorer);
  busy.open();
  await deck.settled(coder);
  const replies = (await deck.events(coder)).flatMap(({ reply }) => reply?.text || []);
  expect(replies).toEqual(['Saw: written', expect.stringContaining('Saw: refused')]);
});

test("an agent's top-level session needs approval and stays on its ledger, where taking over one tree spares the other's call", async () => {
  const deck = await openDeck(obedient);
  const creator = await deck.session();
  await agentRuns(deck, creator, 'chat create --top-level HANG');
  expect(hanging(deck)).toEqual([]);
  await decide(deck, 'once');
  const started = getSession(deck.store, (await lastToolOutput(deck, creator)).stdout.trim());
  expect(started).toMatchObject({ role: 'top', ledgerId: getSession(deck.store, creator).ledgerId });

  await expect.poll(() => hanging(deck), soon).toHaveLength(1);
  const spent = spendSince(deck.store, 0);
  const other = new Leases(deck.store);
  await expect.poll(() => other.acquire(creator)).toBe(true);
  other.close();
  expect(spendSince(deck.store, 0)).toEqual(spent);
  await deck.invoke('sessions.cancel', { sessionId: creator });
  expect((await view(deck, started.id)).state).toBe('working');
});

test("a leader's sub-agents count in its run and end with it, and chat cannot revive either", async () => {
  const files = workflowFiles('solo', [{ id: 'look' }]);
  const deck = await openDeck(
    async (request) => {
      const { last } = request;
      if (isAdmiral(request) && last.text.includes('Write the synthesis')) return admiral(request);
      if (!roundOf(request)) return obedient(request);
      if (last.role !== 'tool')
        return { scripts: ['chat create HANG; chat wait $(chat create "RUN result </dev/null; echo \\$?")'] };
      await expect.poll(() => hanging(deck), soon).toHaveLength(1);
      return last.text;
    },
    { files },
  );
  const { id: runId, managerId, status } = await deck.run('solo');
  const [leader, hung, finished] = await below(deck, managerId);
  expect([status, leader.status, hung.status, finished.status]).toEqual([
    'completed',
    'completed',
    'cancelled',
    'completed',
  ]);
  expect((await deck.invoke('leaders.view', { leaderId: leader.id })).result).toContain('127');

  const tokensOf = async ({ id }) => (await view(deck, id)).spend.tokens;
  await expect.poll(() => tokensOf(hung)).toBeGreaterThan(0);
  const tokens = (await tokensOf(leader)) + (await tokensOf(hung)) + (await tokensOf(finished));
  const run = await deck.invoke('runs.view', { runId });
  expect([run.usage.tokens, run.leaders[0].usage.tokens, run.allowance.used.spend.tokens]).toEqual([
    tokens,
    tokens,
    tokens,
  ]);

  const revival = await line(deck, managerId, `chat send ${leader.id} Again; chat send ${finished.id} Again`);
  expect(revival.stderr.match(/only while it runs/g)).toHaveLength(2);
  const child = { id: (await line(deck, managerId, 'chat create Hello')).stdout.trim() };
  expect((await deck.invoke('runs.view', { runId })).allowance.used.spend.tokens).toBe(
    tokens + (await tokensOf(child)),
  );

  await expect(deck.invoke('sessions.delete', { sessionId: leader.id })).rejects.toThrow("part of a run's record");
  await deck.invoke('sessions.delete', { sessionId: managerId });
  expect(await deck.invoke('runs.list', { workspace: deck.workspace, limit: 5 })).toEqual([]);
});

test('children are cancelled with their parent, and stop at the budget of their tree', async () => {
  const deck = await openDeck(obedient);
  const parent = await deck.session();
  await deck.invoke('sessions.send', {
    sessionId: parent,
    text: `RUN chat wait $(chat create 'RUN chat wait $(chat create HANG)')`,
  });
  await expect.poll(() => hanging(deck), soon).toHaveLength(1);
  await deck.invoke('sessions.cancel', { sessionId: parent });
  expect((await below(deck, parent)).map(({ status }) => status)).toEqual(['cancelled', 'cancelled']);
  await expect.poll(() => hanging(deck)[0].signal.aborted).toBe(true);

  const caller = { workspace: deck.workspace, sessionId: parent, runId: null, origin: 'agent', grants: ['chat'] };
  const straggler = chatProgram(deck.engine.services.peers).begin({ argv: ['create', 'Late'], stdin: '', caller });
  expect(straggler.stderr).toContain('has been stopped');
  expect(await below(deck, parent)).toHaveLength(2);

  const budgetTokens = (await deck.invoke('sessions.budget', { sessionId: parent })).spend.tokens;
  await deck.invoke('sessions.raiseBudget', { sessionId: parent, budget: { budgetTokens, budgetUsd: null } });
  const requests = deck.server.requests.length;
  expect((await line(deck, parent, 'chat wait $(chat create Hello)')).stderr).toContain('the token limit has 0 left');
  expect(deck.server.requests).toHaveLength(requests);
});
