import type { InputOf } from '../../shared/commands.ts';
import type { InstallScope } from '../../shared/workflows.ts';
import { call } from '../engine/bridge.ts';
import { openOverlay, showRun } from '../navigation/route.ts';

export const SCOPE_LABELS: Record<InstallScope, string> = { workspace: 'This workspace', global: 'Every workspace' };

export async function launch(command: 'runs.request' | 'runs.rehearse', input: InputOf<'runs.request'>): Promise<void> {
  const { runId, managerId } = await call(command, input);
  showRun(runId, managerId);
  if (command === 'runs.request') openOverlay({ kind: 'review', runId });
}
