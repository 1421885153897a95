import assert from 'node:assert';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import { composer, expect, goTo } from '../../e2e/window.ts';
import { invoke, launchApp } from '../../support/app.ts';
import { attach, makeWorld } from '../../support/deck.ts';
import { handIn, items, team } from '../../support/team.ts';
import { fanOut } from '../../support/workflow-files.ts';
import { median, report } from '../compare.ts';
import { memoryUnder } from './memory.ts';
import { now, watchPaints } from './paint.ts';

const LEADERS = 20;
const ROUNDS = 5;
const TEXT = 'Please look again at how the links expire, and tell me which of the findings you would mend first. ';
/** No multiple of a frame, so the keys fall on every part of one. */
const KEY_INTERVAL_MS = 73;
const MEMORY_SAMPLES = 4;
const SOURCE = Array.from({ length: 200 }, (_, line) => `export const value${line} = compute(${line});\n`).join('');

/** From the moment a key is sent to the main process. The next is sent on time, however late the last one is. */
export async function timeKeys(page) {
  await composer(page).fill('');
  await page.evaluate(() => {
    window.paints = [];
    document.activeElement.oninput = () => void window.paints.push(window.nextPaint());
  });
  const sentAt = [];
  const presses: Promise<void>[] = [];
  for (const key of TEXT) {
    sentAt.push(now());
    presses.push(page.keyboard.press(key));
    await sleep(KEY_INTERVAL_MS);
  }
  await Promise.all(presses);
  const paintedAt = await page.evaluate(() => Promise.all(window.paints));
  assert((await composer(page).inputValue()) === TEXT && paintedAt.length === TEXT.length, 'Keys were lost.');
  return paintedAt.map((time, index) => time - sentAt[index]);
}

async function measure({ app, page }) {
  const delays = await timeKeys(page);
  // Apart from the typing, as reading it holds the processes up.
  const samples = [];
  while (samples.length < MEMORY_SAMPLES) samples.push(await sleep(250).then(() => memoryUnder(app.process().pid)));
  const highest = (kind) => Math.max(...samples.map((sample) => sample[kind]));
  return {
    delay: delays.toSorted((one, other) => one - other)[Math.ceil(0.95 * delays.length) - 1],
    resident: highest('resident'),
    proportional: highest('proportional'),
  };
}

async function showLatestRun(page) {
  await goTo(page, 'Runs');
  await page.getByRole('list', { name: 'Runs' }).getByRole('button').first().click();
  await page.locator('.run-header').waitFor();
}

async function startRun(page, workspace) {
  const { runId } = await invoke(page, 'runs.request', { workspace, name: 'fan', args: {} });
  const { allowance } = await invoke(page, 'runs.review', { runId });
  const limits = { ...allowance.limits, maxConcurrency: LEADERS, maxTotalLeaders: 2 * LEADERS };
  await invoke(page, 'runs.approve', { runId, hold: false, limits });
  return runId;
}

function countPaneChanges() {
  window.paneChanges = 0;
  const everything = { childList: true, subtree: true, characterData: true };
  new MutationObserver(() => window.paneChanges++).observe(document.querySelector('.panes'), everything);
}

/** One start of the app: idle on a finished run, and then with a new one at work. */
async function idleAndBusy(world, steps) {
  const launched = await launchApp({ ...world, env: world.environment });
  const { app, page } = launched;
  try {
    await page.evaluate(watchPaints);
    await showLatestRun(page);
    const idle = await measure(launched);

    steps.clear();
    const runId = await startRun(page, world.workspace);
    await showLatestRun(page);
    const secondSteps = () => [...steps.values()].filter((count) => count >= 2).length;
    await expect.poll(secondSteps, { timeout: 60_000, intervals: [100] }).toBe(LEADERS);
    await page.evaluate(countPaneChanges);
    const before = new Map(steps);
    const working = await measure(launched);
    const fewest = Math.min(...steps.entries().map(([item, count]) => count - before.get(item)));
    assert(fewest >= 2, `A leader took only ${fewest} steps meanwhile.`);
    assert((await page.evaluate(() => window.paneChanges)) > TEXT.length / 4, 'The panes did not stream.');
    await invoke(page, 'runs.cancel', { runId });
    return { idle, working };
  } finally {
    await app.close();
  }
}

export async function busy(onEnd) {
  const files = { ...fanOut(), 'source.ts': SOURCE };
  const world = await makeWorld(team({ scan: () => handIn(items(LEADERS)), work: () => 'Done.' }), { files, onEnd });
  const deck = attach(world, {}, onEnd);
  await deck.run('fan', { maxTotalLeaders: 2 * LEADERS });
  await deck.close();

  const model = new Worker(new URL('./streaming-model.ts', import.meta.url), { workerData: { leaders: LEADERS } });
  onEnd(() => model.terminate());
  [world.environment.LLM_BASE_URL] = await once(model, 'message');
  const steps = new Map();
  model.on('message', (item) => steps.set(item, (steps.get(item) ?? 0) + 1));
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await idleAndBusy(world, steps));
  const sides = (figure) => ['working', 'idle'].map((side) => median(rounds.map((round) => round[side][figure])));
  report(`key to paint, 95th percentile, ${LEADERS} leaders to idle`, ...sides('delay'), 1.3);
  report(`resident memory, ${LEADERS} leaders to idle`, ...sides('resident'), 2, 'MiB');
  report(`proportional memory, ${LEADERS} leaders to idle`, ...sides('proportional'), 2, 'MiB');
}
