import { ExternalLink, GitCommitHorizontal, GitPullRequestArrow } from 'lucide-react';
import { useEffect, useId, useRef, useState } from 'react';
import { z } from 'zod';
import { create } from 'zustand';
import type { ChangeSet } from '../../shared/changes.ts';
import { messageOf } from '../../shared/errors.ts';
import { listFiles } from '../../shared/format.ts';
import {
  describeShipment,
  factsOf,
  type PullRequestPlan,
  type Shipment,
  type ShippingPlan,
} from '../../shared/shipping.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { closeOverlay, openOverlay } from '../navigation/route.ts';
import type { Action } from '../palette/actions.ts';
import { Button } from '../ui/button.tsx';
import { CopyButton } from '../ui/copy.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { storedDrafts, useDraft } from '../ui/drafts.ts';
import { Facts } from '../ui/facts.tsx';
import { Field, TextArea } from '../ui/field.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { seenIn } from './review-state.ts';
import { isOneOfSeveral } from './steps.tsx';
import './shipping.css';

const TYPING_PAUSE_MS = 350;

const askToShip = (id: string, withPullRequest: boolean) => openOverlay({ kind: 'ship', id, withPullRequest });
const openLink = (url: string) => attempt(call('desktop.openLink', { url }));

/** For the palette. */
export function shippingActions(id: string): Action[] {
  return [
    { label: 'Commit the changes on a branch…', onSelect: () => askToShip(id, false) },
    { label: 'Open a pull request…', onSelect: () => askToShip(id, true) },
  ];
}

export function ShippingButtons({ id }: { id: string }) {
  return (
    <>
      <Button icon={GitCommitHorizontal} title="Commit…" onClick={() => askToShip(id, false)}>
        <span className="shipping-label">Commit…</span>
      </Button>
      <Button icon={GitPullRequestArrow} title="Pull request…" onClick={() => askToShip(id, true)}>
        <span className="shipping-label">Pull request…</span>
      </Button>
    </>
  );
}

/** The sets that are being committed or pushed. That goes on when its dialog is closed. */
const useUnderWay = create<Record<string, boolean>>(() => ({}));

function StopButton({ id }: { id: string }) {
  return <Button onClick={() => attempt(call('shipping.stop', { id }))}>Stop</Button>;
}

interface NoticeProps {
  set: ChangeSet;
  shipment: Shipment | null | undefined;
  isNext: boolean;
}

export function ShipmentNotice({ set, shipment, isNext }: NoticeProps) {
  const { id } = set;
  const busyId = useUnderWay((underWay) =>
    [id, set.sessionId, ...set.steps.map((step) => step.id)].find((one) => underWay[one]),
  );
  if (busyId)
    return (
      <Notice tone="quiet" actions={<StopButton id={busyId} />}>
        Waiting for git…
      </Notice>
    );
  if (!shipment) return null;
  const { url, isOpened, hasChanged, lacksApplied, pushedTo } = shipment;
  const isBehind = hasChanged || !pushedTo;
  const commitAgain = pushedTo ? 'Commit and push…' : 'Commit again…';
  const actions = (
    <>
      {isBehind && !isOneOfSeveral(set) && (
        <Button
          look={isNext ? 'primary' : 'plain'}
          onClick={() => askToShip(id, isOpened || !hasChanged || !!pushedTo)}
        >
          {isOpened ? 'Update the pull request…' : hasChanged ? commitAgain : 'Push…'}
        </Button>
      )}
      {url && (
        <Button
          look={isNext && !isBehind ? 'primary' : 'ghost'}
          icon={ExternalLink}
          title={url}
          onClick={() => openLink(url)}
        >
          {isOpened ? `Pull request #${url.split('/').at(-1)}` : 'Open the pull request'}
        </Button>
      )}
      {url && <CopyButton what="the address" text={url} />}
    </>
  );
  return (
    <div role="status">
      <Notice tone={hasChanged || lacksApplied ? 'attention' : 'done'} actions={actions}>
        {describeShipment(shipment)}
      </Notice>
    </div>
  );
}

const editedTexts = storedDrafts('shipping', z.object({ text: z.string() }));

/** A text that starts as the draft. What the person types outlasts the dialog, until it has been used. */
function useEdited(id: string, name: string, draft?: string) {
  const [edited, setEdited] = useDraft(editedTexts, `${id} ${name}`);
  return {
    isEdited: edited !== undefined,
    value: edited?.text ?? draft ?? '',
    onChange: (text: string) => setEdited(text === draft ? undefined : { text }),
    forget: () => setEdited(),
  };
}

function TextField({ label, edited, rows }: { label: string; edited: ReturnType<typeof useEdited>; rows: number }) {
  const id = useId();
  return (
    <div className="field">
      <div className="row">
        <label className="grow" htmlFor={id}>
          {label}
        </label>
        {edited.isEdited && (
          <button type="button" className="link small" onClick={edited.forget}>
            Use the draft
          </button>
        )}
      </div>
      <TextArea id={id} className="mono" rows={rows} value={edited.value} onChange={edited.onChange} />
    </div>
  );
}

type Route = Partial<Pick<PullRequestPlan, 'remote' | 'into'>>;

function RouteFields({
  plan,
  route,
  onChange,
}: {
  plan: PullRequestPlan;
  route: Route;
  onChange: (route: Route) => void;
}) {
  const remoteField = (label: string, key: 'remote' | 'into') => (
    <label key={key} className="field">
      <span>{label}</span>
      <select
        className="input"
        value={route[key] ?? plan[key]}
        onChange={({ target }) => onChange({ ...route, [key]: target.value })}
      >
        {plan.remotes.map((name) => (
          <option key={name}>{name}</option>
        ))}
      </select>
    </label>
  );
  return plan.remotes.length > 1 && [remoteField('Push to', 'remote'), remoteField('Into', 'into')];
}

function Checkbox({ label, value, onChange }: { label: string; value: boolean; onChange: (value: boolean) => void }) {
  return (
    <label className="row">
      <input type="checkbox" checked={value} onChange={({ target }) => onChange(target.checked)} />
      {label}
    </label>
  );
}

export function ShippingDialog({ id, withPullRequest }: { id: string; withPullRequest: boolean }) {
  const branch = useEdited(id, 'branch');
  const base = useEdited(id, 'base');
  const [route, setRoute] = useState<Route>({});
  const [withEdits, setWithEdits] = useState(false);
  const [isDraft, setIsDraft] = useState(false);
  const [tries, setTries] = useState(0);
  const [answer, setAnswer] = useState<{ question?: string; plan?: ShippingPlan; refusal?: string }>({});
  const form = useRef<HTMLFormElement>(null);
  const seen = useRef(seenIn(id));
  const { run, error } = useAction();
  const busy = useUnderWay((underWay) => underWay[id] ?? false);

  const pullRequest = withPullRequest ? { ...route, base: base.value.trim() || undefined } : undefined;
  const choices = { id, branch: branch.value.trim() || undefined, withEdits, pullRequest };
  const question = JSON.stringify({ ...choices, tries });
  const isTyping = branch.isEdited || base.isEdited;
  // The plan is made again only after the person acts, so that it never changes while they read it.
  useEffect(() => {
    let isCurrent = true;
    const plan = () =>
      call('shipping.plan', { ...(JSON.parse(question) as typeof choices), seen: seen.current }).then(
        (made) => {
          seen.current = made.seen ?? seen.current;
          if (isCurrent) setAnswer({ question, plan: made });
        },
        (failure: unknown) => isCurrent && setAnswer((last) => ({ ...last, question, refusal: messageOf(failure) })),
      );
    const timer = setTimeout(() => void plan(), isTyping ? TYPING_PAUSE_MS : 0);
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [question, isTyping]);

  const { plan } = answer;
  const message = useEdited(id, 'message', plan?.commit?.message);
  const title = useEdited(id, 'title', plan?.pullRequest?.title);
  const body = useEdited(id, 'body', plan?.pullRequest?.body);
  const obstacle = answer.refusal ?? plan?.obstacle;
  const isReady = answer.question === question && !obstacle && !busy;

  async function ship({ stamp, commit }: ShippingPlan) {
    const texts = { message: message.value, title: title.value, body: body.value };
    useUnderWay.setState({ [id]: true });
    try {
      const { done, failure, url, isOpened } = await call('shipping.ship', { ...choices, ...texts, stamp, isDraft });
      if (commit) message.forget();
      if (failure) throw new Error(`${done.join(' ')} ${failure}`);
      for (const text of withPullRequest ? [branch, base, title, body] : [branch]) text.forget();
      if (withPullRequest && url && !isOpened) openLink(url);
      // Under an open dialog, Changes says what was done.
      if (form.current) closeOverlay();
      else announce(done.join(' '));
    } catch (failure) {
      // A push goes on when its dialog is closed.
      if (!form.current) attempt(Promise.reject(failure));
      throw failure;
    } finally {
      useUnderWay.setState({ [id]: false });
      setTries(tries + 1);
    }
  }

  const { usesGh = true, hasSite = true } = plan?.pullRequest ?? {};
  const pushing = usesGh ? 'Push and open pull request' : hasSite ? 'Push and go to the site' : 'Push';
  return (
    <Dialog
      wide
      title={withPullRequest ? (hasSite ? 'Open a pull request' : 'Commit and push') : 'Commit on a branch'}
      description="Your folder, its index and its branch stay as they are, and the changes stay staged."
      onClose={closeOverlay}
    >
      <div className="dialog-form">
        <form ref={form} className="dialog-body stack shipping" onSubmit={(event) => event.preventDefault()}>
          {!answer.question && <p className="muted">Looking at your repository…</p>}
          {plan && (
            <>
              <div className="shipping-names">
                <Field
                  label="Branch"
                  className="mono"
                  value={branch.isEdited ? branch.value : plan.branch}
                  onChange={branch.onChange}
                />
                {plan.pullRequest && <RouteFields plan={plan.pullRequest} route={route} onChange={setRoute} />}
                {plan.pullRequest?.hasSite && (
                  <Field
                    label="Base branch"
                    className="mono"
                    value={base.isEdited ? base.value : plan.pullRequest.base}
                    onChange={base.onChange}
                  />
                )}
              </div>
              {obstacle && (
                <div role="alert">
                  <Notice tone="attention">{obstacle}</Notice>
                </div>
              )}
              {plan.entangled.length > 0 && (
                <Checkbox
                  label={`Include my uncommitted edits to ${listFiles(plan.entangled)}`}
                  value={withEdits}
                  onChange={setWithEdits}
                />
              )}
              {!obstacle && <Facts facts={factsOf(plan)} />}
              {plan.warnings.map((warning) => (
                <Notice key={warning} tone="attention">
                  {warning}
                </Notice>
              ))}
              {plan.notes.length > 0 && (
                <ul className="muted small">
                  {plan.notes.map((note) => (
                    <li key={note}>{note}</li>
                  ))}
                </ul>
              )}
              {plan.commit && <TextField label="Commit message" edited={message} rows={5} />}
              {plan.pullRequest?.hasSite && (
                <>
                  <Field label="Title" value={title.value} onChange={title.onChange} />
                  <TextField label="Body" edited={body} rows={5} />
                </>
              )}
            </>
          )}
        </form>
        <Failure message={plan ? error : answer.refusal} />
        <div className="dialog-footer">
          <div className="grow">
            {plan?.pullRequest?.usesGh && <Checkbox label="Open as a draft" value={isDraft} onChange={setIsDraft} />}
          </div>
          {busy && <StopButton id={id} />}
          <Button onClick={closeOverlay}>{busy ? 'Hide' : 'Cancel'}</Button>
          <Button look="primary" disabled={!isReady} onClick={() => plan && run(() => ship(plan))}>
            {busy ? 'Working…' : withPullRequest ? pushing : 'Commit'}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
