import { spawn } from 'node:child_process';
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { z } from 'zod';
import { VERSION } from '../../platform/config/version.ts';
import { replaceFile } from '../../platform/config/write-file.ts';
import { objectsIn } from '../files/git.ts';
import { MEBIBYTE } from '../files/limits.ts';
import { looksSecret } from '../files/secret-files.ts';

/** Terraform's state can be this large. What is larger is no file of settings. */
export const MAX_SECRET_FILE_BYTES = 8 * MEBIBYTE;
/** Of old versions, the newest that fit are read. */
const MAX_HISTORY_BYTES = 64 * MEBIBYTE;
const EVERY_CHANGE = ['--stdin', '-z', '-r', '-c', '--raw', '--root', '--no-renames', '--no-abbrev', '--no-commit-id'];
const FILE_MODE = /^100/;

/** One version of a secret-looking file. The path is relative to the repository's top. */
const heldFileSchema = z.object({ path: z.string(), blob: z.string(), place: z.enum(['tracked', 'history', 'stash']) });
export type HeldFile = z.infer<typeof heldFileSchema>;

/** The files of all commits that the tips lead to. It holds no value. Another version may know other secret-looking names. */
const readingSchema = z.object({
  version: z.literal(VERSION),
  tips: z.array(z.string()),
  files: z.array(heldFileSchema),
});
type Reading = z.infer<typeof readingSchema>;

/** Reads the secret-looking files that one repository holds. Where git is missing or fails, it holds none. */
export class GitSecrets {
  readonly top: string;
  readonly #signal: AbortSignal;
  readonly #savedFile: string;
  readonly #saveAfterMs: number;
  #read: Reading | undefined;

  /** A reading of history that took longer than `saveAfterMs` is saved in `home`, for the next process. */
  constructor(top: string, home: string, signal: AbortSignal, saveAfterMs = 1000) {
    this.#savedFile = join(home, 'secret-paths', `${hash('sha256', top)}.json`);
    this.#saveAfterMs = saveAfterMs;
    this.top = top;
    this.#signal = signal;
  }

  /** The files that change whenever git comes to hold something new, and its settings. */
  async ownFiles(): Promise<{ signs: string[]; settings: string[] }> {
    const [own, common] = await this.#lines(['rev-parse', '--path-format=absolute', '--git-dir', '--git-common-dir']);
    if (!own || !common) return { signs: [], settings: [] };
    const signs = [
      ...['index', 'HEAD', 'logs/HEAD', 'FETCH_HEAD'].map((name) => join(own, name)),
      ...['refs/heads', 'refs/tags', 'logs/refs/stash', 'packed-refs', 'reftable'].map((name) => join(common, name)),
    ];
    return { signs, settings: [join(common, 'config')] };
  }

  /** What the index and the last commit hold, which `git diff` can show without reading any history. */
  async present(): Promise<HeldFile[]> {
    const list = async (args: string[], place: HeldFile['place']) => {
      const files: HeldFile[] = [];
      for await (const entry of fieldsOf(this.#run(args).output)) {
        const path = entry.slice(entry.indexOf('\t') + 1);
        if (FILE_MODE.test(entry) && looksSecret(path))
          files.push({ path, blob: /[\da-f]{40,}/.exec(entry)?.[0] ?? '', place });
      }
      return files;
    };
    const lists = [list(['ls-files', '--stage', '-z'], 'tracked'), list(['ls-tree', '-r', '-z', 'HEAD'], 'history')];
    return (await Promise.all(lists)).flat();
  }

  /** What every commit holds, those of the reflogs and the stashes too. Only commits that are new since the last call are read. */
  async past(): Promise<HeldFile[]> {
    const started = performance.now();
    const { tips: readTips, files: readFiles } = (this.#read ??= await this.#saved());
    const [tips, stashes] = await Promise.all([
      this.#lines(['rev-list', '--no-walk', '--all', '--reflog']),
      this.#lines(['rev-list', '--walk-reflogs', '--ignore-missing', 'refs/stash']),
    ]);
    const [known, isStash] = [new Set(readTips), new Set(stashes)];
    const fresh = tips.filter((tip) => !known.has(tip));
    const others = fresh.filter((tip) => !isStash.has(tip));
    const history = await this.#changesIn(others, readTips, 'history');
    const stashed = await this.#changesIn(
      fresh.filter((tip) => isStash.has(tip)),
      [...others, ...readTips],
      'stash',
    );
    const files = [...stashed.files, ...history.files, ...readFiles];
    if (!history.isWhole || !stashed.isWhole || fresh.length === 0) return files;

    this.#read = { version: VERSION, tips, files };
    try {
      if (performance.now() - started > this.#saveAfterMs) replaceFile(this.#savedFile, JSON.stringify(this.#read));
    } catch {
      // The next process reads the history again.
    }
    return files;
  }

  /** The result is keyed by blob. Blobs that are too large, or that a partial clone lacks, are left out. */
  async contents(blobs: string[]): Promise<Map<string, Buffer>> {
    const contents = new Map<string, Buffer>();
    if (blobs.length === 0) return contents;
    let total = 0;
    const wanted = (await this.#lines(['cat-file', '--batch-check=%(objectname) %(objectsize)'], blobs))
      .map((line) => line.split(' '))
      .map(([blob = '', size]) => ({ blob, size: Number(size) }))
      .filter(({ size }) => size <= MAX_SECRET_FILE_BYTES && (total += size) <= MAX_HISTORY_BYTES);
    const names = wanted.map(({ blob }) => blob);
    const objects = objectsIn(await buffer(this.#run(['cat-file', '--batch'], names).output));
    for (const [index, blob] of names.entries()) if (objects[index]) contents.set(blob, objects[index]);
    return contents;
  }

  #saved(): Promise<Reading> {
    return readFile(this.#savedFile, 'utf8')
      .then((text) => readingSchema.parse(JSON.parse(text)))
      .catch(() => ({ version: VERSION, tips: [], files: [] }));
  }

  async #changesIn(tips: string[], read: string[], place: HeldFile['place']) {
    const files: HeldFile[] = [];
    if (tips.length === 0) return { files, isWhole: true };
    const commits = this.#run(['rev-list', '--ignore-missing', '--stdin'], [...tips, ...read.map((tip) => `^${tip}`)]);
    const changes = this.#run(['diff-tree', ...EVERY_CHANGE], commits.output);
    let change: string | undefined;
    for await (const field of fieldsOf(changes.output)) {
      if (change === undefined) {
        if (field.startsWith(':')) change = field;
        continue;
      }
      if (looksSecret(field)) {
        // A change gives the modes, then the blobs, then a status. The last mode and the last blob are the result's.
        const words = change.split(' ');
        const [mode = '', blob = ''] = [words[(words.length - 3) / 2], words.at(-2)];
        if (FILE_MODE.test(mode)) files.push({ path: field, blob, place });
      }
      change = undefined;
    }
    return { files, isWhole: (await changes.succeeded) && (await commits.succeeded) };
  }

  async #lines(args: string[], input?: string[]): Promise<string[]> {
    return (await buffer(this.#run(args, input).output)).toString().split('\n').filter(Boolean);
  }

  /** The repository is not trusted. Only plumbing runs, with no monitor, and with no way to fetch a missing object. */
  #run(args: string[], input: string[] | Readable = []): { output: Readable; succeeded: Promise<boolean> } {
    const own = ['-C', this.top, '--git-dir=.git', '--no-replace-objects', '-c', 'core.fsmonitor=false'];
    const child = spawn('git', [...own, ...args], {
      cwd: '/',
      env: { PATH: process.env.PATH, GIT_NO_LAZY_FETCH: '1', GIT_ALLOW_PROTOCOL: '', GIT_OPTIONAL_LOCKS: '0' },
      stdio: ['pipe', 'pipe', 'ignore'],
      signal: this.#signal,
    });
    const succeeded = new Promise<boolean>((resolve) => {
      child.on('error', () => resolve(false)).on('exit', (code) => resolve(code === 0));
    });
    child.stdin.on('error', () => {});
    if (Array.isArray(input)) child.stdin.end(input.map((line) => `${line}\n`).join(''));
    else input.pipe(child.stdin);
    // A git whose reader has failed would wait for ever with a full pipe.
    if (!Array.isArray(input)) void succeeded.then(() => input.destroy());
    return { output: child.stdout, succeeded };
  }
}

/** Streams, since the changes of a long history would not fit in memory. */
async function* fieldsOf(output: Readable): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of output.setEncoding('utf8')) {
    const fields = (rest + String(chunk)).split('\0');
    rest = fields.pop() ?? '';
    yield* fields;
  }
}
