import { createInterface, emitKeypressEvents, type Interface, type Key } from 'node:readline';
import { PassThrough } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { styleText } from 'node:util';
import { inert } from '../../../shared/unseen.ts';
import type { Screen } from './terminal.ts';

const CSI = '\u001B[';
/** Readline edits one line, so a noncharacter stands for each line break in it. */
const BREAK = '\uFDD0';
/** In a terminal that does not mark pastes, an Enter that more text follows this soon was pasted. */
const PASTE_GAP_MS = 10;
/** A question waits for this pause in the typing, so that a message's next letters never answer it. */
const TYPING_PAUSE_MS = 700;
const HANDOVER_MS = 30;

export const dim = (text: string) => styleText('dim', text, { stream: process.stderr });
export const bold = (text: string) => styleText('bold', text, { stream: process.stderr });

interface Listener {
  onMessage(text: string): void;
  /** Ctrl-C. False if there was nothing to stop. */
  onInterrupt(): boolean;
  onLeave(): void;
  /** The commands that begin as the text does. */
  complete(text: string): string[];
}

/** Readline keeps the text, the cursor and the history, and draws nothing. */
const lineEditor = (history: string[] = []): Interface =>
  createInterface({
    input: new PassThrough(),
    terminal: true,
    history,
    historySize: 1000,
    removeHistoryDuplicates: true,
  });

/** The bottom of a conversation's screen: the line being streamed, a status, and the message being typed. */
export class Editor implements Screen {
  readonly #listener: Listener;
  readonly #message: Interface;
  #question: { prompt: string; line: Interface; settle: (answer?: string) => void } | undefined;
  #questionsAsked: Promise<unknown> = Promise.resolve();
  #live = { streaming: '', status: '' };
  #hint = '';
  #isHeld = false;
  #isLent = false;
  #isClosed = false;
  /** Counted from the first row that was drawn. */
  #cursorRow = 0;
  #willDraw = false;
  #paste: string | undefined;
  #enter: NodeJS.Timeout | undefined;
  #lastKeyAt = 0;

  /** `history` is newest first. */
  constructor(history: string[], listener: Listener) {
    this.#listener = listener;
    this.#message = lineEditor(history.map((text) => text.replaceAll(/\r\n?|\n/g, BREAK)));
    emitKeypressEvents(process.stdin);
    process.stdin.on('keypress', (text: string | undefined, key: Key) => this.#onKey(text, key));
    process.stdin.on('end', () => listener.onLeave()).on('error', () => listener.onLeave());
    process.stderr.on('resize', () => this.#drawSoon());
    this.#hold(true);
  }

  close(): void {
    this.#question?.settle();
    this.#hold(false);
    this.#isClosed = true;
  }

  /** Gives the terminal to a command, which may start a program that asks for a passphrase. */
  async lend(work: () => Promise<void>): Promise<void> {
    this.#isLent = true;
    this.#hold(false);
    try {
      await work();
    } finally {
      this.#isLent = false;
      this.#hold(true);
    }
  }

  print(write: () => void): void {
    this.#erase();
    write();
    this.#drawSoon();
  }

  show(live: { streaming: string; status: string }): void {
    if (live.streaming === this.#live.streaming && live.status === this.#live.status) return;
    this.#live = live;
    this.#drawSoon();
  }

  /** Types into the message, at its cursor. */
  insert(text: string, line = this.#message): void {
    line.write(text.replaceAll(/\r\n?|[\n\u2028\u2029]/g, BREAK));
    this.#drawSoon();
  }

  ask(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    const answer = this.#questionsAsked.then(() => this.#ask(prompt, signal));
    this.#questionsAsked = answer;
    return answer;
  }

  async #ask(prompt: string, signal: AbortSignal): Promise<string | undefined> {
    this.#hold(true);
    do await sleep(HANDOVER_MS);
    while (!signal.aborted && (this.#paste !== undefined || Date.now() - this.#lastKeyAt < TYPING_PAUSE_MS));
    const { promise, resolve: settle } = Promise.withResolvers<string | undefined>();
    const giveUp = () => settle(undefined);
    if (signal.aborted || this.#isClosed) giveUp();
    signal.addEventListener('abort', giveUp);
    this.#question = { prompt, line: lineEditor(), settle };
    this.#drawSoon();

    const answer = await promise;
    signal.removeEventListener('abort', giveUp);
    this.#question = undefined;
    this.print(() => process.stderr.write(`${inert(prompt + (answer ?? ''))}\n`));
    this.#hold(!this.#isLent);
    return answer?.trim();
  }

  #hold(isHeld: boolean): void {
    if (isHeld === this.#isHeld || this.#isClosed) return;
    this.#erase();
    this.#isHeld = isHeld;
    process.stdin.setRawMode(isHeld);
    process.stdin[isHeld ? 'resume' : 'pause']();
    // With this mode on, the terminal marks the start and the end of a paste.
    process.stderr.write(`${CSI}?2004${isHeld ? 'h' : 'l'}`);
    this.#drawSoon();
  }

  #onKey(text: string | undefined, key: Key): void {
    const line = this.#question?.line ?? this.#message;
    const { name, ctrl, meta, sequence = '' } = key;
    this.#lastKeyAt = Date.now();
    this.#hint = '';
    this.#drawSoon();
    if (this.#paste !== undefined) {
      if (name === 'paste-end') this.insert(this.#paste, line);
      this.#paste = name === 'paste-end' ? undefined : this.#paste + sequence;
      return;
    }
    if (this.#enter && name !== 'enter') this.insert('\n', line);
    else if (this.#enter) return;
    clearTimeout(this.#enter);
    this.#enter = undefined;

    if (name === 'paste-start') this.#paste = '';
    else if ((name === 'return' && meta) || (name === 'enter' && !this.#question)) this.insert('\n', line);
    else if (name === 'return' || name === 'enter') this.#enter = setTimeout(() => this.#submit(line), PASTE_GAP_MS);
    else if (name === 'tab') this.#complete(line);
    else if (ctrl && name === 'c') this.#interrupt();
    else if (ctrl && name === 'd' && line.line === '') this.#listener.onLeave();
    else if (ctrl && name === 'l') this.print(() => process.stderr.write(`${CSI}H${CSI}2J`));
    else if (ctrl && name === 'z') this.#suspend();
    else line.write(text, key);
  }

  #submit(line: Interface): void {
    this.#enter = undefined;
    if (line.line.endsWith('\\') && line.cursor === line.line.length) {
      line.write(null, { name: 'backspace' });
      return this.insert('\n', line);
    }
    this.#lastKeyAt = 0;
    const text = line.line.replaceAll(BREAK, '\n');
    line.write(null, { name: 'return' });
    this.#drawSoon();
    if (line === this.#question?.line) this.#question.settle(text);
    else if (text.trim()) this.#listener.onMessage(text.trimEnd());
  }

  #complete(line: Interface): void {
    const [only, ...others] = this.#question ? [] : this.#listener.complete(line.line);
    if (only === undefined) line.write('\t');
    else if (others.length === 0) line.write(`${only.slice(line.line.length)} `);
  }

  #interrupt(): void {
    if (this.#listener.onInterrupt()) return;
    this.#hint = this.#message.line ? 'Ctrl-Y brings that back.' : 'Ctrl-D leaves.';
    for (const name of ['e', 'u']) this.#message.write(null, { ctrl: true, name });
  }

  #suspend(): void {
    if (process.platform === 'win32') return;
    this.#hold(false);
    // The whole job stops inside this call, as it would for the terminal's own Ctrl-Z.
    process.kill(0, 'SIGTSTP');
    this.#hold(true);
  }

  #erase(): void {
    if (this.#isHeld) process.stderr.write(`\r${up(this.#cursorRow)}${CSI}J`);
    this.#cursorRow = 0;
  }

  #drawSoon(): void {
    if (this.#willDraw) return;
    this.#willDraw = true;
    setImmediate(() => {
      this.#willDraw = false;
      if (this.#isHeld && this.#paste === undefined) this.#draw();
    });
  }

  /** It never takes more than the screen, since rows that scroll off could not be erased. */
  #draw(): void {
    const width = Math.max((process.stderr.columns || 80) - 1, 8);
    const half = Math.max(Math.floor((process.stderr.rows || 24) / 2) - 1, 1);
    const reach = width * half;
    const { prompt = '> ', line = this.#message } = this.#question ?? {};
    const [before, after] = [line.line.slice(0, line.cursor), line.line.slice(line.cursor)];
    const typed = (text: string) => rowsOf(prompt + text.replaceAll(BREAK, '\n  '), width);
    const upToCursor = typed(before.slice(-reach));
    const first = Math.max(upToCursor.length - half, 0);
    const input = typed(before.slice(-reach) + after.slice(0, reach)).slice(first, first + half);

    const lines = line.line.split(BREAK).length;
    const size = lines > half ? `${lines} lines` : '';
    const status = this.#hint || this.#listener.complete(line.line).join('  ') || this.#live.status || size;
    const streaming = this.#live.streaming ? rowsOf(this.#live.streaming.slice(-reach), width).slice(-half) : [];
    const above = this.#question ? [] : [...streaming, dim(rowsOf(status.slice(0, width), width)[0] ?? '')];
    const rows = [...above, ...input];
    const cursorRow = above.length + upToCursor.length - 1 - first;
    const toCursor = `${up(rows.length - 1 - cursorRow)}${CSI}${widthOf(upToCursor.at(-1) ?? '') + 1}G`;
    process.stderr.write(`\r${up(this.#cursorRow)}${CSI}J${rows.join('\n')}${toCursor}`);
    this.#cursorRow = cursorRow;
  }
}

const up = (rows: number) => (rows > 0 ? `${CSI}${rows}A` : '');

let ruler: Interface | undefined;

/** In columns. Readline has Node's table of wide and combining characters, and this is the public way to it. */
function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  ruler ??= lineEditor();
  ruler.setPrompt(text);
  return ruler.getCursorPos().cols;
}

/** Text made harmless, and cut into rows that the terminal will not wrap. */
function rowsOf(text: string, width: number): string[] {
  return inert(text.toWellFormed())
    .replaceAll('\t', '    ')
    .split('\n')
    .flatMap((line) => {
      const rows = [''];
      let used = 0;
      for (const character of line) {
        const columns = widthOf(character);
        if (used + columns > width) {
          rows.push('');
          used = 0;
        }
        rows[rows.length - 1] += character;
        used += columns;
      }
      return rows;
    });
}
