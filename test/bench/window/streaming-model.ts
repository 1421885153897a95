// The leaders' model. On the benchmark's own thread it would hold up the keys that are being timed.
import assert from 'node:assert';
import { parentPort, workerData } from 'node:worker_threads';
import { startModelServer } from '../../support/model-server.ts';
import { handIn, itemOf, items, team } from '../../support/team.ts';

const SENTENCE = 'The handler reads the limit once, and then trusts it for every later request. ';

let count = 0;

/** 84 deltas, and then a script that prints 2 KB. Each leader has a pace of its own, of 30 to 65 deltas a second. */
function work(request) {
  assert(request.last.role === 'user' || request.last.text.includes('compute(1'), 'The script did not run.');
  parentPort.postMessage(itemOf(request));
  return {
    reasoning: SENTENCE.repeat(4),
    text: SENTENCE.repeat(4),
    scripts: [`grep compute source.ts | sort | head -n 60 # ${++count}`],
    pauseMs: 15 + Number(itemOf(request).slice(1)),
  };
}

const { url } = await startModelServer(team({ scan: () => handIn(items(workerData.leaders)), work }));
parentPort.postMessage(url);
