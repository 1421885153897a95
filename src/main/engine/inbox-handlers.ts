import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { CONDUCTOR } from '../../shared/mail.ts';
import { absenceOf } from '../tools/mail/absence.ts';
import { holderOf } from '../tools/mail/addresses.ts';
import { rateLimit } from '../tools/mail/environment.ts';
import { changedFiles, importFiles } from '../tools/mail/import.ts';
import {
  ackSelection,
  knownLeads,
  knownSets,
  listMailboxes,
  listMessages,
  listThreads,
  remembered,
  setSummary,
  unackedIn,
  waitingMail,
} from '../tools/mail/inbox/queries.ts';
import { newLeadNote, sendAsPerson } from '../tools/mail/inbox/send-as-person.ts';
import { ackMail } from '../tools/mail/mailbox.ts';
import { RULES } from '../sessions/kinds.ts';
import { getSession } from '../sessions/session.ts';
import type { Store } from '../platform/database/store.ts';

export function inboxHandlers(store: Store, environment: NodeJS.ProcessEnv): Handlers<CommandsOf<'mail'>> {
  return {
    'mail.sets': () => knownSets(store, environment).map((set) => setSummary(store, set)),
    'mail.import': ({ mailSet }) => importFiles(store, changedFiles(store, mailSet)),
    'mail.waiting': remembered(store, () => waitingMail(store)),
    'mail.mailboxes': remembered(store, (query) => listMailboxes(store, query)),
    'mail.leads': ({ mailSet }) => knownLeads(store, mailSet),

    // The count comes first: its bound must not reach past what is then listed.
    'mail.threads': remembered(store, ({ mailbox, ...query }) => ({
      ...(mailbox === null ? { unacked: 0, upTo: 0 } : unackedIn(store, { ...query, mailbox, thread: null })),
      ...listThreads(store, { ...query, mailbox }),
    })),
    'mail.thread': remembered(store, (query) => ({ ...unackedIn(store, query), ...listMessages(store, query) })),

    'mail.agent'({ mailSet, mailbox }) {
      const sessionId = holderOf(store, { mailSet, name: mailbox });
      if (!sessionId) return null;
      const { workspace, rootId, kind, runId, title } = getSession(store, sessionId);
      return { workspace, sessionId, rootId, title, runId: RULES[kind].isScheduledByRun ? runId : null };
    },
    'mail.absence': ({ mailSet, mailbox }) => absenceOf(store, { mailSet, name: mailbox }) ?? null,
    'mail.newLead': ({ mailSet, mailbox }) => newLeadNote(store, { mailSet, name: mailbox }) ?? null,

    'mail.ack': ({ mailSet, mailbox, id }) => void ackMail(store, { mailSet, name: mailbox }, [id]),
    'mail.ackAll': ({ upTo, ...selection }) => ackSelection(store, selection, upTo),

    'mail.send'(mail) {
      const { to, ticket } = sendAsPerson(store, mail, rateLimit(environment));
      return { mailSet: mail.mailSet, mailbox: CONDUCTOR, thread: ticket ? `#${ticket}` : `@${to}` };
    },
  };
}
