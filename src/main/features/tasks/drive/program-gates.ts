import { Refusal } from '../../../../shared/errors.ts';
import { commandLine, type HostCommand } from '../../../tools/real-shell/host-approval.ts';
import { wordsOfCheck } from '../../../sessions/run-check.ts';
import { findSession } from '../../../sessions/session.ts';
import { failed, type Caller, type Program } from '../../../tools/shell/program.ts';
import type { Store } from '../../../platform/database/store.ts';
import { isCargoInItsFolder } from '../checks/cargo.ts';
import { commandsOf, filesIn } from '../checks/commands.ts';
import { gatesOf } from '../gates.ts';
import { getTask, type TaskRecord } from '../records.ts';
import { hasCapability } from '../role.ts';
import { isSameCheck } from './admission.ts';
import { getDrive } from './drives.ts';

/** Every refusal here ends with this text, which is how the task's page finds them. */
export const OUTSIDE_ROLE = "is outside this task's role.";

function taskOf(store: Store, { sessionId }: Caller): TaskRecord | undefined {
  const taskId = sessionId && findSession(store, sessionId)?.taskId;
  return taskId ? getTask(store, taskId) : undefined;
}

/** Takes the place of the shell's own git, by whatever path or alias that is called. */
export function withheldGit(store: Store): Program {
  return {
    name: 'git',
    summary: 'Withheld: your role has no git. Keep a copy in /tmp and use diff to see what you change.',
    isGrantedTo(caller) {
      const record = taskOf(store, caller);
      return record !== undefined && !gatesOf(record).git;
    },
    begin: () => failed(`git ${OUTSIDE_ROLE}`),
  };
}

/** In real bash a program can start any other, so a role that allows only some keeps to the portable shell. */
export function hasCommandRules(store: Store, taskId: string | null): boolean {
  if (taskId === null) return false;
  const { role } = getTask(store, taskId);
  return role.commandPatterns !== null || hasCapability(role, 'tools::bash-allowlist');
}

/** A task's agent runs only what its role allows. Its own checks would run anyway, so nobody is asked about those again. */
export function commandRule(store: Store, caller: Caller, command: HostCommand): 'allowed' | undefined {
  const record = taskOf(store, caller);
  if (!record) return undefined;
  const { argv, cwd, stdin, variables, network } = command;
  const checks = getDrive(store, record.id).approved ?? commandsOf(record, filesIn(record.workspace)).map(wordsOfCheck);
  const isCheck = checks.some((check) => isSameCheck(check, argv));
  if (!isCheck && !gatesOf(record).allowsCommand(argv)) throw new Refusal(`${commandLine(argv)} ${OUTSIDE_ROLE}`);
  const isInPlace = cwd === '' || isCargoInItsFolder(argv, cwd);
  const isPlain = isInPlace && stdin === '' && !network && Object.keys(variables).length === 0;
  return isCheck && isPlain ? 'allowed' : undefined;
}
