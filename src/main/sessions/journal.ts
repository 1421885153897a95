import { hash } from 'node:crypto';
import { z } from 'zod';
import { messageOf, Refusal } from '../../shared/errors.ts';
import { closeNeed, openNeed } from '../core/approvals/needs.ts';
import { answerTo, isAlwaysAllowed } from '../core/approvals/requests.ts';
import { withTimeLimit } from '../platform/clock/awake-timer.ts';
import { isPastDeadline, withDeadline } from '../platform/clock/deadline.ts';
import { failed, printed, type Outcome, type Program, type ProgramCall, type Step } from '../tools/shell/program.ts';
import { countRow, numericIdRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { fileChangeSchema } from '../core/files/stage.ts';
import { bytesSchema } from '../core/files/version.ts';
import { recordEffect } from './effects.ts';
import { maskerOfSession, withMaskedOutput } from './masking.ts';
import { getSession } from './session.ts';

const OUTCOME_UNKNOWN =
  'Quarterdeck stopped while this ran, so its outcome is unknown. It was not repeated: check before you try again.';

const ACCOUNT_CHARACTERS = 2000;

export class Diverged extends Error {
  constructor() {
    super(
      'Interrupted: Quarterdeck stopped while this script ran, and the rerun took another path. Its file changes were dropped, ' +
        'but programs that it had already called did take effect. Check before you repeat them.',
    );
  }
}

type Call = Omit<ProgramCall, 'isAllowed'>;

/** How long a new call of a script that runs again waits for the calls of its other branches. */
const PARALLEL_PATIENCE_MS = 15_000;

/**
 * Makes a script's program calls happen once, however often the script itself is cut off and run again. Calls are matched by
 * their input, since those of a pipeline or a background job come in any order.
 */
export class Journal {
  readonly #store: Store;
  readonly #script: Omit<Slot, 'position'>;
  /** The calls of earlier attempts that this one has not made yet. */
  readonly #owed: ReturnType<typeof callsOf>;
  readonly #caughtUp = Promise.withResolvers<void>();
  readonly #isParallel: boolean;
  #nextPosition: number;

  constructor(store: Store, sessionId: string, scriptKey: string, { isParallel = false } = {}) {
    this.#store = store;
    this.#script = { sessionId, scriptKey };
    this.#isParallel = isParallel;
    this.#owed = callsOf(store, sessionId, scriptKey);
    this.#nextPosition = (this.#owed.at(-1)?.position ?? -1) + 1;
  }

  async call(program: Program, call: Call, signal: AbortSignal, onWait: () => void): Promise<Outcome> {
    const inputHash = hash('sha256', JSON.stringify([program.name, call.argv, call.stdin, call.cwd, call.variables]));
    const index = this.#owed.findIndex((earlier) => earlier.inputHash === inputHash);
    if (index === -1 && this.#owed.length > 0) await this.#catchUp(signal);
    const [earlier] = index === -1 ? [] : this.#owed.splice(index, 1);
    if (this.#owed.length === 0) this.#caughtUp.resolve();
    const slot = { ...this.#script, position: earlier?.position ?? this.#nextPosition++ };
    return new JournalledCall(this.#store, { slot, inputHash }, program, call, signal).run(onWait);
  }

  /** A new call may be an earlier one with another time or name in it. It is known to be new only once all those are back. */
  async #catchUp(signal: AbortSignal): Promise<void> {
    if (!this.#isParallel) throw new Diverged();
    await withDeadline(PARALLEL_PATIENCE_MS, signal, () => this.#caughtUp.promise).catch((error: unknown) => {
      throw isPastDeadline(error) ? new Diverged() : error;
    });
  }

  /** What the first attempt's calls came to, for a script that has diverged. A person's answer must not be lost with it. */
  account(): string {
    const lines: string[] = [];
    for (let position = 0, found; (found = readEntry(this.#store, { ...this.#script, position })); position++) {
      const { entry } = found;
      const answer = entry.state === 'asking' && entry.subject === null && answerTo(this.#store, entry.needId);
      if (answer) lines.push(`Call ${position + 1} asked the person, who answered: ${answer}\n`);
      if (entry.state !== 'finished') continue;
      const { exitCode, stdout } = entry.outcome;
      lines.push(`Call ${position + 1} exited ${exitCode}: ${stdout.slice(0, ACCOUNT_CHARACTERS).trimEnd()}\n`);
    }
    return lines.join('');
  }

  /** A rerun that stops short of the calls already made has taken another path too. */
  checkComplete(): void {
    if (this.#owed.length > 0) throw new Diverged();
  }
}

/** What follows a stored entry: the outcome, or a wait that gives the next thing to store. */
type Next = Outcome | (() => Promise<() => Next>);

class JournalledCall {
  readonly #store: Store;
  readonly #slot: Slot;
  readonly #program: Program;
  readonly #call: Call;
  readonly #signal: AbortSignal;
  readonly #inputHash: string;

  constructor(
    store: Store,
    { slot, inputHash }: { slot: Slot; inputHash: string },
    program: Program,
    call: Call,
    signal: AbortSignal,
  ) {
    [this.#store, this.#slot, this.#program, this.#call, this.#signal] = [store, slot, program, call, signal];
    this.#inputHash = inputHash;
  }

  async run(onWait: () => void): Promise<Outcome> {
    const commit = (move: () => Next) => {
      this.#signal.throwIfAborted();
      return this.#store.whenWritable(move, this.#signal);
    };
    let next = await commit(() => this.#resume());
    if (typeof next === 'function') onWait();
    while (typeof next === 'function') next = await commit(await next());
    return next;
  }

  #resume(): Next {
    const earlier = readEntry(this.#store, this.#slot);
    return earlier ? this.#follow(earlier.entry) : this.#begin([]);
  }

  #begin(allowed: string[]): Next {
    const isAllowed = (subject: string) =>
      this.#call.caller.origin === 'person' || allowed.includes(subject) || this.#isAlwaysAllowed(subject);
    let step: Step;
    try {
      // A savepoint, so that a program that refuses halfway keeps nothing.
      step = this.#store.transaction(() => this.#program.begin({ ...this.#call, isAllowed }));
    } catch (error) {
      step = this.#refused(error);
    }
    return this.#take(step, allowed);
  }

  #take(step: Step, allowed: string[]): Next {
    if ('effect' in step && step.effect)
      recordEffect(this.#store, this.#slot.sessionId, step.effect, [this.#program.name, ...this.#call.argv].join(' '));
    if ('exitCode' in step) {
      this.#enter({ state: 'finished', outcome: step.onRerun ?? step });
      return step;
    }
    if ('wait' in step) return this.#enter({ state: 'waiting', token: step.wait, expiry: step.expiry });
    if ('outside' in step) {
      writeEntry(
        this.#store,
        this.#slot,
        this.#inputHash,
        step.repeatable ? { state: 'open', allowed } : { state: 'started' },
      );
      return async () => {
        const following = await step.outside(this.#signal).catch((error: unknown) => this.#refused(error));
        return () => this.#take(following, allowed);
      };
    }
    const { id: sessionId, workspace, runId, title } = getSession(this.#store, this.#slot.sessionId);
    const request =
      'question' in step
        ? { kind: 'question' as const, title: `A question from “${title}”`, detail: step.question, subject: null }
        : { kind: 'approval' as const, ...step.approval };
    const needId = openNeed(this.#store, { ...request, workspace, sessionId, runId });
    return this.#enter({ state: 'asking', needId, subject: request.subject, allowed });
  }

  #enter(entry: Entry): Next {
    writeEntry(this.#store, this.#slot, this.#inputHash, entry);
    return this.#follow(entry);
  }

  #follow(entry: Entry): Next {
    switch (entry.state) {
      case 'open':
        return this.#begin(entry.allowed);
      case 'started':
        return this.#take(this.#failure(OUTCOME_UNKNOWN), []);
      case 'waiting':
        return () => this.#wait(entry);
      case 'asking':
        return () => this.#store.until(() => this.#afterAnswer(entry), this.#signal);
      case 'finished':
        return entry.outcome;
    }
  }

  async #wait({ token, expiry }: Extract<Entry, { state: 'waiting' }>): Promise<() => Next> {
    const wait = (signal: AbortSignal) =>
      this.#store.until(() => this.#program.finishWait?.(token, this.#call.caller), signal);
    const ending = expiry
      ? await withTimeLimit(expiry.at - Date.now(), (timeUp) =>
          wait(AbortSignal.any([this.#signal, timeUp])).catch((error: unknown) => {
            if (error === timeUp.reason) return expiry.outcome;
            throw error;
          }),
        )
      : await wait(this.#signal);
    return () => this.#take(typeof ending === 'function' ? ending() : ending, []);
  }

  #afterAnswer({ needId, subject, allowed }: Extract<Entry, { state: 'asking' }>): (() => Next) | undefined {
    const answer = answerTo(this.#store, needId);
    // Allowing a subject for longer also settles the other requests for it.
    if (answer === undefined && (subject === null || !this.#isAlwaysAllowed(subject))) return undefined;
    return () => {
      closeNeed(this.#store, needId);
      if (answer === null)
        return this.#take(this.#failure('The request was withdrawn before the person answered.'), []);
      if (subject === null) return this.#take(printed(answer ?? ''), []);
      if (answer !== 'deny') return this.#begin([...allowed, subject]);
      const denied = this.#failure('The person did not allow this. Do not try it another way.');
      return this.#take({ ...denied, exitCode: this.#program.deniedExitCode ?? 1 }, []);
    };
  }

  #isAlwaysAllowed(subject: string): boolean {
    return isAlwaysAllowed(this.#store, this.#slot.sessionId, subject);
  }

  #refused(error: unknown): Outcome {
    if (error instanceof Refusal) return this.#failure(messageOf(error));
    throw error;
  }

  #failure(message: string): Outcome {
    return failed(`${this.#program.name}: ${message}`);
  }
}

const outcomeSchema = z.object({
  stdout: z.string(),
  stderr: z.string(),
  exitCode: z.number(),
  changes: z.array(fileChangeSchema).optional(),
  edits: z.array(fileChangeSchema).optional(),
  saves: z.object({ path: z.string(), content: bytesSchema }).optional(),
  endsTurn: z.boolean().optional(),
  becomes: z.object({ argv: z.array(z.string()), seconds: z.number().optional() }).optional(),
});

/** The subjects that a person has allowed for this one call. */
const allowed = z.array(z.string());

const entrySchema = z.discriminatedUnion('state', [
  /** Nothing has taken effect yet, so the program can begin again. */
  z.object({ state: z.literal('open'), allowed }),
  /** An outside effect was under way. */
  z.object({ state: z.literal('started') }),
  z.object({
    state: z.literal('waiting'),
    token: z.string(),
    expiry: z.object({ at: z.number(), outcome: outcomeSchema }).optional(),
  }),
  /** A question has no subject. */
  z.object({ state: z.literal('asking'), needId: z.number(), subject: z.string().nullable(), allowed }),
  z.object({ state: z.literal('finished'), outcome: outcomeSchema }),
]);
type Entry = z.infer<typeof entrySchema>;

/** One program call of one script. */
interface Slot {
  sessionId: string;
  scriptKey: string;
  position: number;
}

const encodedBytes = z.strictObject({ base64: z.string() });

/** JSON, with the bytes of file changes in base64. */
function encode(entry: Entry): string {
  return JSON.stringify(entry, function (this: Record<string, unknown>, key, value: unknown) {
    const original = this[key];
    return original instanceof Uint8Array ? { base64: Buffer.from(original).toString('base64') } : value;
  });
}

function decode(text: string): Entry {
  return entrySchema.parse(
    JSON.parse(text, (_key, value: unknown) => {
      const bytes = encodedBytes.safeParse(value);
      return bytes.success ? Buffer.from(bytes.data.base64, 'base64') : value;
    }),
  );
}

const entryRow = z.object({ entry: z.string().transform(decode) });

function readEntry(store: Store, slot: Slot): z.infer<typeof entryRow> | undefined {
  return store.get(
    entryRow,
    `SELECT entry FROM journal
     WHERE session_id = :sessionId AND script_key = :scriptKey AND position = :position`,
    { ...slot },
  );
}

/** The script gets a program's exact output. What is stored for a rerun has masks. */
const callRow = z.object({ position: z.number(), inputHash: z.string() });

/** The calls that a script has made so far, in the order in which they began. */
function callsOf(store: Store, sessionId: string, scriptKey: string): z.infer<typeof callRow>[] {
  const sql =
    'SELECT position, input_hash AS inputHash FROM journal WHERE session_id = ? AND script_key = ? ORDER BY position';
  return store.all(callRow, sql, sessionId, scriptKey);
}

export function writeEntry(store: Store, slot: Slot, inputHash: string, entry: Entry): void {
  const stored =
    entry.state === 'finished'
      ? { ...entry, outcome: withMaskedOutput(maskerOfSession(store, slot.sessionId), entry.outcome) }
      : entry;
  store.run(
    `INSERT OR REPLACE INTO journal (session_id, script_key, position, input_hash, state, entry)
     VALUES (:sessionId, :scriptKey, :position, :inputHash, :state, :entry)`,
    { ...slot, inputHash, state: entry.state, entry: encode(stored) },
  );
}

export function needsAskedBy(store: Store, sessionId: string, scriptKey: string): number[] {
  const sql =
    "SELECT entry ->> 'needId' AS id FROM journal WHERE session_id = ? AND script_key = ? AND state = 'asking'";
  return store.all(numericIdRow, sql, sessionId, scriptKey);
}

/** Belongs in the transaction that ends the script, however it ends. Withdraws what the script was still asking. */
export function clearJournal(store: Store, sessionId: string, scriptKey: string): void {
  for (const needId of needsAskedBy(store, sessionId, scriptKey)) closeNeed(store, needId);
  store.run('DELETE FROM journal WHERE session_id = ? AND script_key = ?', sessionId, scriptKey);
}

export function hasEffectUnderWay(store: Store, sessionId: string): boolean {
  return (
    store.one(countRow, "SELECT count(*) AS count FROM journal WHERE session_id = ? AND state = 'started'", sessionId) >
    0
  );
}

/**
 * Whether a script's latest call set off work that it waited for as `token`, or that ends its turn. Its edits are staged
 * when it ends. One that has called another program since may be waiting for that very work.
 */
export function isWindingUp(store: Store, sessionId: string, token: string): boolean {
  const sql = `SELECT count(*) AS count FROM (
      SELECT entry, max(position) FROM journal WHERE session_id = :sessionId GROUP BY script_key)
    WHERE entry ->> 'token' IS :token OR entry ->> '$.outcome.endsTurn'`;
  return store.one(countRow, sql, { sessionId, token }) > 0;
}
