import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { release, tmpdir } from 'node:os';
import { dirname, join } from 'node:path';

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** A folder with a space and an accent in its path. `onEnd` takes the clean-up, as vitest's `onTestFinished` does. */
export function makeFolder(onEnd, files = {}, parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, 'quarterdeck tést ')));
  onEnd(() => rmSync(folder, { recursive: true, force: true }));
  writeFiles(folder, files);
  return folder;
}

const MEMORY = '/dev/shm';

/** The sandbox runs programs from its home, and its overlays need attributes that tmpfs has had since Linux 6.6. */
function isMemoryFit() {
  if (process.platform !== 'linux' || release().localeCompare('6.6', 'en', { numeric: true }) < 0) return false;
  const mount = readFileSync('/proc/mounts', 'utf8')
    .match(/^\S+ \/dev\/shm .*/gm)
    ?.at(-1);
  return /^\S+ \S+ tmpfs rw(?!.*noexec)/.test(mount) && statfsSync(MEMORY).bavail * statfsSync(MEMORY).bsize > 4e9;
}
/** Only under a test runner, since a benchmark must pay for the disk as a person does. */
let homes = (process.env.VITEST || process.env.TEST_WORKER_INDEX) && isMemoryFit() ? MEMORY : tmpdir();

/**
 * A folder for Quarterdeck's own data, in memory where it can be. On a disk, each sandbox's end writes out all that any
 * test has changed there. Workspaces, and the homes of test/sandbox, stay on the disk.
 */
export const makeHome = (onEnd, files) => makeFolder(onEnd, files, homes);

export function keepHomesOnDisk(onEnd) {
  const usual = homes;
  homes = tmpdir();
  onEnd(() => (homes = usual));
}

export const git = (cwd, ...args) =>
  execFileSync('git', ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', ...args], {
    cwd,
    encoding: 'utf8',
    stdio: 'pipe',
  });

export function makeRepository(onEnd, files) {
  const folder = makeFolder(onEnd, files);
  git(folder, 'init', '--quiet', '--initial-branch=main');
  git(folder, 'add', '.');
  git(folder, 'commit', '--quiet', '--allow-empty', '--message=Start');
  return folder;
}
