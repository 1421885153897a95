import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { literalPattern } from '../../shared/literal-pattern.ts';
import type { ShellChoice } from '../../shared/needs.ts';
import type { Origin } from '../../shared/sessions.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { networkAdvice } from '../tools/real-shell/host-approval.ts';
import { runRealScript, type RealCall, type RealResult, type RealScript } from '../tools/real-shell/real-shell.ts';
import { quoted } from '../tools/real-shell/sandbox/disk.ts';
import type { Masker } from '../core/secrets/masker.ts';
import { EDIT_USAGE, editFile } from '../tools/shell/edit-file.ts';
import { textOfBytes } from '../tools/shell/lossless-text.ts';
import type { ShellPool } from '../tools/shell/portable/pool.ts';
import { SCRIPT_ENDED } from '../tools/shell/portable/shell-thread.ts';
import type { Caller, Outcome, Program } from '../tools/shell/program.ts';
import { INITIAL_SHELL_STATE, type ShellState } from '../tools/shell/shell-state.ts';
import { countRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { withLinesAdded } from '../core/files/lines.ts';
import type { StagedView } from '../core/files/view.ts';
import { withReviewedServers } from './conventions.ts';
import { recordEffect } from './effects.ts';
import { Diverged, Journal } from './journal.ts';
import { RULES } from './kinds.ts';
import { mailVariables } from './mailbox.ts';
import { withMaskedInput } from './masking.ts';
import type { Session } from './session.ts';
import { shellOf, usesMount, withOwnVariablesOf } from './shell-choice.ts';
import type { Using } from './services.ts';

// Runs a script in the real shell or the portable one. Both call the same programs, through the same journal.

export interface Script {
  /** The same each time this script is run again. */
  key: string;
  /** Set when the script is a `$` line. */
  inputId?: number;
  text: string;
  stdin: string;
  origin: Origin;
  /** A line of `quarterdeck sh`. */
  isOwnShell?: boolean | undefined;
  configuration: Configuration;
}

interface Attempt {
  session: Session;
  script: Script;
  view: StagedView;
  state: ShellState;
  masker: Masker;
  showOutput: (text: string) => void;
}

export function callerOf(session: Session, origin: Origin): Caller {
  const { id: sessionId, workspace, kind, runId, grants, layerId, tmpLayerId } = session;
  return { workspace, sessionId, runId: RULES[kind].handsInResult ? runId : null, layerId, tmpLayerId, grants, origin };
}

export function grantedPrograms(
  services: Using<'programsOf'>,
  configuration: Configuration,
  caller: Caller,
): Program[] {
  return services
    .programsOf(configuration)
    .filter((program, index, all) => all.findIndex(({ name }) => name === program.name) === index)
    .filter((program) => program.isGrantedTo(caller));
}

export async function runInShell(
  services: Using<'store' | 'sandbox' | 'hasCommandRules' | 'pool' | 'programsOf' | 'mountsOf'>,
  attempt: Attempt,
  signal: AbortSignal,
): Promise<RealResult & { endsTurn: boolean }> {
  const { store, pool } = services;
  const { session, script, view, state, masker, showOutput } = attempt;
  const configuration = withReviewedServers(store, session, script.configuration);
  const caller = callerOf(session, script.origin);
  const programs = grantedPrograms(services, configuration, caller);
  const mounts = services.mountsOf(configuration, caller);
  const choice = shellOf(services, session, configuration, script);
  const isReal = choice.kind === 'real' && !usesMount(script.text, state, mounts);
  const journal = new Journal(store, session.id, script.key, { isParallel: isReal });
  // A wait must not outlive its script, which can also end by a dead worker.
  const ended = new AbortController();
  let endsTurn = false;

  async function callProgram(
    { name, ...call }: RealCall,
    isPersons: () => boolean,
    onWait = () => {},
  ): Promise<Outcome> {
    const program = programs.find((candidate) => candidate.name === name);
    if (!program) throw new Error(`The shell called ${name}, which it was not given.`);
    const origin = caller.origin === 'person' && !isPersons() ? 'agent' : caller.origin;
    const { endsTurn: ends = false, ...outcome } = await journal.call(
      program,
      { ...withMaskedInput(masker, name, call), caller: { ...caller, origin }, showOutput },
      AbortSignal.any([signal, ended.signal]),
      onWait,
    );
    endsTurn ||= ends;
    return outcome;
  }

  const job = {
    script: script.text,
    stdin: script.stdin,
    view,
    state,
    defaults: mailVariables(store, session),
    signal,
  };
  const { timeoutSeconds, allowsNetwork } = configuration.settings.commands;
  const network = allowsNetwork && session.grants.includes('use_web');
  if (isReal && network) recordEffect(store, session.id, 'network', script.text);
  const runReal = () =>
    runRealScript(store, services.sandbox.run, {
      ...job,
      // A role's withheld git stops the agent, and should not stop a build or a test that calls git.
      programs: programs.filter(({ name }) => name !== 'git' || namesProgram(script.text, name)),
      commands: ownCommands(pool, attempt, signal),
      network,
      expectsMore: !script.isOwnShell,
      isAgents: script.inputId === undefined,
      timeoutMs: timeoutSeconds * 1000,
      onOutput: showOutput,
      callProgram: (call) =>
        callProgram(call, () =>
          hasHadAgent(store, session)
            ? spellsOut(script.text, [call.name, ...call.argv])
            : namesProgram(script.text, call.name),
        ),
    });
  const runPortable = async (): Promise<RealResult> => {
    const isDetour = choice.kind === 'real';
    const result = await pool.run({
      ...job,
      state: isDetour ? withOwnVariablesOf(undefined, state) : state,
      masking: masker.dataFor(script.text + script.stdin),
      programs,
      mounts,
      callProgram: ({ isSpeltOut, ...call }, onWait, files) =>
        callProgram({ ...call, files }, () => isSpeltOut || !hasHadAgent(store, session), onWait),
    });
    return {
      ...result,
      state: isDetour ? withOwnVariablesOf(state, result.state) : result.state,
      stderr: withLinesAdded(result.stderr, detourNote(choice, script, result.exitCode)),
      gitEdits: new Map(),
    };
  };

  try {
    const result = await (isReal ? runReal() : runPortable());
    journal.checkComplete();
    const mayAskForNetwork = !allowsNetwork && script.origin === 'agent' && session.grants.includes('use_web');
    const advice = mayAskForNetwork ? networkAdvice(script.text, result.stdout + result.stderr) : '';
    return { ...result, stderr: withLinesAdded(result.stderr, advice), endsTurn };
  } catch (error) {
    if (!(error instanceof Diverged)) throw error;
    const stderr = `${error.message}\n${journal.account()}`;
    return { stdout: '', stderr, exitCode: 130, state, changes: [], gitEdits: new Map(), endsTurn: false };
  } finally {
    ended.abort(SCRIPT_ENDED);
  }
}

/** For a script in the portable shell whose author expects the real one. A person's own streams stay clean if it worked. */
function detourNote(choice: ShellChoice, { origin }: Script, exitCode: number): string {
  if (choice.kind !== 'real' || (origin === 'person' && exitCode === 0)) return '';
  return 'quarterdeck: This script names a mount, so it ran in the portable shell, which has neither your build output nor your PATH. Copy the files to /tmp to use them in real bash.\n';
}

/** The portable shell's commands that no machine has. */
function ownCommands(pool: ShellPool, { view, masker }: Attempt, signal: AbortSignal): RealScript['commands'] {
  return {
    async edit(call) {
      const pathOf = (file: string) => posix.resolve(call.cwd, file);
      const files = {
        readInput: () => call.readInput(),
        read: (file: string) => call.readFile(pathOf(file)),
        write: (file: string, content: Uint8Array) => call.writeFile(pathOf(file), content),
      };
      return {
        stdout:
          call.argv.join() === '--help' ? `Usage: edit ${EDIT_USAGE}\n` : await editFile(call.argv, files, masker),
        stderr: '',
        exitCode: 0,
      };
    },
    async 'html-to-markdown'(call) {
      const file = call.argv.find(
        (word, index) => !word.startsWith('-') && !/^-[bcr]$/.test(call.argv[index - 1] ?? ''),
      );
      const isHelp = call.argv.includes('--help');
      return pool.run({
        script: quoted(call.name, ...call.argv.filter((word) => word !== file)),
        stdin: file
          ? textOfBytes(await call.readFile(posix.resolve(call.cwd, file)))
          : isHelp
            ? ''
            : await call.readInput(),
        view,
        state: INITIAL_SHELL_STATE,
        programs: [],
        callProgram: () => Promise.reject(new Error('It has no programs.')),
        signal,
      });
    },
  };
}

// A call that a person makes needs no approval. But their line can run code that is not theirs, which can make calls too.

const WORD = String.raw`(?:'[^']*'|"(?:\\[^]|[^"\\])*"|\\[^]|[^\s;&|()<>'"\\])+`;
const TOKENS = new RegExp(String.raw`\d*[<>]+&?[ \t]*${WORD}|${WORD}|[;&|()\n]`, 'g');

/** An agent shares the shell, so a function or a file that the person's line runs may be its work. */
export function hasHadAgent(store: Store, { id, rootId }: Session): boolean {
  const sql = `SELECT iif(EXISTS (SELECT 1 FROM sessions WHERE root_id = ? AND steps > 0), 1,
    EXISTS (SELECT 1 FROM history WHERE session_id = ? AND kind IN ('input', 'command') AND body ->> 'origin' = 'agent')) AS count`;
  return store.one(countRow, sql, rootId, id) > 0;
}

/** In the real shell any program can call ours, the repository's tests too. So the line must at least name it. */
function namesProgram(script: string, name: string): boolean {
  return new RegExp(String.raw`(?<![\w./-])${literalPattern(name)}(?![\w./-])`).test(script);
}

/** Whether the line holds this very command, word for word, so that it is the person's whoever made the call. */
export function spellsOut(script: string, command: string[]): boolean {
  const commands: string[][] = [[]];
  for (const [token] of script.matchAll(TOKENS)) {
    if (/^[;&|()\n]$/.test(token)) commands.push([]);
    else if (!/^\d*[<>]/.test(token)) commands.at(-1)?.push(unquoted(token));
  }
  return commands.some((words) => isDeepStrictEqual(words, command));
}

function unquoted(word: string): string {
  return word.replaceAll(
    /'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])/g,
    (_, single?: string, double?: string, escaped?: string) =>
      single ?? double?.replaceAll(/\\(["\\$`])/g, '$1') ?? escaped ?? '',
  );
}
