import { z } from 'zod';
import { replySchema } from './conversation.ts';
import { withCommand } from './errors.ts';
import { imageSchema } from './images.ts';
import type { Effort } from './models.ts';
import type { ShellChoice } from './needs.ts';
import type { Grant } from './profiles.ts';
import type { Spend } from './spend.ts';

/** Who sent an input. `system` is Quarterdeck itself, such as a brief or a checkpoint. */
export const originSchema = z.enum(['person', 'agent', 'system']);
export type Origin = z.infer<typeof originSchema>;

const outputSchema = z.object({
  /** As the model sees them: long output is cut in the middle, with a line that says where the whole is. */
  stdout: z.string(),
  stderr: z.string(),
  exitCode: z.number().int(),
  /** Lines of stdout before any cut. */
  lines: z.number().int(),
  /** Files in the session's /tmp that hold a stream which was cut. */
  stdoutFile: z.string().optional(),
  stderrFile: z.string().optional(),
});
export type ScriptOutput = z.infer<typeof outputSchema>;

/** How the window shows a message from Quarterdeck: a card with this heading, over the full text. */
export const cardSchema = z.object({
  kind: z.enum(['brief', 'approved', 'declined', 'checkpoint', 'decision', 'finished', 'compacted', 'retry', 'notice']),
  title: z.string(),
  detail: z.string().optional(),
  /** Does what the detail advises, at a terminal. */
  command: z.string().optional(),
  runId: z.string().optional(),
  /** Another session that it leads to. */
  sessionId: z.string().optional(),
  revision: z.number().int().optional(),
  /** The length of a brief's opening, which the leader's siblings are sent too. */
  shared: z.number().int().optional(),
});
export type Card = z.infer<typeof cardSchema>;

export function describeCard({ title, detail, command }: Card): string {
  return withCommand(detail ? `${title}: ${detail}` : title, command);
}

/** The stored images that an event's text refers to. */
const images = z.array(imageSchema).optional();

export const eventBodySchema = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('input'),
    origin: originSchema,
    sender: z.string().optional(),
    text: z.string(),
    card: cardSchema.optional(),
    images,
  }),
  z.object({ kind: z.literal('reply'), reply: replySchema, model: z.string() }),
  /** What had streamed of a reply when it was stopped. After a pause, a quit or a failure it is set aside: the model never sees it. */
  z.object({
    kind: z.literal('unfinished'),
    text: z.string(),
    reasoning: z.string(),
    isSetAside: z.boolean().optional(),
  }),
  z.object({ kind: z.literal('tool_result'), callId: z.string(), output: outputSchema, images }),
  /** A call that never ran or never finished. */
  z.object({ kind: z.literal('tool_error'), callId: z.string(), message: z.string() }),
  /** A `$` line, with its output. */
  z.object({
    kind: z.literal('command'),
    inputId: z.number().int(),
    origin: originSchema,
    script: z.string(),
    output: outputSchema,
    images,
  }),
  /** Shown to the person and never sent to the model. */
  z.object({ kind: z.literal('note'), card: cardSchema }),
  z.object({ kind: z.literal('error'), message: z.string() }),
]);
export const BROKE_OFF = 'This reply broke off. When the turn goes on, it is written afresh.';

export type EventBody = z.infer<typeof eventBodySchema>;
export type SessionEvent = EventBody & { id: number; at: number };

/** `completed`, `failed` and `cancelled` tell how the last turn ended; a top-level session takes input in every state. */
export const sessionStateSchema = z.enum(['queued', 'idle', 'working', 'paused', 'completed', 'failed', 'cancelled']);
export type SessionState = z.infer<typeof sessionStateSchema>;

/** A `leader` is started by its run, and a `child` by `chat`. */
export const MAX_TITLE_CHARACTERS = 80;
export const MAX_SLUG_CHARACTERS = 64;

export interface SessionSummary {
  id: string;
  role: 'top' | 'leader' | 'child';
  rootId: string;
  /** The leader that it is, or works under. */
  leaderId: string | null;
  parentId: string | null;
  title: string;
  profile: string;
  /** The state as a person should read it: a manager asleep through its round is `working`. */
  status: SessionState | 'needs_you' | 'not_passed' | 'stopped';
  /** Whether `chat` has started anything in its tree. Like the next two, it is read from a top-level session. */
  hasChildren: boolean;
  paused: boolean;
  archived: boolean;
  rehearsal: boolean;
  /** A leader's round, and whether a retry has taken its place there. */
  round: { label: string; wasRetried: boolean } | null;
  /** A leader's run, or a manager's latest. */
  runId: string | null;
  steps: number;
  createdAt: number;
  startedAt: number | null;
  pausedAt: number | null;
  endedAt: number | null;
}

export interface SessionView extends SessionSummary {
  workspace: string;
  /** The session's own state: `working` only while it has a turn open. */
  state: SessionState;
  /** Its turn failed only because it had used all its steps. */
  isOutOfSteps: boolean;
  grants: Grant[];
  shell: ShellChoice;
  /** Null until a model is set up. */
  model: string | null;
  effort: Effort | null;
  spend: Spend;
  /** Tokens at the last model call. `window` is null where the model's is unknown. */
  context: { tokens: number; window: number | null };
  /** Prompts that wait for the next model call, and `$` lines still running. */
  pending: { id: number; kind: 'prompt' | 'command'; text: string }[];
}

/** The reply being streamed. A `reply` event takes its place, or else an `unfinished` one. */
export interface Draft {
  text: string;
  reasoning: string;
}

export interface TranscriptPage {
  /** Oldest first. */
  events: SessionEvent[];
  /** Whether events lie beyond this page, in the direction that was asked for. */
  more: boolean;
  /** A rewind has removed the event that `after` names, so what was read up to it is out of date. */
  isCut: boolean;
  draft: Draft | null;
}

export interface SessionStatus extends Pick<SessionView, 'rootId' | 'title' | 'state' | 'runId' | 'isOutOfSteps'> {
  failure: string | null;
  lastReply: string;
}

export interface Retries {
  retries: { sessionId: string; agent: string; card: Card }[];
  latest: number;
}
