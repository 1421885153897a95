import assert from 'node:assert';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../../../scripts/runtime.js';
import { electronFlags, findElectron } from '../../../scripts/setup/electron.js';
import { goTo } from '../../e2e/window.ts';
import { cleanEnvironment, launchApp } from '../../support/app.ts';
import { makeFolder } from '../../support/folders.ts';
import { median, report } from '../compare.ts';
import { worldWithRuns } from '../stored-runs.ts';
import { now, watchPaints } from './paint.ts';

const RUNS = 1000;
const ROUNDS = 11;
/** These fill the caches of Chromium and V8, as a person's first starts do. */
const FIRST_STARTS = 3;

const BLANK_APP = {
  'package.json': '{ "name": "blank", "main": "main.js" }',
  'index.html': '<!doctype html><title>Blank</title><body style="background: gray">',
  'main.js': `
    const { app, BrowserWindow } = require('electron');
    app.setPath('userData', __dirname + '/data');
    app.whenReady().then(() => new BrowserWindow({ width: 1440, height: 900 }).loadFile('index.html'));`,
};

function isUsable() {
  const composer = document.querySelector('textarea[aria-label=Message]:enabled');
  const lists = ['[aria-label=Runs] > li', '[aria-label=Sessions] > li'];
  if (!composer || lists.some((rows) => document.querySelectorAll(rows).length < 50)) return false;
  composer.focus();
  return true;
}

function firstPaint() {
  return new Promise((resolve) => {
    const paints = new PerformanceObserver((list) => resolve(performance.timeOrigin + list.getEntries()[0].startTime));
    paints.observe({ type: 'paint', buffered: true });
  });
}

const USABLE_PAINT = `(${watchPaints.toString()})(); paintOf(${isUsable.toString()})`;
const FIRST_PAINT = `(${firstPaint.toString()})()`;

/** With no debugger attached, which would slow both sides and so hide the difference. */
async function timeStart(folder, environment, paintScript) {
  const env = { ...environment, PAINT_SCRIPT: paintScript };
  const argv = [...electronFlags(), '--require', join(import.meta.dirname, 'start-probe.cjs'), folder];
  const startedAt = now();
  const { stdout } = await promisify(execFile)(findElectron(), argv, { env, timeout: 60_000 });
  assert(Number(stdout) > startedAt, 'The window was never usable.');
  return Number(stdout) - startedAt;
}

export async function start(onEnd) {
  const world = await worldWithRuns(RUNS, onEnd);
  const { app, page } = await launchApp({ ...world, env: world.environment });
  // The next start opens where this one is left.
  await goTo(page, 'Runs').finally(() => app.close());

  const environment = { ...cleanEnvironment(world.home, world.home), ...world.environment };
  const blankApp = makeFolder(onEnd, BLANK_APP);
  const [ours, blank] = [[], []];
  for (let round = 0; round < FIRST_STARTS + ROUNDS; round++) {
    ours.push(await timeStart(root, environment, USABLE_PAINT));
    blank.push(await timeStart(blankApp, environment, FIRST_PAINT));
  }
  report(
    `start with ${RUNS} runs, to a blank window`,
    median(ours.slice(FIRST_STARTS)),
    median(blank.slice(FIRST_STARTS)),
    1.5,
  );
}
