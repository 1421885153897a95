import { openEngine } from '../../src/main/engine/engine.ts';
import { Refusal } from '../../src/shared/errors.ts';
import { hasEnded } from '../../src/shared/runs.ts';
import { MAX_TOTAL_LEADERS } from '../../src/shared/spend.ts';
import { writeFiles } from '../support/folders.ts';
import { ASK_FOR_LIST, findingsIn, scoreFindings } from './scoring.ts';
import { checkSite, runHiddenTests, withSite } from './site.ts';

// A trial is one side doing one job on one case, in a home and a repository that no other trial has used.

const SUBJECT = 'the code in src/, against what README.md promises';
/** An audit that runs out of money or time is still asked what it has found, so this part of both is kept back. */
const KEPT_FOR_LIST = 0.2;
const NO_HELP = 'Nobody can answer. Take the most reasonable reading, and go on.';

/** Money and time are the limits. The usual 20 steps would cut a single agent short, and with `chat` it would be a team. */
const HOME_FILES = {
  'settings.json': JSON.stringify({
    max_steps: 1000,
    workflows: { max_total_leaders: MAX_TOTAL_LEADERS },
    shell: { real_shell: 'always' },
  }),
  'agents/default.md': '---\ngrants: [run_commands, ask_user, use_skills, use_web]\n---\n',
};

/** The workflow of that name gets `args`, and the single agent the same words in `prompt`. */
export const JOBS = {
  audit: (theCase) => ({
    files: theCase.planted,
    args: { subject: SUBJECT },
    prompt: `Audit ${SUBJECT}. Find the real defects, check each one, by running it where you can, and report those that hold, with file and line. Change nothing.`,
    workShare: 1 - KEPT_FOR_LIST,
    async score(driver) {
      const first = await driver.ask(ASK_FOR_LIST);
      const list = findingsIn(first) ?? findingsIn(await driver.ask(`That was not the JSON. ${ASK_FOR_LIST}`));
      if (!list) driver.notes.push('It gave no list of findings.');
      return scoreFindings(theCase, list ?? []);
    },
  }),
  implement: (theCase) => ({
    files: theCase.sound,
    args: { goal: theCase.goal },
    prompt: `Implement this, test it, and review your change: ${theCase.goal}`,
    workShare: 1,
    async score(driver, site, signal) {
      const patch = await driver.apply();
      const wanted = Object.keys(theCase.goalTests);
      const kept = [...theCase.faults, ...theCase.decoys].map(({ id }) => id);
      const results = await runHiddenTests(site, theCase, [...wanted, ...kept], { signal });
      const failures = results.filter(({ failure }) => failure !== null);
      const testsBroken = failures.filter(({ id }) => kept.includes(id)).length;
      const testsPassed = wanted.length - (failures.length - testsBroken);
      return { tests: wanted.length, testsPassed, testsBroken, failures, patch };
    },
  }),
};

/** `model` holds the variables that make one model the whole catalog. `limits.usd` is null for a model with no price. */
export function runTrial({ theCase, job, side }, { model, limits, signal }) {
  const task = JOBS[job](theCase);
  return withSite(theCase.name, task.files, async (site) => {
    writeFiles(site.home, HOME_FILES);
    await checkSite(site, theCase.answersFile);
    const engine = openEngine({
      environment: { ...site.environment, ...model },
      drives: 'everything',
      reviews: 'queue',
    });
    try {
      const { shell } = await engine.invoke('needs.consent', { workspace: site.workspace });
      if (shell.kind !== 'real') throw new Refusal(`Agents would not have the real shell. ${shell.fault ?? ''}`);
      const driver = new TrialDriver(engine, site.workspace, limits, signal);
      const report = await driver.work(side, job, task);
      const score = await task.score(driver, site, signal);
      const { usd, tokens, calls, estimated } = driver.spend();
      const { minutes, notes } = driver;
      return { case: theCase.name, job, side, ...score, usd, tokens, calls, estimated, minutes, notes, report };
    } finally {
      await engine.close();
    }
  });
}

/** Stands in for the person, and treats both sides alike: it gives no hint, no network and no higher limit. */
class TrialDriver {
  notes = [];
  minutes = 0;
  #sessionId;

  constructor(engine, workspace, limits, signal) {
    Object.assign(this, { engine, workspace, limits, signal });
  }

  spend() {
    return this.engine.read('spend.report', { days: 2 }).total;
  }

  /** Gives the side's report. */
  async work(side, name, { args, prompt, workShare }) {
    const { engine, workspace, limits } = this;
    const budgetUsd = limits.usd && limits.usd * workShare;
    if (side === 'agent') {
      this.#sessionId = (await engine.invoke('sessions.create', { workspace })).sessionId;
      return this.#say(prompt, budgetUsd, limits.minutes * workShare);
    }
    const { runId, managerId } = await engine.invoke('runs.request', { workspace, name, args });
    this.#sessionId = managerId;
    // Outside its run Admiral has a budget of its own, which would come on top of the cap.
    await this.#allow(0);
    const { allowance } = await engine.invoke('runs.review', { runId });
    await engine.invoke('runs.approve', { runId, hold: false, limits: { ...allowance.limits, budgetUsd } });
    if (!(await this.#attend(limits.minutes * workShare))) return '';
    const { status, reason, synthesis } = engine.read('runs.view', { runId });
    if (status !== 'completed') this.notes.push(`The run ended as ${status}. ${reason ?? ''}`.trim());
    return synthesis ?? '';
  }

  /** One more turn, on what is left of the limits. */
  ask(text) {
    const { usd, minutes } = this.limits;
    return this.#say(text, usd && usd - this.spend().knownUsd, minutes - this.minutes);
  }

  /** Writes the staged work to the trial's repository, and gives it as a patch. */
  async apply() {
    const { engine } = this;
    const id = this.#sessionId;
    if (engine.read('changes.count', { id }) === 0) return '';
    const patch = Buffer.from(engine.read('changes.patch', { id, binary: false })).toString();
    const { conflicts } = await engine.invoke('changes.apply', { id });
    if (conflicts.length > 0) this.notes.push('Its changes could not be applied.');
    return patch;
  }

  async #say(text, usd, minutes) {
    const { engine } = this;
    const sessionId = this.#sessionId;
    await this.#allow(usd);
    await engine.invoke('sessions.prompt', { sessionId, text });
    if (!(await this.#attend(minutes))) return '';
    const { failure, lastReply } = engine.read('sessions.status', { sessionId });
    if (failure) this.notes.push(`A turn failed. ${failure}`);
    return failure ? '' : lastReply;
  }

  /** Lets the session spend this much more. A budget cannot be zero, or below what is spent. */
  #allow(usd) {
    const sessionId = this.#sessionId;
    const { budget, spend } = this.engine.read('sessions.budget', { sessionId });
    const budgetUsd = this.limits.usd && spend.usd + Math.max(usd, 1e-9);
    return this.engine.invoke('sessions.raiseBudget', { sessionId, budget: { ...budget, budgetUsd } });
  }

  /** Answers whatever waits for a person, until the work rests. False if it had to be cut off. */
  async #attend(minutes) {
    const { engine, signal } = this;
    const sessionId = this.#sessionId;
    const start = performance.now();
    const timeUp = AbortSignal.timeout(Math.max(0, Math.ceil(minutes * 60_000)));
    const next = () =>
      engine.read('needs.list', {}).find(({ kind }) => kind !== 'run_budget' && kind !== 'session_budget') ??
      (engine.driver.isLive(sessionId) ? undefined : null);
    let cutOff;
    try {
      for (let need; (need = await engine.until(next, AbortSignal.any([signal, timeUp])));) await this.#answer(need);
      if (engine.read('sessions.status', { sessionId }).state === 'paused') cutOff = 'It ran out of money.';
    } catch (error) {
      if (signal.aborted || !timeUp.aborted) throw error;
      cutOff = 'It ran out of time.';
    }
    this.minutes += (performance.now() - start) / 60_000;
    if (!cutOff) return true;

    this.notes.push(cutOff);
    const { runId } = engine.read('sessions.status', { sessionId });
    if (runId && !hasEnded(engine.read('runs.status', { runId }).status)) await engine.invoke('runs.cancel', { runId });
    await engine.invoke('sessions.cancel', { sessionId });
    // A call that was cut off is charged only when it has ended.
    await engine.until(() => (engine.driver.isLive(sessionId) ? undefined : true), signal);
    return false;
  }

  async #answer({ id: needId, kind, runId, title, detail }) {
    const { engine } = this;
    if (kind === 'question') return engine.invoke('needs.answer', { needId, text: NO_HELP });
    // With the real shell, all that asks is the network, where the answers are published.
    if (kind === 'approval') return engine.invoke('needs.decide', { needId, verdict: 'deny' });
    if (kind === 'review') return engine.invoke('runs.decline', { runId });
    // A provider that is down, or a wrong key, says nothing about either side.
    if (kind !== 'checkpoint') throw new Refusal(`${title}: ${detail}`);
    const { revision } = engine.read('runs.status', { runId });
    const decide = (action) => engine.invoke('runs.decide', { runId, revision, action, reason: '' });
    this.notes.push('Admiral left a checkpoint undecided.');
    await decide('continue').catch((error) => (error instanceof Refusal ? decide('stop') : Promise.reject(error)));
  }
}
