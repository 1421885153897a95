import { z } from 'zod';
import { Refusal } from '../../../shared/errors.ts';
import type { ObeliskTarget } from '../../config/obelisk-target.ts';
import { parseKeepingNumbers } from './exact-json.ts';
import { jsonOf, send, type ObeliskRequest, type Reply } from './http.ts';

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
