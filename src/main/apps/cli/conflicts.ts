import { readFileSync, statSync } from 'node:fs';
import { Option, type Command } from 'commander';
import { shownPath, type Conflict, type Seen } from '../../../shared/changes.ts';
import { describeConflict, type FileConflict, type Hunk, type Settlement } from '../../../shared/conflicts.ts';
import { codeOf, Refusal } from '../../../shared/errors.ts';
import { listFiles, plural } from '../../../shared/format.ts';
import { MAX_FILE_BYTES, MEBIBYTE } from '../../core/files/limits.ts';
import { INTERRUPTED_EXIT_CODE, type Invocation } from './invocation.ts';
import { untilSettled } from './needs.ts';
import { countUpTo, printAnswer, printProgress } from './terminal.ts';

// The verbs of `quarterdeck changes` that work within a file: conflicts, hunks, and the way back from a discard.

export interface Request extends Invocation {
  command: Command;
  id: string;
  paths: string[] | undefined;
  json: boolean;
}

export type Verb = (usage: string, description: string, act: (request: Request) => number | Promise<number>) => Command;

const WAYS = ['mine', 'theirs', 'from', 'agent'] as const;
const hunkNumber = countUpTo(1_000_000);

export function addSettlingVerbs(verb: Verb): void {
  verb('conflicts <id> [path...]', "show your lines beside the agent's, where Apply would refuse", conflicts).option(
    '--marked',
    'print one whole file with markers around its conflicts, to edit and give to "resolve --from"',
  );
  verb('resolve <id> <path>', 'settle a conflict in the staged file; your folder stays as it is', resolve)
    .addOption(new Option('--mine', 'keep your lines where the two conflict'))
    .addOption(new Option('--theirs', "take the agent's lines where the two conflict"))
    .option('--from <file>', "stage this file's content as the result")
    .option('--agent [note]', 'give the agent all three versions, and wait for it')
    .option('--hunk <n>', 'only this conflict, as "conflicts" numbers them', hunkNumber)
    .option('--overwrite', 'with --from, take the file even if it lacks edits of yours');
  verb('hunks <id> <path>', 'number the hunks of a file, for "apply --hunk" and "discard --hunk"', hunks);
  verb('restore <id> [path...]', 'stage again what you last discarded, or reopen what you settled', restore).option(
    '--overwrite',
    'discard later edits that are in the way',
  );
}

export function hunkOption(): Option {
  return new Option('--hunk <n>', 'only this hunk of the one file, as "hunks" numbers them; may be repeated').argParser(
    (text, earlier: number[] | undefined) => [
      ...(earlier ?? []),
      ...text.split(',').map((number) => hunkNumber(number)),
    ],
  );
}

/** The part of a decision that `--hunk` asks for. */
export function chosenHunks(request: Request): { hunks?: Hunk[]; seen?: Seen } {
  const { hunk } = request.command.opts<{ hunk?: number[] }>();
  if (!hunk) return {};
  const path = onlyPath(request, '--hunk');
  const { stamp, hunks: all } = request.engine.read('changes.hunks', { id: request.id, path });
  return { hunks: [...new Set(hunk)].map((number) => numbered(all, number, path)), seen: [[path, stamp]] };
}

function onlyPath({ paths = [] }: Request, option: string): string {
  const [path, other] = paths;
  if (!path || other !== undefined) throw new Refusal(`Name exactly one file with ${option}.`);
  return path;
}

function numbered<Item>(items: Item[], number: number, path: string): Item {
  const item = items[number - 1];
  if (!item) throw new Refusal(`${path} has ${plural(items.length, 'hunk')}, so there is no hunk ${number}.`);
  return item;
}

/** For the lines that follow a list of conflicts. */
export function settlingAdvice(id: string, [first, second]: Conflict[]): string {
  const path = first && !second && /^\w[\w./-]*$/.test(first.path) ? first.path : 'PATH';
  return (
    `To see both sides: quarterdeck changes conflicts ${id}\n` +
    `To settle: quarterdeck changes resolve ${id} ${path} --mine | --theirs | --from FILE | --agent`
  );
}

async function noteShown({ engine, id }: Request, files: (FileConflict | null)[]): Promise<void> {
  for (const file of files.filter((one) => one !== null))
    await engine.invoke('changes.shown', { id, path: file.path, keys: [file, ...file.hunks].map(({ key }) => key) });
}

async function conflicts(request: Request): Promise<number> {
  const { engine, id, paths, json, command } = request;
  if (command.opts<{ marked?: boolean }>().marked) {
    const path = onlyPath(request, '--marked');
    await noteShown(request, [engine.read('changes.conflict', { id, path })]);
    const marked = engine.read('changes.marked', { id, path });
    if (process.stdout.isTTY) printAnswer(false, null, Buffer.from(marked).toString());
    else process.stdout.write(marked);
    return 0;
  }
  const names = new Set(engine.read('changes.conflicts', { id, paths }).map(({ path }) => path));
  const files = [...names].flatMap((path) => engine.read('changes.conflict', { id, path }) ?? []);
  await noteShown(request, files);
  printAnswer(json, files, files.map(describeConflict).join('\n\n') || 'Nothing conflicts with your folder.');
  if (files.length > 0 && !json) printProgress(settlingAdvice(id, files).replace(/.*\n/, '\n'));
  return 0;
}

async function resolve(request: Request): Promise<number> {
  const { engine, id, json, signal, command } = request;
  const path = onlyPath(request, 'resolve');
  const options = command.opts<Options>();
  if (WAYS.filter((way) => options[way] !== undefined).length !== 1)
    throw new Refusal('Give exactly one of --mine, --theirs, --from FILE and --agent.');
  const hunksNow = () => engine.read('changes.conflict', { id, path })?.hunks ?? [];
  const key = options.hunk === undefined ? undefined : numbered(hunksNow(), options.hunk, path).key;

  let isDone = true;
  if (options.agent === undefined)
    await engine.invoke('changes.resolve', { id, path, key, settlement: wayOf(options) });
  else {
    const before = hunksNow().length;
    const note = options.agent === true ? undefined : options.agent;
    const { sessionId } = await engine.invoke('changes.askAgent', { id, path, key, note });
    const { rootId } = engine.read('sessions.status', { sessionId });
    engine.driver.adopt(rootId);
    await untilSettled(request, rootId);
    if (signal.aborted) {
      engine.driver.pause(rootId);
      printProgress(`Paused. To go on: quarterdeck chat resume ${rootId}`);
      return INTERRUPTED_EXIT_CODE;
    }
    const answer = engine.read('sessions.answers', { sessionIds: [sessionId] });
    if (answer) printProgress((answer.stdout + answer.stderr).trimEnd());
    isDone = key === undefined ? !engine.read('changes.conflict', { id, path }) : hunksNow().length < before;
  }

  const left = engine.read('changes.conflict', { id, path });
  await noteShown(request, [left]);
  const text = left
    ? `Still in conflict: ${describeConflict(left)}`
    : `Settled ${shownPath(path)}. Nothing was applied.`;
  printAnswer(json, { path, conflict: left }, text);
  const others = engine.read('changes.conflicts', { id });
  if (others.length > 0) printProgress(settlingAdvice(id, others));
  else if (engine.read('changes.count', { id }) > 0) printProgress(`To review: quarterdeck changes diff ${id}`);
  return isDone ? 0 : 1;
}

interface Options {
  mine?: true;
  theirs?: true;
  from?: string;
  agent?: string | true;
  hunk?: number;
  overwrite?: true;
}

function wayOf({ mine, from, overwrite }: Options): Settlement {
  if (from === undefined) return { take: mine ? 'mine' : 'theirs' };
  try {
    const stats = statSync(from);
    const writtenAt = stats.isFile() ? stats.mtimeMs : undefined;
    if (stats.size <= MAX_FILE_BYTES) return { take: 'bytes', bytes: readFileSync(from), writtenAt, overwrite };
  } catch (error) {
    throw new Refusal(`${from} cannot be read (${codeOf(error)}), so nothing was settled.`);
  }
  throw new Refusal(`${from} is larger than ${MAX_FILE_BYTES / MEBIBYTE} MiB, so it cannot be staged.`);
}

function hunks(request: Request): number {
  const { hunks: all } = request.engine.read('changes.hunks', { id: request.id, path: onlyPath(request, 'hunks') });
  const text = all.map((hunk, index) => `Hunk ${index + 1}  ${hunk.text}`).join('\n');
  printAnswer(request.json, all, text.trimEnd() || 'Only its mode changes.');
  return 0;
}

async function restore({ engine, id, paths, json, command }: Request): Promise<number> {
  const { overwrite = false } = command.opts<Options>();
  const outcome = await engine.invoke('changes.restore', { id, paths, overwrite });
  const { files, collisions } = outcome;
  if (files.length === 0) {
    throw new Refusal(
      `Later edits to ${listFiles(collisions)} are in the way, so nothing was restored. ` +
        'With --overwrite those are discarded in their turn.',
    );
  }
  const lines = files.map((path) => `  ${shownPath(path)}`);
  printAnswer(json, outcome, [`Staged ${plural(files.length, 'file')} again:`, ...lines].join('\n'));
  return 0;
}
