import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { makeWorld } from '../support/deck.ts';
import { heading, withCleanUps } from './compare.ts';
import { LOADS } from './scaling/loads.ts';

/** Linear is 10. The rest is room for sorting, and for the noise of the garbage collector. */
const TARGET = 13;
/** The first pass only warms the compiler up. */
const FACTORS = [1, 1, 10];

function measure(name, { usual, files, respond, settings, model }) {
  return withCleanUps(async (onEnd) => {
    const worlds = [];
    for (const size of FACTORS.map((factor) => factor * usual)) {
      const options = { files: files?.(size), settings, model, onEnd };
      const { workspace, environment } = await makeWorld(respond?.(size) ?? (() => 'Done.'), options);
      worlds.push({ size, workspace, environment });
    }
    const argv = [...process.execArgv, join(import.meta.dirname, 'scaling/measure.ts'), name, JSON.stringify(worlds)];
    return JSON.parse((await promisify(execFile)(process.execPath, argv)).stdout).slice(1);
  });
}

heading('CPU time, and peak memory over that of an idle engine, at the usual size and at ten times that');
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(LOADS)) {
  const [small, large] = await measure(name, LOADS[name]);
  const misses = ['ms', 'mib'].some((unit) => large[unit] / small[unit] > TARGET);
  if (misses) process.exitCode = 1;
  const growth = (unit, label) =>
    `${small[unit].toFixed(0)} to ${large[unit].toFixed(0)} ${label}: ${(large[unit] / small[unit]).toFixed(1)}`;
  const verdict = `${misses ? 'MISSES' : 'meets'} the target of ${TARGET}`;
  const { what, usual } = LOADS[name];
  console.log(
    `${`${what} (${usual})`.padEnd(68)}${growth('ms', 'ms').padEnd(26)}${growth('mib', 'MiB').padEnd(24)}${verdict}`,
  );
}
