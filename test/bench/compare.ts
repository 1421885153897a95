import { availableParallelism, cpus, loadavg } from 'node:os';

export const median = (values) => values.toSorted((one, other) => one - other)[values.length >> 1];

/** Median milliseconds of each job. They take turns, so that a busy machine slows all alike. */
export async function medians(rounds, ...jobs) {
  const times = jobs.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [side, work] of jobs.entries()) {
      const start = performance.now();
      await work(round);
      times[side].push(performance.now() - start);
    }
  }
  return times.map(median);
}

export function heading(title) {
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}`;
  console.log(`\n${title}\nNode ${process.versions.node} on ${machine}, load ${loadavg()[0]}`);
}

/** Prints a ratio. One above its target fails the benchmark. */
export function report(name, own, other, target, unit = 'ms') {
  const ratio = own / other;
  if (ratio > target) process.exitCode = 1;
  const verdict = target ? `, ${ratio > target ? 'MISSES' : 'meets'} the target of ${target}` : '';
  const amount = (value) => `${value.toFixed(1).padStart(9)} ${unit}`;
  console.log(`${name.padEnd(52)}${amount(own)} against${amount(other)}: ${ratio.toFixed(3)}${verdict}`);
}

export async function compare(name, target, rounds, ours, theirs) {
  const [own, other] = await medians(rounds, ours, theirs);
  report(name, own, other, target);
}

/** Runs `work` with an `onEnd` like a test's, and then its clean-ups, last first. */
export async function withCleanUps(work) {
  const cleanUps = [];
  try {
    return await work((cleanUp) => cleanUps.push(cleanUp));
  } finally {
    for (const cleanUp of cleanUps.toReversed()) await cleanUp();
  }
}
