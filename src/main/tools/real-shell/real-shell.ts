import { Refusal } from '../../../shared/errors.ts';
import { formatDuration, plural } from '../../../shared/format.ts';
import { failed, FLEET_MAIL, HOST, type Outcome, type Program, type ProgramCall } from '../shell/program.ts';
import { takeEdits } from '../shell/program-edits.ts';
import type { ScriptJob, ScriptResult } from '../shell/script.ts';
import { MAX_STATE_LENGTH, TOO_MUCH_STATE } from '../shell/shell-state.ts';
import type { Store } from '../../platform/database/store.ts';
import { withLinesAdded } from '../../core/files/lines.ts';
import type { FileChange } from '../../core/files/stage.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type StagedView } from '../../core/files/view.ts';
import { ViewFiles } from '../../core/files/view-files.ts';
import { readState, scriptFiles } from './bash-state.ts';
import { ignoredWritesNote } from './ignored-writes.ts';
import type { Printed, RunInSandbox, SandboxCall, SandboxEdit, Versions } from './sandbox-job.ts';
import { offlineVariables } from './sandbox/tool-settings.ts';
import { gitStateOf, mounted, versionsOver, withOutputOf } from './session-files.ts';

const LOOPBACK_ADDRESS = /^(?:https?:\/\/)?(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\])(?::(\d+))?(?:[/?#]|$)/i;
const STARTS_BACKGROUND_JOB = /(?<![&<>|])&(?![&>])(?=\s|$|\))/;
const MAX_NAMED_FILES = 5;

export type RealCall = Omit<ProgramCall, 'caller' | 'isAllowed'> & { name: string };

export interface RealScript extends Pick<ScriptJob, 'script' | 'stdin' | 'view' | 'state' | 'defaults'> {
  programs: Pick<Program, 'name' | 'readsInput'>[];
  /** Commands of Quarterdeck's that only work on the script's files and input, and so need no journal. */
  commands: Record<string, (call: SandboxCall) => Promise<Printed>>;
  /** A rejection ends the script and rejects its run. */
  callProgram(call: RealCall): Promise<Outcome>;
  network: boolean;
  /** An agent's output is one stream, in order. */
  isAgents: boolean;
  /** The session is likely to run another script in this process. */
  expectsMore: boolean;
  timeoutMs: number;
  onOutput(text: string): void;
  signal: AbortSignal;
}

export interface RealResult extends ScriptResult {
  /** For `saveGitState`, if the changes are staged. */
  gitEdits: Versions;
}

/** Runs a session's script in the machine's own bash, in the sandbox, on the session's layers. It stores nothing. */
export async function runRealScript(store: Store, sandbox: RunInSandbox, request: RealScript): Promise<RealResult> {
  const { script, view, state, defaults = {}, commands, timeoutMs } = request;
  if (script.includes('\0'))
    throw new Refusal('The script holds a zero byte, which bash cannot read. Write it as \\0.');
  const programs = [...new Set([...request.programs.map(({ name }) => name), ...Object.keys(commands)])];
  const variables = offlineVariables(request.network);
  const outcome = await withOutputOf(store, view.layerId, (keys) =>
    sandbox(
      {
        ...keys,
        folder: view.workspace,
        staged: versionsOver(store, view.layerId),
        tmp: versionsOver(store, view.tmpLayerId),
        git: gitStateOf(store, view.tmpLayerId),
        argv: ['bash', 'bash'],
        cwd: state.cwd,
        stdin: request.stdin,
        variables,
        network: request.network,
        allowedSecrets: view.allowedSecrets,
        showsTrackedSecrets: true,
        mergesOutput: request.isAgents,
        expectsMore: request.expectsMore,
        timeoutMs,
        shell: {
          files: scriptFiles(script, state, defaults),
          programs,
          answer: (call) => answer(store, request, call),
        },
        onOutput: (text) => request.onOutput(text),
      },
      request.signal,
    ),
  );

  const notes: string[] = [];
  if (outcome.timedOut) {
    const longer = 'host --timeout SECONDS COMMAND gives a command longer.';
    notes.push(`The script was stopped after ${formatDuration(timeoutMs)}, and its edits were dropped. ${longer}`);
  }
  const isKept = !outcome.timedOut && view.access === 'write';
  if (!outcome.timedOut && !isKept && outcome.edits.size > 0) notes.push(thrownAway(outcome.edits));
  const edits = [...mounted(TMP_MOUNT, outcome.tmpEdits), ...(isKept ? mounted(WORKSPACE_MOUNT, outcome.edits) : [])];
  const { changes, dropped } = allowedChanges(store, view, edits);

  let saved =
    (outcome.reply && readState(outcome.reply, { ...outcome.reply.variables, ...variables, ...defaults })) ?? state;
  if (JSON.stringify(saved).length > MAX_STATE_LENGTH) {
    notes.push(TOO_MUCH_STATE);
    saved = { ...state, cwd: saved.cwd };
  }
  const ignored = request.isAgents && isKept && ignoredWritesNote(script, [state.cwd, saved.cwd], outcome.output ?? []);
  if (ignored) notes.push(ignored);
  const noted = dropped + notes.map((note) => `quarterdeck: ${note}\n`).join('');
  return {
    stdout: outcome.stdout.toWellFormed(),
    stderr: withLinesAdded(outcome.stderr, noted).toWellFormed(),
    exitCode: outcome.exitCode,
    state: saved,
    changes,
    gitEdits: isKept ? outcome.gitEdits : new Map(),
  };
}

function thrownAway(edits: Map<string, SandboxEdit>): string {
  const files = [...edits].filter(([, { version, replaced }]) => (version ?? replaced)?.kind !== 'directory');
  const more = files.length > MAX_NAMED_FILES ? ` and ${plural(files.length - MAX_NAMED_FILES, 'other')}` : '';
  const names = (files.length > 0 ? files : [...edits]).slice(0, MAX_NAMED_FILES).map(([path]) => path);
  return `This session cannot edit the workspace, so its changes to ${names.join(', ')}${more} lasted for this script only. ${TMP_MOUNT} lasts.`;
}

/** The edits that the session could have made in the portable shell too. */
function allowedChanges(
  store: Store,
  view: StagedView,
  edits: FileChange[],
): { changes: FileChange[]; dropped: string } {
  if (edits.length === 0) return { changes: [], dropped: '' };
  const files = new ViewFiles(store, view);
  const dropped = takeEdits('quarterdeck', files, edits);
  return { changes: files.changes(), dropped };
}

async function answer(store: Store, request: RealScript, call: SandboxCall): Promise<void> {
  const { name, argv } = call;
  const program = request.programs.find((candidate) => candidate.name === name);
  const command = Object.hasOwn(request.commands, name) ? request.commands[name] : undefined;
  try {
    if (!program)
      return call.finish(command ? await command(call) : failed(`${name}: this session has no such program.`));
    if (name === 'curl' && (await isForOwnServer(request, call))) return call.become([name, ...argv]);
    const outcome = await request.callProgram(await requestOf(request, program, call));
    // The call may have waited for a child, whose edits are the session's by now.
    await call.restage(versionsOver(store, request.view.layerId));
    for (const { path, version } of outcome.changes ?? [])
      if (version?.kind === 'file') await call.writeFile(path, version.content, version.mode);
    if (outcome.saves) await call.writeFile(outcome.saves.path, outcome.saves.content);
    if (outcome.becomes) call.become(outcome.becomes.argv, outcome.becomes.seconds);
    else call.finish(outcome);
  } catch (error) {
    if (!(error instanceof Refusal) || request.signal.aborted) throw error;
    call.finish(failed(`${name}: ${error.message}`));
  }
}

async function requestOf(
  { network }: RealScript,
  program: RealScript['programs'][number],
  call: SandboxCall,
): Promise<RealCall> {
  const { name, argv, cwd } = call;
  const exported = name === HOST || name === FLEET_MAIL ? Object.entries(await call.readVariables()) : undefined;
  return {
    name,
    argv,
    cwd,
    stdin: program.readsInput?.(argv) ? await call.readInput() : '',
    variables:
      exported && Object.fromEntries(exported.filter(([one]) => one.startsWith('FLEET_') === (name === FLEET_MAIL))),
    files: {
      read: (path) => call.readFile(path),
      namesIn: (path) => call.namesIn(path),
      unapplied: () => Promise.reject(new Error('A script in the real shell is in the sandbox already.')),
    },
    realShell: { hasNetwork: network, runWithNetwork: (command, signal) => call.runWithNetwork(command, signal) },
  };
}

/** The sandbox has a loopback of its own, which Quarterdeck's curl cannot reach. The server may still be starting. */
async function isForOwnServer({ script }: RealScript, call: SandboxCall): Promise<boolean> {
  const [address] = call.argv.map((word) => LOOPBACK_ADDRESS.exec(word)).filter((match) => match !== null);
  return address !== undefined && (STARTS_BACKGROUND_JOB.test(script) || call.isListening(Number(address[1] ?? 80)));
}
