import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import { realPathOf } from '../../platform/config/scopes.ts';
import type { RunInSandbox, SandboxJob } from './sandbox-job.ts';
import type { AreaView } from './sandbox/area-view.ts';
import { bubblewrap } from './sandbox/bubblewrap.ts';
import { CacheEntry } from './sandbox/cache-entry.ts';
import { forgetCache, tidyCache } from './sandbox/cache-upkeep.ts';
import { removeFolders, splitNames } from './sandbox/disk.ts';
import { withFolderMoves } from './sandbox/folder-moves.ts';
import { ProjectScan } from './sandbox/project-scan.ts';
import { faultOfRoundTrip, trialJob } from './sandbox/round-trip.ts';
import type { Enclosure, Route } from './sandbox/route.ts';
import { checkJob, runJob } from './sandbox/run-job.ts';
import { seatbelt } from './sandbox/seatbelt.ts';
import { isOutdated, takeSurvey, type Machine, type Survey } from './sandbox/survey.ts';
import { limitsIn, Watcher } from './sandbox/watcher.ts';

/** `faults` has a sentence for each everyday tool that is installed and fails in the sandbox. */
type SandboxStatus = { usable: true; name: string; faults: string[] } | { usable: false; reason: string };

const ROUTES: Partial<Record<NodeJS.Platform, Route>> = { linux: bubblewrap, darwin: seatbelt() };
/** A survey is used again for this long, so a toolchain that the person installs soon shows. */
const SURVEY_MS = 2000;
/** A fault is forgotten after this long, since the person may have fixed it. */
const FAULT_MS = 60_000;
const SPARE_MS = 120_000;
const MAX_SPARES = 24;
const MAX_PROJECTS = 4;
/** Jobs' folders are removed in batches, since starting `rm` costs more than a job. */
const SWEEP_MS = 1000;
const CHECK_KEY = 'check';
/** These read settings, libraries and headers from all over the system, so they show a sandbox that is too tight. */
const TRIAL = `
attempt() {
  command -v "$1" >/dev/null || return 0
  said=$(eval "$2" 2>&1) || printf '%s fails in the sandbox: %s\\0' "$1" "$said"
}
cd "\${TMPDIR:-/tmp}" || exit
printf '#include <stdio.h>\\nint main(void) { return puts("") < 0; }\\n' >trial.c || exit
attempt git 'git init -q && git add trial.c && git -c user.name=Trial -c user.email=trial@localhost commit -qm Trial'
attempt cc 'cc trial.c -o trial && ./trial'
`;

/** Nothing was run, because no sandbox can be made for the workspace. */
export class SandboxUnavailable extends Refusal {}

/** Runs jobs. Making a sandbox takes longer than most scripts, so one is made ready for the next job of a key while this runs. */
export class Sandbox {
  readonly #machine: Machine;
  readonly #route: Route | undefined;
  readonly #projects = new Map<string, { scan: ProjectScan; survey?: Survey }>();
  readonly #faults = new Map<string, { message: string; at: number }>();
  readonly #checks = new Map<string, Promise<void>>();
  readonly #spares = new Map<string, { opening: Promise<Enclosure | undefined>; expiry: NodeJS.Timeout }>();
  readonly #endings = new Set<Promise<unknown>>();
  readonly #spent: string[] = [];
  #sweep: NodeJS.Timeout | undefined;
  #roundTrip: Promise<string | undefined> | undefined;
  #isClosed = false;

  constructor(machine: Machine, route = ROUTES[process.platform]) {
    [this.#machine, this.#route] = [machine, route];
  }

  get name(): string {
    return this.#route?.name ?? 'none';
  }

  /** Whether a job's files are somewhere else than /workspace and /tmp. */
  get isClone(): boolean {
    return this.#route?.isClone ?? false;
  }

  readonly run: RunInSandbox = withFolderMoves(async (given, signal) => {
    signal.throwIfAborted();
    const job = { ...given, folder: realPathOf(given.folder), cwd: given.cwd === '.' ? '' : given.cwd };
    checkJob(job);
    const home = realPathOf(this.#machine.home);
    for (const owed of job.joins ?? []) await CacheEntry.join(home, job.folder, owed);
    const entry = await CacheEntry.open(home, job.folder, [job.cacheKey, ...(job.inherits ?? [])]);
    // This job's entry is in use by now, so the tidying leaves it alone.
    this.#inBackground(tidyCache(home));
    const folders: string[] = [];
    let enclosure: Enclosure | undefined;
    const endTurn = await entry.beginTurn();
    try {
      await entry.vacate();
      enclosure = (await this.#takeSpare(entry, job)) ?? (await this.#openOrNoteFault(entry, job));
      const newFolder = () => folders[folders.push(makeJobFolder(entry)) - 1] ?? '';
      if (job.expectsMore) this.#makeSpare(entry, job);
      const watcher = new Watcher(limitsIn(job.folder, this.#machine.environment), entry);
      const { scan } = this.#projectOf(job.folder);
      // The spare has the same layers mounted.
      const moveOut = () => (this.#dropSpare(entry.root), newFolder());
      const onStart = (views: AreaView[]) => {
        entry.occupy({ layers: views.map(({ layers }) => layers), moveOut });
        endTurn();
      };
      return await runJob(job, { enclosure, entry, scan, watcher, newFolder, onStart }, signal);
    } finally {
      endTurn();
      await entry.leave();
      this.#spent.push(...folders);
      await this.#dismiss(enclosure).finally(() => entry.release());
    }
  });

  /** Why a sandbox for this folder could not be made just now. */
  faultIn(folder: string): string | undefined {
    const fault = this.#faults.get(folder);
    return fault && Date.now() - fault.at < FAULT_MS ? fault.message : undefined;
  }

  /** Tries a job, so that `faultIn` knows before any script has run. It does so once for a folder, or again after an old fault. */
  check(folder: string): Promise<void> {
    if (this.#faults.has(folder) && !this.faultIn(folder)) {
      this.#faults.delete(folder);
      this.#checks.delete(folder);
    }
    const check = this.#checks.get(folder) ?? this.#tryJob(folder);
    this.#checks.set(folder, check);
    return check;
  }

  async #tryJob(folder: string): Promise<void> {
    const job = trialJob(folder, ['bash', '-c', ':'], CHECK_KEY);
    const trial = this.run(job, new AbortController().signal).finally(() =>
      forgetCache(this.#machine.home, folder, CHECK_KEY),
    );
    this.#inBackground(trial);
    const message = await trial.then(
      ({ exitCode, stderr }) => (exitCode === 0 ? undefined : `bash fails in the sandbox. ${stderr}`.trim()),
      messageOf,
    );
    if (message) this.#faults.set(folder, { message, at: Date.now() });
  }

  /** Ends the sandboxes that wait for a job, and removes what jobs have left. */
  async close(): Promise<void> {
    this.#isClosed = true;
    for (const root of this.#spares.keys()) this.#dropSpare(root);
    await Promise.all(this.#endings);
    await this.#removeSpent();
  }

  #openOrNoteFault(entry: CacheEntry, job: SandboxJob): Promise<Enclosure> {
    return this.#open(entry, job).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      this.#faults.set(job.folder, { message: error.message, at: Date.now() });
      throw new SandboxUnavailable(error.message);
    });
  }

  async #open(entry: CacheEntry, { folder, network }: SandboxJob, isSpare = false): Promise<Enclosure> {
    if (!this.#route)
      throw new Refusal(
        'Real commands need a sandbox, and this system has none. On Windows, run Quarterdeck in WSL 2.',
      );
    if (this.#route.isClone) await this.#selfTest(this.#route);
    const project = this.#projectOf(folder);
    if (!project.survey || Date.now() - project.survey.takenAt > SURVEY_MS || isOutdated(project.survey))
      project.survey = await takeSurvey(this.#machine, folder);
    const site = { survey: project.survey, entry, folder: makeJobFolder(entry), network, isSpare };
    return this.#route.open(site).catch((error: unknown) => {
      this.#spent.push(site.folder);
      throw error;
    });
  }

  /** The self-test runs again only if it has failed. */
  async #selfTest(route: Route): Promise<void> {
    if (!this.#roundTrip) {
      const trial = new Sandbox(this.#machine, { ...route, isClone: false });
      this.#roundTrip = faultOfRoundTrip(trial.run, this.#machine.home).finally(() => trial.close());
    }
    const fault = await this.#roundTrip.catch(messageOf);
    if (fault === undefined) return;
    this.#roundTrip = undefined;
    throw new Refusal(`The sandbox failed its self-test, so nothing was run: ${fault}.`);
  }

  #projectOf(folder: string) {
    const project = this.#projects.get(folder) ?? { scan: new ProjectScan() };
    this.#projects.delete(folder);
    this.#projects.set(folder, project);
    for (const old of [...this.#projects.keys()].slice(0, -MAX_PROJECTS)) this.#projects.delete(old);
    return project;
  }

  #makeSpare(entry: CacheEntry, job: SandboxJob): void {
    if (this.#isClosed || this.#spares.has(entry.root)) return;
    for (const root of [...this.#spares.keys()].slice(0, 1 - MAX_SPARES)) this.#dropSpare(root);
    // The job that needs it will meet the same fault, and report it.
    const opening = this.#open(entry, job, true).catch(() => undefined);
    const expiry = setTimeout(() => this.#dropSpare(entry.root), SPARE_MS).unref();
    this.#spares.set(entry.root, { opening, expiry });
  }

  async #takeSpare({ root }: CacheEntry, { network }: SandboxJob): Promise<Enclosure | undefined> {
    const spare = await this.#removeSpare(root);
    // Its folder is gone if the cache has been pruned since.
    const isUsable = spare?.isAlive && spare.site.network === network && existsSync(spare.site.folder);
    if (isUsable && !isOutdated(spare.site.survey)) return spare;
    await this.#dismiss(spare);
    return undefined;
  }

  #removeSpare(root: string): Promise<Enclosure | undefined> {
    const spare = this.#spares.get(root);
    clearTimeout(spare?.expiry);
    this.#spares.delete(root);
    return spare?.opening ?? Promise.resolve(undefined);
  }

  #dropSpare(root: string): void {
    this.#inBackground(this.#removeSpare(root).then((spare) => this.#dismiss(spare)));
  }

  async #dismiss(enclosure: Enclosure | undefined): Promise<void> {
    if (!enclosure) return;
    await enclosure.close();
    this.#spent.push(enclosure.site.folder);
    this.#sweep ??= setTimeout(() => this.#inBackground(this.#removeSpent()), SWEEP_MS).unref();
  }

  async #removeSpent(): Promise<void> {
    clearTimeout(this.#sweep);
    this.#sweep = undefined;
    await removeFolders(this.#spent.splice(0));
  }

  /** What a failure leaves behind goes when the cache is next tidied. */
  #inBackground(work: Promise<unknown>): void {
    const ending = work.catch(() => {}).finally(() => this.#endings.delete(ending));
    this.#endings.add(ending);
  }
}

function makeJobFolder({ jobs }: CacheEntry): string {
  const folder = join(jobs, randomUUID().slice(0, 8));
  for (const name of ['control', 'calls']) mkdirSync(join(folder, name), { recursive: true });
  return folder;
}

/** Runs a real job, since only that shows that the kernel and the disk allow one. */
export async function sandboxStatus(home: string, environment: NodeJS.ProcessEnv): Promise<SandboxStatus> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'quarterdeck-probe-')));
  const job = trialJob(folder, ['/bin/sh', '-c', TRIAL]);
  const sandbox = new Sandbox({ home, environment });
  try {
    const { exitCode, stdout, stderr } = await sandbox.run(job, new AbortController().signal);
    if (exitCode === 0) return { usable: true, name: sandbox.name, faults: splitNames(stdout) };
    return { usable: false, reason: `A trial command failed in the sandbox with exit ${exitCode}. ${stderr}`.trim() };
  } catch (error) {
    return { usable: false, reason: messageOf(error) };
  } finally {
    await sandbox.close();
    await Promise.all([forgetCache(home, folder, ''), rm(folder, { recursive: true })]);
  }
}
