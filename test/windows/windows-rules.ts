// Preloaded into a process, this gives the product Windows' rules on a POSIX disk: `node:path` is `win32`, the disk is
// drive C:, a symbolic link needs a privilege, there is no /bin/sh, and ripgrep prints backslashes. Packages are left alone.
import childProcess from 'node:child_process';
import fs from 'node:fs';
import { createRequire, enableCompileCache, flushCompileCache, registerHooks } from 'node:module';
import os from 'node:os';
import path from 'node:path';
import threads from 'node:worker_threads';
import { rgPath } from '@vscode/ripgrep';

const SOURCES = new URL('../../src/', import.meta.url).href;
const REPLACED = 'windows-rules:';
/** Stands for the drive's root as a working folder. Its link named `C:` lets a real program open `C:/…`. */
const DRIVE_ROOT = process.env.DRIVE_ROOT;

export const onWindows = (real) => (real.startsWith('/') ? path.win32.join('C:', real) : real);
const failure = (code, subject) => Object.assign(new Error(`${code}: ${subject}`), { code });

function onPosix(given) {
  if (typeof given !== 'string' || !/^(?:C:)?[\\/]/.test(given)) return given;
  const real = given.replace(/^C:/, '').replaceAll('\\', '/');
  if (real.includes(':')) throw failure('EINVAL', given);
  return real;
}

function translated(functions) {
  const wrap = (name, original) =>
    function (...args) {
      const paths = /^(?:copyFile|rename|link|symlink)/.test(name) ? 2 : 1;
      if (name.startsWith('symlink') && args[2] !== 'junction') throw failure('EPERM', args[1]);
      const result = original(...args.map((word, index) => (index < paths ? onPosix(word) : word)));
      if (!/^(?:realpath|mkdtemp)/.test(name)) return result;
      if (Buffer.isBuffer(result)) return Buffer.from(onWindows(result.toString()));
      return result instanceof Promise ? result.then(onWindows) : onWindows(result);
    };
  const entries = Object.entries(functions).map(([name, value]) => {
    if (typeof value !== 'function' || /^[A-Z]/.test(name)) return [name, value];
    return [name, Object.assign(wrap(name, value), value.native && { native: wrap(name, value.native) })];
  });
  return Object.fromEntries(entries);
}

function startWith(start, command, args, options, ...rest) {
  const env = Object.entries(options.env ?? process.env).map(([name, value]) => [
    name,
    name.startsWith('GIT_') ? onPosix(value) : value,
  ]);
  const cwd = options.cwd === '/' ? DRIVE_ROOT : options.cwd && onPosix(options.cwd);
  const words = command === rgPath ? ['--path-separator=\\', ...args] : args;
  const program = command === '/bin/sh' ? '/bin/no-sh' : command;
  return start(program, words, { ...options, cwd, env: Object.fromEntries(env) }, ...rest);
}

class Worker extends threads.Worker {
  constructor(file, options) {
    super(onPosix(file), { ...options, env: { ...options.env, DRIVE_ROOT }, execArgv: ['--import', import.meta.url] });
  }
}

/** @public The modules that the hook below makes up import this. */
export const replacements = {
  'node:path': path.win32,
  'node:fs': translated(fs),
  'node:fs/promises': translated(fs.promises),
  'node:module': {
    createRequire,
    flushCompileCache,
    enableCompileCache: (folder) => enableCompileCache(onPosix(folder)),
  },
  'node:os': { ...os, tmpdir: () => onWindows(os.tmpdir()), platform: () => 'win32' },
  'node:child_process': {
    ...childProcess,
    spawn: (...given) => startWith(childProcess.spawn, ...given),
    execFile: (...given) => startWith(childProcess.execFile, ...given),
  },
  'node:worker_threads': { ...threads, Worker },
};

registerHooks({
  resolve(specifier, context, next) {
    const isReplaced = specifier in replacements && context.parentURL?.startsWith(SOURCES);
    return isReplaced ? { url: REPLACED + specifier, shortCircuit: true } : next(specifier, context);
  },
  load(url, context, next) {
    if (!url.startsWith(REPLACED)) return next(url, context);
    const name = url.slice(REPLACED.length);
    const source = `import { replacements } from '${import.meta.url}';
      export const { ${Object.keys(replacements[name]).join()} } = replacements['${name}'];`;
    return { format: 'module', source, shortCircuit: true };
  },
});
