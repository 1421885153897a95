import { appendFileSync, chmodSync, statfsSync, writeFileSync } from 'node:fs';
import { release, totalmem } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { formatNumber } from '../../../../shared/format.ts';
import { scopesOf, settingsFileOf } from '../../../platform/config/scopes.ts';
import { jobLimitsOf, readSettingsFile, type JobLimits } from '../../../platform/config/settings.ts';
import { onDisk } from '../../../core/files/disk-paths.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import type { CacheEntry } from './cache-entry.ts';
import { BLOCK_BYTES, namesIn, removeFolders, statOf, textOf } from './disk.ts';
import type { Running } from './route.ts';

// An ordinary user has no cgroups, and a limit on address space breaks Node, Go and Java. So a job that runs for longer than a
// moment is watched, and the kernel's own limits cover what could happen between two looks.

const SPACE_LOOK_MS = 25;
const PROCESS_LOOK_MS = 100;
const FILE_LOOK_MS = 250;
/** A look that took long is followed by a pause this many times as long, up to the longest. */
const PAUSE_RATIO = 10;
const LONGEST_PAUSE_MS = 5000;
/** A job may always write this much, so that one which only reads or cleans up still runs at a limit. */
const SMALL_WRITE_BYTES = MEBIBYTE / 4;
/** The share of the machine's memory that all jobs may use together. */
const MEMORY_SHARE = 0.75;
/** The kernel's limit counts threads, of which a compiler or a browser has dozens. */
const THREADS = { each: 4, more: 2048 };

const inMebibytes = (bytes: number) => `${formatNumber(Math.round(bytes / MEBIBYTE))} MiB`;
const raise = (key: string) => `The person can raise shell.${key} in Settings.`;
export const DROPPED = 'so it was stopped and nothing that it wrote was kept.';

/** What a running sandbox held when it was last looked at. */
interface Held {
  watcher: Watcher;
  running: Running;
  memory: number;
  written: number;
  unnamed: number;
}

/** Every sandbox that runs in this process. */
const held = new Set<Held>();

function sumOf(part: (one: Held) => number): number {
  return held.values().reduce((sum, one) => sum + part(one), 0);
}

export function limitsIn(workspace: string, environment: NodeJS.ProcessEnv): JobLimits {
  return jobLimitsOf(scopesOf(workspace, environment).flatMap(settingsFileOf).map(readSettingsFile));
}

/** Holds one job to its limits, together with the sandboxes that it starts beside itself. */
export class Watcher {
  /** Says which limit the job has passed. Nothing that it wrote may be kept then. */
  breach: string | undefined;
  readonly #limits: JobLimits;
  readonly #entry: CacheEntry;
  readonly #kept: KeptSize;
  readonly #spareAtStart: number;
  readonly #stops: (() => void)[] = [];

  constructor(limits: JobLimits, entry: CacheEntry) {
    [this.#limits, this.#entry, this.#kept] = [limits, entry, new KeptSize(entry)];
    this.#spareAtStart = spaceAt(entry.root).spare;
  }

  /**
   * Bash that sets the kernel's limits. Processes are counted for the sandbox alone only in a user namespace, which it has if
   * it is process 1, and only from Linux 5.14 on.
   */
  get kernelLimits(): string {
    const { processes, diskMib } = this.#limits;
    // A file is cut off just past the limit, so that the job is found to have passed it.
    const kibibytes = Math.ceil(diskMib * 1024 + SMALL_WRITE_BYTES / 1024);
    const [major = 0, minor = 0] = release().split(/\D/, 2).map(Number);
    const countsApart = major > 5 || (major === 5 && minor >= 14);
    const threads = countsApart ? `[ $$ != 1 ] || ulimit -u ${processes * THREADS.each + THREADS.more}; ` : '';
    return `{ ulimit -c 0; ulimit -f ${kibibytes}; ${threads}} 2>/dev/null`;
  }

  /** Settles as `ended` does, once what the sandbox wrote has been counted. */
  async watch<Result>(running: Running, ended: Promise<Result>): Promise<Result> {
    const own: Held = { watcher: this, running, memory: 0, written: 0, unnamed: 0 };
    const over = new AbortController();
    held.add(own);
    this.#stops.push(() => over.signal.aborted || running.kill());
    if (this.breach) running.kill();
    const repeat = async (pauseMs: number, look: () => Promise<string | undefined>) => {
      for (let pause = pauseMs; await sleep(pause, true, { signal: over.signal }).catch(() => false);) {
        const began = performance.now();
        // A look fails when the machine is short of processes or files, and the next may succeed.
        const breach = await look().catch(() => undefined);
        if (!over.signal.aborted) this.stop(breach);
        pause = Math.max(pauseMs, Math.min((performance.now() - began) * PAUSE_RATIO, LONGEST_PAUSE_MS));
      }
    };
    void repeat(SPACE_LOOK_MS, () => this.#lookAtSpace(own));
    void repeat(PROCESS_LOOK_MS, () => this.#lookAtProcesses(own));
    void repeat(FILE_LOOK_MS, () => this.#lookAtFiles(own));
    try {
      const result = await ended.finally(() => over.abort());
      own.unnamed = 0;
      if (!this.breach) this.stop(await this.#lookAtFiles(own, { unlocks: true }));
      if (this.breach) await removeFolders(running.writes.folders);
      else this.#kept.add(own.written);
      return result;
    } finally {
      held.delete(own);
    }
  }

  stop(breach: string | undefined): void {
    if (breach === undefined) return;
    this.breach ??= breach;
    for (const stop of this.#stops) stop();
  }

  async #lookAtProcesses(own: Held): Promise<string | undefined> {
    const { processes, memoryMib } = this.#limits;
    const memoryBytes = memoryMib * MEBIBYTE;
    const use = await own.running.readUse({ processes, memoryBytes });
    [own.memory, own.unnamed] = [use.memoryBytes, use.unnamedBytes];
    if (use.processes > processes)
      return `It had over ${formatNumber(processes)} processes at once, ${DROPPED} Run fewer side by side. ${raise('max_processes')}`;
    const advice = 'Use fewer workers, and put large files in $TMPDIR or /tmp.';
    if (sumOf((one) => (one.watcher === this ? one.memory : 0)) > memoryBytes)
      return `It used over ${inMebibytes(memoryBytes)} of memory, ${DROPPED} ${advice} ${raise('max_memory_mib')}`;
    const forAll = Math.min(totalmem(), process.constrainedMemory() || Infinity) * MEMORY_SHARE;
    if (sumOf((one) => one.memory) > forAll && held.values().every(({ memory }) => memory <= own.memory))
      return `The running commands used over ${inMebibytes(forAll)} of this machine's memory, and this one used the most, ${DROPPED} ${advice}`;
    return undefined;
  }

  async #lookAtFiles(own: Held, counting: Counting = {}): Promise<string | undefined> {
    const diskBytes = this.#limits.diskMib * MEBIBYTE;
    const { folders, ...which } = own.running.writes;
    own.written = await bytesUnder(folders, { ...which, ...counting, enough: diskBytes });
    if (own.written + own.unnamed <= SMALL_WRITE_BYTES) return undefined;
    const { spare, reserve } = spaceAt(this.#entry.root);
    if (spare < 0) return nearlyFull(reserve);
    const inJobs = sumOf((one) => (one.watcher.#entry.root === this.#entry.root ? one.written + one.unnamed : 0));
    if (!(await this.#kept.isOver(diskBytes - inJobs))) return undefined;
    return (
      `It took this session's files past ${inMebibytes(diskBytes)} of disk space, ${DROPPED} Builds, downloads and temporary ` +
      `files of earlier scripts count too, so remove what you do not need. ${raise('max_disk_mib')}`
    );
  }

  /** This is cheap enough to do often, and it also notices writes that no count finds. */
  async #lookAtSpace({ running, unnamed }: Held): Promise<string | undefined> {
    const { spare, reserve } = spaceAt(this.#entry.root);
    if (spare >= 0) return undefined;
    const reserveAtStart = reserve + Math.min(this.#spareAtStart, 0);
    if (reserve + spare < reserveAtStart / 2) return nearlyFull(reserve);
    const { folders, ...which } = running.writes;
    const written = await bytesUnder(folders, { ...which, enough: SMALL_WRITE_BYTES });
    return written + unnamed > SMALL_WRITE_BYTES ? nearlyFull(reserve) : undefined;
  }
}

function nearlyFull(reserve: number): string {
  return (
    `It wrote while the disk that holds Quarterdeck's database had under ${inMebibytes(reserve)} free, ${DROPPED} ` +
    'Remove output that you do not need. The person can free space, as with quarterdeck cache prune.'
  );
}

/** An empty file takes one of the disk's inodes, which can run out too. */
const LEAST_FILE_BYTES = 4096;
const FILES_IN_A_TURN = 500;
/** This stays free for the database, or a tenth of a small disk. */
const RESERVE_BYTES = 2048 * MEBIBYTE;

interface Counting {
  /** Only what has changed after this time counts. */
  since?: number;
  /** Counting ends once it has passed this. */
  enough?: number;
  skipped?: string;
  /** Opens folders that their owner is shut out of. It is safe only where no job is running. */
  unlocks?: boolean;
}

/** What these paths take of the disk. It follows no link, and counts a file with several names once. */
async function bytesUnder(paths: string[], counting: Counting = {}): Promise<number> {
  const { since = 0, enough = Infinity, skipped, unlocks } = counting;
  const queue = [...paths];
  const shared = new Set<number>();
  let [bytes, seen] = [0, 0];
  for (let path = queue.pop(); path !== undefined && bytes <= enough; path = queue.pop()) {
    const found = path === skipped ? undefined : statOf(path);
    if (!found) continue;
    if (found.isDirectory()) {
      if (unlocks && (found.mode & 0o700) !== 0o700) chmodSync(onDisk(path), found.mode | 0o700);
      for (const name of namesIn(path)) queue.push(join(path, name));
    } else if (found.nlink > 1 && shared.size === shared.add(found.ino).size) continue;
    if (found.ctimeMs > since) bytes += Math.max(found.blocks * BLOCK_BYTES, LEAST_FILE_BYTES);
    if (++seen % FILES_IN_A_TURN === 0) await nextTurn();
  }
  return bytes;
}

/** Of the disk that holds `path`. `spare` is what is free beyond the reserve, and may be negative. */
function spaceAt(path: string): { spare: number; reserve: number } {
  const { bavail, bsize, blocks, files, ffree } = statfsSync(path);
  const reserve = Math.min(RESERVE_BYTES, (blocks * bsize) / 10);
  // A disk that makes inodes as it needs them reports none.
  const free = Math.min(bavail * bsize, files > 0 ? ffree * LEAST_FILE_BYTES * 16 : Infinity);
  return { spare: free - reserve, reserve };
}

/**
 * What an entry keeps between jobs. Measuring takes long, so its record is only an upper bound, to which each job adds all that
 * it wrote. It is measured when that bound gets in a job's way.
 */
class KeptSize {
  readonly #entry: CacheEntry;
  #measured: Promise<number> | undefined;

  constructor(entry: CacheEntry) {
    this.#entry = entry;
  }

  async isOver(bytes: number): Promise<boolean> {
    if ((this.#recorded() ?? Infinity) <= bytes) return false;
    const measured = await (this.#measured ??= this.#measure());
    // Another job may have ended since.
    return (this.#recorded() ?? measured) > bytes;
  }

  add(bytes: number): void {
    const { sizeRecord } = this.#entry;
    if (statOf(sizeRecord)) appendFileSync(sizeRecord, ` ${bytes}`);
  }

  #recorded(): number | undefined {
    const parts = textOf(this.#entry.sizeRecord).split(' ');
    return parts.reduce((sum, part) => sum + Number(part), 0) || undefined;
  }

  #measure(): Promise<number> {
    const { root, jobs, sizeRecord } = this.#entry;
    return this.#entry.inTurn(async () => {
      const bytes = await bytesUnder([root], { skipped: jobs });
      writeFileSync(sizeRecord, String(bytes));
      return bytes;
    });
  }
}
