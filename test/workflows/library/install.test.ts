import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { resourcePath } from '../../../src/main/platform/config/package-root.ts';
import { findWorkflow } from '../../../src/main/features/workflows/library/library.ts';
import { installedIn, installWorkflow } from '../../../src/main/features/workflows/library/install.ts';
import { libraryOf, workflowFiles } from './library-of.ts';

const OWN = 'work/.quarterdeck/workflows';
const tree = (folder) => readdirSync(folder, { recursive: true, encoding: 'utf8' }).toSorted();

test.each([
  ['workspace', OWN],
  ['global', 'home/.quarterdeck/workflows'],
])('installs to the %s scope what was checked, and nothing else', (scope, folder) => {
  const { library, at } = libraryOf({ ...workflowFiles('downloads/mine'), 'downloads/mine/.env': 'KEY=1' });
  expect(installedIn(library, 'mine')).toEqual([]);
  installWorkflow(library, at('downloads/mine'), scope, false);
  expect(tree(at(folder))).toEqual(['mine', 'mine/WORKFLOW.md', 'mine/briefs', 'mine/briefs/look.md']);
  expect(findWorkflow(library, 'mine').scope).toBe(scope);
  expect(installedIn(library, 'mine')).toEqual([scope]);
});

test('installs a workflow that has a checks round, which has no brief', () => {
  const { library } = libraryOf();
  const source = resourcePath('workflows', 'implement');
  expect(tree(installWorkflow(library, source, 'workspace', false))).toEqual(tree(source));
});

test('replaces a workflow only when asked to, and then whole', () => {
  const old = { ...workflowFiles(`${OWN}/mine`, 'Old'), [`${OWN}/mine/briefs/stale.md`]: 'Stale' };
  const { library, at } = libraryOf({ ...old, ...workflowFiles('downloads/mine', 'New') });
  expect(() => installWorkflow(library, at('downloads/mine'), 'workspace', false)).toThrow(
    /already a workspace workflow/,
  );
  expect(findWorkflow(library, 'mine').workflow.description).toBe('Old');

  installWorkflow(library, at('downloads/mine'), 'workspace', true);
  expect(findWorkflow(library, 'mine').workflow.description).toBe('New');
  expect(tree(at(OWN))).toEqual(['mine', 'mine/WORKFLOW.md', 'mine/briefs', 'mine/briefs/look.md']);
});

test('asks before it hides a Clarvis workflow, and leaves its files alone', () => {
  const { library, at } = libraryOf({
    ...workflowFiles('work/.clarvis/workflows/mine', 'Old'),
    ...workflowFiles('downloads/mine'),
  });
  expect(installedIn(library, 'mine')).toEqual(['workspace']);
  installWorkflow(library, at('downloads/mine'), 'workspace', true);
  expect(readFileSync(at('work/.clarvis/workflows/mine/WORKFLOW.md'), 'utf8')).toContain('Old');
});

test.each([
  ['a malformed folder', 'downloads/mine', /was not installed.*\n.*does not exist/],
  ['a workflow over itself', `${OWN}/mine`, /would overwrite it/],
  ['a folder that lies inside its target', `${OWN}/mine/drafts/mine`, /would overwrite it/],
])('refuses %s and loses nothing', (_, source, message) => {
  const { library, at, root } = libraryOf({
    ...workflowFiles(`${OWN}/mine`),
    ...workflowFiles(`${OWN}/mine/drafts/mine`),
    ...workflowFiles('downloads/mine', 'New', 'gone.md'),
  });
  const before = tree(root);
  expect(() => installWorkflow(library, at(source), 'workspace', true)).toThrow(message);
  expect(tree(root)).toEqual(before);
});

test('a place that cannot be written gives a refusal that names it', () => {
  const { library, at } = libraryOf({ ...workflowFiles('downloads/mine'), [OWN]: 'A file' });
  expect(() => installWorkflow(library, at('downloads/mine'), 'workspace', false)).toThrow(
    /could not be installed.*\.quarterdeck/,
  );
});

test('a home folder opened as the workspace points to the global scope', () => {
  const { library, at } = libraryOf({ ...workflowFiles('downloads/mine'), 'home/.profile': '' }, 'home');
  expect(() => installWorkflow(library, at('downloads/mine'), 'workspace', false)).toThrow(/Install mine globally/);
});
