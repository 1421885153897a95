import { lapseOf, type Lapse } from './checks.ts';
import { withCommand } from './errors.ts';
import { formatNumber, formatTokens, formatUsd, plural, shellWord } from './format.ts';
import {
  asShown,
  describePrices,
  formatRunSpend,
  hasEnded,
  remainderOf,
  type Allowance,
  type Checkpoint,
  type Decision,
  type Estimate,
  type LeaderView,
  type Review,
  type RunSummary,
  type RunView,
} from './runs.ts';
import { MAX_TOTAL_LEADERS, type Limits } from './spend.ts';
import { table } from './table.ts';
import { spellOut } from './unseen.ts';
import { describeOrigin, type RoundOutline, type Staffing, type WorkflowOutline } from './workflows.ts';
import { describePlan } from './steering.ts';
import type { Fork } from './forks.ts';
import { withoutImageIds } from './images.ts';

export function describeRuns(runs: RunSummary[], lapseFor: (runId: string) => Lapse | undefined): string {
  return table(
    runs.map((run) => [
      run.id,
      labelOf(run),
      describeStatus(run, () => lapseFor(run.id)),
      `revision ${run.revision}`,
      plural(run.leaderCount, 'leader'),
      formatRunSpend(run),
      run.forkOf ? `fork of ${run.forkOf}` : '',
    ]),
  );
}

/** A failed run's reason says how it ended, and its checks how the files stand today. Where those differ, each says which it is. */
export function endingOf({ status, reason, checks }: Pick<RunView, 'status' | 'reason' | 'checks'>) {
  const differs = status === 'failed' && reason !== null && checks !== null && !reason.includes(checks.summary);
  return differs
    ? { reason: `When the run ended: ${reason}`, checks: `Now: ${checks.summary}` }
    : { reason, checks: checks?.summary };
}

/** A run does not read as plainly completed once its checks have lapsed. */
function describeStatus({ status }: RunSummary, findLapse: () => Lapse | undefined): string {
  const lapse = status === 'completed' && findLapse();
  return lapse ? `${status} (${lapse.replace('_', ' ')})` : status;
}

export function describeRun(run: RunView): string {
  const rounds = run.rail.map(({ id, pass, position, status, note, judgements, inherited }) => {
    const leaders = run.leaders
      .filter((leader) => leader.position === position)
      .map((leader) => [
        `  ${leader.id}`,
        asShown(leader, run.status).status,
        leader.title,
        leader.error ?? leader.gist ?? '',
      ]);
    return [
      `${roundLabel({ roundId: id, pass })}: ${status}${inherited ? ', inherited' : ''}${note && ` (${note})`}`,
      table(leaders),
      ...new Set(
        run.leaders.map(
          (leader) =>
            leader.position === position &&
            leader.whyNoRetry &&
            `  No retry: ${withCommand(leader.whyNoRetry, leader.insteadOfRetry)}`,
        ),
      ),
      ...judgements.flatMap(({ outcome, title, reasons }) => [
        `  ${outcome}: ${title}`,
        ...reasons.map(({ vote, text }) => spellOut(`    voted ${vote}: ${text.trim().replaceAll(/\s+/g, ' ')}`)),
      ]),
    ];
  });
  const decisions = run.decisions.map(
    (decision) => `  ${decision.revision}  ${decision.by}: ${describeDecision(decision)}`,
  );
  const ending = endingOf(run);
  const sections = [
    [
      `${run.id}  ${labelOf(run)}  ${describeStatus(run, () => lapseOf(run.checks))}  revision ${run.revision}  ${formatRunSpend(run)}`,
      run.forkOf && `A fork of ${run.forkOf}.`,
      describeSharedLimits(run),
      ending.reason,
    ],
    rounds.flat(),
    [run.checkpoint && describeCheckpoint(run.checkpoint)],
    [ending.checks],
    decisions.length > 0 ? ['Decisions:', ...decisions] : [],
    run.changedFiles.length > 0 ? ['Staged files:', ...run.changedFiles.map((file) => `  ${file}`)] : [],
    run.synthesis === null
      ? [run.synthesisState && `Synthesis: ${whyNoSynthesis(run)}`]
      : ['Synthesis:', run.synthesis],
  ];
  return sections
    .map((lines) => lines.filter(Boolean).join('\n'))
    .filter(Boolean)
    .join('\n\n');
}

const SYNTHESIS_STATES = {
  writing: 'Admiral is writing it.',
  paused: 'Admiral is paused, and writes it when you resume.',
  failed: 'Admiral could not write it. Its conversation says why.',
};

export function whyNoSynthesis({ synthesisState, status }: RunView): string {
  if (synthesisState) return SYNTHESIS_STATES[synthesisState];
  return hasEnded(status) ? 'None was written.' : 'Admiral writes it when the run ends.';
}

/** Such as "review with 5 leaders". A round that calls no model has none, and goes by its name alone. */
export function withLeaders(round: string, leaders: number, comma = ''): string {
  return leaders > 0 ? `${round}${comma} with ${plural(leaders, 'leader')}` : round;
}

export function describeDecision({ summary, reason, changes = [] }: Decision): string {
  return [`${summary}${reason && ` (${reason})`}`, ...changes.map((change) => `     ${spellOut(change)}`)].join('\n');
}

/** Only where the session has had other runs, which draw on the same limits. */
export function describeSharedLimits(run: RunView): string | false {
  const { allowance } = run;
  return allowance.used.leaders > run.leaderCount && `Left of this session's limits: ${describeRemainder(allowance)}`;
}

export function describeCheckpoint(checkpoint: Checkpoint): string {
  const { revision, round, pass, leaders, skips, obstacle, failures, plan } = checkpoint;
  const next = roundLabel({ roundId: round, pass });
  return [
    `Checkpoint: awaiting_manager, revision ${revision}`,
    ...failures.map(({ leaderId, title, error }) => `  Did not finish: ${title} (${leaderId}): ${error}`),
    ...skips.map((skip) => `  Skips ${skip.round}: ${skip.reason}`),
    obstacle ? `  ${next} cannot start. ${obstacle.message}` : `  Proposed: ${withLeaders(next, leaders.length, ',')}`,
    describePlan(plan),
  ]
    .join('\n')
    .trimEnd();
}

export function describeResult({ result, status, error }: LeaderView): string {
  if (result === null) return `No result: the leader is ${status}. ${error ?? ''}`.trim();
  return typeof result === 'string' ? result : JSON.stringify(result, null, 2);
}

/** How headings and notifications name it. */
export function labelOf({ workflow, rehearsal }: Pick<RunSummary, 'workflow' | 'rehearsal'>): string {
  return rehearsal ? `${workflow} (rehearsal)` : workflow;
}

export function workflowLine(verb: string, name: string, args: Record<string, string>): string {
  const options = Object.entries(args).flatMap(([key, value]) => ['--arg', `${key}=${value}`]);
  return ['quarterdeck', 'workflow', verb, name, ...options].map(shellWord).join(' ');
}

export function roundLabel({ roundId, pass }: { roundId: string; pass: number }): string {
  return pass === 0 ? roundId : `${roundId} (repeat ${pass})`;
}

export function describeUncontained(model: string): string {
  return `The outside agent ${model} has tools of its own, which are not contained. It can read and change your real files, and use the network, without asking you.`;
}

/** The review as plain text, for a terminal and for the manager. */
export function describePreview(
  {
    outline,
    args,
    models,
    outsideAgents,
    uncontained,
    allowance,
    estimate,
    usualLeaders,
    fork,
  }: Omit<Review, 'runId' | 'askedBy' | 'fork' | 'firstRound' | 'firstRoundLeaders'> & Partial<Pick<Review, 'fork'>>,
  withBriefs = true,
): string {
  const { used, limits, priced } = allowance;
  const facts = [
    fork && describeFork(fork),
    ...outline.args.map(
      (name) =>
        `Arg ${name}: ${Object.hasOwn(args, name) ? spellOut(JSON.stringify(args[name])) : `(${outline.optionalArgs.includes(name) ? 'optional' : 'required'}: --arg ${name}=…)`}`,
    ),
    outline.repeat && `Repeats: ${outline.repeat}`,
    models.length === 0 ? 'Model: none is set up' : `Model: ${models.join(', ')}`,
    ...uncontained.map(describeUncontained),
    ...describePrices(allowance),
    `Limits: ${describeLimits(limits, priced)}`,
    used.leaders > 0 && `Left after this session's earlier runs: ${describeRemainder(allowance)}`,
    `Estimate: ${describeEstimate(estimate, allowance, outsideAgents)}`,
    ...describeOverrun(outsideAgents),
    describeShortfall({ usualLeaders, estimate, allowance }),
  ];
  return [
    `${outline.name} (${outline.scope}): ${outline.description.replaceAll(/\s+/g, ' ')}`,
    describeOrigin(outline),
    ...(withBriefs ? outline.rounds.map(describeRound) : [outline.rounds.map(summarizeRound).join('\n')]),
    withBriefs && describeSynthesis(outline),
    ...Object.entries(outline.passed).map(([reference, text]) =>
      withBriefs
        ? describePassed([reference, text])
        : `Leaders get ${plural(text.split('\n').length, 'line')} for ${spellOut(reference)}.`,
    ),
    facts.filter(Boolean).join('\n'),
    'Approval starts the first round only; each later round is decided at a checkpoint. Edits are staged until you apply them.',
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** What a review without briefs leaves out: the briefs of these rounds, or with none named, all of it. */
export function describeBriefs(outline: WorkflowOutline, roundIds: string[]): string {
  const rounds = outline.rounds.map(describeRound);
  const parts =
    roundIds.length > 0
      ? rounds.filter((_, index) => roundIds.some((id) => id === outline.rounds[index]?.id))
      : [...rounds, describeSynthesis(outline), ...Object.entries(outline.passed).map(describePassed)];
  return parts.filter(Boolean).join('\n\n');
}

function describeSynthesis({ synthesis }: WorkflowOutline): string {
  return synthesis && `Then Admiral is told:\n${quoted(synthesis)}`;
}

function describePassed([reference, text]: [string, string]): string {
  return `Leaders get this for ${spellOut(reference)}:\n${quoted(text)}`;
}

/** Said before approval, since a run that stalls halfway has spent its money and given no answer. */
export function describeShortfall({
  usualLeaders,
  estimate,
  allowance,
}: Pick<Review, 'usualLeaders' | 'estimate' | 'allowance'>): string | false {
  const { leaders, tokens, usd } = remainderOf(allowance);
  const [leastTokens, leastUsd = 0] = [estimate.tokens[0], estimate.usd?.[0]];
  const cap = allowance.used.leaders + usualLeaders;
  const reasons = [
    usualLeaders > leaders &&
      `A workflow of this shape can take about ${plural(usualLeaders, 'leader')}, and the leader cap has ${leaders} left: ${cap > MAX_TOTAL_LEADERS ? 'start it in a new session' : `raise that to ${cap}`}.`,
    tokens !== null &&
      leastTokens > tokens &&
      `The token limit has ${formatTokens(tokens)} left, which is below the estimate.`,
    usd !== null && leastUsd > usd && `The cost limit has ${formatUsd(usd)} left, which is below the estimate.`,
  ].filter(Boolean);
  return reasons.length > 0 && ['This run may not fit, and would then wait for you partway.', ...reasons].join(' ');
}

export function describeFork({ originId, from, position, notes }: Fork): string {
  const inherits =
    position === 0
      ? 'It starts from the same files.'
      : `It inherits ${plural(position, 'round')} with the files as they then stood, at no cost and in no leader slots.`;
  return [`A fork of ${originId}, from ${from}.`, inherits, ...notes].join(' ');
}

export function describeLimits(
  { maxConcurrency, maxTotalLeaders, budgetTokens, budgetUsd }: Limits,
  priced = true,
): string {
  return [
    `${maxConcurrency} at once`,
    `${plural(maxTotalLeaders, 'leader')} in all`,
    budgetTokens === null ? 'no token limit' : `${formatNumber(budgetTokens)} tokens`,
    budgetUsd === null ? `no cost limit${priced ? '' : ' (price unknown)'}` : formatUsd(budgetUsd),
  ].join(', ');
}

function describeRemainder(allowance: Allowance): string {
  const { leaders, tokens, usd } = remainderOf(allowance);
  return [
    plural(leaders, 'leader'),
    tokens !== null && `${formatNumber(tokens)} tokens`,
    usd !== null && formatUsd(usd),
  ]
    .filter(Boolean)
    .join(', ');
}

function describeRound(
  { id, type, title, brief, profile, may, over, leaders, staffing }: RoundOutline,
  index: number,
): string {
  return [
    `Round ${index + 1}: ${id} (${type}), ${spellOut(title)}`,
    `  Profile: ${profile} (${may})`,
    ...(staffing ? [`  Model: ${spellOut(describeStaffing(staffing))}`] : []),
    `  Leaders: ${leaders}, over ${over}`,
    quoted(brief),
  ].join('\n');
}

export function describeStaffing({ models, effort, missing }: Staffing): string {
  return [
    new Set(models).size === 1 ? models[0] : models.join(', '),
    effort !== 'auto' && `at effort ${effort}`,
    missing.length > 0 && `(in place of ${missing.join(', ')}, which your catalog lacks)`,
  ]
    .filter(Boolean)
    .join(' ');
}

function summarizeRound({ id, profile, may, leaders, staffing }: RoundOutline, index: number): string {
  const model = staffing ? ` on ${spellOut(describeStaffing(staffing))}` : '';
  return `Round ${index + 1}: ${id}, ${profile}${model} (${may}). Leaders: ${leaders}`;
}

/** Marks each line, so that a workflow's own text cannot pass for the review's. */
function quoted(text: string): string {
  return text
    .split('\n')
    .map((line) => `  │ ${spellOut(line)}`.trimEnd())
    .join('\n');
}

export function describeOverrun(outsideAgents: string[]): string[] {
  return outsideAgents.map((id) => `The steps of ${id} are estimated until it reports them, so it can pass a limit.`);
}

const notCounting = ({ unpriced }: Allowance) => (unpriced.length > 0 ? `, not counting ${unpriced.join(', ')}` : '');

/** The limit that matters most, in a few words. */
export function describeCeiling(allowance: Allowance, outsideAgents: string[]): string {
  const { tokens, usd } = remainderOf(allowance);
  const bound = outsideAgents.length > 0 ? 'Stops at about' : 'At most';
  if (allowance.priced && usd !== null)
    return `${bound} ${formatUsd(usd)}${allowance.used.usd > 0 ? ' more' : ''}${notCounting(allowance)}`;
  return tokens === null ? 'No ceiling' : `${bound} ${formatTokens(tokens)} tokens for the leaders`;
}

function describeEstimate(estimate: Estimate, allowance: Allowance, outsideAgents: string[]): string {
  const { tokens, usd } = remainderOf(allowance);
  const ceilings = [
    usd !== null &&
      `${formatUsd(usd)}${allowance.used.usd > 0 ? ' more' : ''} (with Admiral's calls${notCounting(allowance)})`,
    tokens !== null && `${formatNumber(tokens)} tokens`,
  ].filter(Boolean);
  const about = outsideAgents.length > 0 ? 'about ' : '';
  const ceiling = ceilings.length > 0 ? `The ceiling is ${about}${ceilings.join(' or ')}.` : 'There is no ceiling.';
  const share = estimate.admiralUsd ? ` (Admiral ${span(estimate.admiralUsd, formatUsd)})` : '';
  const dollars = estimate.usd ? span(estimate.usd, formatUsd) + share : formatUsd(null);
  const cost = estimate.usd?.[1] === 0 ? 'no charge for them' : dollars;
  return `${span(estimate.tokens, formatTokens)} tokens, ${cost}, ${describeBasis(estimate)}. ${ceiling}`;
}

export function describeBasis({ runs, subject }: Estimate): string {
  return `for ${subject}, from ${runs > 0 ? plural(runs, 'earlier run') : 'the shape of the workflow alone'}`;
}

function span([low, high]: [number, number], format: (value: number) => string): string {
  return [...new Set([format(low), format(high)])].join(' to ');
}

/** Such as {{run-3f9c2a71b0de.confirmed}}. Its groups are the run and the rest. */
export const RESULT_REFERENCE = /\{\{\s*(run-[\da-f]{6,})(\.[^{}]{0,1000}|\s*)\}\}/g;

/** An arg for a reader to whom a run's id means nothing. A reference on a last line of its own is left out. */
export function withoutReferences(arg: string): string {
  return arg.replaceAll(RESULT_REFERENCE, (reference) =>
    arg.endsWith(`\n${reference}`) ? '' : 'the results of an earlier run',
  );
}

export function describeArgs(args: Record<string, string>): string {
  return Object.entries(args)
    .map(([name, value]) => `${name}: ${withoutReferences(withoutImageIds(value))}`)
    .join(' · ');
}
