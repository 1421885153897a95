import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { Sandbox } from '../../src/main/tools/real-shell/sandbox.ts';
import { removeFolders } from '../../src/main/tools/real-shell/sandbox/disk.ts';
import { trialJob } from '../../src/main/tools/real-shell/sandbox/round-trip.ts';
import { Refusal } from '../../src/shared/errors.ts';
import { writeFiles } from '../support/folders.ts';

const TEST_MS = 10_000;

/** Gives `work` a repository of one commit, an empty home and an environment that has nothing of the person's. */
export async function withSite(name, files, work) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'quarterdeck-')));
  try {
    const [workspace, home, user, bin] = [name, 'home', 'user', 'tools/bin'].map((part) => join(folder, part));
    for (const part of [workspace, home, user, bin]) mkdirSync(part, { recursive: true });
    // The sandbox shows each package that the PATH leads to. After `npm link`, that would be this checkout with its answers.
    symlinkSync(process.execPath, join(bin, 'node'));
    const npm = [join(dirname(process.execPath), 'npm'), process.env.npm_execpath ?? ''].find((path) =>
      existsSync(path),
    );
    if (npm) symlinkSync(npm, join(bin, 'npm'));
    const environment = { PATH: `${bin}:/usr/bin:/bin`, HOME: user, QUARTERDECK_HOME: home };

    writeFiles(workspace, files);
    const git = (...args) =>
      execFileSync('git', ['-c', 'user.name=Maintainer', '-c', 'user.email=maintainer@localhost', ...args], {
        cwd: workspace,
        env: { ...environment, GIT_CONFIG_NOSYSTEM: '1' },
      });
    git('init', '--quiet', '--initial-branch=main');
    git('add', '.');
    git('commit', '--quiet', '--message=Release 1.0.0');
    return await work({ workspace, home, environment });
  } finally {
    await removeFolders([folder]);
  }
}

export async function runInSandbox({ workspace, home, environment }, argv, { signal, ...job } = {}) {
  const sandbox = new Sandbox({ home, environment });
  try {
    return await sandbox.run({ ...trialJob(workspace, argv), ...job }, signal ?? new AbortController().signal);
  } finally {
    await sandbox.close();
  }
}

/** Refuses a site where the project's tests cannot run, or where the sandbox shows the answers, as it does under /usr. */
export async function checkSite(site, answersFile) {
  const script = 'if test -e "$1"; then exit 90; fi; node --version && command -v npm';
  const { exitCode, stderr } = await runInSandbox(site, ['bash', '-c', script, 'bash', answersFile]);
  if (exitCode === 90) throw new Refusal(`Agents could read ${answersFile}. Move this checkout to your home folder.`);
  if (exitCode !== 0)
    throw new Refusal(`The cases need node and npm, which do not run in the sandbox. ${stderr}`.trim());
}

/** It passes a test only by saying so, so code that exits with 0 passes none. */
const WORKER = `
const { parentPort, workerData: { answers, entry, id } } = require('node:worker_threads');
Promise.all([import(answers), import(entry)]).then(async ([{ faults, decoys, goalTests }, api]) => {
  await (goalTests[id] ?? [...faults, ...decoys].find((one) => one.id === id).test)(api);
  parentPort.postMessage(null);
});`;

/** Each test has a thread of its own, so one that hangs, crashes or leaves state behind costs no other. */
const RUNNER = `
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
const { script, source, ids, testMs } = JSON.parse(readFileSync(0, 'utf8'));
const shared = { answers: 'data:text/javascript,' + encodeURIComponent(source), entry: pathToFileURL('src/index.js').href };
for (const id of ids) {
  const options = { eval: true, execArgv: [], stdout: true, stderr: true, resourceLimits: { maxOldGenerationSizeMb: 256 } };
  const worker = new Worker(script, { ...options, workerData: { ...shared, id } });
  const failure = await new Promise((resolve) => {
    setTimeout(resolve, testMs, 'It ran out of time.').unref();
    worker.on('message', resolve).on('error', (error) => resolve(String(error).slice(0, 500)));
    worker.on('exit', () => resolve('It ended early.'));
  });
  console.log('\\nresult ' + JSON.stringify({ id, failure }));
  await worker.terminate();
}`;

/** Runs hidden tests on the site's files. They reach the sandbox on its standard input, and are never written there. */
export async function runHiddenTests(site, { answersFile }, ids, { signal, testMs = TEST_MS } = {}) {
  const { stdout, stderr } = await runInSandbox(site, ['node', '--input-type=module', '--eval', RUNNER], {
    stdin: JSON.stringify({ script: WORKER, source: readFileSync(answersFile, 'utf8'), ids, testMs }),
    timeoutMs: (ids.length + 1) * TEST_MS,
    signal,
  });
  const results = [...stdout.matchAll(/^result (\{"id".*)$/gm)].map(([, json]) => JSON.parse(json));
  const unreached = `It was not reached. ${stderr.slice(-500)}`.trim();
  return ids.map((id) => results.find((result) => result.id === id) ?? { id, failure: unreached });
}
