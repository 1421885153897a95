import { roleOf } from '../../shared/mail.ts';
import { SEAT_PROGRAMS, type SeatOffer, type SeatProgram } from '../../shared/seats.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { useMailSets } from '../inbox/inbox-state.ts';
import { LeadField } from '../inbox/mail-fields.tsx';
import { closeOverlay } from '../navigation/route.ts';
import { showSeat } from '../terminals/dock-state.ts';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { lookOf } from './look.ts';

/** Until its tab has been drawn and measured. */
const FIRST_SIZE = { cols: 80, rows: 24 };

interface Props {
  taskId?: string | undefined;
}

const orders = unstoredDrafts<{
  program: SeatProgram;
  command: string;
  name: string;
  lead: string;
  inWorktree: boolean;
}>();

function SeatForm({ taskId, offer }: Props & { offer: SeatOffer }) {
  const workspace = useWorkspace().path;
  const [ownSet] = useMailSets().sets;
  const { presets, worktrees } = offer;
  const [draft, setDraft] = useDraft(orders, `${workspace} ${taskId}`);
  const typed = draft ?? {
    program: (taskId && presets[0]) || 'shell',
    command: '',
    name: offer.name,
    lead: offer.lead,
    inWorktree: taskId !== undefined,
  };
  const { program, command, name, lead, inWorktree } = typed;
  const change = (changed: Partial<typeof typed>) => setDraft({ ...typed, ...changed });
  const isLead = roleOf(name.trim()) === 'project-lead';
  const programs: SeatProgram[] = ['shell', ...presets, 'command'];
  const isPreset = program !== 'shell' && program !== 'command';

  async function open() {
    const order = { workspace, taskId, name, lead, program, command, inWorktree, look: lookOf(FIRST_SIZE) };
    showSeat((await call('seats.open', order)).id);
  }

  return (
    <DialogForm action="Open seat" onSubmit={open} onFinish={setDraft} onClose={closeOverlay}>
      <Notice tone="attention">
        Unsandboxed. It runs as you, on your real files and network, with no review and no budget.
      </Notice>
      <Choices
        legend="Runs"
        options={programs.map((value) => ({ value, label: SEAT_PROGRAMS[value] }))}
        value={program}
        onChange={(chosen) => change({ program: chosen })}
      />
      {program === 'command' && (
        <Field label="Command" className="mono" value={command} onChange={(text) => change({ command: text })} />
      )}
      <p className="muted small">
        {isPreset
          ? `It is handed the mail rules${taskId ? ' and the task' : ''}.`
          : `For an agent, the mail rules are in $QUARTERDECK_BRIEFING${taskId ? ' and the task in $QUARTERDECK_PROMPT' : ''}.`}
      </p>
      <Field
        label="Name and mailbox"
        hint={
          isLead
            ? 'A lead writes to you and to its workers.'
            : 'Such as worker:parser, reviewer:api or api-project-lead.'
        }
        value={name}
        onChange={(text) => change({ name: text })}
        autoFocus
      />
      {!isLead && (
        <LeadField
          mailSet={ownSet?.mailSet ?? ''}
          label="Its lead"
          hint="A seat, a chat or a leader. If nobody has this name, read its mail in the Inbox."
          value={lead}
          onChange={(text) => change({ lead: text })}
        />
      )}
      <Choices
        legend="Works in"
        options={[
          { value: 'workspace', label: 'The workspace', disabled: taskId !== undefined },
          { value: 'worktree', label: 'A git worktree of its own', disabled: worktrees === null },
        ]}
        value={inWorktree ? 'worktree' : 'workspace'}
        onChange={(place) => change({ inWorktree: place === 'worktree' })}
      />
      <p className="muted small verbatim">
        {inWorktree && worktrees ? `On its own branch from your last commit, under ${worktrees}` : workspace}
        {worktrees === null && '\nA worktree needs a git repository with a commit.'}
      </p>
    </DialogForm>
  );
}

export function NewSeatDialog({ taskId }: Props) {
  const { data: offer, error } = useQuery('seats.offer', { workspace: useWorkspace().path, taskId }, 'nothing');
  return (
    <Dialog
      title={taskId ? `Open ${taskId} in a seat` : 'New seat'}
      description="A real terminal with a mailbox. In it, the window’s Ctrl shortcuts need Shift too."
      onClose={closeOverlay}
    >
      {offer ? (
        <SeatForm taskId={taskId} offer={offer} />
      ) : (
        <div className="dialog-body">
          {error ? <Failure message={error} /> : <p className="muted">Looking for installed agents…</p>}
        </div>
      )}
    </Dialog>
  );
}
