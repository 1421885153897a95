import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { snapshot } from '../changes/staging.ts';
import { quarterdeck } from '../support/command-line.ts';
import { makeWorld } from '../support/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { killedAt } from './processes.ts';

const KILLS_A_TRIAL = 24;
const FOLDERS = 12;
const SCRIPT = "rm -r d0; mv d1 moved; sed -i 's/committed/edited/' d*/*";

const linesOf = (path, first = 'committed') => `${first} ${path}\nunsaved work\n`;

/** A repository whose every file holds uncommitted work, with a change staged that edits, moves and deletes them. */
async function startTrial(count) {
  const paths = Array.from({ length: count }, (_, index) => `d${index % FOLDERS}/f${index}`);
  const world = await makeWorld(() => 'Unused.', { files: Object.fromEntries(paths.map((path) => [path, path])) });
  const { workspace, home } = world;
  for (const line of ['init -q', 'add .', 'commit -qm Start']) git(workspace, ...line.split(' '));
  writeFiles(workspace, Object.fromEntries(paths.map((path) => [path, linesOf(path)])));
  expect(await quarterdeck(world, 'sh', '--session', 'k', '-c', SCRIPT)).toMatchObject({ code: 0 });

  const disk = () =>
    Object.fromEntries(Object.entries(snapshot(workspace)).filter(([path]) => !/^\.git(\/|$)/.test(path)));
  const before = disk();
  expect(await quarterdeck(world, 'changes', 'apply', 'k')).toMatchObject({ code: 0 });
  const after = disk();
  expect([after.d0, after['moved/f1'], after['d2/f2']]).toEqual([
    undefined,
    before['d1/f1'],
    `644 ${linesOf('d2/f2', 'edited')}`,
  ]);
  let isApplied = true;

  return {
    /** Runs whichever of apply and undo is next until `fatal` ends it, and then lets another command recover. */
    async kill(fatal, isCleaned) {
      const verb = isApplied ? 'undo' : 'apply';
      await killedAt(world, fatal, 'changes', verb, 'k');

      const found = disk();
      const isWhole = (path) => found[path] === before[path] || found[path] === after[path];
      expect(
        Object.keys({ ...before, ...after }).filter((path) => !isWhole(path)),
        'neither old nor new',
      ).toEqual([]);
      const isSomewhere = (path) => path in found || path.replace('d1', 'moved') in found;
      expect(
        paths.filter((path) => path.startsWith('d1/') && !isSomewhere(path)),
        'lost in a move',
      ).toEqual([]);
      if (isCleaned) git(workspace, 'clean', '-fdx', '--exclude=/moved');

      const { stdout } = await quarterdeck(world, 'changes', 'list', '--json');
      const wasApplied = isApplied;
      isApplied = JSON.parse(stdout)[0].files === 0;
      expect(disk()).toEqual(isApplied ? after : before);
      expect(readdirSync(join(home, 'applying'))).toEqual([]);
      return { verb, hasHappened: isApplied !== wasApplied };
    },
  };
}

/** Every fourth seed has a large change. */
export async function killApplies(seed, tally) {
  const files = seed % 4 === 0 ? 1500 : 240;
  const trial = await startTrial(files);
  const moments = await fc.sample(
    fc.record({
      share: fc.integer({ min: 1, max: 1000 }).map((thousandths) => thousandths / 1000),
      isCleaned: fc.boolean(),
    }),
    { seed, numRuns: KILLS_A_TRIAL, unbiased: true },
  );
  // The last comes after the commit, so applies and undos take turns.
  const stages = Object.entries({
    preparing: (share) => ({ FATAL_CALL: `fchmodSync ${Math.ceil((share * files) / 2)}` }),
    renaming: (share) => ({ FATAL_CALL: `renameSync ${Math.ceil(share * files)}` }),
    recording: (share) => ({ FATAL_WRITE: Math.ceil(share * files) }),
    'clearing up': (share) => ({ FATAL_CALL: `rmSync ${Math.ceil(share * 5)}` }),
  });
  for (const [index, { share, isCleaned }] of moments.entries()) {
    if (!tally.take()) return;
    const [stage, fatal] = stages[index % stages.length];
    const { verb, hasHappened } = await trial.kill(fatal(share), isCleaned);
    expect(hasHappened, `${verb}, killed while ${stage}`).toBe(stage === 'clearing up');
    tally.note(`in an ${verb}, ${stage}`, ...(isCleaned ? ['then git clean'] : []));
  }
}
