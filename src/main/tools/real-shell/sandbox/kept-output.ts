import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync } from 'node:fs';
import { rename, rmdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { foldersAbove } from '../../../core/files/paths.ts';
import type { Tree } from '../../../core/files/tree.ts';
import { emptyFolder, isWithin, makeFoldersAbove, makeRoom, namesIn, removeTree, runTool, statOf } from './disk.ts';
import { readRecord, writeRecord } from './laid-files.ts';

/** No job changes a kept file in place, so a copy can share the files: as clones on APFS, and elsewhere as hard links. */
const SHARE = process.platform === 'darwin' ? '-cRPp' : '-al';

const TOOL_CACHE = /^\.(?:cache|tmp|vite.*|astro)$/;

/** No content has this fingerprint, so the source looks new to build tools. */
const UNKNOWN_SOURCE = { fingerprint: '', time: 0 };

const rootSchema = z.object({
  /** When the same path last changed in the real folder. */
  realTime: z.number(),
  /** Changes with every write. */
  version: z.string(),
  /** The version that it was copied from. */
  inherited: z.string().optional(),
});
const sourceSchema = z.object({ fingerprint: z.string(), time: z.number() });
const recordSchema = z.object({
  builtAt: z.number(),
  roots: z.array(z.tuple([z.string(), rootSchema])),
  removed: z.array(z.string()),
  sources: z.array(z.tuple([z.string(), sourceSchema])),
});

export interface OutputChange {
  path: string;
  /** The highest ignored path on the way to it, as `node_modules`. */
  root: string;
  isGone: boolean;
}

/**
 * The ignored files that earlier jobs wrote or removed in one area. Build tools go by times, so it also keeps the time under
 * which each changed source was shown to them: a source keeps that time until its content changes.
 */
export class KeptOutput {
  readonly files: string;
  /** Real paths that a job removed. */
  readonly removed = new Set<string>();
  /** When a job last added to it. */
  builtAt = 0;
  readonly #roots = new Map<string, z.infer<typeof rootSchema>>();
  readonly #sources = new Map<string, z.infer<typeof sourceSchema>>();
  readonly #record: string;
  #hasNewTimes = false;

  private constructor(folder: string) {
    this.files = join(folder, 'output');
    this.#record = join(folder, 'output.json');
  }

  /** Files without a sound record were being changed at a crash, and are thrown away. */
  static async open(folder: string): Promise<KeptOutput> {
    const kept = new KeptOutput(folder);
    const record = statOf(kept.#record) && readRecord(kept.#record, recordSchema);
    if (!record) return emptyFolder(kept.files).then(() => kept);
    kept.builtAt = record.builtAt;
    for (const [path, root] of record.roots) kept.#roots.set(path, root);
    for (const path of record.removed) kept.removed.add(path);
    for (const [path, source] of record.sources) kept.#sources.set(path, source);
    return kept;
  }

  get isEmpty(): boolean {
    return this.#roots.size === 0;
  }

  /** Whether it is more than what it inherited. */
  get hasOwnWrites(): boolean {
    return this.#written().length > 0;
  }

  holds(root: string): boolean {
    return this.#roots.has(root);
  }

  /** The time under which to show a source. It is not before `earliest`. */
  timeOf(path: string, fingerprint: string, earliest: number): number {
    const known = this.#sources.get(path);
    if (known?.fingerprint === fingerprint && known.time >= earliest) return known.time;
    const time = Math.max(Date.now(), Math.ceil(earliest));
    this.noteSource(path, fingerprint, time);
    return time;
  }

  noteSource(path: string, fingerprint: string, time: number): void {
    this.#sources.set(path, { fingerprint, time });
    this.#hasNewTimes = true;
  }

  /** The sources that are back to their real content, and that would look older than what was built from the other. */
  revertedSources(isStaged: (path: string) => boolean, realTimeOf: (path: string) => number | undefined): string[] {
    const reverted: string[] = [];
    for (const path of this.#sources.keys()) {
      if (isStaged(path)) continue;
      if (!this.isEmpty && (realTimeOf(path) ?? Infinity) <= this.builtAt) reverted.push(path);
      else this.#hasNewTimes = this.#sources.delete(path);
    }
    return reverted;
  }

  saveTimes(): void {
    if (this.#hasNewTimes) this.#save();
  }

  /** Drops what is no longer wanted, and what the person has since built or installed themselves. Gives the latter's paths. */
  async dropStale(real: string, isWanted: (root: string) => boolean): Promise<string[]> {
    const roots = [...this.#roots];
    const overtaken = roots.filter(([root, { realTime }]) => realTime !== changedAt(real, root)).map(([root]) => root);
    const stale = new Set([...overtaken, ...this.#roots.keys().filter((root) => !isWanted(root))]);
    if (stale.size === 0) return [];
    await this.#change(async () => {
      for (const root of stale) {
        await this.#clear(root);
        for (const folder of foldersAbove(root)) await rmdir(join(this.files, folder)).catch(() => {});
      }
    });
    return overtaken;
  }

  /** Moves in what was written under `from`. The person's own changes to `watched` will overtake it. */
  async take(from: string, changes: OutputChange[], real: Tree, watched?: string): Promise<void> {
    if (changes.length === 0) return this.saveTimes();
    await this.#change(async () => {
      for (const { path, isGone } of changes) {
        const [source, place] = [join(from, path), join(this.files, path)];
        makeFoldersAbove(this.files, path);
        // A written folder is a new one, so only a job that ran beside this one can have made it here too.
        if (!isGone && [source, place].every((one) => statOf(one)?.isDirectory())) await moveNewer(source, place);
        else {
          await removeTree(place);
          if (!isGone) await rename(source, place);
        }
        if (real.kindOf(path) === 'directory' || (isGone && real.kindOf(path))) this.removed.add(path);
      }
      for (const root of new Set(changes.map((change) => change.root))) {
        const realTime = watched === undefined ? 0 : changedAt(watched, root);
        this.#roots.set(root, { ...this.#roots.get(root), realTime, version: randomUUID() });
      }
      this.builtAt = Date.now();
    });
  }

  /** `moveAway` leaves an empty folder in the place of the files, and says where it has put them. */
  replaceWithCopy(moveAway: () => string): Promise<void> {
    return this.#change(async () => {
      const moved = moveAway();
      if (!this.isEmpty) await runTool('cp', [SHARE, `${moved}/.`, this.files]);
    });
  }

  async inherit(parent: KeptOutput): Promise<void> {
    if (parent.isEmpty) return;
    await this.#change(async () => {
      await emptyFolder(this.files);
      await runTool('cp', [SHARE, `${parent.files}/.`, this.files]);
      this.builtAt = parent.builtAt;
      for (const [path, root] of parent.#roots) this.#roots.set(path, { ...root, inherited: root.version });
      for (const path of parent.removed) this.removed.add(path);
      for (const [path, source] of parent.#sources) this.#sources.set(path, source);
    });
  }

  /** Takes what a child has written since it inherited. Where both have written, the newer of each file stays. */
  async absorb(child: KeptOutput): Promise<void> {
    const written = child.#written();
    const isAsInherited = (path: string) => this.#roots.get(path)?.version === child.#roots.get(path)?.inherited;
    const isChildsAlone = this.#roots.keys().every(isAsInherited);
    rmSync(child.#record);
    await this.#change(async () => {
      for (const [path, { realTime }] of written) {
        const { inherited } = this.#roots.get(path) ?? {};
        if (isAsInherited(path)) await this.#clear(path);
        await this.#moveIn(child, path);
        this.#roots.set(path, { realTime, version: randomUUID(), inherited });
      }
      for (const path of new Set([...this.#sources.keys(), ...child.#sources.keys()])) {
        const [own, childs] = [this.#sources.get(path), child.#sources.get(path)];
        const isAgreed = isChildsAlone || (own?.fingerprint === childs?.fingerprint && own?.time === childs?.time);
        this.#sources.set(path, (isAgreed && childs) || UNKNOWN_SOURCE);
      }
      this.builtAt = Math.max(this.builtAt, child.builtAt);
    });
  }

  /** As `absorb`, but the lender keeps its files, and the folder `shelf` keeps what was here for `giveBack`. */
  async borrow(lender: KeptOutput, shelf: string): Promise<void> {
    if (this.#borrowedFrom(lender).length > 0) return;
    await removeTree(shelf);
    await this.#copyIn(shelf);
    await this.absorb(await lender.#copyIn(join(shelf, 'lent')));
    for (const [path, { version, realTime }] of lender.#written())
      this.#roots.set(path, { ...this.#roots.get(path), version, realTime });
    this.#save();
  }

  /** Puts back what `borrow` replaced. What has been written again since stays. */
  async giveBack(lender: KeptOutput, shelf: string): Promise<void> {
    if (!statOf(shelf)) return;
    const earlier = await KeptOutput.open(shelf);
    await this.#change(async () => {
      for (const path of this.#borrowedFrom(lender)) {
        await this.#clear(path);
        const root = earlier.#roots.get(path);
        if (!root) continue;
        await this.#moveIn(earlier, path);
        this.#roots.set(path, root);
      }
      for (const path of this.#sources.keys()) this.#sources.set(path, UNKNOWN_SOURCE);
    });
    await removeTree(shelf);
  }

  #written() {
    return [...this.#roots].filter(([, { version, inherited }]) => version !== inherited);
  }

  #borrowedFrom(lender: KeptOutput): string[] {
    return lender.#written().flatMap(([path, { version }]) => (this.#roots.get(path)?.version === version ? path : []));
  }

  async #copyIn(folder: string): Promise<KeptOutput> {
    const copy = new KeptOutput(folder);
    mkdirSync(copy.files, { recursive: true });
    await copy.inherit(this);
    for (const [path, root] of this.#roots) copy.#roots.set(path, root);
    copy.#save();
    return copy;
  }

  async #moveIn(other: KeptOutput, root: string): Promise<void> {
    // A job may have put a link in the place of a folder above it, on either side, and that could lead anywhere.
    if (foldersAbove(root).every((folder) => statOf(join(other.files, folder))?.isDirectory())) {
      makeFoldersAbove(this.files, root);
      await moveNewer(join(other.files, root), join(this.files, root));
    }
    for (const gone of other.removed) if (isWithin(root, gone)) this.removed.add(gone);
  }

  async #clear(root: string): Promise<void> {
    this.#roots.delete(root);
    for (const path of this.removed) if (isWithin(root, path)) this.removed.delete(path);
    await makeRoom(this.files, root);
  }

  async #change(work: () => Promise<void>): Promise<void> {
    rmSync(this.#record, { force: true });
    await work();
    this.#save();
  }

  #save(): void {
    const [roots, removed, sources] = [[...this.#roots], [...this.removed], [...this.#sources]];
    writeRecord(this.#record, { builtAt: this.builtAt, roots, removed, sources });
    this.#hasNewTimes = false;
  }
}

function changedAt(real: string, root: string): number {
  const path = join(real, root);
  const names = statOf(path)?.isDirectory() ? namesIn(path) : [];
  // A test run writes its caches among the dependencies, and is no install.
  const watched = basename(root) === 'node_modules' ? names.filter((name) => !TOOL_CACHE.test(name)) : ['', ...names];
  return watched.reduce((latest, name) => Math.max(latest, statOf(join(path, name))?.ctimeMs ?? 0), 0);
}

async function moveNewer(from: string, to: string): Promise<void> {
  const [source, target] = [statOf(from), statOf(to)];
  if (source?.isDirectory() && target?.isDirectory()) {
    for (const name of namesIn(from)) await moveNewer(join(from, name), join(to, name));
  } else if (source && source.ino !== target?.ino && source.mtimeMs >= (target?.mtimeMs ?? 0)) {
    await removeTree(to);
    await rename(from, to);
  }
}
