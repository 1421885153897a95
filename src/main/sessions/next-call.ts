import { Refusal } from '../../shared/errors.ts';
import type { Amount } from '../core/budget/ledger.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { kindOf } from '../core/models/agents/kinds.ts';
import { resolveEndpoint } from '../core/models/catalog.ts';
import { imagesIn } from '../core/models/images.ts';
import { pricingOf } from '../core/models/prices.ts';
import { imageTokens } from '../core/models/vision.ts';
import { idRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { storedHistory } from './history.ts';
import { RULES } from './kinds.ts';
import { inputBound } from './metered-call.ts';
import { BASH_TOOL } from './scripts.ts';
import { getSession, type Session } from './session.ts';
import { Sight } from './sight.ts';
import { sentPromptOf } from './system-prompt.ts';
import { pendingInputs } from './turns.ts';
import type { Using } from './services.ts';

/** What a session would reserve if it began a turn with `moreBytes` of news. Undefined if it has no model to call. */
export function nextCallOf(
  services: Using<'store' | 'sandbox' | 'hasCommandRules' | 'programsOf' | 'configurationOf'>,
  sessionId: string,
): ((moreBytes: number) => Amount) | undefined {
  const { store } = services;
  const session = getSession(store, sessionId);
  const configuration = services.configurationOf(session.workspace);
  const endpoint = endpointOf(configuration, session);
  if (!endpoint) return undefined;
  const pricing = pricingOf(endpoint);

  const system = sentPromptOf(services, session, configuration);
  const history = storedHistory(store, sessionId);
  const waiting = pendingInputs(store, sessionId, 'prompt').map(({ text }) => ({ role: 'user', text }));
  const seen = new Sight(store, sessionId, endpoint).of(history);
  const images = new Map(seen.images);
  for (const image of waiting.flatMap(({ text }) => imagesIn(store, text)))
    images.set(image.id, imageTokens(endpoint, image));
  const bytes = history.bytes + seen.addedBytes + Buffer.byteLength(system + JSON.stringify([BASH_TOOL, ...waiting]));
  const messages = history.messages.length + waiting.length + 1;
  const overhead = endpoint.apiType === 'acp' ? kindOf(endpoint.agent).overheadTokens : 0;
  return (moreBytes) => {
    const input = overhead + inputBound({ bytes: bytes + Math.ceil(moreBytes), messages, images }, undefined);
    return { tokens: input + endpoint.maxTokens, usd: pricing?.ceiling(input, endpoint.maxTokens) ?? 0 };
  };
}

/** Cheap to read, and changes when a session's next call does. */
export function conversationMark(store: Store, sessionId: string): string {
  const latest = 'SELECT id FROM history WHERE session_id = sessions.id ORDER BY id DESC LIMIT 1';
  const sql = `SELECT concat(model, ' ', (${latest})) AS id FROM sessions WHERE id = ?`;
  return store.one(idRow, sql, sessionId);
}

/** The key is not fetched, since that may ask the keychain. */
function endpointOf(configuration: Configuration, { rehearsal, kind, model }: Session) {
  if (rehearsal || RULES[kind].hasNoModel) return undefined;
  try {
    return resolveEndpoint(configuration, model, { withKey: false });
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}
