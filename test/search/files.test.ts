import fuzzysort from 'fuzzysort';
import { expect, test, vi } from 'vitest';
import { mentionAt, withPath } from '../../src/renderer/composer/mentions.ts';
import { openDeck } from '../support/deck.ts';

const files = {
  'src/server.js': '',
  'src/old.js': '',
  'docs/Mein Café.md': '',
  'build/server.js': '',
  '.ignore': 'build\n',
  '.env': 'KEY=1',
  'deploy/server.pem': '',
};

test('files are offered as the session sees them, without secrets or ignored files', async () => {
  const { invoke, workspace, session, say } = await openDeck(() => '', { files });
  const find = (query, sessionId = null) => invoke('search.files', { workspace, sessionId, query });
  expect(await find('')).toEqual(['.ignore', 'src/old.js', 'src/server.js', 'docs/Mein Café.md']);
  expect(await find('srvr')).toEqual(['src/server.js']);
  expect(await find('cafe')).toEqual(['docs/Mein Café.md']);

  const sessionId = await session({ profile: 'coder' });
  await say(sessionId, '$ rm src/old.js; echo 1 > src/new.js');
  expect((await find('src/', sessionId)).toSorted()).toEqual(['src/new.js', 'src/server.js']);
});

test('of very many files only some are scored, and among them is a deep one that has the name whole', async () => {
  const many = Object.fromEntries(Array.from({ length: 3100 }, (_, index) => [`m_a_i_n${index}`, '']));
  const { invoke, workspace } = await openDeck(() => '', { files: { ...many, 'packages/app/src/Main.ts': '' } });
  const score = vi.spyOn(fuzzysort, 'go');
  expect(await invoke('search.files', { workspace, sessionId: null, query: 'main' })).toContain(
    'packages/app/src/Main.ts',
  );
  expect(score.mock.calls[0][1]).toHaveLength(3001);
});

test.each([
  ['@|', 'a.ts', '@a.ts |'],
  ['Read @sr| first', 'src/a.ts', 'Read @src/a.ts |first'],
  ['Read (@o|ld.js, then', 'new.js', 'Read (@new.js |, then'],
  ['See\n@caf|', 'Mein Café.md', 'See\n@"Mein Café.md" |'],
  ['me@exam|', 'a', null],
  ['$ npm i @scope|', 'a', null],
  ['/model @cf|', 'a', null],
  ['@a.ts and|', 'a', null],
])('completing %j', (typed, path, expected) => {
  const text = typed.replace('|', '');
  const mention = mentionAt(text, typed.indexOf('|'));
  const done = mention && withPath(text, mention, path);
  expect(done && `${done.text.slice(0, done.caret)}|${done.text.slice(done.caret)}`).toBe(expected);
});
