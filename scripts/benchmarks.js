import { spawnSync } from 'node:child_process';
import { Failure, say } from './processes.js';
import { findNode, root } from './runtime.js';
import { runNpm } from './setup/packages.js';

const BENCHMARKS = ['steps', 'leaders', 'audit', 'window', 'commands', 'search', 'sandbox', 'mail', 'scaling', 'large'];

/** All of them, or the one that the first word names. Further words choose among its parts. */
export function runBenchmarks([chosen, ...parts]) {
  if (chosen && !BENCHMARKS.includes(chosen))
    throw new Failure(`Usage: npm run bench -- [${BENCHMARKS.join(' | ')}] [PART…]`);
  for (const name of chosen ? [chosen] : BENCHMARKS) {
    if (name === 'steps' || name === 'sandbox') installPeers();
    const { status } = spawnSync(findNode(), [`test/bench/${name}.ts`, ...parts], { cwd: root, stdio: 'inherit' });
    // A missed target does not stop the next benchmark.
    if (status !== 0) process.exitCode = 1;
  }
}

/** In a folder of their own, so that the product never depends on them. */
function installPeers() {
  say('installing the peers');
  runNpm(['install', '--prefix=test/bench/peers', '--no-package-lock', '--ignore-scripts', '--no-audit', '--no-fund']);
}
