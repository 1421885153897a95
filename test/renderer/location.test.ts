import { expect, test } from 'vitest';
import { locationOfLink, looksLikeLocation, parseCitation, parseLocation } from '../../src/renderer/files/location.ts';

test.each([
  ['src/a.ts', 'src/a.ts', null],
  ['src/a.ts:18', 'src/a.ts', 18],
  ['src/a.ts:18:4', 'src/a.ts', 18],
  [' docs/my café.md:18–24 ', 'docs/my café.md', 18],
  ['src/a.ts#L18-L24', 'src/a.ts', 18],
])('evidence at "%s" opens %s at line %s', (text, path, line) => {
  expect(parseLocation(text)).toEqual({ path, line });
});

test('code in prose becomes a link only where it names a file', () => {
  const code = ['src/a.ts', 'package.json:3', 'user.name', 'a / b.c', 'https://example.com/a.js', '127.0.0.1:80'];
  expect(code.filter(looksLikeLocation)).toEqual(['src/a.ts', 'package.json:3']);
});

test.each([
  ['src/a.ts:18, the token is reused', 'src/a.ts:18', 'the token is reused'],
  ['src/a.ts:18-24: the token is reused', 'src/a.ts:18-24', 'the token is reused'],
  ['`docs/my café.md:3` — says 2.3', 'docs/my café.md:3', 'says 2.3'],
  ['Makefile:3 skips the tests', 'Makefile:3', 'skips the tests'],
  ['README.md', 'README.md', ''],
])('the citation "%s" opens %s', (text, location, observation) => {
  expect(parseCitation(text)).toEqual({ location, observation });
});

test.each(['No test covers it', 'https://example.com/a.js says so', ''])('"%s" cites no file', (text) => {
  expect(parseCitation(text)).toBeNull();
});

test.each([
  ['readme.md#L3', 'readme.md:3'],
  ['readme.md:3', 'readme.md:3'],
  ['/workspace/docs/my%20caf%C3%A9.md#usage', '/workspace/docs/my café.md'],
  ['100%.md', '100%.md'],
  ['file:///workspace/a.ts#L3', '/workspace/a.ts:3'],
  ['file://example.com/a.ts', undefined],
  ['%40scope/README.md?plain=1#L5', '@scope/README.md:5'],
  ['Makefile:3', 'Makefile:3'],
  ['github.com/a/b/issues/3', undefined],
  ['localhost:3000', undefined],
  ['#usage', undefined],
  ['', undefined],
  ['https://example.com/a.ts:3', undefined],
  ['//example.com/a.ts', undefined],
  ['javascript:void(0)', undefined],
])('a link to "%s" leads to the file %s', (href, location) => {
  expect(locationOfLink(href)).toBe(location);
});
