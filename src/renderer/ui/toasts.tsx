import { X } from 'lucide-react';
import { create } from 'zustand';
import { messageOf } from '../../shared/errors.ts';
import { useRoute, type Route } from '../navigation/route.ts';
import { IconButton } from './button.tsx';
import { Notice } from './notice.tsx';

const SUCCESS_SHOWN_MS = 5000;

interface Toast {
  tone: 'done' | 'failed';
  message: string;
}

const useToast = create<{ toast: Toast | null }>(() => ({ toast: null }));

function dismiss(toast: Toast): void {
  if (useToast.getState().toast === toast) useToast.setState({ toast: null });
}

export function announce(message: string): void {
  const toast: Toast = { tone: 'done', message };
  useToast.setState({ toast });
  setTimeout(() => dismiss(toast), SUCCESS_SHOWN_MS);
}

/** For work that has no form to show its failure in. A failure stays until it is dismissed, or the person moves on. */
export function attempt(work: Promise<unknown>): void {
  work.catch((error: unknown) => useToast.setState({ toast: { tone: 'failed', message: messageOf(error) } }));
}

const PLACE: (keyof Route)[] = [
  'workspace',
  'view',
  'sessionId',
  'runId',
  'leaderId',
  'workflow',
  'taskId',
  'changesOf',
];

useRoute.subscribe((route, before) => {
  const { toast } = useToast.getState();
  const hasOpenedDialog = route.overlay !== null && route.overlay !== before.overlay;
  if (toast?.tone === 'failed' && (hasOpenedDialog || PLACE.some((key) => route[key] !== before[key]))) dismiss(toast);
});

export function Toasts() {
  const { toast } = useToast();
  return (
    <div className="toasts" role="status" data-tone={toast?.tone}>
      {toast && (
        <Notice
          tone={toast.tone}
          actions={toast.tone === 'failed' && <IconButton icon={X} label="Dismiss" onClick={() => dismiss(toast)} />}
        >
          {toast.message}
        </Notice>
      )}
    </div>
  );
}
