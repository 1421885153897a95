import { globSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect } from 'vitest';
import { snapshot } from '../changes/staging.ts';
import { openProject } from '../shipping/project.ts';
import { git } from '../support/folders.ts';
import { PULL_REQUEST } from '../support/forge.ts';
import { expectNoOrphans, killedAt } from './processes.ts';

const KILLS_A_TRIAL = 30;
const BODY = 'The whole body.';

const inProgram = (name) => (delayMs) => ({ FATAL_PROGRAM: `${name} ${delayMs}` });
const atWrite = (statement) => () => ({ FATAL_STATEMENT: statement });
/** The steps of `changes pr`. A program that is running when the command dies goes on alone, with nobody to read its output. */
const STEPS = Object.entries({
  'in git push': inProgram('push'),
  'in git update-ref': inProgram('update-ref'),
  'in gh': inProgram('create'),
  'recording the commit': atWrite('INSERT INTO committed_files'),
  'confirming the commit': atWrite('SET is_on_branch = 1'),
  'recording the push': atWrite('SET pushed_to'),
  'in git fast-import': inProgram('fast-import'),
  'in git commit-tree': inProgram('commit-tree'),
});

/** Each revision of the work adds a line to one file, and replaces another. */
const scriptOf = (revision) => `echo ${revision} >> log; rm -f part*; echo ${revision} > part${revision}`;
const filesOf = (revision) => [
  ...Array.from({ length: revision + 1 }, (_, line) => `log:${line}`),
  'mine:committed',
  `part${revision}:${revision}`,
];

/** Ships one revision after another, from a folder with uncommitted work to a bare repository, and kills each first try. */
export async function killCommits(seed, tally) {
  const project = await openProject({ log: '0\n', mine: 'committed\n' });
  const { id, inGit, remote, top, home } = project;
  project.write({ mine: 'unsaved\n', untracked: 'unsaved\n' });
  const folder = () => Object.entries(snapshot(top)).filter(([path]) => !/^\.git\/(?!HEAD$|index$)/.test(path));
  const untouched = folder();
  const tipIn = (repository, branch) => git(repository, 'branch', '--format=%(objectname)', '-l', branch).trim();
  const expectCommit = (tip, parent, revision) => {
    expect(inGit('log', '-1', '--format=%P %B', tip)).toBe(`${parent} Revision ${revision}`);
    expect(inGit('grep', '', tip).replaceAll(`${tip}:`, '').split('\n')).toEqual(filesOf(revision));
  };
  const moments = await fc.sample(
    fc.record({ delayMs: fc.nat(30), isNewBranch: fc.boolean(), isLeft: fc.constantFrom(false, false, true) }),
    { seed, numRuns: KILLS_A_TRIAL, unbiased: true },
  );

  const start = inGit('rev-parse', 'HEAD');
  let branch;
  for (const [index, { delayMs, isNewBranch, isLeft }] of moments.entries()) {
    if (!tally.take()) break;
    const [step, fatal] = STEPS[(seed - 1 + index) % STEPS.length];
    let revision = index * 2 + 1;
    await project.stage(scriptOf(revision));
    if (isNewBranch || !branch) {
      branch = `fix-${revision}`;
      rmSync(join(project.bin, 'args'), { force: true });
    }
    const before = tipIn(top, branch);
    const texts = () => ({ message: `Revision ${revision}`, body: BODY });
    const argv = ['changes', 'pr', id, '--yes', '-b', branch, '-m', texts().message, '--body', BODY];
    await killedAt(project, { ...fatal(delayMs), TMPDIR: home }, ...argv);
    await expectNoOrphans(project);

    const [tip, pushed, status] = [tipIn(top, branch), tipIn(remote, branch), await project.status()];
    const hasMoved = tip !== before;
    if (hasMoved) expectCommit(tip, before || start, revision);
    expect([before, tip], `the remote, ${step}`).toContain(pushed);
    expect(status?.hasChanged ?? true, `work said to be uncommitted, ${step}`).toBe(!hasMoved);
    if (hasMoved) expect(status, step).toMatchObject({ branch, commit: tip });
    if (hasMoved && status.pushedTo) expect(pushed, `said to be pushed, ${step}`).toBe(tip);

    // The person tries again at once, or only after more work.
    if (isLeft) await project.stage(scriptOf(++revision));
    const shipped = await project.ship({ branch, pullRequest: {}, ...texts() });
    expect(shipped, `trying again, ${step}`).toMatchObject({ failure: null, url: PULL_REQUEST, isOpened: true });
    expect([tipIn(top, branch), tipIn(remote, branch)]).toEqual([shipped.commit, shipped.commit]);
    if (hasMoved && !isLeft) expect(shipped.commit, `a second commit, ${step}`).toBe(tip);
    else expectCommit(shipped.commit, tip || start, revision);
    expect(readFileSync(join(project.bin, 'body'), 'utf8')).toBe(BODY);
    expect(folder(), "the person's files, index and HEAD").toEqual(untouched);
    expect(globSync('**/*.lock', { cwd: join(top, '.git') })).toEqual([]);

    if (!isLeft) await project.stage(scriptOf(revision + 1));
    const state = pushed !== before ? 'pushed' : hasMoved ? 'committed' : 'not yet committed';
    tally.note(step, `with the work ${state}`, ...(isLeft ? ['then more work'] : []));
  }
  for (const repository of [top, remote]) git(repository, 'fsck', '--strict');
  await project.close();
}
