import { existsSync, globSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { root } from '../../scripts/runtime.js';

const PAGES = globSync(['*.md', 'docs/**/*.md'], { cwd: root });
const proseOf = (page) => readFileSync(join(root, page), 'utf8').replaceAll(/^```[^]*?^```/gm, '');
const anchorsOf = (page) =>
  [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function linksOf(page) {
  return [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? join(dirname(page), path) : page,
    anchor,
  }));
}

test('every link in the manual leads to a file, and to a heading in it', () => {
  const broken = PAGES.flatMap(linksOf).filter(
    ({ target, anchor }) => !existsSync(join(root, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});

test('the README or the index links to every page', () => {
  const listed = new Set(['README.md', 'docs/README.md'].flatMap(linksOf).map(({ target }) => target));
  expect(PAGES.filter((page) => !listed.has(join(page)))).toEqual(['README.md']);
});
