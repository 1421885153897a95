import type { Reply } from '../../shared/conversation.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import type { Store } from '../platform/database/store.ts';
import type { Sandbox } from '../tools/real-shell/sandbox.ts';
import type { Mount } from '../tools/shell/mounts.ts';
import type { ShellPool } from '../tools/shell/portable/pool.ts';
import type { Caller, Program } from '../tools/shell/program.ts';
import type { History } from './history.ts';
import type { Kind } from './kinds.ts';
import type { Session } from './session.ts';
import type { LiveOutputs } from './live-output.ts';

/** What the engine gives to sessions. Only the turn loop uses all of it: other functions name their part with `Using`. */
export interface SessionServices {
  store: Store;
  sandbox: Sandbox;
  pool: ShellPool;
  outputs: LiveOutputs;
  ownSteps: Partial<Record<Kind, OwnSteps>>;
  configurationOf(workspace: string): Configuration;
  /** Every program that the configuration offers, whoever may call it. Of two with one name, the first counts. */
  programsOf(configuration: Configuration): Program[];
  mountsOf(configuration: Configuration, caller: Caller): Mount[];
  /** Whether each of its commands must be judged, which only the portable shell can do. */
  hasCommandRules(session: Session): boolean;
  /** Refuses if the session's model cannot be used. */
  replierFor(session: Session, configuration: Configuration, turn: Turn): Replier;
}

export type Using<Name extends keyof SessionServices> = Pick<SessionServices, Name>;

/** What a replier may use of the turn that it serves. */
export interface Turn {
  signal: AbortSignal;
  /** The history, brought up to date. */
  history(): History;
  /** One transaction, which is dropped if the turn has been cancelled. */
  commit(work: () => void): void;
}

/** Gives a turn its replies. The loop runs their tool calls, and knows nothing of where they come from. */
export interface Replier {
  /** Calls `keep` inside a commit. If it returns without doing so, the loop asks again. */
  reply(session: Session, system: string, keep: (reply: Reply, model: string) => void): Promise<void>;
  /** Ends what it keeps running between replies. */
  close(): Promise<void>;
}

/** Slow work that stores nothing until its result is called, so a crash only repeats it. */
export type Step = (session: Session, signal: AbortSignal) => Promise<() => void>;

/** What Quarterdeck itself does in the turns of one kind of session. */
interface OwnSteps {
  /** Takes the place of every reply, except in a rehearsal. */
  work?: Step;
  /** Follows a final reply, and ends the turn or sends the work back. Without it, that reply ends the turn. */
  examine?: Step;
}
