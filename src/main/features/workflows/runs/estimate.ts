import { unlessThrown } from '../../../../shared/errors.ts';
import { workspaceAccess } from '../../../../shared/profiles.ts';
import type { Estimate } from '../../../../shared/runs.ts';
import { callsModel, type RoundType } from '../../../../shared/workflows.ts';
import { runCost } from '../../../core/budget/spend.ts';
import { resolveEndpoint } from '../../../core/models/catalog.ts';
import { pricingOf, type Pricing } from '../../../core/models/prices.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { idRow } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Round } from '../format/workflow.ts';
import { usualLeaders } from '../planning/forecast.ts';
import { personaOf, usualManager } from './crew.ts';
import { getRun, snapshotOf, type Snapshot } from './run.ts';
import type { Subject } from './subject.ts';

// An estimate plays the workflow on paper: so many leaders, each reading an amount that grows with the subject. Earlier runs then
// correct it by how far each was from its own paper cost, so a large run can teach a small one. Amounts are in tokens.

const RECENT_RUNS = 10;
/** The subject for which a round has its usual number of leaders. */
const USUAL_SUBJECT: Subject = { name: 'a subject of usual size', bytes: 160_000 };
/** An agent searches and does not read everything, so its reading grows with the root of the subject's bytes. */
const READING = { least: 600, factor: 30, most: 80_000, aStep: 3000 };
const SHARE_OF_READING: Partial<Record<RoundType, number>> = { discovery: 0.7, verdict: 0.3, merge: 0 };
const LEADER = { opening: 2200, output: 500, outputShare: 0.12, writerFactor: 1.5 };
const MANAGER = { opening: 3500, aRound: 300, aLeader: 350, decision: 100, synthesis: 900 };

/** One agent's work: it begins with `opening`, and adds `read` and `output` to its conversation over `steps` calls. */
interface Work {
  model: string | null;
  opening: number;
  read: number;
  output: number;
  steps: number;
}

interface Cost {
  tokens: number;
  usd: number | null;
}

interface Setting {
  workspace: string;
  managerId: string | null;
  /** The rounds that a fork inherits, and does not pay for. */
  inherited?: string[];
}

export function estimateOf(store: Store, configuration: Configuration, snapshot: Snapshot, setting: Setting): Estimate {
  const pricings = new Map<string | null, Pricing | undefined>();
  const pricingFor = (model: string | null) => {
    if (!pricings.has(model))
      pricings.set(
        model,
        unlessThrown(() => pricingOf(resolveEndpoint(configuration, model, { withKey: false }))),
      );
    return pricings.get(model);
  };
  const onPaper = (taken: Snapshot, { managerId, inherited }: Omit<Setting, 'workspace'>) => {
    const { model } = managerId === null ? usualManager(configuration) : getSession(store, managerId);
    return paperCost(taken, model, (work) => costOf(work, pricingFor(work.model)), inherited);
  };

  const lessons = earlierRuns(store, setting.workspace, snapshot.workflow.name).flatMap((id) => {
    const earlier = snapshotOf(store, id);
    if (!earlier.subject) return [];
    const [paper, { total, usage, admiral }] = [onPaper(earlier, getRun(store, id)), runCost(store, id)];
    const tokens = total.tokens / paper.total.tokens;
    // Assumed prices may have been replaced since, so only the tokens of such a run teach anything.
    const ratioOf = (real: Cost, expected: Cost) =>
      real.usd && expected.usd && !usage.assumed && !admiral.assumed
        ? real.usd / expected.usd
        : real.tokens / expected.tokens;
    return tokens > 0 ? { tokens, usd: ratioOf(total, paper.total), admiralUsd: ratioOf(admiral, paper.admiral) } : [];
  });
  // With nothing learnt, the range is from half to double. It narrows with each run.
  const spread = 1 + 1 / (lessons.length + 1);
  const range = (amount: number, name: keyof (typeof lessons)[number]): [number, number] => {
    const ratios = lessons.length > 0 ? lessons.map((lesson) => lesson[name]) : [1];
    return [(amount * Math.min(...ratios)) / spread, amount * Math.max(...ratios) * spread];
  };

  const { total, admiral } = onPaper(snapshot, setting);
  const [least, most] = range(total.tokens, 'tokens');
  return {
    runs: lessons.length,
    subject: (snapshot.subject ?? USUAL_SUBJECT).name,
    tokens: [Math.round(least), Math.round(most)],
    usd: total.usd === null ? null : range(total.usd, 'usd'),
    admiralUsd: admiral.usd === null ? null : range(admiral.usd, 'admiralUsd'),
  };
}

/** From this workspace alone, since much depends on the repository. A fork paid for only a part of its workflow. */
function earlierRuns(store: Store, workspace: string, workflow: string): string[] {
  const sql = `SELECT id FROM runs WHERE workspace = ? AND workflow = ? AND status = 'completed' AND NOT rehearsal
    AND expects IS NULL AND id NOT IN (SELECT run_id FROM forks) ORDER BY rowid DESC LIMIT ?`;
  return store.all(idRow, sql, workspace, workflow, RECENT_RUNS);
}

function paperCost(snapshot: Snapshot, model: string | null, price: (work: Work) => Cost, inherited: string[] = []) {
  const { workflow, subject: { bytes } = USUAL_SUBJECT } = snapshot;
  const usual = usualLeaders(workflow);
  const breadth = Math.min(Math.sqrt(bytes / USUAL_SUBJECT.bytes), 1.25);
  const rounds = workflow.rounds.filter(({ id }) => !inherited.includes(id));
  const leaders = rounds.filter(callsModel).flatMap((round) => {
    const items = (usual.get(round.id) ?? 0) / round.fanout;
    const fitted = round.over.kind === 'each' ? Math.max(Math.min(items, 1), items * breadth) : items;
    // A round with a condition runs about half of the time.
    const count = round.when.length > 0 ? fitted / 2 : fitted;
    return Array.from({ length: round.fanout }, (_, replica) => ({
      count,
      ...price(leaderWork(snapshot, round, replica, bytes)),
    }));
  });
  const admiral = price({
    model,
    opening: MANAGER.opening,
    read: rounds.length * MANAGER.aRound + leaders.reduce((total, { count }) => total + count * MANAGER.aLeader, 0),
    output: rounds.length * MANAGER.decision + MANAGER.synthesis,
    steps: rounds.length + 1,
  });
  const total = leaders.reduce<Cost>(
    (sum, { count, tokens, usd }) => ({
      tokens: sum.tokens + count * tokens,
      usd: sum.usd === null || usd === null ? null : sum.usd + count * usd,
    }),
    admiral,
  );
  return { total, admiral };
}

function leaderWork(snapshot: Snapshot, round: Round, replica: number, bytes: number): Work {
  const { profile, model } = personaOf(snapshot, round, replica);
  const factor = workspaceAccess(profile.grants) === 'write' ? LEADER.writerFactor : 1;
  const reading = Math.min(READING.least + READING.factor * Math.sqrt(bytes), READING.most);
  const read = reading * (SHARE_OF_READING[round.type] ?? 1);
  return {
    model,
    opening: LEADER.opening + (snapshot.conventionsLength + round.brief.length) / 4,
    read,
    output: (LEADER.output + read * LEADER.outputShare) * factor,
    steps: read === 0 ? 1 : (2 + read / READING.aStep) * factor,
  };
}

/** Each token is written to the cache once, and read at each later step. One average call is priced, as a long one costs more a token. */
function costOf({ opening, read, output, steps }: Work, pricing: Pricing | undefined): Cost {
  const fresh = opening + read + output;
  const repeated = (steps - 1) * (opening + (read + output) / 2);
  const [cacheWrite = 0, cacheRead = 0, reply = 0] = [fresh, repeated, output].map((tokens) =>
    Math.round(tokens / steps),
  );
  const usd = pricing ? pricing.cost({ input: 0, cacheWrite, cacheRead, output: reply }) * steps : null;
  return { tokens: fresh + repeated + output, usd };
}
