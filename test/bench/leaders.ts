import { attach, makeWorld } from '../support/deck.ts';
import { setTimeout as sleep } from 'node:timers/promises';
import { CACHING_MODEL } from '../support/sized-team.ts';
import { handIn, itemOf, items, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { heading, median, report, withCleanUps } from './compare.ts';

const LEADERS = 100;
const AT_ONCE = 20;
const CALL_MS = 1000;
/** How long the first leader holds back its siblings, on a model that has a cache. */
const REPLY_BEGINS_MS = 200;
const ROUNDS = 3;

const files = workflowFiles('wide', [
  { id: 'scan' },
  { id: 'work', type: 'findings', over: 'each(scan.items)', title: 'Work {{item.id}}', brief: 'ITEM {{item.id}}' },
]);

/** One call for each leader is the hardest case: its start, its script and its ending have only that second to hide in. */
async function timeRound(onEnd, hasCache) {
  const calls = { now: 0, most: 0 };
  async function work(request) {
    calls.most = Math.max(calls.most, ++calls.now);
    setTimeout(() => calls.now--, CALL_MS);
    await sleep(REPLY_BEGINS_MS);
    return { ...handIn({ findings: [], coverage_gaps: [itemOf(request)] }), lingerMs: CALL_MS - REPLY_BEGINS_MS };
  }
  const model = hasCache ? { prices: CACHING_MODEL.prices } : {};
  const world = await makeWorld(team({ scan: () => handIn(items(LEADERS)), work }), { files, model, onEnd });
  const deck = attach(world, {}, onEnd);
  const { id: runId, revision } = await deck.run('wide', { hold: true, maxTotalLeaders: 255, maxConcurrency: AT_ONCE });

  const start = performance.now();
  await deck.invoke('runs.decide', { runId, revision, action: 'continue', reason: '' });
  const { status, leaders } = await deck.rest(runId);
  const ms = performance.now() - start;
  if (status !== 'completed' || leaders.length !== LEADERS + 1 || calls.most !== AT_ONCE)
    throw new Error(`The run is ${status}, with ${leaders.length} leaders and ${calls.most} at once.`);
  return ms;
}

heading(`${LEADERS} leaders, ${AT_ONCE} at once, on a model that takes ${CALL_MS} ms a call`);
const [times, warmed] = [[], []];
for (let round = 0; round < ROUNDS; round++) {
  times.push(await withCleanUps(timeRound));
  warmed.push(await withCleanUps((onEnd) => timeRound(onEnd, true)));
}
const ideal = (LEADERS / AT_ONCE) * CALL_MS;
report("The round, as a process's first, to its ideal time", times[0], ideal, 1.15);
report(`The round, the median of ${ROUNDS}, to its ideal time`, median(times), ideal, 1.15);
report('The same, when one leader first warms the cache', median(warmed), ideal, 1.15);
