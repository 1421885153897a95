import { z } from 'zod';
import { formatNumber } from '../../../../shared/format.ts';
import type { Json } from '../../../../shared/json.ts';
import { callsModel } from '../../../../shared/workflows.ts';
import { argOf, shownArgs, withResults, type Args } from '../format/args.ts';
import { roundOf, type Round, type Workflow } from '../format/workflow.ts';
import { fill, parsePlaceholder } from '../format/expressions.ts';
import { noteFor } from './amendments.ts';
import { numberedEntries } from './merging.ts';
import { keyedEntries, reasonToStop } from './novelty.ts';
import { ownSpans } from './opening.ts';
import { select, type Selected } from './selection.ts';
import { replicaMark, Unplannable, type RoundRecord, type Unit } from './unit.ts';
import { stateAt } from './state.ts';
import { oneLine, textOf, valueAt } from './values.ts';
import { withinAttempts } from './attempts.ts';

export { unitSchema, type RoundRecord, type Unit } from './unit.ts';

interface RoundPass {
  roundId: string;
  pass: number;
}

interface Skip extends RoundPass {
  reason: string;
}

/** Only a workflow that repeats has a reason for ending. */
type End = { kind: 'end'; reason?: string };

export type Next =
  | (RoundPass & { kind: 'round'; units: Unit[] })
  | (RoundPass & { kind: 'unplannable'; reason: string })
  | End;

/** What follows the rounds in `history`, which lists skipped rounds too, and which rounds are passed over on the way. */
export function planNext(
  workflow: Workflow,
  args: Args,
  history: readonly RoundRecord[],
): { skips: Skip[]; next: Next } {
  const skips: Skip[] = [];
  const records = [...history];
  for (;;) {
    const upcoming = roundAfter(workflow, records);
    if ('kind' in upcoming) return { skips, next: upcoming };

    const round = roundOf(workflow, upcoming.roundId);
    try {
      const selection = select(workflow, round, records);
      if ('items' in selection) {
        const units = unitsOf({ workflow, args, history: records, round, pass: upcoming.pass }, selection.items);
        return { skips, next: { kind: 'round', ...upcoming, units } };
      }
      skips.push({ ...upcoming, reason: selection.skip });
      records.push({ ...upcoming, units: [], skipped: true });
    } catch (error) {
      if (!(error instanceof Unplannable)) throw error;
      return { skips, next: { kind: 'unplannable', ...upcoming, reason: error.message } };
    }
  }
}

function roundAfter({ rounds, repeat }: Workflow, history: readonly RoundRecord[]): RoundPass | End {
  const last = history.at(-1);
  const pass = last?.pass ?? 0;
  const order = repeat && pass > 0 ? repeat.rounds : rounds.map(({ id }) => id);
  const following = order[last ? order.indexOf(last.roundId) + 1 : 0];
  if (following !== undefined) return { roundId: following, pass };

  const [first] = repeat?.rounds ?? [];
  if (!repeat || first === undefined) return { kind: 'end' };
  const reason = reasonToStop(repeat, history, pass);
  return reason === undefined ? { roundId: first, pass: pass + 1 } : { kind: 'end', reason };
}

const MAX_TITLE_CHARACTERS = 80;
const MAX_FILLED_CHARACTERS = 500_000;
const MAX_ROUND_CHARACTERS = 32_000_000;
const MAX_KNOWN_ENTRIES = 200;
const MAX_KNOWN_CHARACTERS = 300;

const withFilesSchema = z.object({ files: z.array(z.string()) });

interface Situation {
  workflow: Workflow;
  args: Args;
  history: readonly RoundRecord[];
  round: Round;
  pass: number;
}

function unitsOf(situation: Situation, items: readonly Selected[]): Unit[] {
  const { id, type, fanout, title, brief, target } = situation.round;
  const render = renderer(situation, items);
  const closing = [knownNote(situation), callsModel({ type }) && noteFor(situation.workflow, situation.history)];
  const replicas = Array.from({ length: fanout }, (_, replica) => replica);
  const keyOf = (itemIndex: number, replica: number) => `${id}[${itemIndex}]${fanout > 1 ? `#${replica + 1}` : ''}`;

  let characters = 0;
  const units = items.flatMap(({ item, work }, itemIndex) => {
    const [filled, note] = [render(brief, item), work && workNote(work)];
    const own = items.length > 1 ? ownSpans(brief, (piece) => render(piece, item)) : undefined;
    const noteStart = `${filled}\n\n`.length;
    if (note) own?.push([noteStart, noteStart + note.length]);
    const shared = {
      ...(own && { own }),
      brief: [filled, note, type === 'merge' && numberedEntries(item), ...closing].filter(Boolean).join('\n\n'),
      // A target that was left out must stay empty, where a brief would read "(not given)".
      item: type === 'diff' ? renderer(situation, items, '')(target, null) : item,
      itemIndex,
      needs: (work?.needs ?? []).flatMap((needed) => replicas.map((replica) => keyOf(needed, replica))),
      files: withFilesSchema.safeParse(item).data?.files ?? [],
      writes: work?.mutation ?? null,
    };
    characters += shared.brief.length * fanout;
    if (characters > MAX_ROUND_CHARACTERS) throw tooLong('Its briefs together', MAX_ROUND_CHARACTERS);

    const name = render(title, item).trim() || id;
    return replicas.map((replica) => {
      const suffix = replicaMark(replica, fanout);
      const clipped = oneLine(name, MAX_TITLE_CHARACTERS - suffix.length);
      return { key: keyOf(itemIndex, replica), title: clipped + suffix, replica, ...shared };
    });
  });
  return withinAttempts(units, situation.round, situation.history);
}

function tooLong(subject: string, limit: number): Unplannable {
  const remedy = 'Stop, and have the workflow pass on less, or split it with each(…).';
  return new Unplannable(`${subject} would be over ${formatNumber(limit)} characters. ${remedy}`);
}

function renderer(
  { workflow, args, history, round }: Situation,
  items: readonly Selected[],
  leftOut?: string,
): (template: string, item: Json) => string {
  const all = workflow.rounds.map(({ id }) => id);
  const ids = { all, earlier: all.slice(0, all.indexOf(round.id)) };
  const sameForAllItems = new Map<string, string>();

  const resolve = (name: string, item: Json): string => {
    const placeholder = parsePlaceholder(name, ids);
    let value: Json | undefined;
    if (placeholder.root === 'item') value = valueAt(item, placeholder.path);
    else if (placeholder.root === 'args')
      value =
        withResults(workflow, argOf(args, placeholder.name)) ??
        leftOut ??
        argOf(shownArgs(workflow, args), placeholder.name);
    else if (placeholder.root === 'titles')
      value = items.map((one) => `- ${oneLine(render(round.title, one.item), MAX_TITLE_CHARACTERS)}`).join('\n');
    else value = stateAt(workflow, history, placeholder.source);
    if (value === undefined) throw new Unplannable(`{{${name}}} has no value. Stop, and correct the workflow.`);

    const text = textOf(value);
    if (placeholder.root !== 'item') sameForAllItems.set(name, text);
    return text;
  };

  const render = (template: string, item: Json): string => {
    let characters = template.length;
    return fill(template, (name) => {
      const text = sameForAllItems.get(name) ?? resolve(name, item);
      characters += text.length;
      if (characters > MAX_FILLED_CHARACTERS) throw tooLong(`With {{${name}}}, a brief`, MAX_FILLED_CHARACTERS);
      return text;
    });
  };
  return render;
}

function workNote({ files, mutation, needs }: NonNullable<Selected['work']>): string {
  const lines = ['## Your work item'];
  if (!mutation) lines.push('It changes no files.');
  else if (files.length > 0) {
    lines.push(
      'You can create, change or delete only its files, and a folder covers all below it. Any other write is refused.',
      'Other leaders may be changing the rest, and you do not see their work in progress.',
    );
  }
  if (needs.length > 0) lines.push('The items that it depends on are done, and any changes of theirs are in place.');
  if (files.length > 0) lines.push('Its files:', ...files.map((file) => `- ${file}`));
  return lines.length > 1 ? lines.join('\n') : '';
}

/** `dedupe_by` catches only a finding that is repeated word for word, so the leader is shown the known ones to avoid rewording them. */
function knownNote({ workflow, history, round, pass }: Situation): string {
  const { repeat } = workflow;
  if (!repeat || pass === 0 || round.type === 'verdict' || round.type === 'merge' || !callsModel(round)) return '';
  const earlier = history.filter(({ roundId }) => roundOf(workflow, roundId).type === round.type);
  const lines = keyedEntries(earlier, repeat.dedupeBy)
    .slice(-MAX_KNOWN_ENTRIES)
    .map((entry) => repeat.dedupeBy.map((name) => textOf(valueAt(entry, [name]) ?? '')).join(' · '))
    .map((line) => `- ${oneLine(line, MAX_KNOWN_CHARACTERS)}`);
  return [
    '## This is a further pass',
    'This work has been done before. Look where a first look would not. An empty list is a good result.',
    ...(lines.length > 0 ? ['These are known already. Leave them out, in these words or any others:', ...lines] : []),
  ].join('\n');
}
