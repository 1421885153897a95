// oxlint-disable max-lines -- The contract is one list, which is read and searched whole.
import type { Checks, Lapse } from './checks.ts';
import { z } from 'zod';
import {
  acceptedSchema,
  diffSideSchema,
  seenSchema,
  type ApplyOutcome,
  type ChangedFile,
  type ChangeSet,
  type ChangeSetSummary,
  type FileDiff,
  type Conflict,
} from './changes.ts';
import { hunkSchema, settlementSchema, type FileConflict, type Hunk } from './conflicts.ts';
import { MAX_COMMENT_CHARACTERS, type Recipient, type ReviewComment } from './comments.ts';
import type { Consent, ConsentTerms } from './consent.ts';
import {
  MAX_SEARCH_CHARACTERS,
  type MailAgent,
  type MailboxSummary,
  type MailSetSummary,
  type Paged,
  type ThreadAddress,
  type ThreadMessage,
  type ThreadSummary,
  type Unacked,
  type WaitingMail,
} from './inbox.ts';
import type { ContextView, SkillView } from './conventions.ts';
import { MAX_IMAGE_BYTES, type ImageBlock } from './images.ts';
import { inputRefusal } from './input-refusal.ts';
import { jsonSchema } from './json.ts';
import { MAIL_TYPES, MAX_MAIL_BODY } from './mail.ts';
import type { McpServerView, McpTest } from './mcp.ts';
import {
  connectionSchema,
  effortSchema,
  keyStorageSchema,
  type AgentAccount,
  type AgentOffer,
  type ConnectionTest,
  type KeyStorageOptions,
} from './models.ts';
import {
  verdictSchema,
  type Destination,
  type Need,
  type SessionBudget,
  type ShellChoice,
  type StandingApproval,
} from './needs.ts';
import type { Finding } from './findings.ts';
import { recipeSchema, type Reproduction } from './reproductions.ts';
import type { Problem } from './problems.ts';
import type { OwnMessage, RewindPreview } from './rewind.ts';
import type { LeaderView, Review, RunSummary, RunView } from './runs.ts';
import { DEFAULT_HITS, MAX_HITS, searchAreaSchema, type Hits } from './search.ts';
import {
  lookSchema,
  MAX_PASTE_CHARACTERS,
  orderSchema,
  type SeatOffer,
  type SeatOutput,
  type SeatView,
} from './seats.ts';
import {
  MAX_TITLE_CHARACTERS,
  type Retries,
  type SessionStatus,
  type SessionSummary,
  type SessionView,
  type TranscriptPage,
} from './sessions.ts';
import { entrySchema, scopeSchema, SETTING_KEYS, type SettingsView } from './settings.ts';
import {
  shippingChoicesSchema,
  shippingOrderSchema,
  type Shipment,
  type Shipped,
  type ShippingPlan,
} from './shipping.ts';
import { MAX_SPEND_DAYS, type SpendReport } from './spend-report.ts';
import { budgetSchema, limitsSchema, MAX_TOTAL_LEADERS, ratesSchema, type Rates } from './spend.ts';
import { MAX_LISTED_SESSIONS, prunableSchema, type Backup, type Pruned, type StorageView } from './storage.ts';
import { MAX_TASK_CHARACTERS, taskDriverSchema, type TaskPreview, type TaskSummary, type TaskView } from './tasks.ts';
import {
  MAX_LINE_CHARACTERS,
  type FolderEntry,
  type LineProgress,
  type Printed,
  type TerminalView,
} from './terminals.ts';
import { menuCommandSchema, themeSchema } from './window.ts';
import {
  installScopeSchema,
  roundChoicesSchema,
  type InstallPreview,
  type SaveOffer,
  type WorkflowEntry,
} from './workflows.ts';
import type {
  Activity,
  FileView,
  TakenAlong,
  WorkspaceActivity,
  WorkspaceMove,
  WorkspaceSummary,
  WorkspaceView,
} from './workspaces.ts';
import { editsSchema } from './steering.ts';
import { type Contest } from './attempts.ts';
import type { Comparison, ForkChoices } from './forks.ts';

export const MAX_INPUT_CHARACTERS = 1_000_000;
export const MAX_REASON_CHARACTERS = 1024;

class Declaration<Input, OnlyReads, Output = void> {
  /** This field has no value. It carries the output's type. */
  declare readonly output: Output;
  readonly input: Input;
  readonly onlyReads: OnlyReads;

  constructor(input: Input, onlyReads: OnlyReads) {
    this.input = input;
    this.onlyReads = onlyReads;
  }

  gives<Result>(): Declaration<Input, OnlyReads, Result> {
    return new Declaration(this.input, this.onlyReads);
  }
}

/** A query only reads. It answers at once, from one snapshot of the database, in which a write is an error. */
const query = <Input extends z.ZodType>(input: Input) => new Declaration(input, true as const);
/** An action may write, or wait. */
const action = <Input extends z.ZodType>(input: Input) => new Declaration(input, false as const);

const id = z.string().min(1).max(256);
const path = z.string().min(1).max(4096);
const offset = z.number().int().min(0).default(0);
const nothing = z.object({});
const inWorkspace = z.object({ workspace: path });
const page = inWorkspace.extend({
  limit: z.number().int().min(1).max(10_000),
  offset,
});
const session = z.object({ sessionId: id });
const ownMessage = session.extend({ messageId: z.number().int() });
const goingBack = ownMessage.extend({ keepFiles: z.boolean().default(false) });
const need = z.object({ needId: z.number().int() });
const message = z.string().trim().min(1).max(MAX_INPUT_CHARACTERS);
const script = z.string().min(1).max(MAX_LINE_CHARACTERS);
const run = z.object({ runId: id });
const leader = z.object({ leaderId: id });
/** The id of a session or a run. */
const checkCommands = z.array(z.string().trim().min(1).max(100_000)).max(100).optional();
const changeSet = z.object({ id });
/** Without paths, all of its files. A folder stands for the files in it, and the empty path for the top one. */
const twoRuns = run.extend({ otherId: id });
/** What one round changed, or the difference from one run's files to another's. */
const pastFiles = z.object({ of: z.union([run.extend({ round: id }), twoRuns]), paths: z.array(path).optional() });
const someFiles = changeSet.extend({ paths: z.array(z.string().max(4096)).optional() });
/** With `seen`, it is refused if any of them is not as it was shown. */
const changedFiles = changeSet.extend({
  paths: z.array(z.string().max(4096)).min(1).optional(),
  seen: seenSchema.optional(),
  /** Only these parts of the one file. It needs `seen`. */
  hunks: z.array(hunkSchema).min(1).optional(),
});
const commentText = z.string().trim().min(1).max(MAX_COMMENT_CHARACTERS);
/** `seen` is the line as the person saw it, by which it is found if an agent has moved it meanwhile. */
const newComment = changeSet.extend({
  path,
  side: diffSideSchema,
  line: z.number().int().min(1),
  seen: z.string().optional(),
  text: commentText,
});
const comment = changeSet.extend({ commentId: z.number().int() });
/** `key` is that of the file's conflict or of one hunk of it, as it was shown. Without one, it is the file as it is. */
const conflict = changeSet.extend({ path, key: z.string().max(100).optional() });
const task = inWorkspace.extend({ taskId: id });
/** The text of a task.toml. */
const taskFile = inWorkspace.extend({ text: z.string().max(MAX_TASK_CHARACTERS) });
const choices = roundChoicesSchema.optional();
const launch = inWorkspace.extend({ name: id, args: z.record(id, z.string()), choices });
const line = session.extend({ inputId: z.number().int() });
const search = inWorkspace.extend({ query: z.string().max(MAX_SEARCH_CHARACTERS) });
const inScope = inWorkspace.extend({ scope: scopeSchema });
const mcpServer = inWorkspace.extend({ name: id });
const seat = z.object({ seatId: id });
const seatTarget = orderSchema.pick({ workspace: true, taskId: true });
const mailName = z.string().min(1).max(4096);
const mailType = z.enum(MAIL_TYPES);
const inSet = z.object({ mailSet: mailName });
const inMailbox = inSet.extend({ mailbox: mailName });
const mailFilter = {
  search: z.string().trim().max(MAX_SEARCH_CHARACTERS).default(''),
  type: mailType.nullable().default(null),
};
const sessionChoices = { profile: id.optional(), model: id.optional(), effort: effortSchema.nullish() };

/** Everything a person can ask of the engine. */
export const engineCommands = {
  'workspaces.recent': action(nothing).gives<WorkspaceSummary[]>(),
  'workspaces.activity': query(nothing).gives<WorkspaceActivity[]>(),
  'workspaces.view': action(inWorkspace).gives<WorkspaceView>(),
  /** What a run's leaders or a session were given or, with neither, what a new session of that profile would be. */
  'context.view': query(
    inWorkspace.extend({ sessionId: id.optional(), runId: id.optional(), profile: id.optional() }),
  ).gives<ContextView>(),
  /** The skills that the person can call in that session, or in a new one. */
  'context.skills': query(inWorkspace.extend({ sessionId: id.optional() })).gives<SkillView[]>(),
  'workspaces.configuration': query(inWorkspace).gives<Pick<WorkspaceView, 'problems' | 'trust'>>(),
  /** What was interrupted or paused. A run's manager is not among the sessions. */
  'workspaces.unfinished': query(inWorkspace).gives<{
    runs: Pick<RunSummary, 'id' | 'managerId'>[];
    sessions: string[];
    tasks: string[];
  }>(),
  /** Remembers the folder, and gives the path that it had before, if work is still stored under that. */
  'workspaces.findMove': action(inWorkspace).gives<WorkspaceMove | null>(),
  'workspaces.trust': action(inWorkspace.extend({ fingerprint: id })),
  'workspaces.takeAlong': action(inWorkspace.extend({ from: path })).gives<TakenAlong>(),
  'workspaces.leaveBehind': action(z.object({ from: path })),
  'activity.view': query(nothing).gives<Activity>(),

  'models.keyStorage': action(nothing).gives<KeyStorageOptions>(),
  'models.discover': action(connectionSchema).gives<string[]>(),
  'models.test': action(connectionSchema.extend({ model: id })).gives<ConnectionTest>(),
  'models.add': action(
    connectionSchema.extend({
      model: id,
      keyStorage: keyStorageSchema,
      prices: ratesSchema.optional(),
      contextWindow: z.int().positive().optional(),
    }),
  ),
  /** Null when the model would be saved with a known price, or is local. */
  'models.assumedRates': query(connectionSchema.pick({ baseUrl: true }).extend({ model: id })).gives<Rates | null>(),
  'models.setPrices': action(z.object({ id, prices: ratesSchema })),
  'models.setKey': action(
    connectionSchema.pick({ baseUrl: true, key: true }).required().extend({ keyStorage: keyStorageSchema }),
  ),
  'models.remove': action(z.object({ id })),
  'models.setDefault': action(z.object({ id })),
  'models.agents': query(nothing).gives<AgentOffer[]>(),
  /** Fetches its adapter, which may take minutes. */
  'models.addAgent': action(z.object({ agent: id })).gives<{ id: string }>(),
  'models.account': action(inWorkspace.extend({ id })).gives<AgentAccount>(),
  'models.testAgent': action(inWorkspace.extend({ id })).gives<ConnectionTest>(),

  /** Top-level sessions, newest first. */
  'sessions.list': query(
    page.extend({ archived: z.boolean().default(false), search: z.string().max(256).default('') }),
  ).gives<SessionSummary[]>(),
  /** Its leaders and children at any depth, in the order of starting. */
  'sessions.descendants': query(session).gives<SessionSummary[]>(),
  'sessions.create': action(inWorkspace.extend(sessionChoices)).gives<{ sessionId: string }>(),
  /** The id of the session that a person means by an id or a name. */
  'sessions.find': query(inWorkspace.extend({ reference: z.string() })).gives<string>(),
  /** The conversation to continue, and the person's latest messages, newest first. */
  'sessions.recent': query(inWorkspace).gives<{ latest: string | null; messages: string[] }>(),
  /** Cheaper than the view, as it reads no settings. */
  'sessions.status': query(session).gives<SessionStatus>(),
  'sessions.view': query(session).gives<SessionView>(),
  'sessions.configure': action(session.extend(sessionChoices)),
  /** Gives the newest events if neither bound is set. */
  'sessions.transcript': query(
    session.extend({
      after: z.number().int().optional(),
      before: z.number().int().optional(),
      limit: z.number().int().min(1).max(500),
    }),
  ).gives<TranscriptPage>(),
  /** The waits for a model anywhere in a tree. Ask next time after the `latest` that this gave. */
  'sessions.retries': query(session.extend({ after: z.number().int().optional() })).gives<Retries>(),
  /** An outside agent's latest plan. */
  'sessions.plan': query(session).gives<string | null>(),
  /** What `chat wait` prints. Null while any of them has work left. */
  'sessions.answers': query(z.object({ sessionIds: z.array(id) })).gives<Printed | null>(),
  /** A prompt exactly as given, even if it starts with `$`. */
  'sessions.prompt': action(session.extend({ text: z.string() })),
  /** A prompt, or a script after `$`. To a running leader, a prompt is steering. */
  'sessions.send': action(session.extend({ text: message })),
  /** Ends the open turn and any `$` line, its children's too. A run that has started goes on. */
  /** With `answersQueued`, the messages that the person had queued behind the turn open the next one. */
  'sessions.cancel': action(session.extend({ answersQueued: z.boolean().default(false) })),
  /** Lets a paused session and its run go on, or tries a failed turn again. */
  'sessions.resume': action(session),
  /** Holds a top-level session and everything under it. */
  'sessions.pause': action(session),
  /** Ends that hold, and tries a failed synthesis again, but no other failed turn. */
  'sessions.unpause': action(session),
  'sessions.rename': action(session.extend({ title: z.string().trim().min(1).max(MAX_TITLE_CHARACTERS) })),
  'sessions.archive': action(session.extend({ archived: z.boolean() })),
  /** With its children, runs and staged changes. What it spent stays counted. */
  'sessions.delete': action(session),
  'sessions.budget': query(session).gives<SessionBudget>(),
  'sessions.raiseBudget': action(session.extend({ budget: budgetSchema })),
  /** A file as that session sees it. A relative path starts at /workspace. */
  'sessions.readFile': action(session.extend({ path })).gives<FileView>(),
  'sessions.listFolder': action(session.extend({ path })).gives<FolderEntry[]>(),

  'rewind.messages': query(session).gives<OwnMessage[]>(),
  'rewind.preview': query(ownMessage).gives<RewindPreview>(),
  /** With `seenEffects`, it is refused if more than that many things cannot be taken back. An archived copy keeps what was cut. */
  'rewind.back': action(goingBack.extend({ seenEffects: z.number().int().optional() })).gives<{ keptId: string }>(),
  'rewind.fork': action(goingBack).gives<{ sessionId: string }>(),

  'terminals.view': query(session).gives<TerminalView>(),
  'terminals.history': query(inWorkspace).gives<string[]>(),
  'terminals.isUnfinished': action(z.object({ script })).gives<boolean>(),
  /** Every name that the session's shell can run. */
  'terminals.commands': action(session).gives<string[]>(),
  'terminals.run': action(session.extend({ script })).gives<{ inputId: number }>(),
  /** Answers once the line has ended, or no longer waits on just `needId`. */
  'terminals.follow': action(line.extend({ needId: z.number().int().optional() })).gives<LineProgress>(),
  /** The latest output of a running script's real commands. Without a line, the script is the turn's. */
  'terminals.output': query(session.extend({ inputId: z.number().int().nullable() })).gives<string>(),
  /** Ends the session's `$` lines, and leaves its turn alone. */
  'terminals.interrupt': action(session),

  /** For `quarterdeck sh`, the person's own shell. Gives the session of that name, which it creates if need be. */
  'shell.open': action(inWorkspace.extend({ name: id.optional() })).gives<string>(),
  'shell.choice': action(session).gives<ShellChoice>(),
  /** What became of each line that was cut off since the session last finished one. */
  'shell.interrupted': query(session).gives<string[]>(),
  'shell.run': action(session.extend({ script: z.string(), stdin: z.string() })).gives<{ inputId: number }>(),
  'shell.progress': query(line).gives<{ hasEnded: boolean; isAsking: boolean }>(),
  /** All that the line printed, uncut. Null if it has not ended. */
  'shell.result': action(line).gives<Printed | null>(),

  'needs.list': query(nothing).gives<Need[]>(),
  'needs.answer': action(need.extend({ text: message })),
  'needs.decide': action(need.extend({ verdict: verdictSchema })),
  /** Resumes a tree that has paused on its model, with this one in its place. */
  'needs.switchModel': action(need.extend({ model: id })),
  /** Only for a budget entry: the others leave the queue by being answered. */
  'needs.dismiss': action(need),
  'needs.consent': action(inWorkspace).gives<Consent>(),
  /** It reads all of git's history. */
  'needs.consentTerms': action(inWorkspace).gives<ConsentTerms>(),
  'needs.decideConsent': action(inWorkspace.extend({ allow: z.boolean() })),
  'needs.allowed': query(inWorkspace).gives<StandingApproval[]>(),
  'needs.revoke': action(inWorkspace.extend({ approvalId: z.number().int() })),

  /** Takes base64, and gives the reference that stands for the image in a message or an arg. */
  'images.attach': action(z.object({ data: z.string().max(2 * MAX_IMAGE_BYTES) })).gives<string>(),
  /** Names the images of all unsent drafts, which keeps them. */
  'images.hold': action(z.object({ ids: z.array(id).max(10_000) })),
  'images.read': query(z.object({ id })).gives<ImageBlock | null>(),
  /** Says which of these models cannot see. Null stands for the default model. */
  'images.warning': query(inWorkspace.extend({ models: z.array(id.nullable()).max(256) })).gives<string | null>(),

  'workflows.list': query(inWorkspace).gives<WorkflowEntry[]>(),
  /** The problems of its files, and why it cannot run with these arguments. */
  'workflows.check': query(inWorkspace.extend({ name: z.string(), args: z.record(z.string(), z.string()) })).gives<{
    problems: Problem[];
    refusal: string | null;
  }>(),
  'workflows.preview': query(inWorkspace.extend({ folder: path })).gives<InstallPreview>(),
  /** Null unless Admiral wrote the run's workflow. */
  'workflows.saveOffer': query(run.extend({ choices })).gives<SaveOffer | null>(),
  /** Gives the folder. `replace` also allows it to hide another. */
  'workflows.save': action(run.extend({ choices, scope: installScopeSchema, replace: z.boolean() })).gives<string>(),
  'workflows.install': action(inWorkspace.extend({ folder: path, scope: installScopeSchema, replace: z.boolean() })),

  /** Opens a review under a new Admiral session. */
  /** With `sessionId`, it runs in that conversation, on top of what that has staged. */
  'runs.request': action(launch.extend({ sessionId: id.optional() })).gives<{ runId: string; managerId: string }>(),
  'runs.rehearse': action(launch).gives<{ runId: string; managerId: string }>(),
  'runs.findings': query(run).gives<Finding[]>(),
  /** Opens the review of an `implement` run in this run's conversation. With no numbers, it takes the confirmed findings. */
  'runs.fix': action(run.extend({ numbers: z.array(z.int().min(1)).max(1024), note: z.string() })).gives<{
    runId: string;
    managerId: string;
  }>(),
  'runs.list': query(page).gives<RunSummary[]>(),
  'runs.view': query(run).gives<RunView>(),
  /** Cheaper than the view. */
  'runs.status': query(run).gives<Pick<RunSummary, 'managerId' | 'status' | 'revision'> & { awaitsManager: boolean }>(),
  /** An action, as it stores the prices that have been given since the request. */
  'runs.review': action(run.extend({ choices })).gives<Review>(),
  'runs.approve': action(
    run.extend({ choices, limits: limitsSchema, hold: z.union([z.boolean(), z.array(z.string().max(256)).max(64)]) }),
  ),
  'runs.decline': action(run),
  'runs.decide': action(
    run.extend({
      revision: z.number().int(),
      action: z.enum(['continue', 'stop']),
      reason: z.string().trim().max(MAX_REASON_CHARACTERS),
      edits: editsSchema.default([]),
    }),
  ),
  /** Makes an open checkpoint the person's, so that Admiral cannot decide it while they change its plan. */
  'runs.takeCheckpoint': action(run.extend({ revision: z.number().int() })),
  'runs.setLimits': action(run.extend({ limits: limitsSchema })),
  'runs.resume': action(run.extend({ limits: limitsSchema })),
  'runs.attempts': query(run).gives<Contest[]>(),
  /** A null `attemptId` picks none, in the round at `position` or else the latest. Gives a sentence on what was picked. */
  'runs.pick': action(
    run.extend({ attemptId: id.nullable(), position: z.int().optional(), overwrite: z.boolean().default(false) }),
  ).gives<string>(),
  'runs.recheck': action(run),
  'runs.cancel': action(run),
  /** Asks again for a synthesis that was stopped. */
  'runs.synthesize': action(run),
  'runs.report': query(run.extend({ format: z.enum(['markdown', 'json']) })).gives<string>(),

  'forks.choices': query(run).gives<ForkChoices>(),
  'forks.request': action(
    run.extend({
      from: id,
      briefs: z.record(id, z.string()).optional(),
      choices: roundChoicesSchema.optional(),
      limits: limitsSchema.partial().optional(),
    }),
  ).gives<{ runId: string; managerId: string }>(),
  'forks.compare': query(twoRuns).gives<Comparison>(),
  'forks.files': query(pastFiles).gives<ChangedFile[]>(),
  'forks.diffs': query(pastFiles).gives<FileDiff[]>(),
  'forks.patch': query(pastFiles.extend({ binary: z.boolean() })).gives<Uint8Array>(),

  'leaders.view': query(leader).gives<LeaderView>(),
  'leaders.cancel': action(leader),
  'leaders.retry': action(leader),
  /** Retries all of them, or none. */
  'leaders.retryAll': action(z.object({ leaderIds: z.array(leader.shape.leaderId).max(MAX_TOTAL_LEADERS) })),
  /** Gives a sentence on what was kept. */
  'leaders.keepChanges': action(leader.extend({ overwrite: z.boolean().default(false) })).gives<string>(),

  /** Queries judge checks by the last look at the folder, so look before showing any. */
  'checks.look': action(inWorkspace).gives<{ tookMs: number }>(),
  'checks.view': query(changeSet).gives<{ checks: Checks | null; isChecking: boolean }>(),
  /** Runs a set's checks, and any `commands`, on its files as they would be applied now. `allowed` have been read by the person. */
  'checks.run': action(changeSet.extend({ commands: checkCommands, allowed: checkCommands })),
  'checks.stop': action(changeSet),
  /** By the id of a conversation, run or leader whose work is staged. */
  'checks.lapses': query(inWorkspace).gives<Record<string, Lapse | undefined>>(),
  /** Runs a reproduction that the person has been shown, on a run's files as they are now. It stores nothing. */
  'checks.reproduce': action(run.extend(recipeSchema.shape)).gives<Reproduction>(),

  'tasks.list': query(page).gives<TaskSummary[]>(),
  'tasks.view': query(task).gives<TaskView>(),
  /** The agents of these tasks, and of their reviewers. */
  'tasks.agents': query(z.object({ ids: z.array(id) })).gives<
    { taskId: string; sessionId: string; rootId: string }[]
  >(),
  /** What `task wait` prints, or `task drive` after its start. Null while any of them runs. */
  'tasks.results': query(z.object({ ids: z.array(id), afterStart: z.boolean() })).gives<Printed | null>(),
  'tasks.preview': query(taskFile).gives<TaskPreview>(),
  'tasks.start': action(taskFile.extend({ driver: taskDriverSchema, pipeline: z.boolean() })).gives<TaskSummary>(),
  /** Checks the folder that an outside agent worked in. */
  'tasks.verify': action(task.extend({ worktree: path })),
  'tasks.cancel': action(task),

  /** Those with staged changes or an apply to undo, newest first. */
  'changes.list': query(inWorkspace).gives<ChangeSetSummary[]>(),
  /** The set and the paths that a person means by what they typed. */
  'changes.find': query(inWorkspace.extend({ name: z.string(), paths: z.array(z.string()) })).gives<{
    id: string;
    paths: string[] | undefined;
  }>(),
  'changes.count': query(changeSet).gives<number>(),
  /** How many files deleting the session would lose. */
  'changes.countUnder': query(session).gives<number>(),
  'changes.view': query(someFiles).gives<ChangeSet>(),
  'changes.file': query(changeSet.extend({ path })).gives<FileDiff>(),
  'changes.diffs': query(someFiles).gives<FileDiff[]>(),
  /** For `git apply`, in any folder of the repository. */
  'changes.patch': query(someFiles.extend({ binary: z.boolean() })).gives<Uint8Array>(),
  'changes.apply': action(changedFiles.extend({ accepted: acceptedSchema })).gives<ApplyOutcome>(),
  'changes.discard': action(changedFiles).gives<string[]>(),
  /** With collisions and no files, later edits were in the way and nothing changed. */
  'changes.restore': action(someFiles.extend({ overwrite: z.boolean() })).gives<{
    files: string[];
    collisions: string[];
  }>(),
  'changes.hunks': query(changeSet.extend({ path })).gives<{ stamp: string; hunks: (Hunk & { text: string })[] }>(),
  /** What an apply would refuse. These three read the folder too. */
  'changes.conflicts': query(someFiles).gives<Conflict[]>(),
  'changes.conflict': query(changeSet.extend({ path })).gives<FileConflict | null>(),
  'changes.marked': query(changeSet.extend({ path })).gives<Uint8Array>(),
  /** Notes the keys of a conflict and its hunks as the person saw them. Bytes settle it only while those hold. */
  'changes.shown': action(changeSet.extend({ path, keys: z.array(z.string().max(100)) })),
  /** Gives what is still in conflict in that file. */
  'changes.resolve': action(conflict.extend({ settlement: settlementSchema })).gives<FileConflict | null>(),
  'changes.askAgent': action(conflict.extend({ note: message.optional() })).gives<{ sessionId: string }>(),
  /** Takes the last apply back out of the folder, and stages it again. */
  'changes.undo': action(changeSet.extend({ accepted: acceptedSchema })).gives<ApplyOutcome>(),
  /** Stores a comment and sends it at once. Gives the agent that it went to. */
  'changes.comment': action(newComment).gives<Recipient>(),

  /** What a commit, or a pull request, of a set would do. It changes nothing in git. */
  'shipping.plan': action(shippingChoicesSchema.extend({ id })).gives<ShippingPlan>(),
  'shipping.ship': action(shippingOrderSchema.extend({ id })).gives<Shipped>(),
  /** Ends a commit or push that is under way. What it has done stays. */
  'shipping.stop': action(changeSet),
  /** Null until some of the conversation's work has been committed. */
  'shipping.status': action(changeSet).gives<Shipment | null>(),

  'comments.list': query(changeSet).gives<ReviewComment[]>(),
  /** Stores a draft, and gives its id. */
  'comments.add': action(newComment).gives<number>(),
  'comments.edit': action(comment.extend({ text: commentText })),
  'comments.delete': action(comment),
  /** Every draft, as one message for each agent. */
  'comments.send': action(changeSet).gives<(Recipient & { comments: number })[]>(),

  /** The app's own `PI_FLEET_HOME` first, then every other that holds mail. */
  'mail.sets': query(nothing).gives<MailSetSummary[]>(),
  /** Takes in the set's `inbox.json` files. Gives the fault of each file that is corrupt. */
  'mail.import': action(inSet).gives<string[]>(),
  /** What the person has not acked, in every set. */
  'mail.waiting': query(nothing).gives<WaitingMail>(),
  /** Those that have received mail, other than the person's, most recently active first. */
  'mail.mailboxes': query(inSet.extend({ builtIn: z.boolean(), search: mailFilter.search, offset })).gives<
    Paged<MailboxSummary>
  >(),
  /** Unread blockers first, then unread questions, then the newest. A null mailbox stands for all. */
  'mail.threads': query(
    inSet.extend({ mailbox: mailName.nullable(), ...mailFilter, unread: z.boolean().default(false), offset }),
  ).gives<Paged<ThreadSummary> & Unacked>(),
  /** Lists a thread's messages, in the same order. */
  'mail.thread': query(inMailbox.extend({ thread: mailName, ...mailFilter, offset })).gives<
    Paged<ThreadMessage> & Unacked
  >(),
  /** Who stands behind a name. */
  'mail.agent': query(inMailbox).gives<MailAgent | null>(),
  /** Why mail to it would not be read. */
  'mail.absence': query(inMailbox).gives<string | null>(),
  /** What to tell of a lead's name that no agent has used. */
  'mail.newLead': query(inMailbox).gives<string | null>(),
  'mail.leads': query(inSet).gives<string[]>(),
  'mail.ack': action(inMailbox.extend({ id: mailName })),
  /** Whatever passes the filter, up to the position that a listing gave: what has come since stays unread. */
  'mail.ackAll': action(
    inMailbox.extend({ thread: mailName.nullable().default(null), ...mailFilter, upTo: z.number().int() }),
  ).gives<number>(),
  /** Always from the conductor. Gives the message's place in the conductor's mailbox. */
  'mail.send': action(
    inSet.extend({
      to: mailName,
      type: mailType,
      ticket: z.string(),
      body: z.string().trim().min(1).max(MAX_MAIL_BODY),
      toNewMailbox: z.boolean().default(false),
    }),
  ).gives<ThreadAddress>(),

  /** The workspace's sessions and results, and all mail. A null area stands for all three. */
  'search.text': action(
    search.extend({
      area: searchAreaSchema.nullable().default(null),
      limit: z.number().int().min(1).max(MAX_HITS).default(DEFAULT_HITS),
    }),
  ).gives<Hits>(),
  /** The paths that fit best, as the session sees the workspace. Never a secret or an ignored file. */
  'search.files': action(search.extend({ sessionId: z.string().max(256).nullable() })).gives<string[]>(),

  /** Of every workspace, without rehearsals. Today is the last of the days. */
  'spend.report': query(z.object({ days: z.number().int().min(1).max(MAX_SPEND_DAYS) })).gives<SpendReport>(),

  'settings.view': query(inScope).gives<SettingsView>(),
  /** `from` is what the person was shown, and an edit is refused if the file no longer says that. No `to` removes. */
  'settings.set': action(
    inScope.extend({
      key: z.enum(SETTING_KEYS),
      from: jsonSchema.optional(),
      to: jsonSchema.optional(),
    }),
  ),
  'settings.setEntry': action(
    inScope.extend({
      key: z.enum(['models', 'mcpServers', 'programs']),
      from: entrySchema.optional(),
      to: entrySchema.optional(),
    }),
  ),

  'mcp.list': query(inWorkspace).gives<McpServerView[]>(),
  'mcp.test': action(mcpServer).gives<McpTest>(),
  /** Gives the page that the person must open. */
  'mcp.beginSignIn': action(mcpServer.extend({ keyStorage: keyStorageSchema })).gives<string>(),
  /** Answers once the tokens are saved. */
  'mcp.awaitSignIn': action(z.object({ page: z.string() })),
  'mcp.cancelSignIn': action(nothing),
  'mcp.signOut': action(mcpServer),

  'storage.view': action(
    z.object({ sessions: z.number().int().min(1).max(MAX_LISTED_SESSIONS).default(10) }),
  ).gives<StorageView>(),
  'storage.prune': action(z.object({ area: prunableSchema })).gives<Pruned>(),
  'storage.backUp': action(nothing).gives<Backup>(),
  /** Gives why nothing can be saved just now. */
  'storage.hindrance': query(nothing).gives<string | null>(),
};

/** What only the desktop shell can do. A null answer means that the person closed the dialog. */
export const desktopCommands = {
  /** The workspace to show, and the place in it if a notification opened the window. */
  'desktop.start': action(nothing).gives<{ workspace: string | null; destination: Destination | null }>(),
  /** Without a path, asks for a folder. */
  'desktop.openWorkspace': action(z.object({ path: path.optional() })).gives<string | null>(),
  'desktop.openSample': action(nothing).gives<string>(),
  'desktop.pickFolder': action(z.object({ title: id })).gives<string | null>(),
  /** Asks for a task.toml, and gives its text. */
  'desktop.pickTask': action(inWorkspace).gives<string | null>(),
  'desktop.exportRun': action(engineCommands['runs.report'].input).gives<string | null>(),
  'desktop.openLink': action(z.object({ url: z.url({ protocol: /^https?$/ }) })),
  'desktop.copy': action(z.object({ text: z.string() })),

  /** Only the window can send these. The engine, and so every agent's program, knows nothing of seats. */
  'seats.list': action(nothing).gives<SeatView[]>(),
  'seats.offer': action(seatTarget).gives<SeatOffer>(),
  'seats.open': action(orderSchema).gives<SeatView>(),
  /** Answers once there is output past `offset`. */
  'seats.read': action(seat.extend({ offset: z.number().int().nullable() })).gives<SeatOutput>(),
  'seats.write': action(seat.extend({ text: z.string().max(MAX_PASTE_CHARACTERS) })),
  'seats.fit': action(seat.extend({ look: lookSchema })),
  /** Gives the names of the programs that closing it would end. */
  'seats.running': action(seat).gives<string[]>(),
  /** Gives its worktree, if that stays. */
  'seats.close': action(seat).gives<string | null>(),
  /** Gives where a seat has worked on that task. */
  'seats.taskFolder': action(seatTarget.required()).gives<string | null>(),
  'seats.skill': action(nothing).gives<string>(),

  /** For what the system draws: the menus, dialogs and title bar. */
  'window.setTheme': action(z.object({ theme: themeSchema })),
  /** Writes the page's storage, which holds the drafts, to the disk. */
  'window.flushStorage': action(z.object({})),
  /** The page owns its commands. The menu shows them, and sends back the label of the one that is chosen. */
  'window.setMenu': action(z.object({ commands: z.array(menuCommandSchema).max(64) })),
};

const commands = { ...engineCommands, ...desktopCommands };
type Commands = typeof commands;
export type EngineCommand = keyof typeof engineCommands;
export type DesktopCommand = keyof typeof desktopCommands;
export type Command = keyof Commands;
export type Query = { [Name in Command]: Commands[Name]['onlyReads'] extends true ? Name : never }[Command];
export type CommandsOf<Area extends string> = Extract<Command, `${Area}.${string}`>;
export type InputOf<Name extends Command> = z.input<Commands[Name]['input']>;
export type OutputOf<Name extends Command> = Commands[Name]['output'];

export type Handlers<Names extends Command> = {
  [Name in Names]: (
    input: z.output<Commands[Name]['input']>,
  ) => OutputOf<Name> | (Name extends Query ? never : Promise<OutputOf<Name>>);
};

/** Checks a command's input, and hands it to the command's handler. */
export function dispatch<Name extends Command>(handlers: Handlers<Name>, name: Name, input: unknown): unknown {
  const parsed = commands[name].input.safeParse(input);
  if (!parsed.success) throw inputRefusal(name, parsed.error);
  return handlers[name](parsed.data as Parameters<Handlers<Name>[Name]>[0]);
}
