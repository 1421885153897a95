import { ArrowLeft, ChevronDown, GitCommitHorizontal, GitPullRequest } from 'lucide-react';
import { useState } from 'react';
import { z } from 'zod';
import { INBOX_PAGE, ticketOf, type MailAgent, type ThreadAddress } from '../../shared/inbox.ts';
import { CONDUCTOR, MAIL_TYPES, type MailMessage } from '../../shared/mail.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { onKeys } from '../ui/keys.ts';
import { Failure } from '../ui/notice.tsx';
import { Pager } from '../ui/pager.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { openWorkspace } from '../navigation/destinations.ts';
import { showRun, showSession, useRoute } from '../navigation/route.ts';
import { Link } from '../prose/prose.tsx';
import { copy, Copyable } from '../ui/copy.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { keepInView } from '../ui/keep-in-view.ts';
import { When } from '../ui/time.tsx';
import { useAction } from '../engine/use-action.ts';
import { Menu } from '../ui/menu.tsx';
import {
  ackLabel,
  ackWarning,
  focusSoon,
  nameOf,
  REPLY_ID,
  showThreads,
  THREAD_ID,
  threadKey,
  threadTitle,
  useInbox,
  useOffset,
} from './inbox-state.ts';
import { TypePill } from './marks.tsx';
import { AbsenceNote, BodyField, DEFAULT_TYPE, excessOf } from './mail-fields.tsx';
import { replyChoices } from './recipients.ts';

export function ThreadPane({ address, foundId }: { address: ThreadAddress; foundId: string | null }) {
  const { mailbox, thread } = address;
  const { type, search } = useInbox();
  const [showsAll, setShowsAll] = useState(false);
  const isFiltered = !showsAll && Boolean(type ?? search);
  const selection = { ...address, ...(isFiltered && { type, search }) };
  const { offset, turns } = useOffset(INBOX_PAGE, selection);
  const { data, error } = useQuery('mail.thread', { ...selection, offset });
  const [isSeeking, setIsSeeking] = useState(foundId !== null);
  if (isSeeking && data) {
    const { older } = turns(data.more);
    if (older && !data.rows.some(({ id }) => id === foundId)) older();
    else setIsSeeking(false);
  }

  function ackShown() {
    if (data) attempt(call('mail.ackAll', { ...selection, upTo: data.upTo }));
    focusSoon(THREAD_ID);
  }

  const keys = onKeys({
    a: mailbox === CONDUCTOR ? ackShown : undefined,
    r: () => focusSoon(REPLY_ID),
    Escape: () => showThreads(),
  });
  return (
    <section className="inbox-thread" aria-label="Thread" onKeyDown={keys}>
      <header className="row">
        <span className="inbox-narrow">
          <IconButton icon={ArrowLeft} label="Back to the threads" onClick={() => showThreads()} />
        </span>
        <h2 className="grow clip" title={threadTitle(thread)}>
          {threadTitle(thread)}
        </h2>
        <Button disabled={!data?.unacked} onClick={ackShown}>
          {ackLabel(isFiltered ? 'Ack matches' : 'Ack thread', mailbox)}
        </Button>
      </header>
      <div id={THREAD_ID} className="inbox-scroll stack" role="group" aria-label="Messages" tabIndex={0}>
        {mailbox !== CONDUCTOR && <p className="small muted">{ackWarning(mailbox)}</p>}
        {isFiltered && (
          <p className="small muted">
            Only what matches the filter is shown.{' '}
            <button type="button" className="link" onClick={() => setShowsAll(true)}>
              Show the whole thread
            </button>
          </p>
        )}
        <Failure message={error} />
        {data?.rows.map((message) => (
          <MessageCard key={message.position} address={address} message={message} isFound={message.id === foundId} />
        ))}
        <Pager {...turns(data?.more)} />
      </div>
      <ReplyForm address={address} messages={data?.rows ?? []} />
    </section>
  );
}

/** A link shows where it really leads: the host in ASCII, and no user name that could pass for one. */
function PullRequest({ pr }: { pr: string }) {
  const url = URL.parse(pr);
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') return <bdi className="clip">{spellOut(pr)}</bdi>;
  return <Link href={url.href}>{url.host + url.pathname}</Link>;
}

function Head({ head }: { head: string }) {
  if (!/^[\da-f]{7,64}$/i.test(head)) return <bdi className="mono clip">{spellOut(head)}</bdi>;
  return (
    <button
      type="button"
      className="mono"
      title={`Copy ${head}`}
      onClick={() => copy({ what: 'the head', text: head })}
    >
      {head.slice(0, 10)}
    </button>
  );
}

interface Props {
  address: ThreadAddress;
  message: MailMessage;
  isFound: boolean;
}

function MessageCard({ address, message, isFound }: Props) {
  const { mailSet, mailbox } = address;
  const { id, from, to, type, body, pr, head, ts, acked } = message;
  const shownBody = body.split(/\r?\n/).map(spellOut).join('\n');
  const canAck = to === mailbox && !acked;

  function ack() {
    attempt(call('mail.ack', { mailSet, mailbox, id }));
    focusSoon(THREAD_ID);
  }

  return (
    <article
      ref={isFound ? keepInView : undefined}
      aria-current={isFound}
      className="card mail stack tight"
      aria-label={`${type} from ${nameOf(from)}`}
      data-unread={canAck && type}
    >
      <div className="row mail-heading">
        <TypePill message={message} />
        <span className="grow small">
          <MailboxName mailSet={mailSet} mailbox={from} />{' '}
          <span className="muted">
            → <MailboxName mailSet={mailSet} mailbox={to} />
          </span>
        </span>
        <span className="figure muted">
          <When at={Date.parse(ts)} />
        </span>
      </div>
      <Copyable what="the message" text={shownBody}>
        <p className="verbatim mail-body">{shownBody}</p>
      </Copyable>
      <div className="row wrap small muted">
        {pr && (
          <span className="row mail-fact">
            <GitPullRequest role="img" aria-label="PR" />
            <PullRequest pr={pr} />
          </span>
        )}
        {head && (
          <span className="row mail-fact">
            <GitCommitHorizontal role="img" aria-label="head" />
            <Head head={head} />
          </span>
        )}
        <span className="mail-state">
          {canAck ? (
            <Button {...deliberate(ack)}>{ackLabel('Ack', mailbox)}</Button>
          ) : acked ? (
            'acked'
          ) : (
            'not acked yet'
          )}
        </span>
      </div>
    </article>
  );
}

async function showAgent({ workspace, sessionId, rootId, runId }: MailAgent): Promise<void> {
  if (workspace !== useRoute.getState().workspace) await openWorkspace(workspace);
  if (runId) showRun(runId, rootId, sessionId);
  else showSession({ id: sessionId, runId: null });
}

/** A built-in agent's name leads to its conversation, or to its pane in a run. */
function MailboxName({ mailSet, mailbox }: { mailSet: string; mailbox: string }) {
  const { data: agent } = useQuery('mail.agent', { mailSet, mailbox });
  if (!agent) return <bdi>{nameOf(mailbox)}</bdi>;
  return (
    <button type="button" className="link" title={`Open ${agent.title}`} onClick={() => attempt(showAgent(agent))}>
      {mailbox}
    </button>
  );
}

const draftSchema = z.object({ to: z.string(), type: z.enum(MAIL_TYPES), body: z.string() });
type Draft = z.infer<typeof draftSchema>;

/** A draft keeps its recipient, whoever writes to the thread meanwhile. */
const repliesByThread = storedDrafts('reply', draftSchema);

function ReplyForm({ address, messages }: { address: ThreadAddress; messages: MailMessage[] }) {
  const { mailSet, mailbox } = address;
  const key = threadKey(address);
  const ticket = ticketOf(address.thread) ?? '';
  const { leads, outOfReach } = replyChoices(messages);
  const [draft = { to: leads[0] ?? '', type: DEFAULT_TYPE, body: '' }, setDraft] = useDraft(repliesByThread, key);
  const { to, type, body } = draft;
  const { run, busy, error } = useAction();
  if (!to) return null;

  const change = (changed: Partial<Draft>) => setDraft({ ...draft, ...changed });
  const canSend = body.trim() !== '' && excessOf(body) <= 0;

  async function send() {
    const sent = await call('mail.send', { mailSet, ticket, ...draft });
    setDraft();
    const showsHere = threadKey(sent) === key || (mailbox === to && ticket !== '');
    if (!showsHere) announce(`Sent to ${to}. You will find it in your own mailbox.`);
  }

  const types = MAIL_TYPES.filter((choice) => ticket !== '' || choice !== 'status');
  return (
    <div className="inbox-reply stack tight">
      <Failure message={error} />
      {outOfReach && (
        <p className="small muted">
          You can write only to leads, so not to {spellOut(outOfReach)}. Its lead can pass your reply on.
        </p>
      )}
      <AbsenceNote mailSet={mailSet} to={to} />
      <BodyField
        id={REPLY_ID}
        aria-label="Reply"
        placeholder="Reply as the conductor"
        readOnly={busy}
        value={body}
        onChange={(text) => change({ body: text })}
        onSend={() => canSend && run(send)}
      />
      <div className="row">
        <Menu
          items={leads.map((lead) => ({ label: lead, checked: lead === to, onSelect: () => change({ to: lead }) }))}
        >
          <Button look="ghost" data-shrinks>
            <span className="clip">To {to}</span>
            <ChevronDown />
          </Button>
        </Menu>
        <Menu
          items={types.map((choice) => ({
            label: choice,
            detail: choice === 'ask' || choice === 'blocker' ? 'Wakes an idle agent' : undefined,
            checked: choice === type,
            onSelect: () => change({ type: choice }),
          }))}
        >
          <Button look="ghost">
            as {type}
            <ChevronDown />
          </Button>
        </Menu>
        <span className="grow" />
        <Button look="primary" disabled={busy || !canSend} onClick={() => run(send)}>
          Send reply
        </Button>
      </div>
    </div>
  );
}
