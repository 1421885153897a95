import { checksIn, describeCheck } from '../../../../shared/checks.ts';
import { Refusal } from '../../../../shared/errors.ts';
import type { ComparedRound, ComparedRun, Comparison } from '../../../../shared/forks.ts';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { roundLabel } from '../../../../shared/run-text.ts';
import type { RailEntry } from '../../../../shared/runs.ts';
import { sumOfSpends } from '../../../../shared/spend.ts';
import { workedMsOf } from '../../../../shared/work-time.ts';
import { appliesSince } from '../../../core/files/apply/history.ts';
import { filesAt } from '../../../core/files/earlier-files.ts';
import { realFolderOf } from '../../../core/files/layer-tree.ts';
import { withoutFolder, type StagedFile } from '../../../core/files/staged-files.ts';
import { isSameVersion } from '../../../core/files/version.ts';
import type { Store } from '../../../platform/database/store.ts';
import { getSession } from '../../../sessions/session.ts';
import { oneLine, textOf } from '../planning/values.ts';
import { checksOfRun } from './checks.ts';
import { conversationLayerOf, markAfter } from './marks.ts';
import { runRecord } from './report.ts';
import { snapshotOf } from './run.ts';
import type { Run } from './run.ts';
import { runSummary } from './views.ts';

// Two runs side by side. Rounds are matched by name, so any two runs of a workspace will do.

const MAX_LINE_CHARACTERS = 300;
const MAX_LINES = 40;

type RunRecord = ReturnType<typeof runRecord>;

export function compareRuns(store: Store, pair: [Run, Run]): Comparison {
  checkComparable(pair);
  const [one, other] = [sideOf(store, pair[0]), sideOf(store, pair[1])];
  const rounds = [...new Set([...one.rounds.keys(), ...other.rounds.keys()])].map(
    (name): Comparison['rounds'][number] => {
      const [first, second] = [one.rounds.get(name), other.rounds.get(name)];
      const hasSameResults = first?.results !== undefined && first.results === second?.results;
      return { name, hasSameResults, sides: [against(first, second), against(second, first)] };
    },
  );
  return { runs: [one.run, other.run], rounds };
}

function checkComparable([one, other]: [Run, Run]): void {
  if (one.id === other.id) throw new Refusal('Name two different runs.', { hint: '"workflow runs" lists them.' });
  if (one.workspace !== other.workspace)
    throw new Refusal(`${one.id} and ${other.id} belong to different workspaces, so they cannot be compared.`);
}

function sideOf(store: Store, run: Run) {
  const record = runRecord(store, run.id);
  const rounds = new Map(
    record.rail.map((round) => [roundLabel({ roundId: round.id, pass: round.pass }), roundOf(store, record, round)]),
  );
  const compared: ComparedRun = {
    ...runSummary(store, run),
    // The files that are compared are the run's own, without any later repair.
    checks: checksOfRun(store, run, snapshotOf(store, run.id).workflow)?.summary ?? null,
    workedMs: rounds.values().reduce((total, { shown }) => total + shown.workedMs, 0),
  };
  return { run: compared, rounds };
}

function roundOf(store: Store, record: RunRecord, { position, status, note, inherited, judgements }: RailEntry) {
  const all = record.leaders.filter((leader) => leader.position === position);
  const standing = all.filter(({ replaced }) => !replaced);
  const lines =
    judgements.length > 0
      ? judgements.map(({ outcome, title }) => `${outcome}: ${title}`)
      : standing.flatMap(({ title, result, error }) => (error === null ? linesOf(result) : `${title}: ${error}`));
  return {
    lines: new Set(lines.map((line) => oneLine(line, MAX_LINE_CHARACTERS))),
    results: standing.some(({ result }) => result !== null)
      ? JSON.stringify(standing.map(({ result }) => result))
      : undefined,
    shown: {
      status,
      note,
      inherited,
      models: [...new Set(all.flatMap(({ id }) => getSession(store, id).model ?? []))],
      spend: sumOfSpends(all.map(({ usage }) => usage)),
      workedMs: workedMsOf(all, Date.now()),
    },
  };
}

/** A result as lines that two runs may have in common: each check, each entry of a list, or each line of prose. */
function linesOf(result: Json): string[] {
  if (result === null) return [];
  if (!isJsonObject(result))
    return textOf(result)
      .split('\n')
      .filter((line) => line.trim());
  const checks = checksIn(result);
  if (checks.length > 0)
    return checks.map((check) => `"${check.command}" ${describeCheck({ ...check, stale: false, before: null })}`);
  const named = (entry: Json) => textOf((isJsonObject(entry) && (entry.title ?? entry.claim)) || entry);
  return Object.entries(result).flatMap(([field, value]) =>
    (Array.isArray(value) ? value : [value]).map((entry) => `${field}: ${named(entry)}`),
  );
}

type Side = ReturnType<typeof roundOf> | undefined;

function against(own: Side, other: Side): ComparedRound | null {
  if (!own) return null;
  const only = [...own.lines.difference(other?.lines ?? new Set())];
  const more = only.length > MAX_LINES ? [`… and ${only.length - MAX_LINES} more`] : [];
  return { ...own.shown, only: [...only.slice(0, MAX_LINES), ...more] };
}

/** The difference from the files that one run left to those that the other left. A run under way counts as it stands. */
export function* filesBetween(store: Store, pair: [Run, Run], paths?: string[]): Generator<StagedFile> {
  checkComparable(pair);
  const filesOf = (run: Run, other: Run) => {
    const layer = conversationLayerOf(store, run);
    const files = new Map(filesAt(layer, markAfter(store, run), paths).map((file) => [file.path, file]));
    const applied = new Set(appliesSince(store, layer.layerId, other.createdAt).flatMap((apply) => apply.paths));
    return { files, applied };
  };
  const [one, other] = [filesOf(pair[0], pair[1]), filesOf(pair[1], pair[0])];
  const folder = realFolderOf(store, pair[0].workspace);
  const versionIn = (own: typeof one, { files, applied }: typeof one, path: string) => {
    const file = own.files.get(path);
    if (file) return withoutFolder(file.version);
    // The folder has the other run's work once that is applied, but this run began without it.
    return applied.has(path) ? (files.get(path)?.start ?? null) : withoutFolder(folder.read(path));
  };
  for (const path of [...new Set([...one.files.keys(), ...other.files.keys()])].toSorted()) {
    const [base, version] = [versionIn(one, other, path), versionIn(other, one, path)];
    if (!isSameVersion(base, version)) yield { path, base, version, authors: [], parts: new Map() };
  }
}
