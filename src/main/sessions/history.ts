import { hash } from 'node:crypto';
import { z } from 'zod';
import { scriptOf, type Message, type ToolCall } from '../../shared/conversation.ts';
import { shorten } from '../../shared/format.ts';
import type { ScriptOutput, SessionEvent } from '../../shared/sessions.ts';
import type { Store } from '../platform/database/store.ts';
import { eventsAfter, lastCompactionId, lastReplyId, STOPPED } from './events.ts';

/** Folds events into what the model is sent. Between compactions it only appends, so each request starts with the one before. */
export class History {
  readonly messages: Message[] = [];
  /** The calls of the latest reply that have no result yet, each with a key that a rerun finds again. */
  readonly unanswered: { key: string; call: ToolCall; isCutOff: boolean }[] = [];
  readonly repetition = new Repetition();
  lastEventId = 0;
  hasHadImages = false;
  /** UTF-8 bytes of the messages as JSON. */
  bytes = 0;
  /** Providers refuse anything between a call and its result, so what arrives then waits here. */
  readonly #held: Message[] = [];

  add(events: SessionEvent[]): this {
    for (const event of events) {
      this.lastEventId = event.id;
      this.repetition.add(event);
      if (event.kind === 'input' && event.card?.kind === 'compacted') [this.messages.length, this.bytes] = [0, 0];
      const message = messageOf(event);
      if (message && 'images' in event && event.images?.length) {
        Object.assign(message, { images: event.images });
        this.hasHadImages = true;
      }
      if (message?.role === 'user') this.#held.push(message);
      else if (message) this.#append(message);

      if (message?.role === 'tool') this.unanswered.shift();
      if (message?.role === 'assistant') {
        const { toolCalls, stop } = message.reply;
        for (const [index, call] of toolCalls.entries()) {
          const isCutOff = stop === 'length' && index === toolCalls.length - 1;
          this.unanswered.push({ key: `${event.id}-${index}`, call, isCutOff });
        }
      }
      if (this.unanswered.length === 0) for (const held of this.#held.splice(0)) this.#append(held);
    }
    return this;
  }

  #append(message: Message): void {
    this.messages.push(message);
    this.bytes += Buffer.byteLength(JSON.stringify(message));
  }
}

/** Reads no further back than the latest compaction. */
export function storedHistory(store: Store, sessionId: string): History {
  return new History().add(eventsAfter(store, sessionId, lastCompactionId(store, sessionId) - 1));
}

/** Reads no further back than the latest reply, since no reply follows a call that has no result. */
export function unansweredCalls(store: Store, sessionId: string): History['unanswered'] {
  const reply = lastReplyId(store, sessionId);
  return reply === undefined ? [] : new History().add(eventsAfter(store, sessionId, reply - 1)).unanswered;
}

const outlineRow = z.object({
  id: z.number(),
  nextId: z.number().nullable(),
  part: z.enum(['work', 'line', 'news', 'answer', 'break']),
});

/**
 * Gives each turn's first event, without loading the events. A `$` line outside a turn is a turn of its own, and news between
 * turns belongs to the one before.
 */
export function turnsOf(store: Store, sessionId: string): { firstId: number; isAnswered: boolean }[] {
  const outline = store.all(
    outlineRow,
    `SELECT id, (SELECT id FROM history WHERE session_id = own.session_id AND id > own.id ORDER BY id LIMIT 1) AS nextId,
       CASE kind WHEN 'command' THEN 'line' WHEN 'error' THEN 'break'
       WHEN 'note' THEN iif(body ->> '$.card.title' = ?, 'break', 'news')
       WHEN 'input' THEN iif(body ->> '$.card.kind' = 'notice', 'news', 'work')
       ELSE iif(body ->> '$.reply.stop' = 'end' AND trim(body ->> '$.reply.text', char(9, 10, 13, 32)) != '', 'answer', 'work')
       END AS part
     FROM history AS own WHERE session_id = ?
       AND (kind IN ('input', 'command') OR kind IN ('note', 'error') OR kind = 'reply' AND body -> '$.reply.toolCalls' = '[]')
     ORDER BY id`,
    STOPPED.title,
    sessionId,
  );
  const turns: ReturnType<typeof turnsOf> = [];
  const begin = (id: number) => turns.push({ firstId: turns.length > 0 ? id : 0, isAnswered: false });
  let isOpen = false;
  for (const [index, { id, nextId, part }] of outline.entries()) {
    if (!isOpen && part !== 'news' && part !== 'break') begin(id);
    if (part === 'work') isOpen = true;
    if (part === 'answer' || part === 'break') isOpen = false;
    const turn = turns.at(-1);
    if (turn && part === 'answer') turn.isAnswered = true;
    // A turn that is tried again begins with a script, which the outline lacks.
    if (isOpen || nextId === null || nextId === outline[index + 1]?.id) continue;
    begin(nextId);
    isOpen = true;
  }
  return turns.length === 0 && outline.length > 0 ? [{ firstId: 0, isAnswered: false }] : turns;
}

export function inputText({ origin, sender, text }: Extract<SessionEvent, { kind: 'input' }>): string {
  return origin === 'agent' ? `[From the agent ${sender}, not the person]\n${text}` : text;
}

function messageOf(event: SessionEvent): Message | undefined {
  switch (event.kind) {
    case 'input':
      return { role: 'user', text: inputText(event), ...(event.card?.shared && { shared: event.card.shared }) };
    case 'reply':
      return { role: 'assistant', reply: event.reply };
    case 'unfinished':
      if (event.isSetAside) return undefined;
      return { role: 'assistant', reply: { text: event.text, reasoning: '', toolCalls: [], stop: 'length' } };
    case 'tool_result':
      return { role: 'tool', callId: event.callId, text: describeOutput(event.output), isError: false };
    case 'tool_error':
      return { role: 'tool', callId: event.callId, text: `Error: ${event.message}`, isError: true };
    case 'command':
      return {
        role: 'user',
        text: `[The ${event.origin} ran this in your shell]\n$ ${event.script}\n${describeOutput(event.output)}`,
      };
    default:
      return undefined;
  }
}

/** Plain text rather than JSON: source code reaches the model unescaped, as it must quote it back. */
function describeOutput({ stdout, stderr, exitCode }: ScriptOutput): string {
  const parts = [stdout, stderr && `[stderr]\n${stderr}`, exitCode === 0 ? '' : `[exit ${exitCode}]`].filter(Boolean);
  return parts.map((part) => part.replace(/\n$/, '')).join('\n') || '[no output]';
}

const REPEATS_TO_WARN = 3;
const MAX_REPEATS = 6;
/** An agent that polls sees the same answer until the wait is over, so it gets longer. */
const MAX_WAITING_REPEATS = 30;
/** A step waits if its script asks to and it lasts this long. A slow test that fails again is no wait. */
const MIN_WAIT_MS = 5000;
const ASKS_TO_WAIT = /\b(sleep|wait)\b/;
/** Test runners print durations and times of day, which differ in two runs that are otherwise the same. */
const TIMES = /(?<![\d.])\d+(\.\d+)? ?(ms|s|secs?|seconds)\b|(?<!\d)\d\d:\d\d:\d\d(\.\d+)?/g;

const WARNING_TITLE = 'Repeating itself';
const SHOWN_CHARACTERS = 120;

type Verdict = { kind: 'warn'; title: string; text: string } | { kind: 'stop'; reason: string };

/**
 * Notices an agent that gets nowhere. A step is the calls of one reply with their results. Repeats are counted since the last
 * step that was new, so a cycle of any length is caught, while a test that is run again after each edit is not.
 */
export class Repetition {
  readonly #seen = new Set<string>();
  readonly #repeats = new Map<string, number>();
  #step: { calls: ToolCall[]; results: unknown[]; startedAt: number } | undefined;
  #latest = { repeats: 0, script: '' };
  /** The steps among the repeats that waited, whenever they last ran. */
  readonly #waits = new Set<string>();
  #isWarned = false;

  add(event: SessionEvent): void {
    if (startsAfresh(event)) {
      this.#seen.clear();
      this.#forgetRepeats();
    } else if (event.kind === 'input') this.#isWarned ||= event.card?.title === WARNING_TITLE;
    else if (event.kind === 'reply') this.#step = { calls: event.reply.toolCalls, results: [], startedAt: event.at };
    else if (event.kind === 'tool_result') this.#addResult(gistOf(event.output), event.at);
    else if (event.kind === 'tool_error') this.#addResult(event.message, event.at);
  }

  /** What is due before the model is asked again. */
  get verdict(): Verdict | undefined {
    const { repeats, script } = this.#latest;
    if (repeats < REPEATS_TO_WARN) return undefined;
    const isWaiting = this.#waits.size > 0;
    const limit = isWaiting ? MAX_WAITING_REPEATS : MAX_REPEATS;
    const what = this.#repeats.size > 1 ? `the same ${this.#repeats.size} steps` : 'the same script';
    const deed = `${what} ${repeats} times with the same result`;
    if (!this.#isWarned) {
      const advice = isWaiting
        ? 'If you are waiting for something, wait inside one script, in a loop that ends when it happens, since each reply is paid for.'
        : 'Running it again will show nothing new. Try another way, or finish and say what is in your way. To wait for something, sleep in a loop inside one script.';
      const text = `You have run ${deed}. ${advice} At ${limit} times you will be stopped.`;
      return { kind: 'warn', title: WARNING_TITLE, text };
    }
    if (repeats < limit) return undefined;
    const line = script.trim().replace(/\s+/g, ' ');
    const shown = shorten(line, SHOWN_CHARACTERS);
    const reason = `The agent was stopped: though warned, it ran ${deed}, ending with \`${shown}\`. Tell it what to try instead, or choose another model.`;
    return { kind: 'stop', reason };
  }

  #addResult(result: unknown, at: number): void {
    if (!this.#step) return;
    const { calls, results, startedAt } = this.#step;
    if (results.push(result) < calls.length) return;
    this.#step = undefined;

    const key = hash('sha256', JSON.stringify([calls.map((call) => [call.name, call.arguments]), results]));
    if (!this.#seen.has(key)) this.#forgetRepeats();
    this.#seen.add(key);
    this.#latest = { repeats: (this.#repeats.get(key) ?? 0) + 1, script: calls.map(scriptOf).join('; ') };
    this.#repeats.set(key, this.#latest.repeats);
    if (at - startedAt >= MIN_WAIT_MS && ASKS_TO_WAIT.test(this.#latest.script)) this.#waits.add(key);
  }

  #forgetRepeats(): void {
    this.#repeats.clear();
    this.#waits.clear();
    this.#latest = { repeats: 0, script: '' };
    this.#isWarned = false;
  }
}

/** A turn has ended, or somebody has asked for something. A notice or a compaction does not excuse a repeat. */
function startsAfresh(event: SessionEvent): boolean {
  if (event.kind === 'reply') return event.reply.toolCalls.length === 0;
  if (event.kind === 'input') return event.card?.kind !== 'notice' && event.card?.kind !== 'compacted';
  return event.kind === 'error';
}

/** Output that was cut names the file that holds the whole, and each call has a file of its own. */
function gistOf({ stdout, stderr, exitCode, stdoutFile, stderrFile }: ScriptOutput): unknown {
  const steady = (text: string, file: string | undefined) =>
    (file ? text.replaceAll(file, '') : text).replace(TIMES, '');
  return [steady(stdout, stdoutFile), steady(stderr, stderrFile), exitCode];
}
