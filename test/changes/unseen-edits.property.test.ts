import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { getSession, viewOf } from '../../src/main/sessions/session.ts';
import { followFolder } from '../../src/main/core/files/follow.ts';
import { readViewFile } from '../../src/main/core/files/view-files.ts';
import { git } from '../support/folders.ts';
import { CLEAN, committed, READ_ALL, rewrite, sharedFile } from './shared-file.ts';

test('whatever both sides do, a line that the person set changes only after the session was shown it', async () => {
  const line = fc.integer({ min: 1, max: 10 });
  const step = fc.oneof(
    { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('edit', 'take back'), line }) },
    { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('rewrite', 'rewrite', 'sed'), line }) },
    { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom('read', 'read', 'glance', 'apply', 'commit') }) },
  );
  const { run, session, invoke, store, workspace, save } = await sharedFile(committed);
  const linesIn = (text) =>
    Object.fromEntries(
      text
        .trimEnd()
        .split('\n')
        .map((value, index) => [index + 1, value]),
    );
  const onDisk = () => linesIn(readFileSync(join(workspace, 'a.txt'), 'utf8'));
  const outcomes = new Set();
  let serial = 0;

  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 14 }), async (steps) => {
    save();
    const id = await session({ profile: 'coder' });
    const inView = async () => linesIn(readViewFile(store, viewOf(getSession(store, id), []), 'a.txt', Infinity).text);
    let inMind = linesIn((await run(READ_ALL, id)).stdout);
    // The session's lines, and those that it has read or been shown in a diff since the person last set them.
    let shown = { ...inMind };
    const edits = [];

    for (const { kind, line: at } of steps) {
      if (kind === 'edit') {
        edits.push([at, onDisk()[at]]);
        save({ ...onDisk(), [at]: `person${++serial}` });
      }
      if (kind === 'take back' && edits.length > 0) save({ ...onDisk(), ...Object.fromEntries([edits.pop()]) });
      if (kind === 'commit') git(workspace, 'commit', '--quiet', '--all', '--allow-empty', '--message=More');
      if (kind === 'apply') await invoke('changes.apply', { id }).catch(() => {});
      if (kind === 'glance') await run('wc -l a.txt', id);
      if (kind === 'read') shown = { ...(inMind = linesIn((await run(READ_ALL, id)).stdout)) };
      if (kind !== 'rewrite' && kind !== 'sed') continue;

      // The script starts from the person's latest edits, which are no change of its own.
      followFolder(store, getSession(store, id));
      const [before, own] = [await inView(), `agent${++serial}`];
      const script = kind === 'sed' ? `sed -i '${at}s/.*/${own}/' a.txt` : rewrite({ ...inMind, [at]: own });
      const { exitCode, stderr } = await run(script, id);
      const after = await inView();
      outcomes.add(/would undo|merged|^$/.exec(stderr)?.[0]);
      for (const index of Object.keys(before)) {
        if (after[index] !== before[index]) expect(shown[index], `line ${index}`).toBe(before[index]);
      }
      expect(after[at] === own).toBe(exitCode === 0);
      // A session that is shown a diff takes it in, and then meets no second obstacle.
      inMind = stderr ? after : { ...inMind, [at]: own };
      shown = { ...inMind };
      if (exitCode === 0) continue;
      expect(await run(rewrite((inMind = shown = { ...inMind, [at]: own })), id)).toMatchObject(CLEAN);
    }
  });
  await fc.assert(property, { seed: 12, numRuns: 12 });
  expect([...outcomes]).toEqual(expect.arrayContaining(['would undo', 'merged', '']));
});
