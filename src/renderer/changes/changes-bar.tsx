import { FileDiff } from 'lucide-react';
import type { ChangeSetSummary } from '../../shared/changes.ts';
import { plural } from '../../shared/format.ts';
import { useQuery } from '../engine/use-query.ts';
import { showChanges, useRoute } from '../navigation/route.ts';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { useChangeSets } from './change-actions.ts';
import './changes.css';

const useSetsAndSteps = () => useQuery('changes.list', { workspace: useWorkspace().path }).data ?? [];

function Bar({ set: { id, sessionId, files } }: { set: ChangeSetSummary }) {
  if (files === 0) return null;
  return (
    <button type="button" className="entry changes-bar" onClick={() => showChanges(id, sessionId)}>
      <FileDiff className="muted" />
      <span className="grow clip">{plural(files, 'file')} changed</span>
      <span className="link">Review</span>
    </button>
  );
}

/** The way to the staged changes of one session or run. */
export function ChangesBar({ id }: { id: string }) {
  const set = useSetsAndSteps().find((other) => other.id === id);
  return set && <Bar set={set} />;
}

/** The changes of a conversation, unless the view beside it has them already. */
export function ConversationChanges({ sessionId }: { sessionId: string }) {
  const sets = useSetsAndSteps();
  const shownId = useRoute(({ view, changesOf, runId }) => (view === 'changes' ? changesOf : runId));
  const shown = sets.find(({ id }) => id === shownId);
  const isShown = ({ id, files }: ChangeSetSummary) =>
    id === shownId || (id === shown?.partOf && files === shown.files);
  return sets
    .filter((set) => set.sessionId === sessionId && set.partOf === null && !isShown(set))
    .map((set) => <Bar key={set.id} set={set} />);
}

export function ChangesCount() {
  const { data: sets = [] } = useChangeSets();
  const files = sets.reduce((sum, set) => sum + set.files, 0);
  return files > 0 && <span className="figure muted">{plural(files, 'file')}</span>;
}
