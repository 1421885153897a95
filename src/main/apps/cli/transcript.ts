import type { EngineEvent } from '../../../shared/bridge.ts';
import { scriptOf, shownWords } from '../../../shared/conversation.ts';
import { plural, shorten } from '../../../shared/format.ts';
import { BROKE_OFF, describeCard, type Card, type ScriptOutput, type SessionEvent } from '../../../shared/sessions.ts';
import { inert } from '../../../shared/unseen.ts';
import { bold, dim } from './editor.ts';
import type { Door } from './invocation.ts';
import { printProgress } from './terminal.ts';

const REPLAYED_EVENTS = 20;
const SHOWN_MESSAGE_LINES = 12;
const SHOWN_ERROR_LINES = 3;
const BRIEF_CHARACTERS = 160;

/** Prints one session as it goes on: replies as they stream, and a line or two for each script. */
export class Transcript {
  readonly #engine: Door;
  readonly #sessionId: string;
  #lastEventId = 0;
  #hasStreamed = false;
  #isInCode = false;
  #showsNotices = true;
  /** The end of the reply being streamed, which no line break has closed yet. */
  streaming = '';
  /** What is going on, where more is known than that it works. */
  activity = '';
  /** What was sent from here and is not in the history yet. */
  readonly queued: string[] = [];
  readonly #isLive: boolean = false;

  constructor(engine: Door, sessionId: string) {
    this.#engine = engine;
    this.#sessionId = sessionId;
    const { events, more } = engine.read('sessions.transcript', { sessionId, limit: REPLAYED_EVENTS });
    if (more) printProgress(`For the earlier messages: quarterdeck chat read ${sessionId}`, dim);
    for (const event of events) this.#print(event);
    this.#isLive = true;
  }

  hear(event: EngineEvent): void {
    if (event.kind === 'changed') return this.catchUp();
    if (event.sessionId !== this.#sessionId) return;
    if (event.kind === 'output') this.activity = brief(event.text.trimEnd().split('\n').at(-1) ?? '');
    else if (event.kind === 'draft_ended') {
      this.catchUp();
      this.#endStream();
    } else {
      if (event.offset === 0) this.catchUp();
      this.activity = event.part === 'reasoning' ? 'Thinking' : '';
      if (event.part === 'text') this.#stream(event.text);
    }
  }

  catchUp(): void {
    for (let more = true, events; more;) {
      const page = { sessionId: this.#sessionId, after: this.#lastEventId, limit: 500 };
      ({ events, more } = this.#engine.read('sessions.transcript', page));
      for (const event of events) this.#print(event);
    }
  }

  /** A command says what it did, so the notice that tells the agent of it would be an echo. */
  async withoutNotices(command: () => Promise<void>): Promise<void> {
    this.#showsNotices = false;
    try {
      await command();
    } finally {
      this.catchUp();
      this.#showsNotices = true;
    }
  }

  #stream(text: string): void {
    const lines = (this.streaming + text).split('\n');
    const open = lines.pop() ?? '';
    for (const line of lines) {
      if (/^\s*```/.test(line)) this.#isInCode = !this.#isInCode;
      printProgress(this.#rowsOf(line.replace(/\r$/, '')).join('\n'));
    }
    const rows = this.#rowsOf(open);
    this.streaming = rows.pop() ?? '';
    this.#hasStreamed = true;
    for (const row of rows) printProgress(row);
  }

  /** Prose is broken between words. Code is left to the terminal, so that it can be copied. */
  #rowsOf(line: string): string[] {
    const width = Math.max((process.stderr.columns || 80) - 1, 1);
    const fullRow = new RegExp(`(?=.{${width + 1}})(.{1,${width}}) `, 'g');
    return this.#isInCode ? [line] : line.replaceAll(fullRow, '$1\n').split('\n');
  }

  /** `whole` is the stored text, which is printed only if it did not stream here. */
  #endStream(whole = ''): void {
    if (!this.#hasStreamed) this.#stream(whole.trimEnd());
    if (this.streaming.trim()) printProgress(this.streaming);
    this.streaming = this.activity = '';
    this.#hasStreamed = this.#isInCode = false;
  }

  #print(event: SessionEvent): void {
    this.#lastEventId = event.id;
    if ((event.kind === 'input' || event.kind === 'command') && event.origin === 'person') this.queued.shift();
    switch (event.kind) {
      case 'input':
        if (event.origin === 'person') return printMessage(event.text);
        // A run's own progress tells of its cards.
        if (event.card?.runId || (event.card?.kind === 'notice' && !this.#showsNotices)) return;
        return printProgress(event.card?.title ?? `From ${event.sender ?? 'Quarterdeck'}: ${brief(event.text)}`, dim);
      case 'reply':
        this.#endStream(shownWords(event.reply).text);
        for (const call of event.reply.toolCalls) printProgress(`  $ ${brief(scriptOf(call))}`, dim);
        return;
      case 'unfinished':
        if (!event.isSetAside) return this.#endStream(event.text);
        // It is stored after its stream has ended, so only a replay has yet to print it.
        this.#endStream(this.#isLive ? '' : event.text);
        return printProgress(BROKE_OFF, dim);
      case 'tool_result':
        return printFailure(event.output);
      case 'tool_error':
        return printProgress(`    ${brief(event.message)}`, dim);
      case 'command': {
        const { stdout, stderr, exitCode } = event.output;
        printMessage(`$ ${event.script}`);
        return printProgress(`${stdout}${stderr}${exitCode === 0 ? '' : `exit ${exitCode}`}`.trimEnd());
      }
      case 'note':
        if (isOwnNote(event.card)) printProgress(describeCard(event.card), dim);
        return;
      case 'error':
        return printProgress(event.message);
    }
  }
}

/** Retries and a run's decisions are printed by whoever follows the tree or the run. */
export function isOwnNote({ kind }: Card): boolean {
  return kind !== 'retry' && kind !== 'decision';
}

export function printMessage(text: string): void {
  const lines = text.split('\n');
  const left = lines.splice(SHOWN_MESSAGE_LINES).length;
  printProgress(`\n> ${[...lines, ...(left > 0 ? [`… and ${plural(left, 'more line')}`] : [])].join('\n  ')}`, bold);
}

function printFailure({ stdout, stderr, exitCode }: ScriptOutput): void {
  if (exitCode === 0) return;
  const lines = (stderr.trim() || stdout).split('\n').filter((line) => line.trim());
  for (const line of [...lines.slice(-SHOWN_ERROR_LINES), `exit ${exitCode}`]) printProgress(`    ${brief(line)}`, dim);
}

/** Its first line, and how many more it has. */
export function brief(text: string): string {
  const [first = '', ...rest] = inert(text.trim()).split('\n');
  const start = shorten(first, BRIEF_CHARACTERS);
  return rest.length > 0 ? `${start} (+${plural(rest.length, 'line')})` : start;
}
