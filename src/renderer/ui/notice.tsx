import { Check, CircleX, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = { attention: TriangleAlert, failed: CircleX, done: Check, quiet: Info };

interface Props {
  tone: keyof typeof ICONS;
  actions?: ReactNode;
  children: ReactNode;
}

export function Notice({ tone, actions, children }: Props) {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone}>
      <div className="notice-message">
        <Icon className={tone} />
        <div className="notice-text">{children}</div>
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

export function Failure({ message }: { message: string | undefined }) {
  if (!message) return null;
  return (
    <div role="alert">
      <Notice tone="failed">{message}</Notice>
    </div>
  );
}
