import {
  Anchor,
  Bot,
  Cpu,
  Gauge,
  MessageSquare,
  Play,
  RotateCw,
  SquarePen,
  Workflow,
  type LucideIcon,
} from 'lucide-react';
import { use, useRef } from 'react';
import { formatAmount, formatNumber, formatSpend, formatTokens } from '../../shared/format.ts';
import type { SessionView } from '../../shared/sessions.ts';
import type { Spend } from '../../shared/spend.ts';
import type { ProfileView } from '../../shared/profiles.ts';
import { isRequest } from '../../shared/needs.ts';
import { Composer } from '../composer/composer.tsx';
import type { SlashCommand } from '../composer/slash-commands.ts';
import { call } from '../engine/bridge.ts';
import { usePaged } from '../engine/use-paged.ts';
import { useQuery } from '../engine/use-query.ts';
import { showRun, showTask, showView, useRoute } from '../navigation/route.ts';
import { sessionLabel } from '../navigation/session-menu.tsx';
import { ShellPill } from '../needs/consent.tsx';
import { showSettings } from '../settings/settings-route.ts';
import { Transcript } from '../transcript/transcript.tsx';
import { Button, IconButton } from '../ui/button.tsx';
import { Menu } from '../ui/menu.tsx';
import { Notice } from '../ui/notice.tsx';
import { RehearsalPill } from '../ui/status.tsx';
import { attempt } from '../ui/toasts.tsx';
import { NeedsContext, useWorkspace } from '../workspaces/workspace-context.ts';
import { FirstJobs, useIsUnused } from '../workspaces/first-steps.tsx';
import { composerKey, moveUnsentText, restoreUnsentText } from '../composer/unsent.ts';
import { focusComposer } from '../navigation/focus.ts';
import { Empty } from '../ui/page.tsx';
import { ConversationChanges } from '../changes/changes-bar.tsx';
import { LeftOverAnswers, ModelNotice, NeedButton, RequestCard } from '../needs/need-cards.tsx';
import { agentName } from './agent-name.ts';
import { choicesIn, choose, sendMessage, startNewSession, useNextChoices } from './choices.ts';
import { AUTO_EFFORT, restore, sessionCommands } from './session-actions.ts';
import './sessions.css';

function OwnSpend({ spend }: { spend: Spend }) {
  return (
    <span className="figure muted" title={`This agent’s own calls: ${formatSpend(spend)}`}>
      {spend.estimated && 'about '}
      {formatAmount(spend)}
      {spend.assumed && ' assumed'}
    </span>
  );
}

/** As after a deletion from a terminal. What was being typed for it goes along. */
function Unavailable({ sessionId, reason }: { sessionId: string; reason: string }) {
  const { path } = useWorkspace();
  function startAfresh() {
    moveUnsentText(sessionId, composerKey(path, null));
    startNewSession();
  }
  return (
    <div role="alert">
      <Notice tone="attention" actions={<Button onClick={startAfresh}>Go on in a new session</Button>}>
        {reason}
      </Notice>
    </div>
  );
}

export function Conversation() {
  const workspace = useWorkspace();
  const sessionId = useRoute((place) => place.sessionId);
  const { data: session, error } = useQuery('sessions.view', sessionId ? { sessionId } : null);
  const next = choicesIn(workspace, useNextChoices());
  const { profile = 'default', model = workspace.defaultModel, effort } = session ?? next;
  const profileView = workspace.profiles.find(({ name }) => name === profile);
  const skills = useQuery(
    'context.skills',
    { workspace: workspace.path, sessionId: sessionId ?? undefined },
    sessionId ? 'store' : 'disk',
  );
  const own = sessionCommands(workspace);
  const callable = (skills.data ?? []).filter((skill) => !own.some(({ name }) => name === skill.name));
  const commands = [...own, ...callable.map(({ name, description }) => ({ name, detail: description }))];
  const hasBusyChildren = session?.status === 'working' && session.runId === null;
  const isBusy = session && (session.state === 'working' || hasBusyChildren || session.pending.length > 0);
  const transcript = useRef<HTMLDivElement>(null);

  function send(text: string) {
    // The transcript is reversed, so 0 is its newest line.
    transcript.current?.scrollTo({ top: 0 });
    return sendMessage(workspace, text);
  }

  return (
    <section className="conversation" aria-label="Conversation">
      <header className="bar">
        <h2 className="clip">{session?.role === 'child' ? sessionLabel(session) : agentName(profile)}</h2>
        {(session ?? profileView)?.grants.includes('workflow') && (
          <span className="pill workflow-grant" title="This agent can ask you to run a workflow">
            <Workflow /> workflow
          </span>
        )}
        {session && (session.rehearsal ? <RehearsalPill /> : <ShellPill shell={session.shell} />)}
        <span className="grow" />
        {session && !session.rehearsal && session.spend.tokens > 0 && <OwnSpend spend={session.spend} />}
        {session && !session.rehearsal && <ContextMeter context={session.context} />}
        <IconButton icon={SquarePen} label="New session" onClick={startNewSession} />
      </header>
      {session ? (
        <Transcript key={session.id} ref={transcript} session={session}>
          {session.state === 'failed' && <AfterFailure session={session} />}
        </Transcript>
      ) : (
        <div className="page-body stack">
          {sessionId ? (
            error && <Unavailable sessionId={sessionId} reason={error} />
          ) : (
            <NewSession profile={profileView} />
          )}
        </div>
      )}
      <div className="conversation-foot stack tight">
        <SessionNotices session={session} />
        <Composer
          sessionId={sessionId}
          agent={agentName(profile)}
          model={model}
          commands={commands}
          onSend={send}
          onStop={
            isBusy ? () => attempt(call('sessions.cancel', { sessionId: session.id, answersQueued: true })) : undefined
          }
        >
          {session?.rehearsal ? (
            <span className="muted small clip">An offline stand-in answers here</span>
          ) : (
            <ChoiceChips commands={own} current={{ agent: profile, model, effort: effort ?? AUTO_EFFORT }} />
          )}
        </Composer>
      </div>
    </section>
  );
}

/** The ways on from a failed turn. A task's agent fails with its task, whose page says why. */
function AfterFailure({ session: { id: sessionId, isOutOfSteps } }: { session: SessionView }) {
  const { rows: tasks = [] } = usePaged('tasks.list', useWorkspace().path);
  const task = tasks.find(({ agent }) => agent?.sessionId === sessionId);
  const isTaskShown = useRoute((place) => place.view === 'tasks' && place.taskId === task?.id);
  if (isTaskShown) return null;
  return (
    <div className="row">
      {task ? (
        <Button onClick={() => showTask(task)}>Show the task</Button>
      ) : (
        <>
          <Button icon={isOutOfSteps ? Play : RotateCw} onClick={() => attempt(call('sessions.resume', { sessionId }))}>
            {isOutOfSteps ? 'Continue' : 'Try again'}
          </Button>
          <Button look="ghost" onClick={() => showSettings(isOutOfSteps ? 'Limits' : 'Models')}>
            {isOutOfSteps ? 'Change the limit' : 'Check models'}
          </Button>
        </>
      )}
    </div>
  );
}

/** How much of the model's context window the conversation takes. */
function ContextMeter({ context: { tokens, window } }: Pick<SessionView, 'context'>) {
  if (tokens === 0) return null;
  if (window === null) {
    return (
      <span className="pill" title="Tokens in the context. Give the model a context_window to see its share.">
        context {formatTokens(tokens)}
      </span>
    );
  }
  const percent = Math.min(100, Math.round((tokens / window) * 100));
  return (
    <span
      className="pill"
      role="meter"
      aria-label="Context"
      aria-valuenow={percent}
      title={`Context: ${formatNumber(tokens)} of ${formatNumber(window)} tokens. It is compacted before it overflows.`}
    >
      context {percent}%
    </span>
  );
}

const ICONS: Record<string, LucideIcon> = { agent: Bot, model: Cpu, effort: Gauge };

interface Props {
  commands: SlashCommand[];
  /** The value in force, by the name of the command that sets it. */
  current: Record<string, string | null>;
}

function ChoiceChips({ commands, current }: Props) {
  return commands.map(({ name, detail: purpose, options, run }) => {
    const Icon = ICONS[name];
    if (!Icon || !options?.length) return null;
    const chosen = current[name] ?? `no ${name}`;
    const items = options.map(({ value, detail }) => ({
      label: value,
      detail,
      checked: value === chosen,
      onSelect: () => run?.(value),
    }));
    return (
      <Menu key={name} heading={purpose} items={items}>
        <button
          type="button"
          className="pill"
          name={name}
          title={`${name}: ${chosen}`}
          aria-label={`${name}: ${chosen}`}
        >
          <Icon />
          {name === 'effort' && <span className="chip-name">effort: </span>}
          <span className="clip">{chosen}</span>
        </button>
      </Menu>
    );
  });
}

const EXAMPLE = 'Use the audit workflow to review the latest changes. Explain the work and cost before running it.';

function writeExample(workspace: string): void {
  restoreUnsentText(composerKey(workspace, null), EXAMPLE);
  focusComposer();
}

function NewSession({ profile }: { profile: ProfileView | undefined }) {
  const { path, models } = useWorkspace();
  const hasModel = models.length > 0;
  const isAlone = useRoute(({ view }) => view === null || view === 'conversation');
  const isUnused = useIsUnused();
  if (isUnused === undefined) return null;
  if (profile?.grants.includes('workflow')) {
    return (
      <Empty
        icon={Anchor}
        title={`Give ${agentName(profile.name)} a job`}
        actions={
          <>
            <Button onClick={() => writeExample(path)}>Write an example</Button>
            <Button onClick={() => showView('workflows')}>Browse workflows</Button>
          </>
        }
      >
        Name a workflow and what to aim it at. You review the rounds and the cost before any leader starts.
      </Empty>
    );
  }
  if (isUnused && hasModel && isAlone) return <FirstJobs />;
  return (
    <Empty
      icon={MessageSquare}
      title="Ask about this workspace"
      actions={
        <Button icon={Anchor} onClick={() => choose({ profile: 'admiral' })}>
          Select Admiral
        </Button>
      }
    >
      Agents work in a sandbox and never write to your files. To put a team of them on a workflow, talk to Admiral.
    </Empty>
  );
}

/** What stands between this session and its next step. It appears without taking the focus. */
function SessionNotices({ session }: { session: SessionView | undefined }) {
  const { models } = useWorkspace();
  const needs = use(NeedsContext).filter((need) => need.sessionId === session?.id || need.rootId === session?.id);
  const isQueueShown = useRoute((place) => place.view === 'needs');
  const shownRun = useRoute((place) => (place.view === 'runs' ? place.runId : null));
  const runId = session?.runId;
  // The run's own view is where these are answered.
  const notShown = needs.filter(
    (need) => !isRequest(need) && (need.kind === 'review' || need.runId === null || need.runId !== shownRun),
  );
  return (
    <div className="stack tight session-notices" aria-live="polite">
      {models.length === 0 && (
        <Notice tone="quiet" actions={<Button onClick={() => showView('start')}>Connect a model</Button>}>
          No model yet. <code>$</code> lines and rehearsals work without one.
        </Notice>
      )}
      {models.length > 0 && session?.rehearsal && (
        <Notice tone="quiet" actions={<Button onClick={startNewSession}>Start a real session</Button>}>
          No model answers in a rehearsal.
        </Notice>
      )}
      {!isQueueShown && needs.filter(isRequest).map((need) => <RequestCard key={need.id} need={need} />)}
      {session && <LeftOverAnswers rootId={session.rootId} />}
      {notShown.map((need) =>
        need.kind === 'model' ? (
          !isQueueShown && <ModelNotice key={need.id} need={need} />
        ) : (
          <Notice key={need.id} tone="attention" actions={<NeedButton need={need} />}>
            <strong>{need.title}</strong>
          </Notice>
        ),
      )}
      {session?.status === 'paused' && needs.length === 0 && (
        <Notice
          tone="attention"
          actions={<Button onClick={() => attempt(call('sessions.resume', { sessionId: session.id }))}>Resume</Button>}
        >
          Paused. Nothing is lost.
        </Notice>
      )}
      {session?.archived && (
        <Notice tone="quiet" actions={<Button onClick={() => attempt(restore(session))}>Restore</Button>}>
          Archived. A new message restores it too.
        </Notice>
      )}
      {session && <ConversationChanges sessionId={session.id} />}
      {runId && runId !== shownRun && needs.length === 0 && (
        <Button look="ghost" onClick={() => showRun(runId, session.id)}>
          Show this session’s run
        </Button>
      )}
    </div>
  );
}
