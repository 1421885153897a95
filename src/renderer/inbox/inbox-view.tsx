import { ChevronDown, Inbox, MailOpen, Plus, SearchX } from 'lucide-react';
import { useEffect, useState } from 'react';
import { messageOf } from '../../shared/errors.ts';
import { plural } from '../../shared/format.ts';
import { INBOX_PAGE, type ThreadSummary } from '../../shared/inbox.ts';
import { CONDUCTOR, MAIL_TYPES } from '../../shared/mail.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { Button } from '../ui/button.tsx';
import { Empty } from '../ui/page.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { moveAmongRows, onKeys } from '../ui/keys.ts';
import { useQuery } from '../engine/use-query.ts';
import { openOverlay } from '../navigation/route.ts';
import { Menu } from '../ui/menu.tsx';
import { Pager } from '../ui/pager.tsx';
import { When } from '../ui/time.tsx';
import { openNewMail } from './inbox-actions.ts';
import {
  ackLabel,
  clearFilter,
  focusOnArrival,
  nameOf,
  openThread,
  SEARCH_ID,
  showMailbox,
  showMailboxes,
  showThreads,
  threadKey,
  THREADS_ID,
  threadTitle,
  useInbox,
  useMailSets,
  useOffset,
} from './inbox-state.ts';
import { MailboxList, SearchBox } from './mailbox-list.tsx';
import { ThreadPane } from './thread-pane.tsx';
import { TypePill, UnreadPill } from './marks.tsx';
import './inbox.css';

const KEYS = onKeys({ '/': () => showThreads(SEARCH_ID), m: showMailboxes, n: openNewMail });

/** Takes in pi-fleet's files when it is shown, and says why if it cannot. */
function Import({ mailSet }: { mailSet: string }) {
  const [problem, setProblem] = useState<string>();
  useEffect(() => importInto(mailSet, setProblem), [mailSet]);
  if (!problem) return null;
  return (
    <div className="banners" role="alert">
      <Notice tone="failed" actions={<Button onClick={() => importInto(mailSet, setProblem)}>Try again</Button>}>
        {problem}
      </Notice>
    </div>
  );
}

function importInto(mailSet: string, report: (problem: string | undefined) => void): void {
  call('mail.import', { mailSet }).then(
    ([first, ...others]) =>
      report(others.length > 0 ? `${first} ${plural(others.length, 'other file')} cannot be read either.` : first),
    (error: unknown) => report(messageOf(error)),
  );
}

export function InboxView() {
  const { sets, mailSet, error } = useMailSets();
  const { mailbox, open, foundId, pane } = useInbox();
  useEffect(() => {
    if (mailSet) focusOnArrival();
  }, [mailSet]);
  return (
    <div className="page" onKeyDown={KEYS}>
      <header className="bar">
        <h1>Inbox</h1>
        <span className="row inbox-narrow inbox-choice">
          <Button
            look="ghost"
            aria-label={`Mailboxes: ${mailbox ?? 'All mailboxes'}`}
            aria-expanded={pane === 'mailboxes'}
            data-shrinks
            onClick={pane === 'mailboxes' ? () => showThreads() : showMailboxes}
          >
            <span className="clip">{mailbox ?? 'All mailboxes'}</span>
            <ChevronDown />
          </Button>
        </span>
        <span className="grow" />
        <Button icon={Plus} onClick={openNewMail}>
          New mail
        </Button>
      </header>
      <Failure message={error} />
      {mailSet && (
        <>
          <Import key={mailSet} mailSet={mailSet} />
          <div className="inbox" data-pane={pane}>
            <MailboxList mailSet={mailSet} sets={sets} />
            <ThreadList mailSet={mailSet} />
            {open ? (
              <ThreadPane key={`${threadKey(open)} ${foundId}`} address={open} foundId={foundId} />
            ) : (
              <div className="inbox-thread inbox-placeholder">
                <Empty icon={MailOpen} title="No thread is open">
                  J and K move, and Enter opens. In a thread, A acks and R replies.
                </Empty>
              </div>
            )}
          </div>
        </>
      )}
    </div>
  );
}

const PREVIEW_CHARACTERS = 200;
const EXAMPLE = 'fleet-mail send --from demo-project-lead \\\n  --to conductor --type ask --body "Ship it?"';

function ThreadRow({ summary, isOpen }: { summary: ThreadSummary; isOpen: boolean }) {
  const { mailbox, thread, message, unread } = summary;
  const isAmongAll = useInbox((inbox) => inbox.mailbox === null);
  const party = isAmongAll || message.to !== mailbox ? `to ${nameOf(message.to)}` : `from ${nameOf(message.from)}`;
  const preview = message.body.slice(0, PREVIEW_CHARACTERS).toWellFormed().replaceAll(/\s+/g, ' ');
  return (
    <li>
      <button
        type="button"
        className="entry"
        aria-current={isOpen}
        data-unread={unread > 0}
        onClick={() => openThread(summary)}
      >
        <span className="row">
          <bdi className="thread-title clip">{threadTitle(thread)}</bdi>
          <span className="grow" />
          <UnreadPill counts={summary} mailbox={mailbox} />
          <span className="figure muted">
            <When at={Date.parse(message.ts)} />
          </span>
        </span>
        <span className="row">
          <TypePill message={message} />
          <span className="clip small muted">{party}</span>
        </span>
        <bdi className="clip small">{spellOut(preview)}</bdi>
      </button>
    </li>
  );
}

function Filters({ canAck }: { canAck: boolean }) {
  const { mailbox, type, unread, search } = useInbox();
  const types = [null, ...MAIL_TYPES].map((choice) => ({
    label: choice ?? 'Any type',
    checked: choice === type,
    onSelect: () => useInbox.setState({ type: choice }),
  }));
  return (
    <div className="inbox-filters row wrap">
      <SearchBox
        id={SEARCH_ID}
        label="Search mail"
        value={search}
        onSearch={(text) => useInbox.setState({ search: text })}
      />
      <Menu items={types}>
        <Button data-active={type !== null}>
          {type ?? 'Any type'}
          <ChevronDown />
        </Button>
      </Menu>
      <Button aria-pressed={unread} data-active={unread} onClick={() => useInbox.setState({ unread: !unread })}>
        Unread
      </Button>
      {mailbox !== null && (
        <Button
          look="ghost"
          aria-label={ackLabel('Ack all', mailbox)}
          disabled={!canAck}
          onClick={() => openOverlay({ kind: 'ackAll' })}
        >
          Ack all
        </Button>
      )}
    </div>
  );
}

/** The sidebar counts every set, so its number must lead somewhere from this one. */
function UnreadElsewhere() {
  const { sets, mailSet } = useMailSets();
  const other = sets.find((set) => set.mailSet !== mailSet && set.unread > 0);
  if (!other) return null;
  return (
    <div className="row">
      <button
        type="button"
        className="link small"
        title={other.mailSet}
        onClick={() => showMailbox(CONDUCTOR, other.mailSet)}
      >
        {other.unread} unread in another set of mailboxes
      </button>
    </div>
  );
}

function NoThreads() {
  const { mailbox, type, unread, search } = useInbox();
  const everywhere = mailbox !== null && <Button onClick={() => showMailbox(null)}>Look in all mailboxes</Button>;
  if (type || unread || search) {
    const actions = (
      <>
        <Button onClick={clearFilter}>Clear the filter</Button>
        {everywhere}
      </>
    );
    return (
      <Empty icon={SearchX} title="Nothing matches" actions={actions}>
        A search looks in the text, ticket, names, PR and head.
      </Empty>
    );
  }
  return (
    <Empty icon={Inbox} title={mailbox === CONDUCTOR ? 'No mail for you' : 'No mail yet'} actions={everywhere}>
      Workers write to their lead, and leads to you, the conductor. To try it, run this in a seat, or in your own
      terminal:
      <code className="inbox-example">{EXAMPLE}</code>
    </Empty>
  );
}

function ThreadList({ mailSet }: { mailSet: string }) {
  const { mailbox, type, unread, search, open } = useInbox();
  const listing = { mailSet, mailbox, type, unread, search };
  const { offset, turns } = useOffset(INBOX_PAGE, listing);
  const { data, error } = useQuery('mail.threads', { ...listing, offset });
  return (
    <div id={THREADS_ID} className="inbox-threads" tabIndex={-1} onKeyDown={moveAmongRows}>
      <Filters canAck={Boolean(data?.unacked)} />
      <div className="inbox-scroll">
        <UnreadElsewhere />
        <Failure message={error} />
        {data?.rows.length === 0 && offset === 0 && <NoThreads />}
        <ul aria-label="Threads">
          {data?.rows.map((summary) => (
            <ThreadRow
              key={threadKey(summary)}
              summary={summary}
              isOpen={open !== null && threadKey(open) === threadKey(summary)}
            />
          ))}
        </ul>
        <Pager {...turns(data?.more)} />
      </div>
    </div>
  );
}
