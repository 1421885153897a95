import { z } from 'zod';
import { describeCheck, type Checks } from '../../../../shared/checks.ts';
import { listFiles, plural } from '../../../../shared/format.ts';
import { withoutReferences } from '../../../../shared/run-text.ts';
import { inert } from '../../../../shared/unseen.ts';
import { getLayer } from '../../../core/files/layers.ts';
import { stagedSteps, stepsThrough, type StagedStep } from '../../../core/files/steps.ts';
import { MASK, type Masker } from '../../../core/secrets/masker.ts';
import { countRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { inputsAndEndings } from '../../../sessions/events.ts';
import { getSession, titleOf } from '../../../sessions/session.ts';
import { remarkOnPicks } from '../../workflows/runs/attempts.ts';
import { runRecord } from '../../workflows/runs/report.ts';
import { getRun, runsManagedBy, snapshotOf, synthesisOfRun, type Run } from '../../workflows/runs/run.ts';
import { checksOfWork } from '../checks.ts';
import type { Owner } from '../sets.ts';
import { caveatsOf } from '../../workflows/runs/steering.ts';
import { detach } from '../../../../shared/images.ts';
import { findTask } from '../../tasks/records.ts';
import { checksOfRun } from '../../workflows/runs/checks.ts';

// A commit's message and a pull request's text, from what is stored about the work. No model is asked.

const MAX_LINE_CHARACTERS = 72;
const MAX_PART_CHARACTERS = 4000;
const MAX_FINDING_CHARACTERS = 500;
const MAX_REVIEW_CHARACTERS = 20_000;
const MAX_LISTED = 20;
/** An agent tells the person where its edits wait, which means nothing to the reader of a commit. */
const ABOUT_STAGING = /\b(?:are|is) staged\b|\bChanges shows\b/;
/** That was said of the files as they were then. How the checks stand is taken from their exit codes. */
const ABOUT_PASSING = /\b(?:checks|tests) (?:(?!cannot|never)\w+ )?pass(?:ed)?\b/i;
const CODE_OR_LINK = /```[^]*?```|`[^`\n]*`|(?<![\w\])])!?\[([^[\]\n]{1,200})\]\(([^()\s]{1,500})\)/g;

/** One thing that was asked for and changed files, with the agent's account of it. */
interface Request {
  at: number;
  goal: string;
  account: string;
}

export async function draftTexts(store: Store, owner: Owner, masker: Masker) {
  let hadSecrets = false;
  // Secrets go first, since text that has been cut or escaped may hide one from the masker.
  const clean = (text: string, most = MAX_PART_CHARACTERS) => {
    const masked = masker.mask(text.replaceAll('\r\n', '\n'));
    hadSecrets ||= masked.search(MASK) >= 0;
    return shortened(inert(masked.replaceAll(MASK, '(secret)')).trim(), most);
  };
  const current = await checksOfWork(store, owner);
  const requests = requestsOf(store, owner, current).map(({ at, goal, account }) => ({
    at,
    goal: clean(goal),
    account: clean(lastingPartOf(account)),
  }));
  const checks = checkLines(current, clean);
  const [first, ...later] = requests.slice(0, MAX_LISTED);
  const runs = runsBehind(store, owner, first?.at ?? 0);
  const reviews = reviewsOf(store, owner, runs, clean);
  const caveats = runs
    .flatMap((run) => caveatsOf(store, run))
    .map((caveat) => `- ${asText(oneLine(clean(caveat), MAX_PART_CHARACTERS))}`);
  const sections = (leftOut: number) => [
    '## Goal',
    asText(first?.goal ?? ''),
    later.length > 0 && 'Asked for afterwards:',
    later.map(({ goal }) => `- ${asText(oneLine(goal, MAX_FINDING_CHARACTERS))}`).join('\n'),
    requests.some(({ account }) => account) ? '## Summary' : '',
    ...[first, ...later.slice(-2)].map((request) => asText(request?.account ?? '')),
    '## Checks',
    checks || 'No checks were run.',
    checks &&
      leftOut > 0 &&
      `They ran in a folder that has uncommitted edits to ${plural(leftOut, 'file')}, which this branch lacks.`,
    ...(caveats.length > 0 ? ['## Left out', caveats.slice(-MAX_LISTED).join('\n')] : []),
    '## Review',
    reviews || 'No agent reviewed this.',
  ];
  return {
    checks: clean(current?.summary ?? 'No checks were run.'),
    hadSecrets,
    title: subjectOf(first?.goal ?? ''),
    /** `leftOut` counts the files with uncommitted edits that the branch lacks. */
    body: (leftOut: number) => sections(leftOut).filter(Boolean).join('\n\n'),
    /** A further commit speaks only of what was asked for since the one before. */
    messageSince(time: number | undefined, files: string[]) {
      const fresh = requests.filter(({ at }) => time === undefined || at > time);
      return messageOf(fresh.length > 0 ? fresh : [{ at: 0, goal: clean(`Update ${listFiles(files)}`), account: '' }]);
    },
  };
}

function stepsOf(store: Store, owner: Owner): StagedStep[] {
  const all = stagedSteps({ store, ...owner });
  return owner.step === null ? all : stepsThrough(all, owner.step);
}

/** Oldest first: the runs whose edits are in this work, and those that have only read since it began. */
function runsBehind(store: Store, owner: Owner, since: number): Run[] {
  const staged = new Set([owner.id, ...stepsOf(store, owner).map(({ name }) => name)]);
  const onlyRead = ({ layerId, createdAt }: Run) => createdAt >= since && getLayer(store, layerId).revision === 0;
  return runsManagedBy(store, owner.sessionId)
    .filter((run) => !run.rehearsal && (staged.has(run.id) || onlyRead(run)))
    .toReversed();
}

/** Oldest first, and never empty. */
function requestsOf(store: Store, owner: Owner, checks: Checks | null): Request[] {
  const events = inputsAndEndings(store, owner.sessionId);
  const titles = events.map((event) => event.kind === 'input' && event.origin === 'person' && titleOf(event.text));

  function requestOf({ name, kind, title }: Pick<StagedStep, 'name' | 'kind' | 'title'>): Request {
    if (kind === 'run' && name.startsWith('run-')) {
      const run = getRun(store, name);
      const { args, workflow, createdAt } = run;
      const asked = detach(args.goal ?? [workflow, ...Object.values(args)].join(' ')).words;
      const goal = withoutReferences(asked);
      // After a change of pick or a repair, the synthesis describes other work than this.
      const isRepaired =
        checks?.outcome === 'passed' && checksOfRun(store, run, snapshotOf(store, name).workflow)?.outcome === 'failed';
      const isOutdated = isRepaired || remarkOnPicks(store, name);
      return { at: createdAt, goal, account: isOutdated ? '' : (synthesisOfRun(store, name) ?? '') };
    }
    // A task's step has its id for a title.
    const task = kind === 'task' ? findTask(store, title) : undefined;
    if (task) return { at: task.startedAt, goal: task.task.body.trim(), account: task.report ?? '' };
    const index = titles.lastIndexOf(title);
    const [asked, ending] = [events[index], events.slice(index).find((event) => event.kind !== 'input')];
    if (asked?.kind !== 'input') return { at: 0, goal: kind === 'turn' ? '' : title, account: '' };
    return { at: asked.at, goal: detach(asked.text).words, account: ending?.kind === 'reply' ? ending.reply.text : '' };
  }

  // A run that version 0.1.0 stored has a set of its own, without steps.
  const isOwnSet = owner.kind === 'run' && owner.step === null;
  const requests = isOwnSet
    ? [requestOf({ ...owner, name: owner.id, kind: 'run' })]
    : stepsOf(store, owner).map(requestOf);
  const distinct = [...new Map(requests.map((request) => [request.goal, request])).values()].filter(({ goal }) => goal);
  return distinct.length > 0 ? distinct : [{ at: 0, goal: owner.title, account: '' }];
}

function lastingPartOf(account: string): string {
  const sentencesOf = (line: string) => line.split(/(?<=[.!?] )/);
  // Neither a commit nor an escaped body can hold a link.
  const plain = account.replaceAll(CODE_OR_LINK, (code, label?: string, target?: string) => {
    if (!label || !target) return code;
    const place = `\`${target.replace(/^(?:file:\/\/)?\/workspace\//, '')}\``;
    return place.includes(label.replaceAll('`', '')) ? place : `${label} (${place})`;
  });
  const lines = plain.split('\n').map((line) =>
    sentencesOf(line)
      .filter((one) => !ABOUT_STAGING.test(one) && !ABOUT_PASSING.test(one))
      .join(''),
  );
  return lines
    .map((line) => line.trimEnd())
    .join('\n')
    .replaceAll(/\n{3,}/g, '\n\n');
}

function messageOf(requests: Request[]): string {
  const [{ goal, account } = { goal: '', account: '' }, ...later] = requests;
  const subject = subjectOf(goal);
  const [firstLine = '', ...moreLines] = goal.split('\n');
  const isWhole = firstLine.replace(/\.$/, '').toLowerCase() === subject.toLowerCase();
  const list = later.slice(0, MAX_LISTED).map((request) => `- ${subjectOf(request.goal)}`);
  const rest = [isWhole ? moreLines.join('\n').trim() : goal, account, list.join('\n')].filter(Boolean);
  return [subject, ...rest.map(wrapped)].join('\n\n');
}

function subjectOf(goal: string): string {
  const [sentence = ''] = goal.replace(/^[#\s]+/, '').split(/\n|\.(?:\s+(?=\p{Lu})|\s*$)/u);
  const subject = oneLine(sentence, MAX_LINE_CHARACTERS) || 'Update files';
  return subject.replace(/^\p{Ll}+(?= )/u, (word) => word.charAt(0).toUpperCase() + word.slice(1));
}

function oneLine(text: string, most: number): string {
  return shortened(text.trim().replaceAll(/\s+/g, ' '), most);
}

function shortened(text: string, most: number): string {
  if (text.length <= most) return text;
  const start = text.slice(0, most - 1);
  return `${start.slice(0, start.lastIndexOf(' ') > most / 2 ? start.lastIndexOf(' ') : most).toWellFormed()}…`;
}

function wrapped(text: string): string {
  return text.replaceAll(
    new RegExp(`(?=.{${MAX_LINE_CHARACTERS + 1}})(.{1,${MAX_LINE_CHARACTERS}}|\\S+) +`, 'g'),
    '$1\n',
  );
}

/**
 * Lists, emphasis and inline code still work. But the text can embed nothing, mention nobody, close no issue, pass for
 * none of the body's own sections, and give GitLab no command.
 */
export function asText(text: string): string {
  const marks =
    /(?<![^\s(*])`[^`\n|]+`(?!`)|(?<![\w`])(?:@[\w/-]+|[#!]\d+\b)(?!`)|[\\`<[&~]|^ *(?:[#/]|[-=](?=[-= ]*$))/gm;
  return text.replaceAll(marks, (mark) => {
    if (mark.length > 1 && mark.startsWith('`')) return mark;
    return /^[@#!]./.test(mark) ? `\`${mark}\`` : `${mark.slice(0, -1)}\\${mark.at(-1)}`;
  });
}

type Clean = (text: string, most?: number) => string;

function checkLines(checks: Checks | null, clean: Clean): string {
  const lines = checks?.results.map((check) => {
    const command = oneLine(clean(check.command), MAX_FINDING_CHARACTERS);
    return `- ${asText(`\`${command}\``)} ${describeCheck(check)}`;
  });
  return lines?.join('\n') ?? '';
}

const findingsSchema = z.object({ findings: z.array(z.object({ title: z.string(), claim: z.string().default('') })) });

/** A reviewer is a leader that hands in findings and may not edit. Its run may have changed no file itself. */
function reviewsOf(store: Store, { layerId }: Owner, runs: Run[], clean: Clean): string {
  const lastEdit = 'SELECT coalesce(max(modified_at), 0) AS count FROM layer_entries WHERE layer_id = ?';
  const editedAt = store.one(countRow, lastEdit, layerId);
  const reviews = runs.flatMap(({ id: runId }) => {
    const { leaders, rail, workflow } = runRecord(store, runId);
    const verdicts = new Map(
      rail.flatMap(({ judgements }) => judgements.map(({ title, outcome }) => [title, outcome])),
    );
    const reviewers = leaders.filter(
      ({ id, type, replaced }) =>
        type === 'findings' && !replaced && !getSession(store, id).grants.includes('edit_workspace'),
    );
    return [...Map.groupBy(reviewers, ({ position }) => position).values()].map((round) => {
      const results = round.map(({ result }) => findingsSchema.safeParse(result).data);
      const findings = results.flatMap((result) => result?.findings ?? []);
      const lines = findings.slice(0, MAX_LISTED).map(({ title, claim }) => {
        const verdict = verdicts.has(title) ? ` (${verdicts.get(title)})` : '';
        return `  - ${asText(oneLine(clean(`${title}${verdict}: ${claim}`), MAX_FINDING_CHARACTERS))}`;
      });
      const facts = [
        results.some(Boolean) && (findings.length > 0 ? plural(findings.length, 'finding') : 'no findings'),
        !results.every(Boolean) && 'a reviewer did not finish',
        round.some(({ endedAt }) => endedAt !== null && endedAt < editedAt) && 'the files changed afterwards',
      ];
      return [
        `- An agent's ${asText(`${round[0]?.round} in ${workflow}`)}: ${facts.filter(Boolean).join('; ')}.`,
        ...lines,
      ].join('\n');
    });
  });
  return shortened(reviews.join('\n'), MAX_REVIEW_CHARACTERS);
}
