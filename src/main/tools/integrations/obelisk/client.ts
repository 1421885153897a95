import { z } from 'zod';
import { codeOf, messageOf, Refusal, unlessThrown } from '../../../../shared/errors.ts';
import { formatDuration } from '../../../../shared/format.ts';
import { isPastDeadline, withDeadline } from '../../../platform/clock/deadline.ts';
import type { ObeliskTarget } from '../../../platform/config/obelisk-target.ts';
import { fetchOutward } from '../../../platform/network/fetch-outward.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { bodyWithin, rootCauseOf } from '../fetching.ts';

export interface ObeliskRequest {
  method?: 'POST' | 'PUT';
  /** What follows /v1. */
  route: string;
  /** Sent as JSON, unless it is a form. */
  body?: object;
  /** It waits for an execution, or for components to compile. */
  isSlow?: boolean;
  /** A failing status that the caller deals with. */
  expects?: number;
}

export interface Reply {
  status: number;
  bytes: Buffer;
  /** The token is removed from this, in case the server repeats it. */
  text: string;
}

const WAIT_MS = 30_000;
const SLOW_WAIT_MS = 5 * 60_000;
const MAX_REPLY_BYTES = 16 * MEBIBYTE;
const MAX_ERROR_CHARACTERS = 4000;

/** A shorter token could be an ordinary word, and hiding that would garble every answer. */
const MIN_HIDDEN_TOKEN_LENGTH = 8;
export const HIDDEN_TOKEN = '[hidden Obelisk token]';

export function withoutToken({ token = '' }: ObeliskTarget, text: string): string {
  return token.length < MIN_HIDDEN_TOKEN_LENGTH ? text : text.replaceAll(token, HIDDEN_TOKEN);
}

/** The target's address with no user, password or query, to be shown. */
export function addressOf({ apiUrl }: Pick<ObeliskTarget, 'apiUrl'>): string {
  const { origin, pathname } = new URL(apiUrl);
  return origin + pathname.replace(/(\/v1)?\/*$/, '');
}

/** A request as a person is asked to approve it. */
export function describeRequest(target: ObeliskTarget, request: ObeliskRequest): string {
  return `${request.method} ${urlOf(target, request)}\n${JSON.stringify(request.body, null, 2)}`;
}

export function urlOf(target: ObeliskTarget, { route }: ObeliskRequest): string {
  return `${addressOf(target)}/v1${route}`;
}

/** One request: never repeated and never redirected. A failure is a Refusal. */
export async function send(target: ObeliskTarget, request: ObeliskRequest, signal: AbortSignal): Promise<Reply> {
  const { method, isSlow, expects } = request;
  const waitMs = isSlow ? SLOW_WAIT_MS : WAIT_MS;
  const reply = await withDeadline(waitMs, signal, (limited) => exchange(target, request, limited)).catch(
    (error: unknown) => {
      signal.throwIfAborted();
      const cause = rootCauseOf(error);
      const reason = isPastDeadline(error)
        ? `it took more than ${formatDuration(waitMs)}`
        : withoutToken(target, messageOf(cause));
      const neverArrived = ['ECONNREFUSED', 'ENOTFOUND'].includes(codeOf(cause) ?? '');
      const remedy = neverArrived || !(isSlow || method) ? 'Check that it runs at that address.' : UNKNOWN_OUTCOME;
      throw new Refusal(`Obelisk at ${addressOf(target)} gave no usable answer (${reason}). ${remedy}`);
    },
  );
  if (reply.status < 300 || reply.status === expects) return reply;
  throw new Rejection(reply);
}

async function exchange(target: ObeliskTarget, request: ObeliskRequest, signal: AbortSignal): Promise<Reply> {
  const { method = 'GET', body } = request;
  const isJson = body !== undefined && !(body instanceof FormData);
  const response = await fetchOutward(urlOf(target, request), {
    method,
    headers: {
      accept: 'application/json',
      ...(target.token && { authorization: `Bearer ${target.token}` }),
      ...(isJson && { 'content-type': 'application/json' }),
    },
    body: body instanceof FormData ? body : JSON.stringify(body),
    redirect: 'manual',
    signal,
  });
  const bytes = await bodyWithin(response.body, MAX_REPLY_BYTES);
  if (!bytes) throw new Error(`it sent more than ${MAX_REPLY_BYTES / MEBIBYTE} MiB`);
  return { status: response.status, bytes, text: withoutToken(target, bytes.toString()) };
}

const UNKNOWN_OUTCOME =
  'The work may have taken effect or be going on, and was not repeated: check before you try again.';

/** The server answered with a refusal. */
export class Rejection extends Refusal {
  readonly status: number;

  constructor({ status, text }: Reply) {
    const said = z.object({ err: z.string() }).safeParse(parsed(text)).data?.err ?? text;
    const remedy = status === 401 ? '. Check the token: TARGET_OBELISK_TOKEN, or the obelisk settings.' : '';
    super(`Obelisk answered ${status}: ${said.trim().slice(0, MAX_ERROR_CHARACTERS) || 'no reason given'}${remedy}`);
    this.status = status;
  }
}

export function jsonOf<Value>(schema: z.ZodType<Value>, { text }: Reply): Value {
  // Obelisk sends its headers at once, and closes an empty body if it stops while an execution runs.
  if (text === '') throw new Refusal(`Obelisk ended its answer early. ${UNKNOWN_OUTCOME}`);
  const result = schema.safeParse(parsed(text));
  if (result.success) return result.data;
  throw new Refusal(
    `The answer is not what Obelisk 0.41 sends: ${text.slice(0, 200)}. Check that the address is that of its API.`,
  );
}

function parsed(text: string): unknown {
  return unlessThrown((): unknown => JSON.parse(text));
}

export type Json = z.core.util.JSONType;

const endingSchema = z.union([
  z.object({ ok: z.json() }),
  z.object({ err: z.json() }),
  z.object({ execution_failed: z.json() }),
]);

/** Starts one execution and waits for it. It is never sent twice. Gives the `ok` value; anything else is a Refusal. */
export async function callFunction(
  target: ObeliskTarget,
  ffqn: string,
  params: Json[],
  signal: AbortSignal,
): Promise<Json> {
  return valueOf(ffqn, await send(target, callRequest(ffqn, params), signal));
}

export function callRequest(ffqn: string, params: unknown[]): ObeliskRequest {
  return { method: 'POST', route: '/executions?follow=true', body: { ffqn, params }, isSlow: true };
}

/** The `ok` value of an execution, to be printed: its numbers are as Obelisk wrote them. */
export function exactValueOf(what: string, reply: Reply): unknown {
  valueOf(what, reply);
  return z.object({ ok: z.unknown() }).parse(parseKeepingNumbers(reply.text)).ok;
}

function valueOf(what: string, reply: Reply): Json {
  const ending = jsonOf(endingSchema, reply);
  if ('ok' in ending) return ending.ok;
  if ('err' in ending) throw new Refusal(`${what} returned an error: ${JSON.stringify(ending.err)}`);
  throw new Refusal(`${what} failed: ${JSON.stringify(ending.execution_failed)}`);
}

/** Keeps each number as it is written, since a WIT u64 does not fit a JavaScript number. Undefined if it is not JSON. */
export function parseKeepingNumbers(text: string): unknown {
  const keep = (_key: string, value: unknown, { source }: { source?: string }) =>
    typeof value === 'number' && source !== undefined ? JSON.rawJSON(source) : value;
  return unlessThrown((): unknown => JSON.parse(text, keep));
}

/** A string as it is, and anything else as indented JSON. */
export function shown(value: unknown): string {
  return typeof value === 'string' ? value : JSON.stringify(value, null, 2);
}
