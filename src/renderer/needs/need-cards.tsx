import { use, type ReactNode } from 'react';
import { z } from 'zod';
import { reachOf, type Need, type NeedKind, type Verdict } from '../../shared/needs.ts';
import { LeftOver } from '../composer/left-over.tsx';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { openNeed } from '../navigation/destinations.ts';
import { focusView } from '../navigation/focus.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { showSettings } from '../settings/settings-route.ts';
import { Prose } from '../prose/prose.tsx';
import { Button } from '../ui/button.tsx';
import { deliberate } from '../ui/deliberate.ts';
import { storedDrafts, useDraft, useDrafts } from '../ui/drafts.ts';
import { Exact } from '../ui/facts.tsx';
import { TextArea } from '../ui/field.tsx';
import { Menu } from '../ui/menu.tsx';
import { Failure } from '../ui/notice.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { attempt } from '../ui/toasts.tsx';
import { NeedsContext, useWorkspace } from '../workspaces/workspace-context.ts';
import { ConsentOffer } from './consent.tsx';
import './needs.css';

function NeedFrame({ title, children }: { title: string; children: ReactNode }) {
  return (
    <section className="request-card stack tight" aria-label={title}>
      <div className="row">
        <StatusIcon status="needs_you" />
        <strong className="grow">{title}</strong>
      </div>
      {children}
    </section>
  );
}

/** A question or an approval, answered in place. Nothing in it takes the focus. */
export function RequestCard({ need, origin }: { need: Need; origin?: ReactNode }) {
  return (
    <NeedFrame title={need.title}>
      {need.kind === 'approval' && <Asker sessionId={need.sessionId} />}
      {origin}
      <div className={`request-detail ${need.kind === 'approval' ? 'verbatim mono' : ''}`} tabIndex={0}>
        {need.kind === 'approval' ? <Exact text={need.detail} /> : <Prose text={need.detail} />}
      </div>
      {need.kind === 'question' ? <AnswerForm need={need} /> : <Verdicts need={need} />}
      {need.isOfflineCommand && (
        <ConsentOffer workspace={need.workspace} reason="Or answer once, for this and every later offline command." />
      )}
    </NeedFrame>
  );
}

/** A question's title names its asker already. */
function Asker({ sessionId }: { sessionId: string }) {
  const { data: session } = useQuery('sessions.view', { sessionId }, 'nothing');
  return <p className="muted small clip">Asked by {session ? `“${sessionLabel(session)}”` : 'an agent'}</p>;
}

const answers = storedDrafts('answer', z.string());
const keyOf = ({ rootId, id }: Need) => `${rootId} ${id}`;

/** What was typed for a conversation's questions that were then withdrawn, or answered elsewhere. */
export function LeftOverAnswers({ rootId }: { rootId: string }) {
  const open = new Set(use(NeedsContext).map(keyOf));
  return [...useDrafts(answers)]
    .filter(([key]) => key.startsWith(`${rootId} `) && !open.has(key))
    .map(([key, text]) => (
      <LeftOver key={key} text={text} sessionId={rootId} onDrop={() => answers.set(key, undefined)}>
        The question was closed before you sent this answer:
      </LeftOver>
    ));
}

function AnswerForm({ need }: { need: Need }) {
  const [text = '', setText] = useDraft(answers, keyOf(need));
  const { run, busy, error } = useAction();
  async function send() {
    // The question may close before the call returns, and the answer must not then look left over.
    setText();
    await call('needs.answer', { needId: need.id, text }).then(focusView, (failure: unknown) => {
      setText(text);
      throw failure;
    });
  }
  const answer = () => text.trim() && run(send);
  return (
    <>
      <div className="row">
        <TextArea
          className="grow"
          aria-label="Your answer"
          placeholder="Your answer"
          readOnly={busy}
          value={text}
          onChange={setText}
          onSend={answer}
        />
        <Button look="primary" disabled={busy || !text.trim()} onClick={answer}>
          Answer
        </Button>
      </div>
      <Failure message={error} />
    </>
  );
}

function Verdicts({ need }: { need: Need }) {
  const { run, error } = useAction();
  const give = (verdict: Verdict) =>
    deliberate(() => run(() => call('needs.decide', { needId: need.id, verdict }).then(focusView)));
  return (
    <>
      {need.always !== null && (
        <p className="muted small">
          Allowing it for longer covers{' '}
          <strong className="request-scope">
            <Exact text={need.always} />
          </strong>
        </p>
      )}
      <div className="row request-verdicts">
        <Button {...give('deny')}>Deny</Button>
        {need.canBeKept && (
          <Button title="In this workspace, until you revoke it in Needs you" {...give('workspace')}>
            Always allow
          </Button>
        )}
        {need.always !== null && (
          <Button title={`For every agent in this ${reachOf(need)}`} {...give('always')}>
            Allow for this {reachOf(need)}
          </Button>
        )}
        <Button look="primary" {...give('once')}>
          Allow once
        </Button>
      </div>
      <Failure message={error} />
    </>
  );
}

/** A model that cannot be used, with the ways on: another model, another key, or another try. */
export function ModelNotice({ need, origin }: { need: Need; origin?: ReactNode }) {
  const { models } = useWorkspace();
  const items = [
    ...models.map(({ id, baseUrl }) => ({
      label: `Go on with ${id}`,
      detail: baseUrl,
      onSelect: () => attempt(call('needs.switchModel', { needId: need.id, model: id })),
    })),
    { label: 'Add a model or a key…', onSelect: () => showSettings('Models') },
  ];
  return (
    <NeedFrame title={need.title}>
      <p>{need.detail}</p>
      {origin}
      <div className="row request-verdicts">
        <Menu items={items}>
          <Button>Change model</Button>
        </Menu>
        <Button look="primary" onClick={() => attempt(call('sessions.resume', { sessionId: need.rootId }))}>
          Resume
        </Button>
      </div>
    </NeedFrame>
  );
}

const VERBS: Record<NeedKind, string> = {
  review: 'Review',
  checkpoint: 'Decide',
  run_budget: 'Open',
  session_budget: 'Raise',
  model: 'Open',
  question: 'Answer',
  approval: 'Decide',
};

export function NeedButton({ need }: { need: Need }) {
  return (
    <Button look="primary" onClick={() => attempt(openNeed(need))}>
      {VERBS[need.kind]}
    </Button>
  );
}
