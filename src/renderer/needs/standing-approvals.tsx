import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { Button } from '../ui/button.tsx';
import { When } from '../ui/time.tsx';
import { attempt } from '../ui/toasts.tsx';

export function StandingApprovals({ workspace }: { workspace: string }) {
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
