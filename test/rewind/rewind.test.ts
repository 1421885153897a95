import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { rewrite, sharedFile } from '../changes/shared-file.ts';
import { numbered } from '../changes/staging.ts';
import { startSite } from '../curl/site.ts';
import { ADD, startObelisk } from '../obelisk/stand-in.ts';
import { agentRuns, below, line, obedient, view } from '../peers/scripted.ts';
import { openRealShell } from '../real-shell/deck.ts';
import { BUILD, plan, run, workItem } from '../runs/build-team.ts';
import { attach, gate, makeWorld, openDeck } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { overStdio, UNRULY } from '../support/mcp.ts';
import { isTaskAgent, taskFile } from '../support/task-team.ts';
import { admiral, team } from '../support/team.ts';

const NEVER = new Promise(() => {});

/** Gives the commands' input for a message's number, which counts from the end if it is negative. */
async function at(deck, sessionId, number) {
  const messages = await deck.invoke('rewind.messages', { sessionId });
  return { sessionId, messageId: messages.at(number > 0 ? number - 1 : number).id };
}
const back = async (deck, sessionId, number, rest = {}) =>
  deck.invoke('rewind.back', { ...(await at(deck, sessionId, number)), ...rest });
const fork = async (deck, sessionId, number) =>
  (await deck.invoke('rewind.fork', await at(deck, sessionId, number))).sessionId;
const preview = async (deck, sessionId, number) => deck.invoke('rewind.preview', await at(deck, sessionId, number));
const lastSent = ({ server }) => server.requests.at(-1).messages.map(({ text }) => text);
const staged = async (deck, id) => (await deck.invoke('changes.view', { id })).files.map(({ path }) => path);

async function twoTurns(options) {
  const deck = await openDeck(obedient, { files: { 'a.txt': 'start\n', 'b.txt': 'b\n' }, ...options });
  const id = await deck.session();
  await agentRuns(deck, id, 'echo one > a.txt; mkdir sub; cd sub; X=1; f() { echo early; }; echo note > /tmp/n');
  await agentRuns(deck, id, 'cd ..; sed -i s/one/zebra/ a.txt; rm b.txt /tmp/n; touch c.txt /tmp/m; X=2; unset -f f');
  return { deck, id };
}
const STANDING = 'pwd; echo $X; f; cat /workspace/a.txt; ls /workspace /tmp';
const AT_FIRST = '/workspace/sub\n1\nearly\none\n/tmp:\nn\n\n/workspace:\na.txt\nb.txt\nsub\n';
const AT_LAST = '/workspace\n2\nzebra\n/tmp:\nm\n\n/workspace:\na.txt\nc.txt\nsub\n';

test('a rewind puts back the history, the files and the shell, keeps what it cut, and refunds nothing', async () => {
  const { deck, id } = await twoTurns();
  const { spend } = await view(deck, id);
  const { workspace } = deck;
  const holders = async (query) => [
    ...new Set((await deck.invoke('search.text', { workspace, query })).hits.map((hit) => hit.sessionId)),
  ];
  expect(await holders('zebra')).toEqual([id]);
  expect(await preview(deck, id, 2)).toMatchObject({ files: ['a.txt', 'b.txt', 'c.txt'], effects: [], stops: [] });

  const { keptId } = await back(deck, id, 2);
  expect(await view(deck, id)).toMatchObject({ state: 'idle', spend });
  expect((await line(deck, id, STANDING)).stdout).toBe(AT_FIRST);
  await deck.say(id, 'Another way.');
  expect(lastSent(deck).join('\n')).not.toContain('zebra');
  expect(lastSent(deck).join('\n')).toMatch(/^RUN echo one[^]*Ignored output[^]*Another way\.$/);
  expect([await holders('zebra'), await holders('note')]).toEqual([[keptId], [id]]);
  expect(await deck.invoke('changes.list', { workspace })).toMatchObject([{ id }]);

  expect(await view(deck, keptId)).toMatchObject({ archived: true });
  expect((await line(deck, keptId, STANDING)).stdout).toBe(AT_LAST);
  expect(await deck.invoke('changes.list', { workspace })).toHaveLength(2);
  await back(deck, keptId, 2);
  await deck.invoke('sessions.delete', { sessionId: id });
  expect((await line(deck, keptId, STANDING)).stdout).toBe(AT_FIRST);
});

test('a fork starts from the point, and leaves the original alone', async () => {
  const { deck, id } = await twoTurns();
  const before = await deck.events(id);
  const forkId = await fork(deck, id, 2);
  expect(await deck.events(id)).toEqual(before);
  expect((await line(deck, forkId, STANDING)).stdout).toBe(AT_FIRST);
  expect((await line(deck, id, STANDING)).stdout).toBe(AT_LAST);
  await deck.invoke('changes.apply', { id: forkId });
  expect(readFileSync(join(deck.workspace, 'a.txt'), 'utf8')).toBe('one\n');
});

test('the conversation can go back alone, and an earlier message still has its files', async () => {
  const { deck, id } = await twoTurns();
  await back(deck, id, 2, { keepFiles: true });
  expect((await deck.events(id)).at(-1).text).toContain('It changed a.txt, b.txt, c.txt.');
  expect((await line(deck, id, STANDING)).stdout).toBe(AT_LAST);
  await back(deck, id, 1);
  expect(await view(deck, id)).toMatchObject({ title: '' });
  expect((await line(deck, id, 'ls /tmp; ls *.txt; cat a.txt')).stdout).toBe('a.txt\nb.txt\nstart\n');
});

test('any order of lines, rewinds and forks gives the files that stood before the chosen line', async () => {
  const deck = await openDeck(obedient, { files: { a: 'a\n', 'd/b': 'b\n' } });
  const path = fc.constantFrom('a', 'd', 'd/b', 'e', 'e/f', '/tmp/t', '/tmp/t/u');
  const script = fc.oneof(
    fc.tuple(path, fc.nat(3)).map(([name, text]) => `mkdir -p $(dirname ${name}); echo ${text} >> ${name}`),
    path.map((name) => `rm -rf ${name}`),
    fc.tuple(path, path).map(([from, to]) => `mv ${from} ${to}`),
  );
  const move = fc.oneof({ arbitrary: script, weight: 2 }, fc.record({ forks: fc.boolean(), to: fc.nat() }));
  const LOOK = 'find . /tmp -type f | sort | while read f; do echo $f; cat $f; done';
  await fc.assert(
    fc.asyncProperty(fc.array(move, { minLength: 6, maxLength: 10 }), async (moves) => {
      let id = await deck.session();
      const before = [];
      let now = './a\na\n./d/b\nb\n';
      const type = async (text) => {
        before.push(now);
        now = (await line(deck, id, `${text}; ${LOOK}`)).stdout;
      };
      for (const next of moves) {
        if (typeof next === 'string') await type(next);
        else if (before.length > 0) {
          const index = next.to % before.length;
          if (next.forks) id = await fork(deck, id, index + 1);
          else await back(deck, id, index + 1);
          const [expected] = before.splice(index);
          now = expected;
          await type('true');
          expect(now).toBe(expected);
        }
      }
    }),
    { seed: 15, numRuns: 20 },
  );
});

test("git's private index and stash go back in the real shell, and a fork has them too", async () => {
  const deck = await openRealShell({ files: { 'a.txt': 'start\n' } });
  const as = 'git -c user.name=a -c user.email=a@example.com';
  await deck.run(`echo stashed > a.txt; ${as} stash -q; echo one > /tmp/n`);
  await deck.run('git stash pop -q; git add a.txt; echo two > /tmp/n');
  const forkId = await fork(deck, deck.sessionId, 2);
  await back(deck, deck.sessionId, 2);
  for (const id of [deck.sessionId, forkId]) {
    const look = 'git log --format=%s; git status --short; cat /tmp/n a.txt; git show stash:a.txt';
    expect(await agentRuns(deck, id, look)).toMatchObject({ stdout: 'Start\none\nstart\nstashed\n', stderr: '' });
  }
});

test('a message sent in mid-turn is a point too, and a compaction after it is undone', async () => {
  const held = gate();
  let overflows = 1;
  const deck = await openDeck(({ system, last }) => {
    if (system.startsWith('You write the handover')) return 'A summary.';
    if (last.text === 'Go.') return held.pass({ scripts: ['echo one > a.txt; seq 2000'] });
    if (last.text === 'Steer.') return { scripts: ['echo two > a.txt'] };
    return overflows-- > 0
      ? { status: 400, error: { message: 'Too long.', code: 'context_length_exceeded' } }
      : 'Done.';
  });
  const id = await deck.session();
  await deck.invoke('sessions.send', { sessionId: id, text: 'Go.' });
  await held.reached;
  await deck.invoke('sessions.send', { sessionId: id, text: 'Steer.' });
  held.open();
  await deck.settled(id);
  expect(lastSent(deck)[0]).toContain('A summary.');

  await back(deck, id, 2);
  await deck.say(id, 'Steer better.');
  expect(lastSent(deck)).toEqual(['Go.', '', expect.stringContaining('1\n2\n3'), expect.any(String), 'Steer better.']);
  expect((await line(deck, id, 'cat a.txt')).stdout).toBe('one\n');
});

test('a line typed between a call and its result leaves no call open', async () => {
  const deck = await openDeck(obedient);
  const id = await deck.session();
  await deck.say(id, 'RUN ask-user Which?');
  await deck.invoke('sessions.send', { sessionId: id, text: '$ touch mine' });
  await expect.poll(() => staged(deck, id), { timeout: 20_000 }).toEqual(['mine']);
  await back(deck, id, 2);
  expect([await staged(deck, id), await deck.invoke('needs.list')]).toEqual([[], []]);
  expect((await deck.say(id, 'Never mind.')).reply.text).toBe('Heard: Never mind.');
});

test('applies, mail and outside calls are listed first and told to the model, and stay as they are', async () => {
  const site = await startSite();
  const deck = await openDeck(obedient, { env: { DOCS_URLS_JSON: JSON.stringify([`${site.url}/llms.txt`]) } });
  const [id, other] = [await deck.session(), await deck.session()];
  await agentRuns(deck, id, `curl ${site.url}/bytes > /dev/null`);
  await agentRuns(deck, id, `echo x > applied.txt; curl ${site.url}/page; fleet-mail send --type done --body Finished`);
  await deck.invoke('changes.apply', { id });
  const seenEffects = (await preview(deck, id, 2)).effectCount;
  await line(deck, id, `touch later.txt; chat send ${other} '$ true'`);
  await expect(back(deck, id, 2, { seenEffects })).rejects.toThrow('Read the list again');

  const listed = async (sessionId, number) => (await preview(deck, sessionId, number)).effects.map(({ text }) => text);
  const effects = [
    'Wrote applied.txt to your folder',
    'fleet-mail send --type done --body Finished',
    `chat send ${other} $ true`,
    `curl ${site.url}/page`,
  ];
  expect(await listed(id, 2)).toEqual(effects);
  expect(await listed(id, 3)).toEqual([effects[2]]);
  expect(await listed(await fork(deck, id, 2), 1)).toEqual(expect.arrayContaining(effects));

  await back(deck, id, 2);
  expect([await staged(deck, id), existsSync(join(deck.workspace, 'applied.txt'))]).toEqual([[], true]);
  expect((await deck.events(id)).at(-1).text).toContain(`> curl ${site.url}/page`);
  expect(site.requests).toHaveLength(2);
  await deck.invoke('changes.undo', { id });
  expect(existsSync(join(deck.workspace, 'applied.txt'))).toBe(false);
});

test('of the calls to programs and servers, those that do more than read are listed', async () => {
  const obelisk = await startObelisk();
  const settings = { programs: { notify: { command: 'true' } }, mcpServers: { notes: overStdio(UNRULY) } };
  const deck = await openDeck(obedient, { settings, env: obelisk.env });
  const id = await deck.session({ profile: 'coder' });
  const lasting = ['notify team', 'notes call save --id 1', `obelisk call ${ADD} -- 1 2`];
  await line(deck, id, ['notes call pid', 'obelisk functions list', 'fleet-mail inbox', ...lasting].join('; '));
  expect((await preview(deck, id, 1)).effects.map(({ text }) => text)).toEqual(lasting);
});

test('with the network open to every script, the scripts make one line of the list', async () => {
  const deck = await openRealShell({ shell: { allow_network: true } });
  for (const script of ['true', 'echo last']) await deck.run(script);
  expect((await preview(deck, deck.sessionId, 1)).effects).toMatchObject([
    { kind: 'network', text: '2 scripts ran with the network open. The last: echo last' },
  ]);
});

test("an edit of the person's that the agent heard of only in the part that was cut is not overwritten", async () => {
  const deck = await openDeck(
    ({ messages, last }) => {
      const prompt = messages.findLast(({ text }) => text.startsWith('RUN '));
      return obedient({ last: last.role === 'tool' ? last : prompt });
    },
    { files: { 'a.txt': '1\n2\n3\n4\n5\n6\n' } },
  );
  const id = await deck.session();
  await agentRuns(deck, id, 'cat a.txt');
  writeFiles(deck.workspace, { 'a.txt': '1\n2\n3\n4\n5\nmine\n' });
  await agentRuns(deck, id, 'cat a.txt');
  const forkId = await fork(deck, id, 2);
  await back(deck, id, 2);
  for (const sessionId of [id, forkId]) {
    await agentRuns(deck, sessionId, String.raw`printf 'one\n2\n3\n4\n5\n6\n' > a.txt`);
    const isTold = lastSent(deck).some((text) => text.includes('+mine'));
    const isKept = (await line(deck, sessionId, 'cat a.txt')).stdout.includes('mine');
    expect(isTold || isKept).toBe(true);
  }
});

test('work begun after the point is stopped with its questions, and earlier work goes on', async () => {
  const [early, slow] = [gate(), gate()];
  const deck = await openDeck(
    (request) => {
      if (isTaskAgent(request)) return NEVER;
      if (request.messages.some(({ text }) => text === 'Slow.')) return slow.pass(NEVER);
      return request.last.text.endsWith('EARLY') ? early.pass({ scripts: ['touch early.txt'] }) : obedient(request);
    },
    { files: { 'task.toml': taskFile() } },
  );
  const id = await deck.session();
  const send = (text) => deck.invoke('sessions.send', { sessionId: id, text });
  await send('$ chat create --name early EARLY');
  await early.reached;
  await send('$ true');
  await send(
    "$ chat wait $(chat create --name done '$ touch done.txt'); chat create --name asks 'RUN ask-user Why?'; task drive --detach task.toml",
  );
  await expect
    .poll(async () => [(await below(deck, id)).length, (await deck.invoke('needs.list')).length], { timeout: 20_000 })
    .toEqual([4, 1]);
  await send('Slow.');
  await slow.reached;
  await send('Queued.');
  expect(await preview(deck, id, 2)).toMatchObject({
    messages: 4,
    files: ['done.txt'],
    stops: ['the turn under way', 'the child “asks”', 'the task mend'],
  });

  const { keptId } = await back(deck, id, 2);
  early.open();
  await deck.settled(id);
  expect(await deck.invoke('needs.list')).toEqual([]);
  expect((await below(deck, id)).map(({ status }) => status)).toEqual(['completed', 'idle', 'cancelled', 'cancelled']);
  expect(await staged(deck, id)).toEqual(['early.txt']);
  expect((await deck.invoke('rewind.messages', { sessionId: keptId })).at(-1).text).toBe('Queued.');
  await expect(deck.invoke('rewind.messages', { sessionId: `${id}.n:early_1` })).rejects.toThrow(`This one's is ${id}`);
});

async function managing(rounds) {
  const manager = (request) =>
    request.last.text === 'Build.' ? { scripts: ['workflow run build'] } : admiral(request);
  const deck = await openDeck(team({ manager, plan: plan(workItem('a')), work: run('echo a > a.txt'), ...rounds }), {
    files: BUILD,
  });
  const id = await deck.session({ profile: 'admiral' });
  await deck.say(id, 'Build.');
  const { runId } = await view(deck, id);
  return { deck, id, runId, status: async () => (await deck.invoke('runs.view', { runId })).status };
}

test("a finished run's changes go back, and its cost and leader slots stay used", async () => {
  const { deck, id, runId } = await managing();
  await deck.approve(runId);
  await deck.rest(runId);
  expect(await staged(deck, id)).toEqual(['a.txt']);
  const { keptId } = await back(deck, id, 1);
  expect([await staged(deck, id), await staged(deck, keptId)]).toEqual([[], ['a.txt']]);

  await deck.say(id, 'Build.');
  const { allowance } = await deck.invoke('runs.review', { runId: (await view(deck, id)).runId });
  expect(allowance.used).toMatchObject({ leaders: 3, usd: expect.toSatisfy((usd) => usd > 0) });
  await back(deck, id, 1);
  expect(await deck.invoke('needs.list')).toEqual([]);
});

test('a run from before the point goes on, unless it has moved on since', async () => {
  const [planning, wrapping] = [gate(), gate()];
  const { deck, id, runId, status } = await managing({
    plan: () => planning.pass(plan(workItem('a'))()),
    wrap: () => wrapping.pass(NEVER),
  });
  await deck.approve(runId);
  await planning.reached;
  const remark = async () => {
    await deck.invoke('sessions.send', { sessionId: id, text: 'A remark.' });
    await expect.poll(async () => (await view(deck, id)).state, { timeout: 20_000 }).toBe('completed');
  };
  await remark();
  await back(deck, id, 2);
  expect(await status()).toBe('running_round');

  await remark();
  planning.open();
  await wrapping.reached;
  expect((await preview(deck, id, 2)).stops).toEqual(['the run of build']);
  const calls = deck.server.requests.length;
  await back(deck, id, 2);
  await deck.settled(id);
  expect([await status(), await staged(deck, id), deck.server.requests.length]).toEqual(['cancelled', [], calls]);
});

test('a reply that another process was waiting for never lands', async () => {
  const held = gate();
  const world = await makeWorld((request) =>
    request.last.text === 'Slow.' ? held.pass({ scripts: ['touch late'] }) : obedient(request),
  );
  const [driver, other] = [attach(world), attach(world, { drives: 'adopted' })];
  const id = await driver.session();
  await driver.invoke('sessions.send', { sessionId: id, text: 'Slow.' });
  await held.reached;
  const after = (await driver.events(id)).at(-1).id;
  await back(other, id, 1);
  await other.invoke('sessions.send', { sessionId: id, text: 'Quick.' });
  held.open();
  await driver.settled(id);
  expect((await driver.events(id)).map(({ kind }) => kind)).toEqual(['note', 'input', 'reply']);
  expect([lastSent(driver), await staged(driver, id)]).toEqual([['Quick.'], []]);
  expect((await driver.invoke('sessions.transcript', { sessionId: id, after, limit: 9 })).isCut).toBe(true);
});

test('a rewind that fails at its last write leaves nothing done', async () => {
  const { deck, id } = await twoTurns();
  const before = await deck.events(id);
  deck.store.run(`CREATE TEMP TRIGGER fails BEFORE INSERT ON events WHEN NEW.body ->> '$.card.title' = 'Rewound to here'
    BEGIN SELECT raise(FAIL, 'cut off'); END`);
  await expect(back(deck, id, 2)).rejects.toThrow('cut off');
  expect(await deck.events(id)).toEqual(before);
  expect(await deck.invoke('sessions.list', { workspace: deck.workspace, archived: true, limit: 9 })).toEqual([]);
  expect((await line(deck, id, STANDING)).stdout).toBe(AT_LAST);
});

test("a rewind or a fork to a line takes back what the line's child merged while it ran", async () => {
  const deck = await openDeck(obedient);
  const id = await deck.session();
  await line(deck, id, 'touch first.txt');
  await line(deck, id, "chat wait $(chat create '$ touch child.txt'); touch own.txt");
  expect(await preview(deck, id, 2)).toMatchObject({ files: ['child.txt', 'own.txt'] });
  const forkId = await fork(deck, id, 2);
  await back(deck, id, 2);
  for (const sessionId of [id, forkId]) {
    expect(await staged(deck, sessionId)).toEqual(['first.txt']);
    expect(JSON.stringify(await deck.events(sessionId))).not.toContain('child.txt');
  }
});

test('a message sent while a line ran stays, with its edits, when that line is rewound', async () => {
  const deck = await openDeck(obedient);
  const id = await deck.session();
  await deck.invoke('sessions.send', { sessionId: id, text: '$ touch own.txt; ask-user Why?' });
  await expect.poll(() => deck.invoke('needs.list'), { timeout: 20_000 }).toHaveLength(1);
  await deck.invoke('sessions.send', { sessionId: id, text: 'RUN touch agent.txt' });
  await expect.poll(() => staged(deck, id), { timeout: 20_000 }).toEqual(['agent.txt']);
  await deck.invoke('sessions.cancel', { sessionId: id });
  await back(deck, id, 2);
  expect(await staged(deck, id)).toEqual(['agent.txt']);
  await back(deck, id, 1);
  expect(await staged(deck, id)).toEqual([]);
});

async function inConflict(...replies) {
  const deck = await sharedFile(undefined, { respond: () => replies.shift() ?? 'Done.' });
  const { id, invoke } = deck;
  await deck.run(rewrite({ 3: 'agent' }));
  deck.save({ 3: 'mine' });
  await invoke('changes.askAgent', { id, path: 'a.txt' });
  await deck.settled(id);
  const standing = async (set = id) => [
    (await invoke('changes.file', { id: set, path: 'a.txt' })).after,
    (await invoke('changes.conflicts', { id: set })).length,
  ];
  return { deck, id, standing };
}

test("a rewind to before the agent's answer to a conflict opens the conflict again", async () => {
  const { deck, id, standing } = await inConflict({ scripts: ["sed -i '3s/.*/both/; 9s/.*/stray/' a.txt"] });
  await deck.run("sed -i '3s/.*/later/' a.txt");
  await deck.run("sed -i '6s/.*/last/' a.txt");
  await back(deck, id, 4);
  expect(await standing()).toEqual([numbered({ 3: 'later', 9: 'stray' }), 0]);
  const forkId = await fork(deck, id, 2);
  await back(deck, id, 2);
  for (const set of [id, forkId]) expect(await standing(set)).toEqual([numbered({ 3: 'agent' }), 1]);
});

test('a request to settle a conflict lapses when it is rewound', async () => {
  const { deck, id, standing } = await inConflict();
  await back(deck, id, 2);
  await deck.run("sed -i '3s/.*/renamed/' a.txt");
  expect(await standing()).toEqual([numbered({ 3: 'renamed' }), 1]);
});

test('a discard in the part that was cut can be restored only in the archived copy', async () => {
  const { deck, id } = await twoTurns();
  await deck.invoke('changes.discard', { id, paths: ['c.txt'] });
  const { keptId } = await back(deck, id, 2);
  const restore = (set) => deck.invoke('changes.restore', { id: set, overwrite: false });
  await expect(restore(id)).rejects.toThrow('nothing to restore');
  expect(await restore(keptId)).toMatchObject({ files: ['c.txt'] });
});
