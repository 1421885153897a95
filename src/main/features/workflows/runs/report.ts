import { formatDuration, formatSpend, plural } from '../../../../shared/format.ts';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { endingOf, labelOf, roundLabel } from '../../../../shared/run-text.ts';
import { asShown, formatRunSpend, type LeaderSummary, type RailEntry, type RunView } from '../../../../shared/runs.ts';
import { inert } from '../../../../shared/unseen.ts';
import type { Store } from '../../../platform/database/store.ts';
import { leadersOf, resultOf } from './leaders.ts';
import { safeMarkdown } from './safe-markdown.ts';
import { runView } from './views.ts';
import { sizeOf, type Contest } from '../../../../shared/attempts.ts';
import { contestViews } from './attempt-views.ts';
import { getRun } from './run.ts';

/** A run with every result in full: what `--json` prints and what is exported. Its fields are a public contract. */
interface RunRecord extends Omit<RunView, 'leaders'> {
  leaders: (LeaderSummary & { result: Json })[];
  /** One entry for each round that made attempts. */
  contests: Contest[];
}

export function runRecord(store: Store, runId: string): RunRecord {
  const view = runView(store, runId);
  const results = new Map(leadersOf(store, runId).map((leader) => [leader.id, resultOf(store, leader)]));
  return {
    ...view,
    contests: contestViews(store, getRun(store, runId)),
    leaders: view.leaders.map((leader) => ({ ...leader, result: results.get(leader.id) ?? null })),
  };
}

/** Prose keeps its formatting and all else is escaped, so that no viewer fetches or runs anything for what a model wrote. */
export function markdownReport(run: RunRecord): string {
  const { reason: why, checks } = endingOf(run);
  const facts = [
    `Status: ${run.status}${why === null ? '' : `. ${inline(why)}`}`,
    ...Object.entries(run.args).map(([name, value]) => `${inline(name)}: ${inline(value)}`),
    `Run: ${run.id}, requested ${new Date(run.createdAt).toISOString()}`,
    ...(run.forkOf ? [`A fork of ${run.forkOf}`] : []),
    `Used: ${plural(run.leaderCount, 'leader')} · ${formatRunSpend(run)}`,
  ];
  const decisions = run.decisions.map(({ revision, by, summary, reason, changes = [] }) =>
    [`Revision ${revision}, ${by}: ${inline(summary)}${reason && `. ${inline(reason)}`}`, ...changes.map(inline)].join(
      '\n  - ',
    ),
  );
  const blocks = [
    `# ${inline(labelOf(run))}`,
    run.rehearsal && 'This was a rehearsal. No model was called, and every result is a placeholder.',
    bullets(facts),
    ...(run.synthesis === null ? [] : ['## Synthesis', safeMarkdown(run.synthesis, 2)]),
    ...(checks ? ['## Checks', inline(checks)] : []),
    ...run.contests.flatMap(contestBlocks),
    ...run.rail.flatMap((round) => roundBlocks(run, round)),
    ...(run.changedFiles.length > 0 ? ['## Staged files', bullets(run.changedFiles.map(inline))] : []),
    '## Decisions',
    bullets(decisions),
  ];
  return inert(`${blocks.filter(Boolean).join('\n\n')}\n`);
}

function contestBlocks({ round, attempts, pickedId, pickedBy }: Contest): string[] {
  const lines = attempts.map((attempt) => {
    const { id, title, model, checks, usage } = attempt;
    const standing = id === pickedId ? `picked by the ${pickedBy}` : 'not picked';
    const facts = [title, model, standing, sizeOf(attempt), formatSpend(usage), checks?.summary];
    return inline(facts.filter(Boolean).join(' · '));
  });
  return [`## Attempts (round ${inline(round)})`, bullets(lines)];
}

function roundBlocks(
  { leaders, status: runStatus }: RunRecord,
  { id, pass, position, status, note, judgements }: RailEntry,
): string[] {
  return [
    `## Round ${inline(roundLabel({ roundId: id, pass }))}`,
    status === 'upcoming' ? 'Not run.' : `${status}: ${inline(note)}`,
    bullets(judgements.map(({ outcome, title }) => `**${outcome}**: ${inline(title)}`)),
    ...leaders
      .filter((leader) => leader.position === position)
      .flatMap((leader) => [
        `### ${inline(leader.title)}`,
        [
          `${asShown(leader, runStatus).status}${leader.replaced ? ', then retried' : ''}`,
          inline(leader.profile),
          leader.inherited ? 'inherited' : plural(leader.steps, 'step'),
          leader.startedAt !== null && leader.endedAt !== null && formatDuration(leader.endedAt - leader.startedAt),
          formatSpend(leader.usage),
        ]
          .filter(Boolean)
          .join(' · '),
        inline(leader.error ?? ''),
        typeof leader.result === 'string' ? safeMarkdown(leader.result, 3) : outline(leader.result, '').join('\n'),
      ]),
  ];
}

/** A structured result as nested bullets. An entry of a list goes by its title, where it has one. */
function outline(value: Json, indent: string): string[] {
  if (typeof value !== 'object' || value === null) return [];
  const isList = Array.isArray(value);
  return Object.entries(value).flatMap(([key, entry]) => {
    const title = isJsonObject(entry) && typeof entry.title === 'string' ? entry.title : `${Number(key) + 1}`;
    const label = `**${inline(isList ? title : key)}**`;
    if (typeof entry !== 'object' || entry === null) {
      return `${indent}- ${isList ? '' : `${label}: `}${inline(String(entry))}`;
    }
    const children = outline(entry, `${indent}  `);
    return [`${indent}- ${label}${children.length === 0 ? ': none' : ''}`, ...children];
  });
}

function inline(text: string): string {
  return text
    .trim()
    .replaceAll(/\s+/g, ' ')
    .replaceAll(/[\\`*_[\]<>&|~#$]|^[-+=]|[.)](?<=^\d+.)/g, '\\$&');
}

function bullets(lines: string[]): string {
  return lines.map((line) => `- ${line}`).join('\n');
}
