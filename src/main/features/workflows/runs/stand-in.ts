import { setTimeout as sleep } from 'node:timers/promises';
import type { Message } from '../../../../shared/conversation.ts';
import { plural } from '../../../../shared/format.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import { RULES } from '../../../sessions/kinds.ts';
import type { Model } from '../../../sessions/model.ts';
import type { Session } from '../../../sessions/session.ts';
import type { Store } from '../../../platform/database/store.ts';
import { placeholderResult } from '../planning/placeholder.ts';
import { getLeader, unitOf } from './leaders.ts';
import { latestRunOf, snapshotOf } from './run.ts';
import { runView } from './views.ts';
import { candidatesFor } from './attempts.ts';
import { isJsonObject } from '../../../../shared/json.ts';

export const STAND_IN = 'rehearsal stand-in';

/** Slow enough for a person to see each leader come and go. */
const PACE_MS = 200;
const LOOK_AROUND = `find . -maxdepth 3 \\( -name '.?*' -o -name node_modules \\) -prune -o -type f -print | sort | head -n 20`;

interface Move {
  text: string;
  calls?: { script: string; stdin?: string }[];
}

/** The model of a rehearsal. It costs nothing, and acts only through the session's shell, as a provider's does. */
export function standInModel(store: Store, session: Session): Model {
  return {
    id: STAND_IN,
    maxTokens: 1,
    pricing: { cost: () => 0, ceiling: () => 0 },
    async call({ messages }, { signal, onDelta }) {
      await sleep(PACE_MS, undefined, { signal });
      const { text, calls = [] } = (RULES[session.kind].handsInResult ? leaderMove : managerMove)(
        store,
        session,
        messages,
      );
      onDelta('text', text);
      const toolCalls = calls.map((call, index) => ({
        id: `call-${messages.length}-${index}`,
        name: 'bash',
        arguments: JSON.stringify(call),
      }));
      return {
        reply: { text, reasoning: '', toolCalls, stop: 'end' },
        usage: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
      };
    },
  };
}

function leaderMove(store: Store, session: Session, messages: readonly Message[]): Move {
  const listing = messages.find((message) => message.role === 'tool');
  if (!listing) return { text: 'Rehearsal: looking at the files.', calls: [{ script: LOOK_AROUND }] };

  const leader = getLeader(store, session.id);
  const { runId, roundId } = leader;
  const files = listing.text.split('\n').flatMap((line) => (line.startsWith('./') ? line.slice(2) : []));
  const result = placeholderResult(snapshotOf(store, runId).workflow, roundId, unitOf(store, session.id), files);
  if (typeof result === 'string') return { text: result };
  const pick = candidatesFor(store, leader)?.at(0);
  const stdin = JSON.stringify(pick && isJsonObject(result) ? { ...result, pick } : result);
  return { text: 'Rehearsal: handing in a placeholder.', calls: [{ script: 'result', stdin }] };
}

function managerMove(store: Store, session: Session, messages: readonly Message[]): Move {
  const latest = latestRunOf(store, session.id);
  const run = latest && runView(store, latest.id);
  const wasRefused = messages.at(-1)?.role === 'tool';
  if (run?.checkpoint?.decider === 'manager' && !wasRefused) {
    const [verb, reason] = run.checkpoint.obstacle
      ? ['stop', 'The next round cannot be planned.']
      : ['continue', 'A rehearsal goes through every round.'];
    return {
      text: `Rehearsal: ${reason}`,
      calls: [{ script: `workflow ${verb} ${run.id} --revision ${run.revision} --reason '${reason}'` }],
    };
  }
  if (!run || latest.expects !== 'synthesis') {
    return { text: 'This is a rehearsal, so no model is here to answer. Start a new session to talk to one.' };
  }
  return {
    text: [
      `Rehearsal of ${run.workflow}: ${run.status}, with ${plural(run.leaderCount, 'leader')}.`,
      run.rail
        .map(({ id, pass, status, note }) => `- ${roundLabel({ roundId: id, pass })}: ${status} (${note})`)
        .join('\n'),
      'No model was called, nothing was spent or changed, and every result is a placeholder. In a real run, Admiral writes its synthesis here.',
    ].join('\n\n'),
  };
}
