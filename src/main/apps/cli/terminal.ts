import { once } from 'node:events';
import { fstatSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { createInterface, type Interface } from 'node:readline';
import { addAbortSignal, type Readable } from 'node:stream';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError } from 'commander';
import { formatBytes } from '../../../shared/bytes.ts';
import { Refusal } from '../../../shared/errors.ts';
import { formatNumber } from '../../../shared/format.ts';
import type { Printed } from '../../../shared/terminals.ts';
import { inert } from '../../../shared/unseen.ts';
import { wholeNumber } from '../../tools/shell/program-arguments.ts';
import { MAX_FILE_BYTES } from '../../core/files/limits.ts';

/** Long enough for the terminal to hand over what it holds. */
const HANDOVER_MS = 15;

/** What keeps the bottom of the terminal while a conversation is open. Output goes above it, and questions through it. */
export interface Screen {
  print(write: () => void): void;
  ask(question: string, signal: AbortSignal): Promise<string | undefined>;
}

let screen: Screen | undefined;

export function useScreen(used: Screen | undefined): void {
  screen = used;
}

/** Whether what is printed is read in `quarterdeck chat`. */
export const isInChat = () => screen !== undefined;

function write(stream: NodeJS.WriteStream, text: string): void {
  if (screen) screen.print(() => stream.write(text));
  else stream.write(text);
}

export function printResult(text: string): void {
  write(process.stdout, `${inert(text)}\n`);
}

/** The value with `--json`, and otherwise the text. */
export function printAnswer(json: boolean | undefined, value: unknown, text: string): void {
  printResult(json ? JSON.stringify(value, null, 2) : text);
}

export function printProgress(text: string, style = (plain: string) => plain): void {
  write(process.stderr, `${style(inert(text))}\n`);
}

/** Gives its exit code. */
export function printOutcome({ stdout, stderr, exitCode }: Printed): number {
  write(process.stdout, inert(stdout));
  write(process.stderr, inert(stderr));
  return exitCode;
}

/** In a seat an outside agent may be at the keys. */
export function isInSeat(): boolean {
  return Boolean(process.env.QUARTERDECK_SEAT);
}

/** A question must be both seen and typed to, by a person. */
export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY && !isInSeat();
}

/** Why `hasTerminal` is false, as the end of a sentence. */
export function whyNoTerminal(): string {
  return isInSeat() ? 'an agent could answer for you in a seat' : 'there is no terminal to ask at';
}

let lines: Interface | undefined;
let hasEnded = false;
const typedAhead: string[] = [];
let takeLine: ((line: string | undefined) => void) | undefined;

/** The one reader of typed lines. As an editor it has history, and takes Ctrl-C for itself. */
export function openLines({ editor = false } = {}): Interface {
  lines ??= createInterface({ input: process.stdin, output: process.stderr, terminal: editor })
    .on('line', (line) => (takeLine ? takeLine(line) : typedAhead.push(line)))
    .on('close', () => {
      hasEnded = true;
      takeLine?.(undefined);
    });
  return lines;
}

/** Only what is typed after the question answers it. Undefined when the input ends or `signal` aborts first. */
export async function ask(question: string, signal: AbortSignal): Promise<string | undefined> {
  if (screen) return screen.ask(question, signal);
  await passOverTypedAhead();
  return readLine(question, signal);
}

async function passOverTypedAhead(): Promise<void> {
  const reader = openLines();
  await sleep(HANDOVER_MS);
  if (hasEnded) return;
  if (reader.terminal) return reader.write(null, { ctrl: true, name: 'u' });
  // The terminal keeps an unfinished line to itself, until it is in raw mode.
  process.stdin.setRawMode(true);
  await sleep(HANDOVER_MS);
  await setImmediate();
  process.stdin.setRawMode(false);
  if (!hasEnded) reader.write('\n');
}

async function readLine(question: string, signal: AbortSignal): Promise<string | undefined> {
  if (signal.aborted || hasEnded) return undefined;
  const { promise, resolve } = Promise.withResolvers<string | undefined>();
  const giveUp = () => resolve(undefined);
  takeLine = (line) => {
    takeLine = undefined;
    resolve(line);
  };
  signal.addEventListener('abort', giveUp);
  openLines().setPrompt(inert(question));
  openLines().prompt();

  const line = await promise;
  takeLine = undefined;
  signal.removeEventListener('abort', giveUp);
  if (line === undefined) process.stderr.write('\n');
  return line?.trim();
}

/** For a shell's prompt, where lines that were typed or pasted early do count. */
export async function nextLine(prompt: string, signal: AbortSignal): Promise<string | undefined> {
  return typedAhead.shift() ?? readLine(prompt, signal);
}

export function isYes(answer: string): boolean {
  return /^y(es)?$/i.test(answer);
}

export async function confirm(question: string, signal: AbortSignal): Promise<boolean | undefined> {
  const answer = await ask(`${question} [y/N] `, signal);
  return answer === undefined ? undefined : isYes(answer);
}

const SILENT_PARENT_MS = 300;
const SLOW_PIPE_MS = 3000;

/**
 * Nothing at a terminal. A pipeline is read to its end, however slow its first program is. A parent program often leaves its
 * pipe open with nothing to say, so that one is read only if it speaks at once.
 */
export async function pipedInput(signal: AbortSignal, limit = MAX_FILE_BYTES): Promise<string> {
  if (process.stdin.isTTY) return '';
  if (isFromParent() && !(await Promise.race([once(process.stdin, 'readable'), silence()]))) {
    process.stdin.once('data', () => printProgress('The standard input came too late, and was not used.'));
    return '';
  }
  const notice = setTimeout(
    () => printProgress('Waiting for the standard input to end. If there is none, add </dev/null.'),
    SLOW_PIPE_MS,
  );
  return readStandardInput(signal, process.stdin, limit).finally(() => clearTimeout(notice));
}

/** After a stall, timers fire before input that was there all along is seen. */
const silence = () => sleep(SILENT_PARENT_MS).then(() => setImmediate());

/** Shells join programs by pipes, so a socket is a parent's. Linux also shows whether an ancestor holds a pipe's other end. */
function isFromParent(): boolean {
  const input = fstatSync(process.stdin.fd);
  if (!input.isFIFO()) return input.isSocket();
  const writesToIt = (link: string) =>
    orUndefined(() => readlinkSync(link) === `pipe:[${input.ino}]` && (lstatSync(link).mode & 0o200) !== 0);
  for (let id = process.ppid; id > 0;) {
    const folder = `/proc/${id}`;
    if (orUndefined(() => readdirSync(`${folder}/fd`))?.some((name) => writesToIt(`${folder}/fd/${name}`))) return true;
    id = Number(orUndefined(() => /^PPid:\s*(\d+)/m.exec(readFileSync(`${folder}/status`, 'utf8'))?.[1]));
  }
  return false;
}

/** Another user's process cannot be looked at, and any may end meanwhile. */
function orUndefined<Value>(look: () => Value): Value | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

/** Stops reading at the limit, or when interrupted, since a pipe may never end. */
export async function readStandardInput(
  signal: AbortSignal,
  stream: Readable = process.stdin,
  limit = MAX_FILE_BYTES,
): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > limit) throw new Refusal(`The standard input is over ${formatBytes(limit)}. Pipe in less of it.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export function countUpTo(most: number): (text: string) => number {
  return (text) => {
    const count = wholeNumber(text);
    if (count < 1 || count > most) throw new InvalidArgumentError(`It must be from 1 to ${formatNumber(most)}.`);
    return count;
  };
}
