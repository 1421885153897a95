import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import {
  checkWorkflow,
  findWorkflow,
  listWorkflows,
  loadFolder,
} from '../../../src/main/features/workflows/library/library.ts';
import { writeFiles } from '../../support/folders.ts';
import { said } from '../format/documents.ts';
import { libraryOf, workflowFiles } from './library-of.ts';

const OWN = 'work/.quarterdeck/workflows';

test('the highest scope replaces a workflow whole, and a change counts at once', () => {
  const folders = [OWN, 'work/.clarvis/workflows', 'home/.quarterdeck/workflows', 'home/.clarvis/workflows'].map(
    (scope) => `${scope}/audit`,
  );
  const { library, at } = libraryOf(Object.assign({}, ...folders.map((folder) => workflowFiles(folder))));
  for (const folder of folders) {
    const { workflow } = findWorkflow(library, 'audit');
    expect(workflow).toMatchObject({ description: folder, args: [], rounds: [{ id: 'look', brief: 'Look around.' }] });
    expect(workflow.repeat).toBeUndefined();
    rmSync(at(folder), { recursive: true });
  }
  expect(findWorkflow(library, 'audit').scope).toBe('built-in');
});

test('a malformed override is passed over with a warning, and check still finds its errors', () => {
  const { library, at } = libraryOf(workflowFiles(`${OWN}/audit`, 'Mine', 'briefs/lok.md'));
  const { scope, problems } = findWorkflow(library, 'audit');
  expect(scope).toBe('built-in');
  expect(problems).toMatchObject([
    { severity: 'warning', file: at(`${OWN}/audit/WORKFLOW.md`), message: expect.stringMatching(/the built-in one/) },
    { severity: 'error', line: 5, suggestion: 'Did you mean "briefs/look.md"?' },
  ]);
  expect(checkWorkflow(library, 'audit')).toMatchObject({ scope: 'workspace', workflow: undefined });
});

test('a broken workflow is listed with its problems and cannot be run; stray files are not listed', () => {
  const { library } = libraryOf({
    [`${OWN}/mine/workflow.yaml`]: '',
    [`${OWN}/notes.txt`]: '',
    [`${OWN}/.git/HEAD`]: '',
  });
  expect(listWorkflows(library).map(({ name, workflow }) => [name, workflow !== undefined])).toEqual([
    ['audit', true],
    ['compete', true],
    ['implement', true],
    ['mine', false],
    ['research', true],
    ['review', true],
  ]);
  expect(() => findWorkflow(library, 'mine')).toThrow(/cannot run.*\n.*Rename workflow\.yaml to WORKFLOW\.md/);
});

test('an unknown name gets a suggestion, and a path is no name', () => {
  const { library } = libraryOf(workflowFiles('work/elsewhere'));
  expect(() => findWorkflow(library, 'Audti')).toThrow('There is no workflow named "Audti". Did you mean "audit"?');
  expect(() => findWorkflow(library, '../../elsewhere')).toThrow(/There are: audit, compete, implement, research/);
  expect(() => checkWorkflow(library, 'reserch')).toThrow(/Did you mean "research"/);
});

test('check takes a folder or its WORKFLOW.md, from the workspace', () => {
  const { library, at } = libraryOf(workflowFiles('work/mine'));
  for (const target of ['mine', './mine/', 'mine/WORKFLOW.md', at('work/mine')]) {
    expect(checkWorkflow(library, target)).toMatchObject({ name: 'mine', folder: at('work/mine'), problems: [] });
  }
  expect(said(checkWorkflow(library, './nowhere').problems)).toEqual([
    expect.stringMatching(/nowhere is not a folder/),
  ]);
});

test('a profile that is not there fails the check, but does not hand the name to another workflow', () => {
  const { library } = libraryOf(workflowFiles(`${OWN}/audit`, 'Mine', undefined, ', profile: security'));
  expect(findWorkflow(library, 'audit')).toMatchObject({ scope: 'workspace', problems: [{ severity: 'warning' }] });
  expect(said(checkWorkflow(library, 'audit').problems)).toEqual([
    expect.stringMatching(/^error: .*trust the workspace/),
  ]);
});

test.each([
  ['../outside/note.md', /is outside the workflow's folder/],
  ['briefs/../../outside/note.md', /is outside the workflow's folder/],
  ['C:\\outside\\note.md', /is outside the workflow's folder/],
  ['file-link.md', /through a symbolic link/],
  ['folder-link/note.md', /through a symbolic link/],
  ['briefs', /is not a regular file/],
  ['blank.md', /is empty/],
  ['latin.md', /is not UTF-8 text\. Save it again/],
  ['huge.md', /is too big/],
  ['Look at the code', /the path of a file, not the text/],
  ['look.md', /Did you mean "briefs\/look\.md"/],
])('refuses the brief %s on its line', (brief, message) => {
  const { library, at } = libraryOf({
    ...workflowFiles('work/mine', 'Mine', brief),
    'work/outside/note.md': 'Private',
    'work/mine/blank.md': '\uFEFF \r\n',
    'work/mine/latin.md': Buffer.from('café', 'latin1'),
    'work/mine/huge.md': 'a'.repeat(128 * 1024 + 1),
  });
  symlinkSync(at('work/outside/note.md'), at('work/mine/file-link.md'));
  symlinkSync(at('work/outside'), at('work/mine/folder-link'));
  const { workflow, problems } = loadFolder(library, 'mine');
  expect(workflow).toBeUndefined();
  expect(said(problems)).toEqual([expect.stringMatching(message)]);
  expect(problems[0].line).toBe(5);
});

test('a folder saved on Windows, and linked into a scope, reads like any other', () => {
  const { library, at, root } = libraryOf(workflowFiles('store/mine', 'Mine', '.\\briefs\\look.md'));
  renameSync(at('store/mine/WORKFLOW.md'), at('store/mine/Workflow.md'));
  writeFileSync(at('store/mine/briefs/look.md'), '\uFEFF\r\nRegardez\r\nle café.\r\n');
  writeFiles(root, { [`${OWN}/.keep`]: '' });
  symlinkSync(at('store/mine'), at(`${OWN}/mine`));
  expect(findWorkflow(library, 'mine').workflow.rounds).toMatchObject([{ brief: 'Regardez\nle café.' }]);
});
