import { DiscardDialog } from '../changes/discard-dialog.tsx';
import { ShippingDialog } from '../changes/shipping.tsx';
import { FileDialog } from '../files/file-dialog.tsx';
import { AckAllDialog, NewMailDialog } from '../inbox/mail-dialogs.tsx';
import { CancelLeaderDialog } from '../leaders/leader-actions.tsx';
import { BudgetDialog } from '../limits/limit-dialogs.tsx';
import { useRoute } from '../navigation/route.ts';
import { Palette } from '../palette/palette.tsx';
import { ShortcutsDialog } from '../palette/shortcuts.tsx';
import { ReviewDialog } from '../review/review-dialog.tsx';
import { CompareDialog } from '../runs/compare-dialog.tsx';
import { ForkDialog } from '../runs/fork-dialog.tsx';
import { RoundChangesDialog } from '../runs/past-changes.tsx';
import { CancelDialog } from '../runs/run-actions.tsx';
import { SearchDialog } from '../search/search-dialog.tsx';
import { NewSeatDialog } from '../seats/new-seat-dialog.tsx';
import { CloseSeatDialog } from '../seats/seat-actions.tsx';
import { ContextDialog } from '../sessions/context.tsx';
import { ArchiveDialog, DeleteDialog, RenameDialog } from '../sessions/session-dialogs.tsx';
import { NewTaskDialog } from '../tasks/new-task-dialog.tsx';
import { CancelTaskDialog } from '../tasks/task-page.tsx';
import { RewindDialog } from '../transcript/rewind-dialog.tsx';
import { InstallDialog } from '../workflows/install-dialog.tsx';
import { TrustDialog } from '../workspaces/trust-dialog.tsx';
import { ProblemsDialog } from '../workspaces/workspace-notices.tsx';

export function Overlays() {
  const overlay = useRoute((place) => place.overlay);
  if (!overlay) return null;
  switch (overlay.kind) {
    case 'palette':
      return <Palette />;
    case 'search':
      return <SearchDialog start={overlay.query} />;
    case 'shortcuts':
      return <ShortcutsDialog />;
    case 'trust':
      return <TrustDialog />;
    case 'context':
      return <ContextDialog />;
    case 'problems':
      return <ProblemsDialog />;
    case 'review':
      return <ReviewDialog runId={overlay.runId} />;
    case 'cancel':
      return <CancelDialog runId={overlay.runId} />;
    case 'fork':
      return <ForkDialog runId={overlay.runId} from={overlay.from} />;
    case 'compare':
      return <CompareDialog runId={overlay.runId} otherId={overlay.otherId} />;
    case 'roundChanges':
      return <RoundChangesDialog runId={overlay.runId} round={overlay.round} />;
    case 'cancelLeader':
      return <CancelLeaderDialog leader={overlay.leader} />;
    case 'cancelTask':
      return <CancelTaskDialog taskId={overlay.taskId} />;
    case 'budget':
      return <BudgetDialog sessionId={overlay.sessionId} />;
    case 'archive':
      return <ArchiveDialog />;
    case 'rewind':
      return <RewindDialog sessionId={overlay.sessionId} messageId={overlay.messageId} />;
    case 'rename':
      return <RenameDialog session={overlay.session} />;
    case 'delete':
      return <DeleteDialog session={overlay.session} />;
    case 'discard':
      return <DiscardDialog id={overlay.id} path={overlay.path} />;
    case 'ship':
      return <ShippingDialog id={overlay.id} withPullRequest={overlay.withPullRequest} />;
    case 'task':
      return <NewTaskDialog />;
    case 'seat':
      return <NewSeatDialog taskId={overlay.taskId} />;
    case 'closeSeat':
      return <CloseSeatDialog seat={overlay.seat} running={overlay.running} />;
    case 'mail':
      return <NewMailDialog />;
    case 'ackAll':
      return <AckAllDialog />;
    case 'install':
      return <InstallDialog folder={overlay.folder} />;
    case 'file':
      return <FileDialog sessionId={overlay.sessionId} path={overlay.path} line={overlay.line} />;
  }
}
