import { startModelServer } from '../support/model-server.ts';
import { median } from './compare.ts';

const STEPS = 60;
/** These wait for a process or a compiler to start. */
const WARMING_STEPS = 5;

/** An instant model that makes the same call again and again. `stepMs` is the median time from one request to the next. */
export async function startTimedModel(callOf, expected) {
  const times = [];
  const server = await startModelServer(({ messages, body }) => {
    if (!body.tools?.length) return 'A title';
    // An agent may add a reminder after the output.
    const last = messages.findLast(({ role }) => role === 'tool') ?? messages.at(-1);
    if (times.length > 0 && !last.text.includes(expected)) throw new Error(`A step gave: ${last.text}`);
    return times.push(performance.now()) <= STEPS ? { calls: [callOf(times.length)] } : 'Done.';
  });
  return {
    ...server,
    stepMs() {
      if (times.length <= STEPS) throw new Error(`Only ${times.length} of ${STEPS} steps were taken.`);
      return median(times.slice(WARMING_STEPS + 1).map((time, index) => time - times[WARMING_STEPS + index]));
    },
  };
}

/** About 2 KB. Each differs, since an agent that repeats itself is stopped. */
export const readingScript = (step) => `seq ${step} 540`;
export const editingScript = (step) => `echo ${step} >> notes.txt; seq 1 540`;
