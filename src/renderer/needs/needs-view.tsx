import { BellOff } from 'lucide-react';
import { use } from 'react';
import { isRequest, type Need } from '../../shared/needs.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { openDestination } from '../navigation/destinations.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { Button } from '../ui/button.tsx';
import { Empty, Page } from '../ui/page.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { When } from '../ui/time.tsx';
import { attempt } from '../ui/toasts.tsx';
import { NeedsContext, useWorkspace } from '../workspaces/workspace-context.ts';
import { ShellStatus } from './consent.tsx';
import { ModelNotice, NeedButton, RequestCard } from './need-cards.tsx';

export function NeedsView() {
  const needs = use(NeedsContext);
  const { path } = useWorkspace();
  return (
    <Page title="Needs you">
      {needs.length === 0 ? (
        <Empty icon={BellOff} title="Nothing needs you">
          Reviews, held checkpoints, questions, approvals and spent budgets wait here, from every workspace. You get a
          notification for each.
        </Empty>
      ) : (
        <ul className="list">
          {needs.map((need) => (
            <Entry key={need.id} need={need} />
          ))}
        </ul>
      )}
      <StandingApprovals workspace={path} />
      <ShellStatus workspace={path} />
    </Page>
  );
}

/** Which work it is about: several runs of one workflow ask in the same words. */
function Origin({ need }: { need: Need }) {
  const { workspace, sessionId, rootId, runId, createdAt } = need;
  const isNamedAlready = isRequest(need) && sessionId === rootId;
  const { path } = useWorkspace();
  const { data: root } = useQuery('sessions.view', { sessionId: rootId }, 'nothing');
  const show = () =>
    attempt(openDestination({ workspace, sessionId: runId ? rootId : sessionId, runId, needId: null }));
  return (
    <p className="row muted small">
      <span className="figure">
        <When at={createdAt} />
      </span>
      {root && (
        <button type="button" className="link clip" title="Show this work" onClick={show}>
          {isNamedAlready ? 'Show the conversation' : sessionLabel(root)}
        </button>
      )}
      {workspace !== path && (
        <span className="clip" title={workspace}>
          In {workspace}
        </span>
      )}
    </p>
  );
}

function Entry({ need }: { need: Need }) {
  const origin = <Origin need={need} />;
  if (need.kind === 'model' || isRequest(need)) {
    const Card = isRequest(need) ? RequestCard : ModelNotice;
    return (
      <li>
        <Card need={need} origin={origin} />
      </li>
    );
  }
  return (
    <li className="row">
      <StatusIcon status="needs_you" />
      <div className="grow">
        <strong>{need.title}</strong>
        <p className="muted">{need.detail}</p>
        {origin}
      </div>
      {(need.kind === 'run_budget' || need.kind === 'session_budget') && (
        <Button look="ghost" onClick={() => attempt(call('needs.dismiss', { needId: need.id }))}>
          Dismiss
        </Button>
      )}
      <NeedButton need={need} />
    </li>
  );
}

function StandingApprovals({ workspace }: { workspace: string }) {
  const { data: approvals = [] } = useQuery('needs.allowed', { workspace });
  if (approvals.length === 0) return null;
  return (
    <section className="stack tight" aria-label="Always allowed">
      <h2>Always allowed in this workspace</h2>
      <p className="muted small">Agents run these in the sandbox without asking.</p>
      <ul className="list">
        {approvals.map(({ id, label, createdAt }) => (
          <li key={id} className="row">
            <span className="grow verbatim">{label}</span>
            <span className="figure muted">
              <When at={createdAt} />
            </span>
            <Button look="ghost" onClick={() => attempt(call('needs.revoke', { workspace, approvalId: id }))}>
              Revoke
            </Button>
          </li>
        ))}
      </ul>
    </section>
  );
}
