import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../../../../shared/errors.ts';
import { checkAgentCommand } from '../../../sessions/agent-commands.ts';
import { approvalOfCheck, scriptIn, wordsOfCheck } from '../../../sessions/run-check.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Approval, Caller, ProgramCall } from '../../../tools/shell/program.ts';
import type { Settings } from '../../../platform/config/settings.ts';
import type { Store } from '../../../platform/database/store.ts';
import { LayerTree } from '../../../core/files/layer-tree.ts';
import { commandsOf, filesIn } from '../checks/commands.ts';
import type { TaskRecord } from '../records.ts';

/** Who asks for something to be done with a task. */
export type Asker = Pick<ProgramCall, 'caller' | 'isAllowed'>;

type Terms = Pick<TaskRecord, 'task' | 'role'>;

/** The real programs that a task's checks run, on the files as the caller sees them. */
export function plannedCommands(
  store: Store,
  { workspace, sessionId }: Pick<Caller, 'workspace' | 'sessionId'>,
  terms: Terms,
): string[] {
  const seen = sessionId === null ? undefined : new LayerTree(store, getSession(store, sessionId).layerId, workspace);
  return commandsOf(terms, (path) => filesIn(workspace)(path) || seen?.kindOf(path) === 'file');
}

/** Whether two commands are the same check, with or without a shell around either: `npm test` and `sh -c 'npm test'`. */
export function isSameCheck(one: string[], other: string[]): boolean {
  const [first, second] = [one, other].map((argv) => {
    const script = scriptIn(argv);
    return script === undefined ? argv : wordsOfCheck(script);
  });
  return isDeepStrictEqual(first, second);
}

/** A check is a real command, so one that an agent wrote needs all that `host` would. */
export function approvalOfChecks(
  store: Store,
  settings: Settings,
  asker: Asker,
  commands: string[],
): Approval | undefined {
  const { origin, grants, workspace, sessionId } = asker.caller;
  if (origin === 'person') return undefined;
  for (const command of commands) {
    if (!grants.includes('run_commands'))
      throw new Refusal(`The task's checks run ${command}, and this session lacks the run_commands grant.`);
    checkAgentCommand(store, sessionId, { argv: wordsOfCheck(command) });
    const approval = approvalOfCheck({ store, workspace, settings }, { command, network: false }, (subject) =>
      asker.isAllowed(subject),
    );
    if (!approval) continue;
    const detail = `${approval.detail}\nIt is a task's check, so it runs for each attempt, and the task's agent may run it too.`;
    return { ...approval, title: "Run a task's check in the sandbox", detail };
  }
  return undefined;
}
