import { useEffect, useEffectEvent, useState } from 'react';
import {
  describeFetch,
  describeTest,
  type AgentAccount,
  type AgentOffer,
  type ModelView,
} from '../../shared/models.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { Button } from '../ui/button.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { announce } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

/** The installed agents that are not among the models yet, and those whose entry lacks its adapter. */
export function AgentOffers({ onAdded }: Pick<OfferProps, 'onAdded'>) {
  const { models } = useWorkspace();
  const isListed = ({ agent }: AgentOffer) => models.some(({ baseUrl }) => baseUrl === `acp:${agent}`);
  const { data: agents = [] } = useQuery('models.agents', {}, 'disk');
  const offers = agents.filter((offer) => (isListed(offer) ? !offer.isFetched : offer.isInstalled));
  if (offers.length === 0) return null;
  return (
    <ul className="list" aria-label="Agents on this machine">
      {offers.map((offer) => (
        <Offer key={offer.agent} offer={offer} isListed={isListed(offer)} onAdded={onAdded} />
      ))}
    </ul>
  );
}

interface OfferProps {
  offer: AgentOffer;
  isListed: boolean;
  onAdded: (label: string) => void;
}

function Offer({ offer, isListed, onAdded }: OfferProps) {
  const { agent, label, isFetched } = offer;
  const { run, busy, error } = useAction();
  const action = isListed ? `Fetch the adapter of ${label}` : `Use ${label}`;
  return (
    <li className="row" aria-busy={busy}>
      <div className="grow">
        <p>
          <strong>{label}</strong> {isListed ? 'lacks its adapter.' : 'is on this machine, and needs no key here.'}
        </p>
        {!isFetched && <p className="muted small">{describeFetch(offer)}</p>}
        <Failure message={error} />
      </div>
      <Button disabled={busy} onClick={() => run(() => call('models.addAgent', { agent }).then(() => onAdded(label)))}>
        {busy ? 'Fetching…' : action}
      </Button>
    </li>
  );
}

/** Asking starts the agent, so one that the workspace defines waits for a click. */
export function AccountLine({ id, source }: Pick<ModelView, 'id' | 'source'>) {
  const workspace = useWorkspace().path;
  const [account, setAccount] = useState<AgentAccount>();
  const { run, busy, error } = useAction();
  const ask = () => run(() => call('models.account', { workspace, id }).then(setAccount));
  const test = () =>
    run(() => call('models.testAgent', { workspace, id }).then((tested) => announce(describeTest(tested))));
  const askAtFirst = useEffectEvent(() => source !== 'workspace' && ask());
  useEffect(() => void askAtFirst(), []);

  if (busy) return <p className="muted small">Waiting for its answer…</p>;
  const trouble = error ?? (account?.isSignedOut ? account.description : undefined);
  const again = (
    <button type="button" className="link" onClick={ask}>
      {account || error ? 'Ask again' : 'Show its account'}
    </button>
  );
  return trouble ? (
    <Notice tone="attention">
      {trouble} {again}
    </Notice>
  ) : (
    <p className="muted small">
      {account && `${account.description} · `}
      {again} ·{' '}
      <button type="button" className="link" onClick={test}>
        Test with one call
      </button>
    </p>
  );
}
