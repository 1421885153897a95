import { Refusal, unlessThrown } from '../../shared/errors.ts';
import type { Usage } from '../../shared/spend.ts';
import {
  budgetOf,
  noteCharge,
  recount,
  reserve,
  reserveMore,
  settle,
  usdOverLimit,
  type Charge,
  type Reservation,
} from '../core/budget/ledger.ts';
import type { CallOptions, ModelRequest, ModelResponse } from '../core/models/endpoint.ts';
import { ModelError } from '../core/models/model-error.ts';
import { ifWritable } from '../platform/database/errors.ts';
import type { Store } from '../platform/database/store.ts';
import { appendNote } from './events.ts';
import type { Model } from './model.ts';
import type { Session } from './session.ts';

/** How much may stream before the ledger hears of it: the most that a crash leaves uncounted. */
const NOTE_EVERY_BYTES = 512;
const NO_USAGE: Usage = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

export class BudgetExhausted extends Refusal {}
/** The session's own budget has room, so raising that would not help. */
export class RunBudgetExhausted extends BudgetExhausted {}

export interface MeteredCall extends CallOptions {
  session: Session;
  model: Model;
  request: ModelRequest;
  size: RequestSize;
  measured: Measurement | undefined;
  /** Runs in the transaction that settles the call, so that a reply is never paid for and lost, or kept unpaid. */
  commit(response: ModelResponse): void;
}

/** The only way that a session reaches a model: reserve the worst case, call, settle what it really took. */
export async function meteredCall(store: Store, call: MeteredCall): Promise<void> {
  const { session, model, size, signal } = call;
  await model.start?.(call.request, signal);
  // The price was known when the session started, but the catalog can change.
  if (session.needsPrice && !model.pricing && budgetOf(store, session.ledgerId).budgetUsd !== null) {
    throw new Refusal(
      `The price of ${model.id} is no longer known, so the cost limit cannot be kept. Give it "prices" in its catalog entry.`,
    );
  }
  const charge = (usage: Usage, estimated: boolean): Charge => ({
    usage,
    estimated,
    usd: model.pricing?.cost(usage) ?? null,
  });
  const inputTokens = inputBound(size, call.measured) + (model.overheadTokens ?? 0);
  let streamedBytes = 0;
  let notedBytes = 0;
  const estimate = () =>
    charge(
      {
        ...NO_USAGE,
        input: Math.min(estimateTokens(size.bytes) + imageTokensIn(size), inputTokens),
        output: Math.min(estimateTokens(streamedBytes), model.maxTokens),
      },
      true,
    );

  const ceilingOf = (input: number, output: number) => ({
    tokens: input + output,
    usd: model.pricing?.ceiling(input, output) ?? 0,
  });
  const reservation = await store.until(() => {
    const attempt = reserve(store, {
      ledgerId: session.ledgerId,
      sessionId: session.id,
      runId: session.runId,
      rehearsal: session.rehearsal,
      model: model.id,
      assumed: model.pricing?.assumed !== undefined,
      ceiling: ceilingOf(inputTokens, Math.max(model.maxTokens, model.uncappedTokens ?? 0)),
      ifLost: estimate(),
    });
    return attempt.kind === 'wait' ? undefined : attempt;
  }, signal);
  if (reservation.kind === 'exhausted') throw exhaustion(model, reservation);
  const { callId } = reservation;
  let counted: Usage | undefined;
  /** An outside agent can take more than was reserved for it, and no later call may come to be refused. */
  const announcing = (post: () => void) => {
    const wasWithin = model.start !== undefined && usdOverLimit(store, callId) === 0;
    post();
    if (!wasWithin || usdOverLimit(store, callId) === 0) return;
    const detail = `${model.id} took more than was reserved for it. No further call starts until you raise the limit.`;
    appendNote(store, session.id, { kind: 'notice', title: 'The cost limit was passed', detail });
  };

  try {
    const response = await model.call(call.request, {
      signal,
      onBegin: call.onBegin,
      mayGoOn(input, output) {
        const wanted = { ledgerId: session.ledgerId, sessionId: session.id, ceiling: ceilingOf(input, output) };
        return unlessThrown(() => reserveMore(store, callId, wanted)) ?? false;
      },
      onCounted(usage) {
        counted = usage;
        ifWritable(() => announcing(() => recount(store, callId, charge(usage, false))));
      },
      onDelta(part, text) {
        streamedBytes += Buffer.byteLength(text);
        if (streamedBytes - notedBytes >= NOTE_EVERY_BYTES) {
          notedBytes = streamedBytes;
          ifWritable(() => noteCharge(store, callId, estimate()));
        }
        call.onDelta(part, text);
      },
    });
    await store.whenWritable(() => {
      const usage = counted ?? response.estimate ?? response.usage;
      announcing(() => settle(store, callId, usage ? charge(usage, usage === response.estimate) : estimate()));
      call.commit(response);
    }, signal);
  } catch (error) {
    const turnedAway = error instanceof ModelError && !error.accepted;
    await store.whenWritable(() => settle(store, callId, turnedAway ? charge(NO_USAGE, false) : estimate()), signal);
    throw error;
  }
}

function exhaustion(
  { id, pricing, reportedModel }: Model,
  { reason, limit }: Extract<Reservation, { kind: 'exhausted' }>,
) {
  const assumed = pricing?.assumed
    ? ` The price of ${reportedModel ? `${id}, which uses ${reportedModel},` : id} is assumed. Give the model its own "prices" to count less.`
    : '';
  return limit === 'run'
    ? new RunBudgetExhausted(`${reason}${assumed} Raise the run's cost limit to go on.`)
    : new BudgetExhausted(reason + assumed);
}

/** What a provider may add around a request: its tool-use preamble, and the framing of each message. */
const PREAMBLE_TOKENS = 1024;
const FRAMING_TOKENS = 16;
const TYPICAL_BYTES_A_TOKEN = 4;

export interface RequestSize {
  bytes: number;
  messages: number;
  /** The tokens of each image, by its id. An image's bytes are never counted. */
  images?: ReadonlyMap<string, number>;
}

/** Of the images that the `earlier` request did not have. */
export function imageTokensIn({ images }: Pick<RequestSize, 'images'>, earlier?: RequestSize): number {
  return [...(images ?? [])].reduce((sum, [id, tokens]) => sum + (earlier?.images?.has(id) ? 0 : tokens), 0);
}

/** An earlier request of the same conversation to the same model, and what the provider counted for it. */
export interface Measurement {
  size: RequestSize;
  usage: Usage;
}

/** A token is never shorter than a byte, which bounds any text. A measured prefix makes the bound tight. */
export function inputBound(size: RequestSize, measured: Measurement | undefined): number {
  const whole = size.bytes + size.messages * FRAMING_TOKENS + imageTokensIn(size);
  if (!measured) return whole + PREAMBLE_TOKENS;
  const { input, output, cacheRead, cacheWrite } = measured.usage;
  const added = size.bytes - measured.size.bytes + (size.messages - measured.size.messages) * FRAMING_TOKENS;
  // The last reply's reasoning may come back as input without its text being in the request.
  return (
    Math.min(whole, input + cacheRead + cacheWrite + added + imageTokensIn(size, measured.size)) +
    output +
    PREAMBLE_TOKENS
  );
}

function estimateTokens(bytes: number): number {
  return Math.ceil(bytes / TYPICAL_BYTES_A_TOKEN);
}

/** What a request is likely to take. `atLeast` is what the last one took, when that was in an earlier turn. */
export function estimateContext(size: RequestSize, measured: Measurement | undefined, atLeast: number): number {
  if (!measured) return Math.max(atLeast, estimateTokens(size.bytes) + imageTokensIn(size));
  const { input, cacheRead, cacheWrite } = measured.usage;
  return (
    input +
    cacheRead +
    cacheWrite +
    estimateTokens(size.bytes - measured.size.bytes) +
    imageTokensIn(size, measured.size)
  );
}
