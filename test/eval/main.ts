import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import {
  confirm,
  countUpTo,
  hasTerminal,
  openLines,
  printProgress,
  printResult,
  whyNoTerminal,
} from '../../src/main/apps/cli/terminal.ts';
import { resolveEndpoint } from '../../src/main/core/models/catalog.ts';
import { pricingOf } from '../../src/main/core/models/prices.ts';
import { loadConfiguration } from '../../src/main/platform/config/configuration.ts';
import { VERSION } from '../../src/main/platform/config/version.ts';
import { messageOf, Refusal } from '../../src/shared/errors.ts';
import { formatUsd, plural } from '../../src/shared/format.ts';
import { table } from '../../src/shared/table.ts';
import { CASE_NAMES, loadCase } from './cases.ts';
import { JOBS, runTrial } from './trial.ts';

const SIDES = ['workflow', 'agent'];
const USUAL_USD_A_TRIAL = 8;
/** A call reserves the most that it could cost. The fifth of a share that is kept for an audit's list must cover one. */
const LEAST_CALLS_A_TRIAL = 5;
const SHORT_REQUEST_BYTES = 20_000;

function dollars(text) {
  if (!/^\d+(\.\d+)?$/.test(text) || Number(text) === 0) throw new InvalidArgumentError('Give dollars, such as 20.');
  return Number(text);
}

const options = new Command('npm run eval --')
  .description('Compares the built-in workflows with a single agent, on the same model. See docs/internals/testing.md.')
  .option('--model <id>', 'a model of your catalog, in place of the default one')
  .option('--cap <usd>', `the most that all trials may cost together (default: ${USUAL_USD_A_TRIAL} for each)`, dollars)
  .option('--minutes <n>', 'the longest that one trial may take', countUpTo(600), 30)
  .addOption(new Option('--case <names...>', 'only these repositories').choices(CASE_NAMES))
  .addOption(new Option('--job <names...>', 'only these workflows').choices(Object.keys(JOBS)))
  .option('--repeat <n>', 'how often to run each trial', countUpTo(100), 1)
  .option('--json <file>', 'also write every finding, patch and report to this file')
  .option('--yes', 'start without asking; it needs --cap')
  .parse()
  .opts();

/** The variables that make this model, and its key, the whole catalog of a trial. They are never written down. */
function variablesFor({ id, apiType, baseUrl, wireModel, maxTokens, contextWindow, prices, headers, key, quirks }) {
  // LLM_API_KEY travels in another header than other keys.
  const keyVariable = quirks ? 'LLM_API_KEY' : 'MODEL_API_KEY';
  const entry = {
    id,
    api_type: apiType,
    wire_model: wireModel,
    max_tokens: maxTokens,
    context_window: contextWindow,
    headers,
    api_key_env: key && keyVariable,
    prices: prices && {
      input: prices.input,
      output: prices.output,
      cache_read: prices.cacheRead,
      cache_write: prices.cacheWrite,
    },
  };
  return { AGENT_MODELS: JSON.stringify([entry]), LLM_BASE_URL: baseUrl, ...(key && { [keyVariable]: key }) };
}

/** States what the trials may cost, and gives that cap. It is null for a local model without prices. */
function stateCap(endpoint, count) {
  const pricing = pricingOf(endpoint);
  printProgress(
    `${plural(count, 'trial')} on ${endpoint.id} at ${endpoint.baseUrl}, each of at most ${plural(options.minutes, 'minute')}.`,
  );
  if (!pricing) {
    if (options.cap)
      throw new Refusal(`${endpoint.id} has no price, so no cap can be kept. Give it "prices", or leave out --cap.`);
    printProgress('Its price is unknown, so no dollars are counted, and there is no spending cap.');
    return null;
  }
  if (pricing.assumed)
    throw new Refusal(`The price of ${endpoint.id} is not known. Give it "prices" in its catalog entry.`);
  if (options.yes && !options.cap) throw new Refusal('--yes needs --cap, the most that you agree to spend.');
  const cap = options.cap ?? USUAL_USD_A_TRIAL * count;
  const least = Math.ceil(count * LEAST_CALLS_A_TRIAL * pricing.ceiling(SHORT_REQUEST_BYTES, endpoint.maxTokens));
  if (cap < least)
    throw new Refusal(
      `That cap is too low for this model. Give --cap ${least} or more, or choose fewer trials with --case or --job.`,
    );
  printProgress(`The spending cap is ${formatUsd(cap)} in all, and ${formatUsd(cap / count)} for each trial.`);
  return cap;
}

function describe(trials) {
  const rowOf = (name, group) => {
    const sum = (field) => group.reduce((total, trial) => total + trial[field], 0);
    const [{ job, side, usd }] = group;
    const scores =
      job === 'audit'
        ? [`${sum('trueFindings')} of ${sum('faults')}`, `${sum('falseFindings')}`, '-', '-']
        : ['-', '-', `${sum('testsPassed')} of ${sum('tests')}`, `${sum('testsBroken')}`];
    const cost = usd === null ? 'unknown' : `${sum('estimated') ? '≈' : ''}${sum('usd').toFixed(2)}`;
    return [job, name, side, ...scores, cost, sum('minutes').toFixed(1)];
  };
  const rows = [...Map.groupBy(trials, ({ job }) => job).values()].flatMap((ofJob) => [
    ...ofJob.map((trial) => rowOf(trial.case, [trial])),
    ...(ofJob.length > SIDES.length ? Map.groupBy(ofJob, ({ side }) => side).values() : []).map((all) =>
      rowOf('all', all),
    ),
  ]);
  const head = [
    'Job',
    'Case',
    'Side',
    'True findings',
    'False findings',
    'Tests passed',
    'Tests broken',
    'Dollars',
    'Minutes',
  ];
  const notes = trials.flatMap((trial) =>
    [...new Set<string>(trial.notes)].map((note) => `${titleOf(trial.job, trial.case, trial.side)}: ${note}`),
  );
  return [table([head, ...rows]), notes.join('\n')].filter(Boolean).join('\n\n');
}

const titleOf = (job, name, side) => `${job} of ${name}, by the ${side}`;

async function evaluate(signal) {
  // The person's catalog and key are only read. This folder has no settings of its own.
  const endpoint = resolveEndpoint(loadConfiguration(import.meta.dirname, process.env), options.model ?? null);
  const cases = await Promise.all([...new Set(options.case ?? CASE_NAMES)].map(loadCase));
  const plan = [...new Set(options.job ?? Object.keys(JOBS))].flatMap((job) =>
    cases.flatMap((theCase) =>
      Array.from({ length: options.repeat }, () => SIDES.map((side) => ({ theCase, job, side }))).flat(),
    ),
  );
  const cap = stateCap(endpoint, plan.length);
  if (!options.yes && !hasTerminal())
    throw new Refusal(
      `Nothing was started, as ${whyNoTerminal()}. To agree in advance, add --yes${cap ? ` --cap ${cap}` : ''}.`,
    );
  const isAgreed = options.yes || (await confirm('Start?', signal).finally(() => openLines().close()));
  if (!isAgreed) throw new Refusal('Nothing was started.');

  const limits = { usd: cap && cap / plan.length, minutes: options.minutes };
  const record = {
    version: VERSION,
    model: endpoint.id,
    startedAt: Date.now(),
    limits,
    planned: plan.length,
    trials: [],
  };
  // npm runs scripts from the package's folder, and keeps the person's own in INIT_CWD.
  const file = options.json && resolve(process.env.INIT_CWD ?? '.', options.json);
  const save = () => file && writeFileSync(file, `${JSON.stringify(record, null, 2)}\n`);
  try {
    save();
  } catch (error) {
    throw new Refusal(`Nothing was started, as ${file} cannot be written: ${messageOf(error)}`);
  }
  try {
    for (const [index, trial] of plan.entries()) {
      printProgress(`${index + 1} of ${plan.length}: ${titleOf(trial.job, trial.theCase.name, trial.side)}`);
      record.trials.push(await runTrial(trial, { model: variablesFor(endpoint), limits, signal }));
      save();
    }
  } finally {
    // A trial without its counterpart would tilt the totals.
    const paired = record.trials.slice(0, record.trials.length - (record.trials.length % SIDES.length));
    if (paired.length > 0) printResult(describe(paired));
  }
}

const interruption = new AbortController();
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => interruption.abort());
try {
  await evaluate(interruption.signal);
} catch (error) {
  if (!interruption.signal.aborted && !(error instanceof Refusal)) throw error;
  printProgress(interruption.signal.aborted ? 'Interrupted.' : error.message);
  process.exitCode = interruption.signal.aborted ? 130 : 1;
}
