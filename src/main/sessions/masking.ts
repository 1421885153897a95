import { addAbortListener } from 'node:events';
import type { Card, EventBody } from '../../shared/sessions.ts';
import type { Masker } from '../core/secrets/masker.ts';
import { secretsOf } from '../core/secrets/workspace-secrets.ts';
import { FLEET_MAIL } from '../tools/shell/program.ts';
import { textRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import type { StagedView } from '../core/files/view.ts';

// Text reaches a model or a transcript in two ways: as a script's output, or as an event that is told to a session.

/** These store what they are given, for another agent or the person to read. */
const RELAYING_PROGRAMS = new Set(['workflow', 'result', 'chat', 'task', 'changes', 'ask-user', FLEET_MAIL]);
const GIT_COMMAND = /(?<![\w.-])git(?![\w.-])([^\n;&|)]*)/g;
/** These show no content that is older than the last commit. */
const PRESENT_ONLY =
  /^(?: +--no-pager)? +(?:(?:status|add|mv|rm|ls-files|rev-parse|branch|check-ignore)\b.*|(?:diff|log)(?: +(?:--(?:cached|staged|oneline|name-only|name-status|stat)|-n? ?\d+|HEAD))*(?: +-- .*)?)\s*$/;

/** Gives a masker that is up to date. A script that asks git for the past waits until all of the history has been read. */
export async function maskerFor(
  store: Store,
  { workspace, allowedSecrets }: Pick<StagedView, 'workspace' | 'allowedSecrets'>,
  signal: AbortSignal,
  script = '',
): Promise<Masker> {
  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const listener = addAbortListener(signal, () => reject(signal.reason));
  const needsHistory = [...script.matchAll(GIT_COMMAND)].some(([, rest = '']) => !PRESENT_ONLY.test(rest));
  const fresh = secretsOf(store, workspace).refresh(allowedSecrets, { needsHistory });
  return Promise.race([fresh, aborted]).finally(() => listener[Symbol.dispose]());
}

/** This masker has only the values that are known so far, so a transaction can use it. */
export function maskerOfSession(store: Store, sessionId: string): Masker {
  return secretsOf(store, store.get(textRow, 'SELECT workspace AS text FROM sessions WHERE id = ?', sessionId) ?? '')
    .masker;
}

export function withMaskedOutput<Result extends { stdout: string; stderr: string }>(
  masker: Masker,
  result: Result,
): Result {
  return { ...result, stdout: masker.mask(result.stdout), stderr: masker.mask(result.stderr) };
}

/** Other programs, such as `host` and `curl`, get exactly what the script gave them. */
export function withMaskedInput<Call extends { argv: string[]; stdin: string }>(
  masker: Masker,
  program: string,
  call: Call,
): Call {
  if (!RELAYING_PROGRAMS.has(program)) return call;
  return { ...call, argv: call.argv.map((word) => masker.mask(word)), stdin: masker.mask(call.stdin) };
}

/** What a person typed and what the model said stay as they are. A script's output is masked before it is cut. */
export function maskedEvent(store: Store, sessionId: string, body: EventBody): EventBody {
  const mask = (text: string) => maskerOfSession(store, sessionId).mask(text);
  const maskCard = (card: Card): Card => ({
    ...card,
    title: mask(card.title),
    ...(card.detail && { detail: mask(card.detail) }),
  });
  switch (body.kind) {
    case 'input':
      return body.origin === 'person'
        ? body
        : { ...body, text: mask(body.text), card: body.card && maskCard(body.card) };
    case 'note':
      return { ...body, card: maskCard(body.card) };
    case 'error':
    case 'tool_error':
      return { ...body, message: mask(body.message) };
    default:
      return body;
  }
}
