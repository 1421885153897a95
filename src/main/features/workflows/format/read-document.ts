import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import type { Problem } from '../../../../shared/problems.ts';
import {
  callsModel,
  MAX_FANOUT,
  roundEffortSchema,
  roundTypeSchema,
  type RoundType,
} from '../../../../shared/workflows.ts';
import { parseFrontmatter, type Frontmatter } from '../../../platform/config/frontmatter.ts';
import {
  MAX_PLACEHOLDERS,
  parseAcceptRule,
  parsePlaceholder,
  parseReference,
  parseSelector,
  placeholdersIn,
  type RoundIds,
} from './expressions.ts';
import { didYouMean, Mistake, tolerating } from '../../../platform/config/mistake.ts';
import { asChoice, asCount, asList, asSlug, asText, Section } from './section.ts';
import { resultShapes } from './shape.ts';
import type { Repeat, Round, Selector, Workflow } from './workflow.ts';
import { ATTEMPT_KEYS, withAttemptKeys } from './attempts.ts';

const KEYS = ['name', 'description', 'args', 'control', 'rounds', 'repeat'];
const MAX_ARGS = 64;
const MAX_ROUNDS = 16;
const MAX_DESCRIPTION_CHARACTERS = 32_768;

const managerControlSchema = z.object({ control: z.string().regex(/^manager$/i) });

type Definition = Omit<Workflow, 'scope' | 'folder'>;
type ReportIn = (severity: Problem['severity'], file: string, line: number, mistake: Mistake) => void;

/** Reads a WORKFLOW.md and reports all that is wrong with it. Any error leaves the definition undefined. */
export function readDocument(
  file: string,
  text: string,
  surroundings: Surroundings,
): { definition: Definition | undefined; problems: Problem[] } {
  const written = parseFrontmatter(file, text);
  // A missing quote must not hide the other mistakes.
  const { frontmatter, problems } = written.quoted ? parseFrontmatter(file, written.quoted) : written;
  if (written.quoted) problems.push(...written.problems);
  const report: ReportIn = (severity, where, line, { message, suggestion }) => {
    problems.push({ severity, file: where, line, message, suggestion });
  };

  let definition: Definition | undefined;
  if (frontmatter && !text.trimStart().startsWith('---')) {
    const remedy = 'Start it with a line of `---`, then name, description and rounds, then another line of `---`.';
    report('error', file, 1, new Mistake('The file does not start with frontmatter.', remedy));
  } else if (frontmatter && managerControlSchema.safeParse(frontmatter.data).success) {
    const remedy = 'Remove it, and write the stages as `rounds`. Admiral still decides at each checkpoint.';
    report('error', file, frontmatter.lineOf(['control']), new Mistake('`control: manager` is not supported.', remedy));
  } else if (frontmatter) {
    definition = readDefinition(file, frontmatter, surroundings, report);
  }

  // Rounds that share a brief would report its mistakes once each.
  const distinct = [...new Map(problems.map((problem) => [JSON.stringify(problem), problem])).values()];
  const placeOf = (problem: Problem) => (problem.file === file ? '' : problem.file);
  return {
    definition: problems.some(({ severity }) => severity === 'error') ? undefined : definition,
    problems: distinct.toSorted((one, other) => placeOf(one).localeCompare(placeOf(other)) || one.line - other.line),
  };
}

function readDefinition(
  file: string,
  frontmatter: Frontmatter,
  surroundings: Surroundings,
  report: ReportIn,
): Definition {
  const folder = dirname(file);
  const top = new Section(frontmatter.data, KEYS, (severity, path, mistake) =>
    report(severity, file, frontmatter.lineOf(path), mistake),
  );

  const name = top.required('name', basename(folder), (value) => readName(value, basename(folder))) ?? '';
  const description = top.required('description', 'What it does', (value) => asText(value, MAX_DESCRIPTION_CHARACTERS));
  const optionalArgs: string[] = [];
  const readArg = (value: unknown) => readArgName(value, optionalArgs);
  const args = top.optional('args', (value) => top.names('args', asList(value, 0, MAX_ARGS), readArg)) ?? [];
  top.optional('control', (value) => asChoice(value, ['fixed']));

  const entries = top.required('rounds', '[{ id: review, … }]', (value) => asList(value, 1, MAX_ROUNDS)) ?? [];
  const sections = entries.map((entry, index) => top.child(entry, ROUND_KEYS, 'rounds', index));
  const ids = readIds(sections);
  const rounds: Round[] = [];
  for (const [index, section] of sections.entries()) {
    const round = readRound(section, {
      id: ids[index] ?? '',
      isFirst: index === 0,
      ids: { all: ids, earlier: ids.slice(0, index) },
      args,
      surroundings,
      reportInBrief: (brief, line, mistake) => report('error', join(folder, brief), line, mistake),
    });
    rounds.push(withAttemptKeys(section, round, rounds));
  }
  const repeatSection = top.optional('repeat', (value) => top.child(value, REPEAT_KEYS, 'repeat'));
  const repeat = repeatSection && readRepeat(repeatSection, ids);

  resultShapes({ rounds, repeat }, (severity, site, mistake) => {
    if (site === 'dedupe_by') repeatSection?.report(severity, site, mistake);
    else if ('key' in site) sections[site.round]?.report(severity, site.key, mistake);
    else report(severity, join(folder, rounds[site.round]?.briefFile ?? ''), site.briefLine, mistake);
  });
  for (const [placeholder, line] of placeholdersIn(frontmatter.body)) {
    const mistake = mistakeInSynthesis(placeholder, args);
    if (mistake) report('warning', file, frontmatter.bodyLine + line - 1, mistake);
  }

  return {
    name,
    description: description ?? '',
    args,
    optionalArgs,
    rounds: rounds.map((round) => ({ ...round, brief: round.brief.trim() })),
    ...(repeat && { repeat }),
    synthesis: frontmatter.body,
  };
}

function readName(value: unknown, folderName: string): string {
  const name = asSlug(value);
  if (name === folderName) return name;
  throw new Mistake(
    `The name "${name}" differs from the folder's name, "${folderName}".`,
    `Rename the folder to "${name}"${/^[\w.-]+$/.test(folderName) ? `, or write \`name: ${folderName}\`` : ''}.`,
  );
}

function readArgName(value: unknown, optionalArgs: string[]): string {
  const [, name, mark] = /^([\p{L}\p{N}_.-]{1,256})(\??)$/u.exec(typeof value === 'string' ? value : '') ?? [];
  if (name && mark) optionalArgs.push(name);
  if (name) return name;
  throw new Mistake(
    'An arg is a plain name, with no type or default.',
    'List one name a line, such as `- target`, in letters, digits, - and _. Write `- target?` if it may be left out.',
  );
}

function readIds(sections: Section[]): string[] {
  const ids: string[] = [];
  for (const [index, section] of sections.entries()) {
    const id = section.required('id', 'review', asSlug) ?? `round-${index + 1}`;
    if (ids.includes(id)) {
      section.report('error', 'id', new Mistake(`Two rounds have the id "${id}".`, 'Give each round its own.'));
    }
    ids.push(id);
  }
  return ids;
}

function mistakeInSynthesis(placeholder: string, args: readonly string[]): Mistake | undefined {
  const [root, ...rest] = placeholder.split('.');
  if (root === 'args') return args.includes(rest.join('.')) ? undefined : undeclaredArg(rest.join('.'), args);
  if (root !== 'state' && root !== 'item') return undefined;
  return new Mistake(
    `{{${placeholder}}} stays as it is: only args are filled in below the frontmatter.`,
    'Name the round in words. Admiral has its results.',
  );
}

const REPEAT_KEYS = ['rounds', 'until', 'dedupe_by', 'dry_rounds', 'max_rounds'];
const MAX_PASSES = 8;
const MAX_ENTRIES = 16;

function readRepeat(section: Section, roundIds: readonly string[]): Repeat {
  const listed = (key: string, example: string, read: (value: unknown) => string) =>
    section.required(key, example, (value) => section.names(key, asList(value, 1, MAX_ENTRIES), read)) ?? [];
  const knownRound = (value: unknown) => {
    const id = asText(value);
    if (!roundIds.includes(id)) throw new Mistake(`There is no round "${id}".`, didYouMean(id, roundIds));
    return id;
  };
  return {
    rounds: listed('rounds', '[review, verify]', knownRound),
    until: section.optional('until', (value) => asChoice(value, ['no_new', 'budget'])) ?? 'no_new',
    dedupeBy: listed('dedupe_by', '[claim]', (value) => asText(value, 256)),
    dryPasses: section.optional('dry_rounds', (value) => asCount(value, MAX_PASSES)) ?? 2,
    maxPasses: section.required('max_rounds', '2', (value) => asCount(value, MAX_PASSES)) ?? 1,
  };
}

const ROUND_KEYS = [
  'id',
  'type',
  'profile',
  'over',
  'title',
  'brief',
  'fanout',
  'accept',
  'when',
  'commands',
  'reproduce',
  'target',
  'model',
  'effort',
  ...ATTEMPT_KEYS,
];
const MAX_CONDITIONS = 16;

/** What a document is checked against. */
export interface Surroundings {
  profiles: readonly string[];
  hasProfile(name: string): boolean;
  /** The severity to report when a round names an unknown profile. */
  unknownProfile: Problem['severity'];
  /** A draft is new, so it is also held to the rules that an existing file must be spared. */
  isDraft?: boolean;
  /** Throws a Mistake. `file` is the path in its plain form, relative to the workflow's folder. */
  readBrief(path: string): { file: string; text: string };
}

interface RoundContext {
  id: string;
  isFirst: boolean;
  ids: RoundIds;
  args: readonly string[];
  surroundings: Surroundings;
  reportInBrief(file: string, line: number, mistake: Mistake): void;
}

/** A key that is wrong gets a harmless stand-in, so that the checks across rounds can still run. */
function readRound(section: Section, context: RoundContext): Round {
  const { id, ids, surroundings } = context;
  const type = section.required('type', 'free', (value) => asChoice(value, roundTypeSchema.options));
  const profile = section.optional('profile', (value) => asText(value));
  const over = section.required('over', 'once', (value) => readSelector(asText(value), context));
  const title = section.required('title', 'Review the change', (value) => asText(value)) ?? '';
  const brief = !callsModel({ type })
    ? undefined
    : section.required('brief', `briefs/${id}.md`, (value) => surroundings.readBrief(asText(value)));
  const own = readOwnKeys(section, type, over);
  const fanout = section.optional('fanout', (value) => asCount(value, MAX_FANOUT)) ?? 1;
  const accept = section.optional('accept', (value) => parseAcceptRule(asText(value), fanout));
  const when = section.optional('when', (value) =>
    asList(value, 1, MAX_CONDITIONS).map((entry) => parseReference(asText(entry), ids)),
  );

  if (profile !== undefined && !surroundings.hasProfile(profile)) {
    const otherwise = surroundings.isDraft
      ? 'put the role in the brief'
      : `add agents/${profile}.md and trust the workspace`;
    const known = `Use one of ${surroundings.profiles.join(', ')}, or ${otherwise}.`;
    const mistake = new Mistake(`There is no profile "${profile}".`, didYouMean(profile, surroundings.profiles, known));
    section.report(surroundings.unknownProfile, 'profile', mistake);
  }
  if (accept && accept.votes > fanout) {
    const message = `This rule needs ${accept.votes} replicas to agree, and the round has ${fanout}.`;
    section.report('warning', 'accept', new Mistake(message, 'Raise fanout, or lower the threshold.'));
  }
  checkTemplate(title, over, context, (_, mistake) => section.report('error', 'title', mistake));
  checkTemplate(own.target, over, context, (_, mistake) => section.report('error', 'target', mistake));
  if (placeholdersIn(title).has('titles'))
    section.report('error', 'title', new Mistake('A title cannot hold {{titles}}.', 'Use it in the brief.'));
  if (brief)
    checkTemplate(brief.text, over, context, (line, mistake) => context.reportInBrief(brief.file, line, mistake));
  if (surroundings.isDraft && brief && over?.kind === 'each' && !mentions(brief.text, /^item\b/)) {
    const message = `The leaders of ${id} would not learn which entry is theirs, since they get the brief and not the title.`;
    context.reportInBrief(brief.file, 1, new Mistake(message, 'Put {{item}} at the end of the brief.'));
  }
  if (own.commands.some((command) => mentions(command, /^(?:args|item|state)\b/))) {
    const remedy = 'Write the value out, or select the commands from an earlier round, as with all(plan.checks).';
    const mistake = new Mistake('Placeholders are not filled in commands.', remedy);
    section.report(surroundings.isDraft ? 'error' : 'warning', 'commands', mistake);
  }

  return {
    id,
    type: type ?? 'free',
    profile: profile ?? null,
    over: over ?? { kind: 'once' },
    title,
    brief: brief?.text ?? (type && OWN_BRIEFS[type]) ?? '',
    briefFile: brief?.file ?? '',
    fanout,
    accept: accept ?? null,
    when: when ?? [],
    models: section.optional('model', (value) => readModels(value, fanout)),
    effort: section.optional('effort', (value) => asChoice(value, roundEffortSchema.options)),
    ...own,
  };
}

function readModels(value: unknown, fanout: number): string[] {
  const models = asList(value, 1, MAX_FANOUT).map((model) => asText(model));
  if (models.length <= fanout) return models;
  throw new Mistake(
    `There are ${models.length} models, and each replica takes one.`,
    `Add \`fanout: ${models.length}\`, or list fewer.`,
  );
}

function mentions(template: string, placeholder: RegExp): boolean {
  return [...placeholdersIn(template).keys()].some((name) => placeholder.test(name));
}

function readSelector(text: string, { isFirst, ids }: RoundContext): Selector {
  if (isFirst && /^(?:each|all)\b/i.test(text)) {
    throw new Mistake(
      'The first round must use `over: once`, as there are no results to select from yet.',
      'Write `over: once`, or put a round before it that makes the list.',
    );
  }
  return parseSelector(text, ids);
}

/** What is wrong with a brief that is to take the place of a round's own. */
export function mistakesInBrief({ rounds, args }: Workflow, { id, over }: Round, text: string): string[] {
  const all = rounds.map((round) => round.id);
  const mistakes: string[] = [];
  checkTemplate(text, over, { ids: { all, earlier: all.slice(0, all.indexOf(id)) }, args }, (line, mistake) =>
    mistakes.push(`Line ${line}: ${mistake.message} ${mistake.suggestion}`),
  );
  return mistakes;
}

function checkTemplate(
  template: string,
  over: Selector | undefined,
  { ids, args }: Pick<RoundContext, 'ids' | 'args'>,
  report: (line: number, mistake: Mistake) => void,
): void {
  const placeholders = placeholdersIn(template);
  if (placeholders.size > MAX_PLACEHOLDERS) {
    return report(1, new Mistake(`This has over ${MAX_PLACEHOLDERS} different placeholders.`, 'Pass on whole values.'));
  }
  for (const [text, line] of placeholders) {
    const check = () => {
      const placeholder = parsePlaceholder(text, ids);
      if (placeholder.root === 'args' && !args.includes(placeholder.name)) throw undeclaredArg(placeholder.name, args);
      if (placeholder.root === 'item' && over?.kind === 'once') {
        const remedy = 'Select with each(…) or all(…), or read an earlier round with {{state.round.field}}.';
        throw new Mistake(`{{${text}}} has no value in a round with \`over: once\`.`, remedy);
      }
    };
    tolerating(check, (mistake) => report(line, mistake));
  }
}

function undeclaredArg(name: string, args: readonly string[]): Mistake {
  return new Mistake(`The arg "${name}" is not declared.`, didYouMean(name, args, `Add "${name}" to args.`));
}

const MAX_COMMANDS = 32;

export const CHECKS_BRIEF =
  "Quarterdeck runs each command in the sandbox, on the run's files, and reports its exit code. No model takes part. " +
  'A command needs your approval unless you have allowed the real shell. What it writes to source files is thrown away.';

const OWN_BRIEFS: Partial<Record<RoundType, string>> = {
  checks: CHECKS_BRIEF,
  diff:
    'Quarterdeck finds the change and lists its files. No model takes part. It asks before it fetches a pull request, and ' +
    'stops the run if there is no change.',
};

const OWNERS = { commands: 'checks', reproduce: 'verdict', target: 'diff' } as const;

/** Reads the keys that only one type of round has, and reports those that do not go with this round's. */
function readOwnKeys(section: Section, type: RoundType | undefined, over: Selector | undefined) {
  const own = { commands: [] as string[], reproduce: false, target: '' };
  if (type === undefined || over === undefined) return own;
  const refuse = (key: string, message: string, remedy = 'Remove this line.') =>
    section.optional(key, () => {
      throw new Mistake(message, remedy);
    });
  for (const [key, owner] of Object.entries(OWNERS)) {
    if (type === owner) continue;
    if (key !== 'commands')
      refuse(key, `Only a ${owner} round has "${key}".`, `Write \`type: ${owner}\`, or remove it.`);
    else refuse(key, 'Only a checks round runs commands.', 'Write `type: checks`, or put them in the brief.');
  }
  for (const key of callsModel({ type }) ? [] : ['brief', 'profile', 'model', 'effort', 'accept'])
    refuse(key, `No model takes part in a ${type} round, so it has no ${key}.`);

  if (type === 'merge') {
    for (const key of ['fanout', 'accept']) refuse(key, `A merge round has one leader, so it has no ${key}.`);
    if (over.kind !== 'all') refuse('over', 'A merge round takes whole lists.', 'Write all(round.list, other.list).');
  } else if (over.kind === 'all' && over.more) {
    refuse('over', 'Only a merge round takes several lists.', 'Write `type: merge`, or name one list.');
  }
  if (type === 'verdict')
    own.reproduce = section.optional('reproduce', (value) => asChoice(value, ['true', 'false'])) === 'true';
  if (type === 'diff') {
    refuse('fanout', 'A diff round runs once, so it has no fanout.');
    if (over.kind !== 'once') refuse('over', 'A diff round runs once.', 'Write `over: once`.');
    own.target = section.optional('target', (value) => asText(value)) ?? '';
  }
  if (type === 'checks' && over.kind !== 'once') {
    refuse('commands', 'This round takes its commands from `over`.', 'Remove them, or write `over: once`.');
  } else if (type === 'checks') {
    const read = (value: unknown) => asList(value, 1, MAX_COMMANDS).map((command) => asText(command));
    own.commands = section.required('commands', '[npm test]', read) ?? [];
  }
  return own;
}
