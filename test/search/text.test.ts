import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { runMailCommand } from '../../src/main/tools/mail/command.ts';
import { catchUp, phrasesOf, snippetOf } from '../../src/main/features/search/search-text.ts';
import { appendEvent } from '../../src/main/sessions/events.ts';
import { countRow } from '../../src/main/platform/database/columns.ts';
import { mailNames } from '../../src/main/platform/database/migrations/036-mail-names.ts';
import { openDeck } from '../support/deck.ts';
import { handIn, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

async function searchable(respond = () => 'Noted.', options = {}) {
  const deck = await openDeck(respond, options);
  const { store, workspace, environment } = deck;
  async function find(query, more = {}) {
    await catchUp(store, Infinity);
    return deck.invoke('search.text', { workspace, query, ...more });
  }
  return {
    ...deck,
    find,
    lines: async (query, more) =>
      (await find(query, more)).hits.map(({ kind, snippet }) => `${kind}: ${snippet.join('|')}`),
    tell: (sessionId, text) => appendEvent(store, sessionId, { kind: 'input', origin: 'person', text }),
    mail: (type, body) =>
      runMailCommand(
        [...`send --from worker:a --to app-project-lead --ticket T-1 --type ${type} --body`.split(' '), body],
        { environment },
        () => store,
      ),
    indexed: (match) => store.one(countRow, 'SELECT count(*) AS count FROM search_index(?)', match),
  };
}

test('it finds words whatever their case, accents or script, and marks them as they were written', async () => {
  const { session, tell, lines } = await searchable();
  const id = await session();
  tell(id, 'Le CAFÉ de la Straße, in src/server.js: \u001B[31mfailed\u001B[0m 数据库连接失败');
  for (const [query, marked] of Object.entries({
    cafe: '|CAFÉ|',
    'cafe\u0301 STRASSE': '|CAFÉ| de la |Straße|',
    'src/serv': '|src/server|.js',
    failed: '|failed|',
    连接: '库|连接|失',
  })) {
    expect(await lines(query), query).toEqual([expect.stringContaining(marked)]);
  }
  for (const query of ['server/src', 'cafe tea', '接连', 'afe']) expect(await lines(query), query).toEqual([]);
});

test('what is typed is never syntax', async () => {
  const { session, tell, lines, find } = await searchable();
  const id = await session();
  tell(id, 'cats');
  tell(id, 'cats or dogs');
  for (const query of ['cats OR dogs', '"cats -dogs', '(cats) ^dogs*']) expect(await lines(query)).toHaveLength(1);
  const pieces = fc.constantFrom(...'"*():^+-{}\'\\\0 '.split(''), 'NEAR', 'AND', 'NOT', 'words:', 'cats', '\uD800');
  await fc.assert(
    fc.asyncProperty(fc.array(pieces), async (parts) => {
      for (const { snippet } of (await find(parts.join(''))).hits) expect(snippet).toContain('cats');
    }),
    { seed: 1 },
  );
});

test('only a search writes to the index, and a deletion takes its words out', async () => {
  const { session, say, invoke, lines, indexed } = await searchable(() => 'A walrus.');
  const [kept, doomed] = [await session(), await session()];
  await say(kept, 'Name an animal');
  await say(doomed, 'Name a zeppelin');
  expect(indexed('walrus')).toBe(0);
  expect(await lines('walrus')).toEqual(['reply: A |walrus|.', 'reply: A |walrus|.']);
  expect(await lines('zeppelin')).toEqual(['message: Name a |zeppelin|']);

  await invoke('sessions.delete', { sessionId: doomed });
  expect([indexed('walrus'), indexed('zeppelin')]).toEqual([1, 0]);
  await invoke('sessions.rename', { sessionId: kept, title: 'Zoo' });
  expect(await lines('zoo')).toEqual(['title: |Zoo|']);
  expect(indexed('animal')).toBe(1);
});

test('a status is found by its latest words, and mail from any workspace', async () => {
  const { mail, session, tell, lines, find } = await searchable();
  tell(await session(), 'Compiling');
  mail('status', 'Compiling');
  expect(await lines('compiling', { workspace: '/elsewhere' })).toEqual(['status: |Compiling| · T-1']);
  mail('status', 'Linking');
  expect(await lines('compiling', { area: 'mail' })).toEqual([]);
  expect((await find('linking')).hits).toMatchObject([{ mailbox: 'app-project-lead', thread: '#T-1' }]);
});

test("a leader's result is found by its values", async () => {
  const result = { finding_id: 'f', verdict: 'refuted', evidence: [], reason: 'The quorum holds.' };
  const files = workflowFiles('judge', [{ id: 'judge', type: 'verdict' }]);
  const { run, find } = await searchable(team({ judge: () => handIn(result) }), { files });
  const { leaders } = await run('judge');
  expect((await find('quorum', { area: 'results' })).hits).toMatchObject([
    { sessionId: leaders[0].id, kind: 'result' },
  ]);
  expect((await find('evidence', { area: 'results' })).hits).toEqual([]);
});

test('the newest come first, and an index that ran out of time goes on from there', async () => {
  const { store, session, tell, find } = await searchable();
  const id = await session();
  for (const number of [1, 2, 3]) tell(id, `note ${number}`);
  expect(await catchUp(store, -1)).toBe(false);
  const { hits, more } = await find('note', { limit: 2 });
  expect([hits.map(({ snippet }) => snippet.join('')), more]).toEqual([['note 3', 'note 2'], true]);
});

test('a snippet is one short line around the first match', () => {
  const [before, match, after] = snippetOf(`${'hay\n'.repeat(500)}needle${' hay'.repeat(500)}`, phrasesOf('need'));
  expect(match).toBe('needle');
  expect(before).toMatch(/^…(hay ){8,10}$/);
  expect(after).toMatch(/^[ hay]{140,170}…$/);
});

test('mail is found by its sender and its recipient, also once an earlier version has indexed it', async () => {
  const { store, mail, lines } = await searchable();
  mail('done', 'Linked');
  for (const query of ['worker:a', 'app-project']) expect(await lines(query)).toEqual(['done: Linked · T-1']);

  store.run("INSERT OR REPLACE INTO search_index (rowid, words) SELECT (3 << 40) + position, 'linked' FROM mail");
  expect(await lines('worker:a')).toEqual([]);
  store.run(mailNames);
  expect(await lines('worker:a linked')).toEqual(['done: |Linked| · T-1']);
});

test('a snippet shows a reply as it reads, and keeps code and typed text as written', async () => {
  const code = `\`\`\`sh\n${'true\n'.repeat(100)}# rm **/*.tmp **/*.bak\n\`\`\``;
  const reply = `## Cause\n\n- **Un**set \`PORT\` in __init__.py, says [the manual](https://example.com/quokka)\n\n${code}`;
  const { session, say, lines } = await searchable(() => reply);
  await say(await session(), 'Is **this** broken?');
  expect(await lines('cause')).toEqual([
    expect.stringMatching(/^reply: \|Cause\| Unset PORT in __init__.py, says the manual true/),
  ]);
  expect(await lines('tmp')).toEqual([expect.stringMatching(/true # rm \*\*\/\*\.\|tmp\| \*\*\/\*\.bak$/)]);
  expect(await lines('quokka')).toEqual([expect.stringContaining('example.com/|quokka|')]);
  expect(await lines('broken')).toEqual(['message: Is **this** |broken|?']);
});
