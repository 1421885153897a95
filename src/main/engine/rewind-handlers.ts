import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { fork, previewRewind, rewind } from '../features/changes/rewind.ts';
import type { Store } from '../platform/database/store.ts';
import { ownMessages } from '../sessions/rewind.ts';
import { getSession } from '../sessions/session.ts';
import type { Drafts } from '../sessions/drafts.ts';

export function rewindHandlers(store: Store, drafts: Drafts): Handlers<CommandsOf<'rewind'>> {
  return {
    'rewind.messages': ({ sessionId }) => ownMessages(store, getSession(store, sessionId)),
    'rewind.preview': (target) => previewRewind(store, target),
    'rewind.back': (request) => ({ keptId: rewind(store, drafts, request) }),
    'rewind.fork': (request) => ({ sessionId: fork(store, request) }),
  };
}
