import fs from 'node:fs';
import { createRequire, enableCompileCache, flushCompileCache } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { Script } from 'node:vm';
import { runtimeFolder } from './package-root.ts';

// Most of a start goes on compiling. Node's own cache keeps only what is compiled before a module runs, which leaves out
// nearly every function. So the build's chunks are loaded here, and their code is kept after it has run.

/** Node's default place is in the temporary folder, which every user can write to. */
const FOLDER = join(runtimeFolder, 'compiled');
const CHUNK_FOLDER = join(FOLDER, 'chunks');
/** Enough for some thirty uses. The oldest go, and those of earlier builds with them. */
const MAX_FILES = 400;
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

const unkept = new Map<string, Script>();

/**
 * Serves only what is loaded afterwards, in this thread, so an entry calls it and then imports the rest. Each `use`, such as
 * one command, keeps code of its own, because reading all of it back would take several times as long.
 */
export function loadQuickly(use: string): void {
  enableCompileCache(FOLDER);
  // Node's newer hooks cannot supply compiled code.
  const { extensions } = createRequire(import.meta.filename);
  extensions['.cjs'] = (module, file) =>
    dirname(file) === import.meta.dirname ? loadChunk(module, file, use) : extensions['.js'](module, file);
  process.on('exit', keepCompiledCode);
}

function loadChunk(module: NodeJS.Module, file: string, use: string): void {
  // A chunk's name holds the hash of its text, of which V8 checks only the length.
  const kept = join(CHUNK_FOLDER, `${use}.${basename(file)}.${process.versions.v8}.${process.arch}`);
  const source = `(function (exports, require, module, __filename, __dirname) {${fs.readFileSync(file, 'utf8')}\n})`;
  const script = new Script(source, { filename: file, cachedData: readIfThere(kept) });
  if (script.cachedDataRejected !== false) {
    unkept.set(kept, script);
    setTimeout(keepCompiledCode, KEEP_AFTER_MS).unref();
  }
  const load = (name: string): unknown =>
    LOADED_ON_USE.has(name.replace('node:', '')) ? onFirstUse(module, name) : module.require(name);
  const chunk = script.runInThisContext() as (...parameters: unknown[]) => void;
  chunk(module.exports, load, module, file, dirname(file));
}

function readIfThere(file: string): Buffer | undefined {
  try {
    return fs.readFileSync(file);
  } catch {
    return undefined;
  }
}

/** The bundler reads each import from the module where it is used, and keeps the prototype of a module that it wraps. */
function onFirstUse(module: NodeJS.Module, name: string): unknown {
  let loaded: object | undefined;
  return Object.create(
    new Proxy({}, { get: (_, key): unknown => Reflect.get((loaded ??= module.require(name)), key) }),
  );
}

/** It happens by itself at a usual exit. Call it before Electron quits, or a thread is ended. */
export function keepCompiledCode(): void {
  flushCompileCache();
  if (unkept.size === 0) return;
  try {
    fs.mkdirSync(CHUNK_FOLDER, { recursive: true });
    for (const [file, script] of unkept) {
      // V8 trusts what it reads, so a file gets its name only once all of it is on disk.
      const draft = `${file}.${Math.random()}`;
      fs.writeFileSync(draft, script.createCachedData(), { flush: true });
      fs.renameSync(draft, file);
    }
    const files = fs.readdirSync(CHUNK_FOLDER).map((name) => join(CHUNK_FOLDER, name));
    const dated = files.map((file) => ({ file, time: fs.statSync(file).mtimeMs }));
    for (const { file } of dated.toSorted((one, other) => other.time - one.time).slice(MAX_FILES)) fs.rmSync(file);
  } catch {
    // The folder is read-only or full, or another process is clearing it too. The next start is only slower.
  }
  unkept.clear();
}
