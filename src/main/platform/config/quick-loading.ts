import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { createRequire, enableCompileCache, flushCompileCache } from 'node:module';
import { basename, dirname, join, sep } from 'node:path';
import { Script } from 'node:vm';
import { unlessThrown } from '../../../shared/errors.ts';
import { runtimeFolder } from './package-root.ts';

// Most of a start goes on compiling and running modules that it never uses. So the build has a chunk for each module, which
// is loaded here when one of its exports is first read. Its code is kept after it has run, whereas Node's own cache keeps
// only what is compiled before then, which leaves out nearly every function.

/** All chunks, read at the start, so that a process outlives an upgrade or a new build. */
export const CHUNKS_FILE = 'chunks.pack';
/** Node's default place is in the temporary folder, which every user can write to. */
const FOLDER = join(runtimeFolder, 'compiled');
const USES_FOLDER = join(FOLDER, 'uses');
/** Each takes up to 3 MB. The oldest go. */
const MAX_USES = 40;
/** V8 drops code that has not run for a while, so a long process keeps its code soon after the start. */
const KEEP_AFTER_MS = 3000;
/** Each of these takes milliseconds to load, and most commands never call it. */
const LOADED_ON_USE = new Set([
  'child_process',
  'crypto',
  'fs/promises',
  'net',
  'readline',
  'v8',
  'worker_threads',
  'zlib',
  'stream',
  'stream/consumers',
  'stream/web',
  '@napi-rs/keyring',
  '@vscode/ripgrep',
  'image-meta',
]);

/** A chunk goes by its name, which holds the hash of its text. V8 itself checks only the length. */
let kept = new Map<string, Buffer>();
const unkept = new Map<string, Script>();
let keptFile = '';
let texts = new Map<string, Buffer>();
const chunks = new Map<string, object>();
const requireHere = createRequire(import.meta.filename);

/**
 * Serves only what is loaded afterwards, in this thread, so an entry calls it and then imports the rest. Each `use`, such as
 * one command, keeps code of its own, because reading all of it back would take several times as long.
 */
export function loadQuickly(use: string): void {
  enableCompileCache(FOLDER);
  // Tests run the sources, which have no chunks.
  if (import.meta.filename.endsWith('.ts')) return;
  texts = unpack(readFileSync(join(import.meta.dirname, CHUNKS_FILE)));
  keptFile = join(USES_FOLDER, `${use}.${process.versions.v8}.${process.arch}`);
  kept = unlessThrown(() => unpack(readFileSync(keptFile))) ?? kept;
  // Node's newer hooks cannot supply compiled code.
  const { extensions } = requireHere;
  extensions['.cjs'] = (module, file) => {
    if (dirname(file) === import.meta.dirname) module.exports = chunkNamed(basename(file));
    else extensions['.js'](module, file);
  };
  process.on('exit', keepCompiledCode);
}

function requireLazily(name: string): unknown {
  if (name.startsWith('./') && name.endsWith('.cjs')) return chunkNamed(name.slice(2));
  return LOADED_ON_USE.has(name.replace('node:', '')) ? onFirstUse(name) : requireHere(name);
}

/** Gives a chunk's exports at once, and runs it when one of them is first read. */
function chunkNamed(name: string): unknown {
  if (chunks.has(name)) return chunks.get(name);
  const file = `${import.meta.dirname}${sep}${name}`;
  const early = requireHere.cache[file];
  if (early?.loaded) return early.exports;
  const load = (_: unknown, key: PropertyKey): unknown => {
    runChunk(name, file, exports);
    return Reflect.get(Object.setPrototypeOf(exports, Object.prototype), key);
  };
  const exports = Object.create(new Proxy({}, { get: load })) as object;
  chunks.set(name, exports);
  return exports;
}

function runChunk(name: string, file: string, exports: object): void {
  const text = texts.get(name);
  if (!text) throw new Error(`The build has no ${name}. It changed while Quarterdeck started, so start again.`);
  const source = `(function (exports, require, __filename, __dirname) {${text.toString()}\n})`;
  const script = new Script(source, { filename: file, cachedData: kept.get(name) });
  if (script.cachedDataRejected !== false) {
    if (unkept.size === 0) setTimeout(keepCompiledCode, KEEP_AFTER_MS).unref();
    unkept.set(name, script);
  }
  const chunk = script.runInThisContext() as (...parameters: unknown[]) => void;
  chunk(exports, requireLazily, file, import.meta.dirname);
}

/** The bundler reads each import from the module where it is used, and keeps the prototype of a module that it wraps. */
function onFirstUse(name: string): unknown {
  let loaded: object | undefined;
  return Object.create(new Proxy({}, { get: (_, key): unknown => Reflect.get((loaded ??= requireHere(name)), key) }));
}

/** It happens by itself at a usual exit. Call it before Electron quits, or a thread is ended. */
export function keepCompiledCode(): void {
  flushCompileCache();
  if (unkept.size === 0) return;
  // V8 trusts what it reads, so the file gets its name only once all of it is on disk.
  const draft = `${keptFile}.${Math.random()}`;
  try {
    mkdirSync(USES_FOLDER, { recursive: true });
    for (const [name, script] of unkept) kept.set(name, script.createCachedData());
    const ofThisBuild = [...kept].filter(([name]) => texts.has(name));
    writeFileSync(draft, pack(ofThisBuild), { flush: true });
    renameSync(draft, keptFile);
    const files = readdirSync(USES_FOLDER).map((name) => join(USES_FOLDER, name));
    const dated = files.map((file) => ({ file, time: statSync(file).mtimeMs }));
    for (const { file } of dated.toSorted((one, other) => other.time - one.time).slice(MAX_USES)) rmSync(file);
  } catch {
    // The folder is read-only or full, or another process is clearing it too. The next start is only slower.
    unlessThrown(() => rmSync(draft));
  }
  unkept.clear();
}

/** A line of JSON with each chunk's name and length, and then their bytes. */
export function pack(chunks: [string, Buffer][]): Buffer {
  const index = JSON.stringify(chunks.map(([name, code]) => [name, code.length]));
  return Buffer.concat([Buffer.from(`${index}\n`), ...chunks.map(([, code]) => code)]);
}

function unpack(bytes: Buffer): Map<string, Buffer> {
  let end = bytes.indexOf('\n') + 1;
  const index = JSON.parse(bytes.toString('utf8', 0, end)) as [string, number][];
  const parts = new Map(index.map(([name, length]) => [name, bytes.subarray(end, (end += length))]));
  if (end !== bytes.length) throw new Error("Quarterdeck's build is damaged. Install or build it again.");
  return parts;
}
