import { hash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, renameSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'better-sqlite3';
import type { OutputJoin } from '../sandbox-job.ts';
import { namesIn, removeTree, splitNames, textOf } from './disk.ts';
import { KeptOutput } from './kept-output.ts';
import { forgetLaid } from './laid-files.ts';

const RETRY_MS = 50;
const NOTES_FILE = 'notes';
/** macOS sweeps old-looking files out of the usual temporary folder, and a clone's files keep their dates. */
const OUTER_FOLDER = process.platform === 'darwin' ? '/private/var/tmp' : '/var/tmp';
/** A session's /tmp and its git state are its own. */
const INHERITED_AREA = /^(?:project$|store)/;

/** The latest work on each entry in this process. A session tree is driven by one process, so no other changes it. */
const turns = new Map<string, Promise<unknown>>();

/** The job that runs on each entry's layers. */
const tenants = new Map<string, Tenant & { entry: CacheEntry }>();

/** The layers of an area, the lowest first, and the folder that holds their records. */
export type Layers = Record<'folder' | 'hidden' | 'output' | 'staged', string>;

interface Tenant {
  /** These are given their new paths if they move. */
  layers: Layers[];
  /** Called before they move. It gives a folder for them, which lasts as long as the job. */
  moveOut(): string;
}

export function cacheFolder(home: string): string {
  return join(home, 'cache');
}

export function nameFor(text: string): string {
  return hash('sha256', text).slice(0, 16);
}

/** Takes a lock through SQLite, or gives undefined if another has it. The kernel frees a lock when its holder dies. */
export function tryLock(file: string, sql = 'BEGIN EXCLUSIVE'): Database.Database | undefined {
  const lock = new Database(file, { timeout: 0 });
  try {
    return lock.exec(`PRAGMA journal_mode = MEMORY; ${sql}`);
  } catch (error) {
    lock.close();
    if (error instanceof Database.SqliteError && error.code === 'SQLITE_BUSY') return undefined;
    throw error;
  }
}

/**
 * What the jobs of one folder and key keep, in a folder for each area. Jobs share its lock, and whoever removes it needs the
 * lock alone.
 */
export class CacheEntry {
  readonly root: string;
  /** Holds a folder for each job. */
  readonly jobs: string;
  /** Holds the clones of a route that must work outside the home folder. That route makes it. */
  readonly outerJobs: string;
  /** A file with an upper bound of the entry's size. Code that adds to the entry must raise the bound or remove the file. */
  readonly sizeRecord: string;
  readonly #lock: Database.Database;

  private constructor(root: string, lock: Database.Database) {
    this.root = root;
    this.jobs = join(root, 'jobs');
    this.outerJobs = join(OUTER_FOLDER, `quarterdeck-${nameFor(root)}`);
    this.sizeRecord = join(root, 'size');
    this.#lock = lock;
  }

  /** Names the workspace. Its time is that of the last job. */
  static labelOf(root: string): string {
    return join(root, 'folder');
  }

  static rootOf(home: string, folder: string, key: string): string {
    return join(cacheFolder(home), nameFor(`${folder}\0${key}`));
  }

  /** A new entry starts with the output of the first of `inherits` that exists. */
  static async open(home: string, folder: string, [key = '', ...inherits]: string[]): Promise<CacheEntry> {
    mkdirSync(cacheFolder(home), { recursive: true, mode: 0o700 });
    const entry = await CacheEntry.#share(CacheEntry.rootOf(home, folder, key));
    try {
      await entry.inTurn(async () => {
        const label = CacheEntry.labelOf(entry.root);
        if (existsSync(label)) return utimesSync(label, new Date(), new Date());
        await entry.#inherit(inherits.map((one) => CacheEntry.rootOf(home, folder, one)));
        mkdirSync(entry.root, { recursive: true });
        writeFileSync(label, folder);
      });
      return entry;
    } catch (error) {
      entry.release();
      throw error;
    }
  }

  /** Moves the output that `from` has written into the first of `into`, unless `way` says otherwise. Its next job inherits afresh. */
  static async join(home: string, folder: string, { from, into, way = 'move' }: OutputJoin): Promise<void> {
    const root = CacheEntry.rootOf(home, folder, from);
    if (!existsSync(CacheEntry.labelOf(root))) return;
    const parent = await CacheEntry.open(home, folder, into);
    const child = await CacheEntry.#share(root);
    try {
      await child.inTurn(async () => {
        await child.vacate();
        await parent.inTurn(() =>
          parent.#eachArea(child, async (own, childs) => {
            if (!childs.hasOwnWrites) return;
            await parent.vacate();
            const shelf = join(own.files, '..', `before-${nameFor(from)}`);
            if (way === 'move') await own.absorb(childs);
            else await (way === 'copy' ? own.borrow(childs, shelf) : own.giveBack(childs, shelf));
          }),
        );
        if (way === 'move') rmSync(CacheEntry.labelOf(root), { force: true });
      });
    } finally {
      for (const entry of [parent, child]) entry.release();
    }
  }

  static ifFree(root: string): CacheEntry | undefined {
    return CacheEntry.#lockWith(root);
  }

  static async #share(root: string): Promise<CacheEntry> {
    for (;;) {
      const entry = CacheEntry.#lockWith(root, 'BEGIN; SELECT 1 FROM sqlite_schema');
      if (entry) return entry;
      await sleep(RETRY_MS);
    }
  }

  static #lockWith(root: string, sql?: string): CacheEntry | undefined {
    const lock = tryLock(`${root}.lock`, sql);
    // Its last holder may have removed the entry since the file was opened.
    if (lock && existsSync(lock.name)) return new CacheEntry(root, lock);
    lock?.close();
    return undefined;
  }

  /** They are made when first asked for. */
  layersOf(area: string): Layers {
    const folder = join(this.root, area);
    const layers = { hidden: join(folder, 'hidden'), output: join(folder, 'output'), staged: join(folder, 'staged') };
    if (!existsSync(layers.staged)) for (const layer of Object.values(layers)) mkdirSync(layer, { recursive: true });
    return { folder, ...layers };
  }

  /** Whatever changes the entry's layers or reads their records takes turns. */
  inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const turn = (turns.get(this.root) ?? Promise.resolve()).then(work);
    const done = turn.catch(() => {}).then((): unknown => turns.get(this.root) === done && turns.delete(this.root));
    turns.set(this.root, done);
    return turn;
  }

  /** Takes a turn that lasts until the function that it gives is called. */
  beginTurn(): Promise<() => void> {
    return new Promise((begin) => void this.inTurn(() => new Promise<void>((end) => begin(end))));
  }

  /** In a turn: notes that this job runs on the layers, until it calls `leave`. */
  occupy(tenant: Tenant): void {
    tenants.set(this.root, { ...tenant, entry: this });
  }

  leave(): Promise<unknown> {
    return this.inTurn(async () => tenants.get(this.root)?.entry === this && tenants.delete(this.root));
  }

  /**
   * In a turn, before any change to the layers. The kernel leaves undefined what an overlay shows once its layers change, and
   * a job's writes are judged against them. So another job that runs on them takes them along, and the entry gets a copy.
   */
  async vacate(): Promise<void> {
    const tenant = tenants.get(this.root);
    if (!tenant || tenant.entry === this) return;
    tenants.delete(this.root);
    const away = tenant.moveOut();
    for (const layers of tenant.layers) {
      const kept = await KeptOutput.open(layers.folder);
      await kept.replaceWithCopy(() => {
        for (const layer of [layers.hidden, layers.staged]) forgetLaid(layer);
        for (const name of ['hidden', 'output', 'staged'] as const) {
          const place = join(away, `${basename(layers.folder)}.${name}`);
          renameSync(layers[name], place);
          mkdirSync(layers[name]);
          layers[name] = place;
        }
        return layers.output;
      });
    }
  }

  /** A note waits in the entry, since the job that made it may be cancelled or run again. */
  addNote(note: string): void {
    appendFileSync(join(this.root, NOTES_FILE), `${note}\0`);
  }

  takeNotes(): string[] {
    const notes = splitNames(textOf(join(this.root, NOTES_FILE)));
    if (notes.length > 0) rmSync(join(this.root, NOTES_FILE));
    return notes;
  }

  release(): void {
    this.#lock.close();
  }

  /** This and `remove` are only for an entry from `ifFree`. Both release it. */
  async removeJobs(): Promise<void> {
    await Promise.all([this.jobs, this.outerJobs].map(removeTree)).finally(() => this.release());
  }

  async remove(): Promise<void> {
    try {
      await Promise.all([this.root, this.outerJobs].map(removeTree));
      rmSync(this.#lock.name, { force: true });
    } finally {
      this.release();
    }
  }

  async #inherit(roots: string[]): Promise<void> {
    await this.vacate();
    for (const area of this.#inheritedAreas()) rmSync(join(this.root, area, 'output.json'), { force: true });
    const root = roots.find((one) => existsSync(CacheEntry.labelOf(one)));
    if (!root) return;
    const parent = await CacheEntry.#share(root);
    await parent
      .inTurn(() => this.#eachArea(parent, (own, parents) => own.inherit(parents)))
      .finally(() => parent.release());
  }

  async #eachArea(other: CacheEntry, work: (own: KeptOutput, others: KeptOutput) => Promise<void>): Promise<void> {
    rmSync(this.sizeRecord, { force: true });
    for (const area of other.#inheritedAreas()) {
      const others = await KeptOutput.open(other.layersOf(area).folder);
      if (!others.isEmpty) await work(await KeptOutput.open(this.layersOf(area).folder), others);
    }
  }

  #inheritedAreas(): string[] {
    return namesIn(this.root).filter((name) => INHERITED_AREA.test(name));
  }
}
