import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, cpSync, lstatSync, readdirSync, readFileSync, readlinkSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { ShellPool } from '../../../src/main/tools/shell/portable/pool.ts';
import { INITIAL_SHELL_STATE } from '../../../src/main/tools/shell/shell-state.ts';
import { Store } from '../../../src/main/platform/database/store.ts';
import { createLayer } from '../../../src/main/core/files/layers.ts';
import { makeFolder, makeHome, makeRepository } from '../../support/folders.ts';

const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
const read = (name) => readFileSync(join(import.meta.dirname, name), 'utf8');
const scriptsIn = (name) =>
  read(name)
    .split(/\n(?!>(?: |$))/m)
    .filter((script) => script && !script.startsWith('#'))
    .map((script) => script.replaceAll(/\n> ?/g, '\n'));
const [odd, project] = ['shell-cases.json', 'project-cases.json'].map((name) => JSON.parse(read(name)));

/** The portable shell may answer these otherwise than bash, and must say so. */
export const REMARKED = JSON.parse(read('remarked-cases.json'));

/** Each is a set of files, and the scripts to run on them. */
export const SUITES = [
  { name: 'odd files', files: odd.files, scripts: [...odd.scripts, ...scriptsIn('more-cases.txt'), ...REMARKED] },
  { name: 'a project', files: project.files, scripts: [...project.scripts, ...scriptsIn('everyday-cases.txt')] },
];

/**
 * A shell under test gives a function that runs a script on `view` and stores nothing. That resolves to the script's
 * `stdout`, `stderr`, `exitCode` and `changes`, whose paths start with /workspace.
 */
export function openPortableShell({ store, view, onEnd }) {
  const pool = new ShellPool(store.file, {});
  onEnd(() => pool.close());
  const job = { stdin: '', view, state: INITIAL_SHELL_STATE, programs: [] };
  return (script) => pool.run({ ...job, script, signal: new AbortController().signal });
}

/** Runs a script in real bash and in the shell that `openShell` gives, each on the suite's files as they first were. */
export function makeComparison(onEnd, suite, openShell) {
  process.umask(0o022);
  const files = Object.entries(suite.files);
  const contents = files.map(([path, { text, base64 }]) => [path, text ?? Buffer.from(base64, 'base64')]);
  const workspace = makeRepository(onEnd, Object.fromEntries(contents));
  for (const [path, { executable }] of files) if (executable) chmodSync(join(workspace, path), 0o755);
  execFileSync('git', [...IDENTITY, 'commit', '--quiet', '--all', '--amend', '--no-edit'], { cwd: workspace });
  const scratch = makeFolder(onEnd);
  const store = new Store(join(makeHome(onEnd), 'quarterdeck.db'));
  onEnd(() => store.close());
  const layers = { layerId: createLayer(store, null), tmpLayerId: createLayer(store, null) };
  const view = { workspace, ...layers, access: 'write', allowedSecrets: [] };
  const runInShell = openShell({ store, view, onEnd });
  const before = filesIn(workspace);
  const cwd = join(scratch, 'copy');
  cpSync(workspace, cwd, { recursive: true });

  function inBash(script) {
    const env = { PATH: `${dirname(rgPath)}:${process.env.PATH}`, LC_ALL: 'C.UTF-8', HOME: scratch };
    const { stdout, stderr, status } = spawnSync('bash', ['-c', script], {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const changes = changed(before, filesIn(cwd));
    if (/\bgit\b/.test(script)) {
      rmSync(join(cwd, '.git'), { recursive: true });
      cpSync(join(workspace, '.git'), join(cwd, '.git'), { recursive: true });
    }
    for (const path of Object.keys(changes)) {
      rmSync(join(cwd, path), { recursive: true, force: true });
      if (before.has(path)) cpSync(join(workspace, path), join(cwd, path), { recursive: true });
    }
    return { stdout: String(stdout), stderr: String(stderr), exitCode: status, files: changes };
  }

  async function inShell(script) {
    const { stdout, stderr, exitCode, changes } = await runInShell(script);
    const after = new Map(before);
    for (const { path, version } of changes.filter((change) => change.path.startsWith('/workspace/'))) {
      after.set(path.slice('/workspace/'.length), version ? describe(version) : undefined);
    }
    return { stdout, stderr, exitCode, files: changed(before, after) };
  }

  return async (script) => ({ bash: inBash(script), shell: await inShell(script) });
}

function filesIn(folder) {
  const pathsIn = (prefix) =>
    readdirSync(join(folder, prefix), { withFileTypes: true })
      .filter(({ name }) => name !== '.git')
      .flatMap((entry) => [prefix + entry.name, ...(entry.isDirectory() ? pathsIn(`${prefix}${entry.name}/`) : [])]);
  const paths = pathsIn('');
  return new Map(paths.map((path) => [path, describe(versionAt(join(folder, path)))]));
}

function versionAt(path) {
  const stat = lstatSync(path);
  if (stat.isDirectory()) return { kind: 'directory' };
  if (stat.isSymbolicLink()) return { kind: 'link', content: readlinkSync(path) };
  return { kind: 'file', mode: stat.mode & 0o777, content: readFileSync(path) };
}

function describe({ kind, mode, content = '' }) {
  return `${kind === 'file' ? mode.toString(8) : kind} ${Buffer.from(content).toString('latin1')}`;
}

function changed(before, after) {
  const paths = [...new Set([...before.keys(), ...after.keys()])];
  return Object.fromEntries(
    paths.filter((path) => before.get(path) !== after.get(path)).map((path) => [path, after.get(path) ?? null]),
  );
}
