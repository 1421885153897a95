import { Refusal } from '../../../shared/errors.ts';
import { checkRoomForChild, childId } from '../chat/offspring.ts';
import { createSession } from '../../sessions/new-session.ts';
import { childrenBelow, getSession, type Session } from '../../sessions/session.ts';
import type { Store } from '../../platform/database/store.ts';
import { getLayer } from '../../core/files/layers.ts';
import { grantedTo } from '../workflows/runs/allowance.ts';
import { getRun, needsPrice, personaNamed, snapshotOf, type Run } from '../workflows/runs/run.ts';
import type { Owner } from './sets.ts';
import { callsModel } from '../../../shared/workflows.ts';
import { personaOf } from '../workflows/runs/crew.ts';

/**
 * Who takes comments on a run whose leaders have finished. It is a child of the manager whose edits join the run's step,
 * with a profile, a model and a budget that the run's review showed.
 */
export function reviserOf(store: Store, { id, sessionId }: Owner, author: Session | undefined): Session {
  const manager = getSession(store, sessionId);
  const run = getRun(store, id);
  const { layerId } = run;
  const earlier = childrenBelow(store, manager).findLast(
    (child) => getLayer(store, child.layerId).parentId === layerId && child.failure?.cause !== 'conflict',
  );
  if (earlier) return earlier;

  const snapshot = snapshotOf(store, id);
  const writers = snapshot.crew.filter(({ profile }) => profile.grants.includes('edit_workspace'));
  const member = writers.find(({ profile }) => profile.name === author?.profile) ?? writers[0];
  if (!member)
    throw new Refusal('No agent of this run may edit files. Ask for the change in its conversation.', {
      command: `quarterdeck chat ${sessionId}`,
    });
  const round = snapshot.workflow.rounds.find((one) => callsModel(one) && one.profile === member.named);
  const { model, effort } = author ?? (round ? personaOf(snapshot, round) : member);
  const persona = { ...personaNamed(snapshot, member.named), model, effort };
  const prompt = `${persona.profile.prompt}\n\n${briefOf(run)}`;

  checkRoomForChild(store, manager);
  return createSession(store, {
    id: childId(store, manager, 'reviser'),
    title: 'Reviser',
    workspace: run.workspace,
    mailSet: manager.mailSet,
    rehearsal: run.rehearsal,
    runId: id,
    persona: { ...persona, profile: { ...persona.profile, prompt } },
    ledgerId: grantedTo(store, manager.id).ledgerId,
    needsPrice: needsPrice(snapshot, persona),
    under: { parent: manager, layerId, kind: 'child' },
  });
}

function briefOf({ id, workflow, args }: Run): string {
  return (
    `# Your job\n\nThe person is reviewing what the run ${id} changed. It ran the workflow ${workflow} with ${JSON.stringify(args)}. ` +
    `Your files include those changes, and \`changes diff ${id}\` shows them. Each message has comments on lines: make the edit ` +
    "that each asks for, or answer it if it asks for none. Your edits join the run's when you reply."
  );
}
