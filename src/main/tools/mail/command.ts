import { Refusal } from '../../../shared/errors.ts';
import { MAIL_TYPES, MAX_MAIL_BODY, type MailMessage } from '../../../shared/mail.ts';
import type { Outcome } from '../shell/program.ts';
import type { Store } from '../../platform/database/store.ts';
import { absenceOf } from './absence.ts';
import { defaultMailbox, defaultRecipient, mailSetOf, rateLimit } from './environment.ts';
import { importFor } from './import.ts';
import { meantName } from './known-names.ts';
import { checkDraft, sendMail, type Letter } from './send.ts';
import { ackMail, findMail, listMail, type Mailbox } from './mailbox.ts';
import { mailboxName } from './names.ts';

/** `fleet-mail`, with no process around it. The store is asked for only once the arguments have passed. */
export function runMailCommand(argv: readonly string[], defaults: MailDefaults, openStore: () => Store): Outcome {
  if (asksForHelp(argv)) return { stdout: `${USAGE}\n`, stderr: '', exitCode: 0 };
  const [name = '', ...rest] = argv;
  try {
    const verb = VERBS.get(name);
    if (!verb) throw new Refusal(`unknown command: ${name}`);
    const flags = new Flags(rest);
    const { text, json, warnings = [] } = verb(flags, defaults, openStore);
    const stdout = flags.has('json') && json !== undefined ? JSON.stringify(json, null, 2) : text;
    return { stdout: `${stdout}\n`, stderr: warnings.map(complaint).join(''), exitCode: 0 };
  } catch (error) {
    if (error instanceof Refusal) return mailFailure(error.message);
    throw error;
  }
}

export function asksForHelp([name = 'help', next]: readonly string[]): boolean {
  return ['help', '--help', '-h'].includes(name) || next === '--help';
}

export function mailFailure(message: string): Outcome {
  return { stdout: '', stderr: complaint(message), exitCode: 1 };
}

function complaint(message: string): string {
  return `fleet-mail: ${message}\n`;
}

interface MailDefaults {
  /** Holds the `FLEET_*` variables and `PI_FLEET_HOME`. */
  environment: NodeJS.ProcessEnv;
  /** The only mailbox that the caller may send from and read. With one, no file is imported. */
  identity?: Mailbox;
  /** Sees each valid letter before it is stored, and throws to stop it. */
  admit?: (letter: Letter) => void;
}

interface Answer {
  text: string;
  /** What `--json` prints, unless that is the text too. */
  json?: unknown;
  warnings?: string[];
}

type Verb = (flags: Flags, defaults: MailDefaults, openStore: () => Store) => Answer;

const EMPTY = '(empty)';
const SEND_FLAGS = new Set(['from', 'to', 'type', 'ticket', 'pr', 'head', 'body', 'json', 'notify']);

const send: Verb = (flags, { environment, identity, admit }, openStore) => {
  const from = flags.text('from') ?? identity?.name ?? (environment.FLEET_MAIL_FROM || undefined);
  const type = flags.text('type');
  const isAddressed = from !== undefined && type !== undefined;
  const to = isAddressed ? (flags.text('to') ?? defaultRecipient(environment, from)) : undefined;
  if (identity && isAddressed && to === undefined)
    throw new Refusal("send requires --to. To answer, give the sender's address.");
  if (!isAddressed || to === undefined) throw new Refusal('send requires --from --to --type');
  const mailSet = identity?.mailSet ?? mailSetOf(environment);
  if (identity && mailboxName(from) !== identity.name)
    throw new Refusal(`you are ${identity.name}, and cannot send as ${from}. Leave out --from.`);

  const [body = '', ...strayWords] = flags.names().includes('body')
    ? [flags.text('body') ?? '', ...flags.words]
    : flags.words;
  const [ticket, pr, head] = ['ticket', 'pr', 'head'].map((name) => flags.text(name));
  const letter = checkDraft({ from, to, type, body, ticket, pr, head });
  flags.value('body');
  const options = { rate: rateLimit(environment), beforeStoring: identity ? undefined : importFor };
  admit?.(letter);
  const store = openStore();
  const recipient = { mailSet, name: letter.content.to };
  const meant = meantName(store, recipient);
  const sent = sendMail(store, mailSet, letter, options);
  const absence = absenceOf(store, recipient);

  const warnings = ignored(strayWords, 'Quote the whole body.');
  if (absence) warnings.push(absence);
  if (meant) warnings.push(`this is the first mail to ${recipient.name}. Did you mean ${meant}?`);
  if (letter.wasCut) warnings.push(`the body was cut to ${MAX_MAIL_BODY} characters. Send the rest separately.`);
  const unknown = flags.names().find((name) => !SEND_FLAGS.has(name) && flags.text(name));
  if (unknown && body === '') warnings.push(`the body is empty: --${unknown} is unknown. Use --body.`);
  return {
    text: `sent ${sent.message.id}${sent.replaced ? ` (replaced ${sent.replaced})` : ''}`,
    json: sent,
    warnings,
  };
};

const inbox: Verb = (flags, defaults, openStore) => {
  const mailbox = chosenMailbox(flags.text('mailbox') ?? flags.text('to'), defaults, 'inbox requires --mailbox');
  const from = flags.text('from');
  const filter = {
    unread: flags.has('unread'),
    type: flags.value('type'),
    ticket: flags.value('ticket'),
    from: from === undefined ? undefined : mailboxName(from),
    limit: wholeLimit(flags.value('limit') ?? '0'),
  };
  const messages = listMail(caughtUp(openStore(), mailbox, defaults), mailbox, filter);
  if (flags.has('newest-first')) messages.reverse();
  return { text: messages.map(messageLine).join('\n') || EMPTY, json: messages };
};

const show: Verb = (flags, defaults, openStore) => {
  const mailbox = chosenMailbox(flags.text('mailbox'), defaults, 'show requires --mailbox');
  const id = flags.value('id');
  const store = caughtUp(openStore(), mailbox, defaults);
  const message = id ? findMail(store, mailbox, id) : listMail(store, mailbox, { unread: true, limit: 1 })[0];
  if (id && !message) throw new Refusal(`message not found: ${id}`);
  const warnings = ignored(flags.words, 'Name a message with --id.');
  return { text: message ? messageLine(message) : EMPTY, json: message, warnings };
};

const ack: Verb = (flags, defaults, openStore) => {
  const missing = 'ack requires --mailbox and --id';
  const ids = flags.all('id');
  if (ids.length === 0) throw new Refusal(missing);
  const mailbox = chosenMailbox(flags.text('mailbox'), defaults, missing);
  const acked = ackMail(caughtUp(openStore(), mailbox, defaults), mailbox, ids);
  if (acked.length === 0) throw new Refusal('no matching unacked messages');
  const warnings = ignored(flags.words, 'Give --id before each id.');
  return { text: `acked ${acked.join(' ')}`, json: { acked }, warnings };
};

const VERBS = new Map(Object.entries({ send, inbox, show, ack }));

function chosenMailbox(typed: string | undefined, { environment, identity }: MailDefaults, missing: string): Mailbox {
  const name = typed ?? identity?.name ?? defaultMailbox(environment);
  if (name === undefined) throw new Refusal(missing);
  if (!identity) return { mailSet: mailSetOf(environment), name: mailboxName(name) };
  if (mailboxName(name) === identity.name) return identity;
  throw new Refusal(`you are ${identity.name}, and cannot open the mailbox ${name}. Leave out --mailbox.`);
}

function caughtUp(store: Store, mailbox: Mailbox, { identity }: MailDefaults): Store {
  if (!identity) importFor(store, mailbox);
  return store;
}

function wholeLimit(text: string): number {
  const limit = Number(text);
  if (Number.isSafeInteger(limit) && limit >= 0) return limit;
  throw new Refusal(`--limit must be a whole number, or 0 for all (not ${text})`);
}

function ignored(words: string[], remedy: string): string[] {
  return words.length > 0 ? [`ignored "${words.join(' ')}". ${remedy}`] : [];
}

/** Text that only begins with dashes, such as "--force fails" or a rule of `---`, is a value. */
const FLAG = /^--([A-Za-z_][\w.-]*)(?:=(.*))?$/s;
const SWITCHES = new Set(['json', 'unread', 'newest-first', 'notify']);

/** The arguments after a subcommand, read as pi-fleet reads them: any flag is accepted, and repeats accumulate. */
export class Flags {
  readonly words: string[] = [];
  /** Null stands for a flag that was given no value. */
  readonly #values = new Map<string, (string | null)[]>();

  constructor(argv: readonly string[]) {
    for (let index = 0; index < argv.length; index++) {
      const word = argv[index] ?? '';
      if (word === '--') {
        this.words = this.words.concat(argv.slice(index + 1));
        break;
      }
      const [, name, attached] = FLAG.exec(word) ?? [];
      if (name === undefined) {
        this.words.push(word);
        continue;
      }
      const takesNext = attached === undefined && !SWITCHES.has(name) && isValue(argv[index + 1]);
      const values = this.#values.get(name) ?? [];
      values.push((takesNext ? argv[++index] : attached) ?? null);
      this.#values.set(name, values);
    }
  }

  names(): string[] {
    return [...this.#values.keys()];
  }

  /** Whether the flag is there, other than with an empty value. */
  has(name: string): boolean {
    return this.#values.get(name)?.some((value) => value !== '') ?? false;
  }

  all(name: string): string[] {
    return this.#values.get(name)?.map((value) => value ?? '') ?? [];
  }

  /** Undefined unless it `has` the flag. One with no value gives the empty text. */
  text(name: string): string | undefined {
    return this.has(name) ? this.all(name).join(',') : undefined;
  }

  /** For a flag whose missing value no later check would notice. */
  value(name: string): string | undefined {
    if (this.#values.get(name)?.includes(null))
      throw new Refusal(`--${name} needs a value. Write one that starts with -- as --${name}=VALUE.`);
    return this.text(name);
  }
}

function isValue(word: string | undefined): boolean {
  return word !== undefined && word !== '--' && !FLAG.test(word);
}

const USAGE = `fleet-mail: mail between workers, their leads and the conductor

Commands (each takes --json):
  send   --from BOX --to BOX --type ${MAIL_TYPES.join('|')}
         [--ticket T] [--pr URL] [--head SHA] [--body TEXT]
  inbox  --mailbox BOX [--unread] [--type TYPE] [--ticket T] [--from BOX] [--limit N] [--newest-first]
  show   --mailbox BOX [--id ID]      that message, or else the last unread one
  ack    --mailbox BOX --id ID...     marks as read; give --id once for each message

Routes:
  worker, reviewer, ac-verifier  to a lead
  NAME-project-lead              to the conductor, a worker or another lead
  conductor                      to a lead
Any role may carry a name, as in worker:login.

A status needs --ticket, and replaces the sender's unread status for that ticket.

Environment:
  FLEET_MAIL_FROM            the default --from and --mailbox
  FLEET_MAIL_TO              the default --to
  FLEET_LEAD_MAILBOX         the lead: --to and --mailbox, where those two are unset
  FLEET_PROJECT_KEY          the same, as KEY-project-lead
  FLEET_MAIL_RATE_LIMIT      messages to one recipient in a window, statuses aside (30)
  FLEET_MAIL_RATE_WINDOW_MS  that window (60000)
  PI_FLEET_HOME              which set of mailboxes (~/.pi-fleet)`;

export function messageLine(message: MailMessage): string {
  const { id, acked, ts, from, to, body } = message;
  const labels = (['type', 'ticket', 'pr', 'head'] as const).flatMap((name) =>
    message[name] ? [`${name}=${message[name]}`] : [],
  );
  return [id, acked ? '[acked]' : '[unread]', ts, `${from}→${to}`, ...labels, body].join(' ');
}
