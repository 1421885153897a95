import { execFileSync } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { objectsIn } from '../../src/main/core/files/git.ts';
import { makeRepository } from '../support/folders.ts';

test('a batch of objects is read in order, past an empty one, a missing one and one that looks like a header', () => {
  const files = { header: 'abc blob 3\né\n', empty: '', last: 'no line end' };
  const cwd = makeRepository(onTestFinished, files);
  const input = 'HEAD:header\nHEAD:empty\nHEAD:none\nHEAD:last\n';
  const objects = objectsIn(execFileSync('git', ['cat-file', '--batch'], { cwd, input }));
  expect(objects.map((content) => content?.toString())).toEqual([files.header, '', undefined, files.last]);
});
