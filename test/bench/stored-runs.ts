import assert from 'node:assert';
import { attach, makeWorld } from '../support/deck.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const RUNS_AT_ONCE = 10;

/** A world whose home holds `count` completed runs. */
export async function worldWithRuns(count, onEnd) {
  const world = await makeWorld(team(), { files: workflowFiles('small', [{ id: 'only' }]), onEnd });
  const deck = attach(world, {}, onEnd);
  for (let stored = 0; stored < count; stored += RUNS_AT_ONCE) {
    const runs = await Promise.all(
      Array.from({ length: Math.min(RUNS_AT_ONCE, count - stored) }, () => deck.run('small')),
    );
    assert(
      runs.every(({ status }) => status === 'completed'),
      'A run did not complete.',
    );
  }
  await deck.close();
  return world;
}
