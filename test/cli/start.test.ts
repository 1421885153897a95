import { execFileSync } from 'node:child_process';
import {
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { root } from '../../scripts/runtime.js';
import { makeFolder } from '../support/folders.ts';

const PROBE = `process.on('exit', () => {
  const loaded = [...process.moduleLoadList, ...Object.keys(require.cache)];
  require('node:fs').writeFileSync(1, JSON.stringify(loaded));
});`;

/** A copy as npm installs it, which keeps its compiled code in the person's cache. */
function install() {
  const folder = makeFolder(onTestFinished, { 'probe.cjs': PROBE, 'work/notes.txt': '' });
  for (const part of ['bin', 'scripts', 'out/main', 'package.json'])
    cpSync(join(root, part), join(folder, part), { recursive: true });
  for (const part of ['node_modules', 'resources']) symlinkSync(join(root, part), join(folder, part));
  function run(...argv) {
    const words = ['--require', join(folder, 'probe.cjs'), join(folder, 'bin/quarterdeck.js'), ...argv];
    const options = { cwd: join(folder, 'work'), env: { HOME: folder }, encoding: 'utf8' };
    const lines = execFileSync(process.execPath, words, options).split('\n');
    return { loaded: JSON.parse(lines.pop()), printed: lines.join('\n') };
  }
  return { run, folder, cache: join(folder, '.cache/quarterdeck/compiled') };
}

const builtInsAmong = (loaded, names) => names.filter((name) => loaded.includes(`NativeModule ${name}`));

test('--version loads none of the commands, and no stream', () => {
  const { loaded, printed } = install().run('--version');
  expect(printed).toMatch(/^\d+\.\d+\.\d+$/);
  const files = loaded.filter((name) => name.endsWith('js') && !name.endsWith('probe.cjs'));
  expect(files.reduce((bytes, file) => bytes + statSync(file).size, 0)).toBeLessThan(20_000);
  expect(builtInsAmong(loaded, ['fs', 'stream', 'fs/promises'])).toEqual(['fs']);
});

test('a listing loads no package but SQLite, and keeps its code for the next, unless that is damaged', () => {
  const { run, cache } = install();
  const uses = join(cache, 'uses');
  run('changes', 'list');
  const kept = join(uses, readdirSync(uses)[0]);
  const { ino, size } = statSync(kept);

  const { loaded } = run('changes', 'list');
  expect(statSync(kept).ino).toBe(ino);
  const packages = loaded.flatMap((name) => /.*node_modules\/([^/]+)/.exec(name)?.[1] ?? []);
  expect(new Set(packages)).toEqual(new Set(['better-sqlite3']));
  expect(builtInsAmong(loaded, ['fs', 'crypto', 'child_process', 'worker_threads', 'zlib', 'http'])).toEqual(['fs']);

  const chunks = JSON.parse(readFileSync(kept, 'latin1').split('\n')[0]).map(([name]) => name.slice(0, -13));
  expect(chunks).toContain('features.changes.sets');
  expect(chunks.filter((name) => /^yaml|turn-loop|model-client|planning/.test(name))).toEqual([]);

  truncateSync(kept, size >> 1);
  expect(run('changes', 'list').printed).toBe('No changes are staged.');
  expect(statSync(kept).size).toBeGreaterThan(size >> 1);
});

test('a shell thread loads just-bash only for a command that needs it', () => {
  const built = join(root, 'out/main');
  const chunks = readdirSync(built).map((name) => readFileSync(join(built, name), 'utf8'));
  const uses = chunks.flatMap((text) => text.match(/.*require\("\.\/just-bash\.mjs"\)/g) ?? []);
  expect(uses.length).toBeGreaterThan(0);
  expect(uses.filter((line) => !line.includes('Promise.resolve()'))).toEqual([]);
});

test('a command works where its code cannot be kept', () => {
  const { run, cache } = install();
  mkdirSync(join(cache, '..'), { recursive: true });
  writeFileSync(cache, '');
  expect(run('changes', 'list').printed).toBe('No changes are staged.');
});

test('a command goes on when its build is removed under it', () => {
  const { run, folder } = install();
  const removal = `process.once('newListener', function wait(event) {
    if (event !== 'SIGINT') return process.once('newListener', wait);
    require('node:fs').rmSync(__dirname + '/out', { recursive: true });
  });`;
  writeFileSync(join(folder, 'probe.cjs'), PROBE + removal);
  expect(run('workflow', 'list').printed).toContain('audit');
  expect(readdirSync(folder)).not.toContain('out');
});
