import { Refusal } from '../../../../shared/errors.ts';
import { quoted } from '../../../platform/config/fields.ts';
import type { RunInSandbox } from '../../../tools/real-shell/sandbox-job.ts';
import type { ProgramCall, Step } from '../../../tools/shell/program.ts';
import type { Store } from '../../../platform/database/store.ts';
import type { PeerServices } from '../../chat/chat.ts';
import { findTask, type TaskRecord } from '../records.ts';
import type { Verifier } from '../verify.ts';

export interface TaskServices extends PeerServices {
  sandbox: RunInSandbox;
}

export interface Requester extends TaskServices, Pick<ProgramCall, 'caller' | 'isAllowed'> {}

/** What differs between the shell and the command line. */
export interface TaskContext extends Requester {
  /** `-` is the standard input. */
  readText(path: string): Promise<string>;
  /** A path on this machine. Only a person may name one. */
  realPath(path: string): string;
  /** On the command line: the kit to use unless one is named, and where the bundle of an outside agent goes. */
  kitRoot?: string | undefined;
  bundleRoot?: string;
  finish(step: Step): void;
}

export function verifierOf(
  services: Pick<TaskServices, 'store' | 'sandbox' | 'configurationOf'>,
  workspace: string,
): Verifier {
  const { store, sandbox } = services;
  return { store, sandbox, workspace, settings: services.configurationOf(workspace).settings };
}

/** Other workspaces are out of reach. */
export function taskIn(store: Store, workspace: string, id: string): TaskRecord {
  const record = findTask(store, id);
  if (record?.workspace === workspace) return record;
  throw new Refusal(`There is no task ${quoted(id)} in this workspace. "list" shows them.`);
}

/** An agent steers only the tasks that it started. */
export function ownTask({ store, caller }: Requester, id: string): TaskRecord {
  const record = taskIn(store, caller.workspace, id);
  if (caller.origin === 'person' || record.creatorId === caller.sessionId) return record;
  throw new Refusal(`This session did not start ${record.id}, so it can only "show" it.`);
}

/** The person, in the window or on the command line. */
export function personIn(services: TaskServices, workspace: string): Requester {
  const caller = { workspace, sessionId: null, runId: null, origin: 'person', grants: [] } as const;
  return { ...services, caller, isAllowed: () => true };
}
