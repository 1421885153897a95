import { setTimeout as sleep } from 'node:timers/promises';
import { restartClocks } from './clocks.ts';
import { runLine } from './commands.ts';
import { hasEffectUnderWay } from './journal.ts';
import { Leases } from './leases.ts';
import { getSession } from './session.ts';
import { TurnLoop } from './turn-loop.ts';
import type { SessionServices } from './services.ts';
import { nextCommands, openTurns } from './turns.ts';

/** A job waits this long after a fault that could not even be stored, such as a full disk. */
const FAULT_PAUSE_MS = 5000;

interface Work {
  /** One job at a time runs in a lane: a session has one for its turns and one for its commands. */
  lane: string;
  version: number;
  sessionId: string;
  rootId: string;
  /** The last process left it unfinished. */
  isClockStopped?: boolean;
  run(signal: AbortSignal): Promise<void>;
}

interface Job extends Work {
  controller: AbortController;
  done: Promise<void>;
}

interface Options {
  /** Whether this process should drive a tree, when no other does. */
  drives(rootId: string): boolean;
  /** Whether to hold on to its lease while it has no work. */
  keeps(rootId: string): boolean;
  onJobEnd(): void;
  onFault(error: unknown): void;
}

/** Keeps the jobs of this process equal to the work that the database shows. Nothing is started or stopped any other way. */
export class Supervisor {
  readonly leases: Leases;
  readonly #services: SessionServices;
  readonly #options: Options;
  readonly #jobs = new Map<string, Job>();

  constructor(services: SessionServices, options: Options) {
    this.#services = services;
    this.#options = options;
    this.leases = new Leases(services.store);
  }

  reconcile(): void {
    const wanted = new Map(
      this.#storedWork()
        .filter((work) => this.#options.drives(work.rootId))
        .map((work) => [work.lane, work]),
    );
    for (const job of this.#jobs.values()) {
      if (wanted.get(job.lane)?.version !== job.version && !this.#mayFinishEffect(job)) job.controller.abort();
    }

    const waiting = [...wanted.values()].filter((work) => !this.#jobs.has(work.lane));
    for (const [rootId, works] of Map.groupBy(waiting, (work) => work.rootId)) {
      if (!this.leases.acquire(rootId)) continue;
      if (works.some((work) => work.isClockStopped)) restartClocks(this.#services.store, rootId, 'undriven');
      for (const work of works) this.#start(work);
    }

    const busy = new Set(this.#jobs.values().map((job) => job.rootId));
    for (const rootId of this.leases.held)
      if (!busy.has(rootId) && !this.#options.keeps(rootId)) this.leases.release(rootId);
  }

  /** Leaves unfinished work stored as it is, for the next process. */
  async close(): Promise<void> {
    const jobs = [...this.#jobs.values()];
    for (const job of jobs) job.controller.abort();
    await Promise.all(jobs.map((job) => job.done));
    this.leases.close();
  }

  /** A pause lets a call that cannot be repeated come to its end. A cancel does not: it clears the journal. */
  #mayFinishEffect({ sessionId }: Job): boolean {
    const { store } = this.#services;
    return hasEffectUnderWay(store, sessionId) && getSession(store, sessionId).treePaused;
  }

  #storedWork(): Work[] {
    const services = this.#services;
    const turns = openTurns(services.store).map(({ sessionId, rootId, turn, pausedAt }): Work => ({
      lane: `turn ${sessionId}`,
      version: turn,
      isClockStopped: pausedAt !== null,
      sessionId,
      rootId,
      run: (signal) => new TurnLoop(services, sessionId, turn, signal).run(),
    }));
    const commands = nextCommands(services.store).map((input): Work => ({
      lane: `command ${input.sessionId}`,
      version: input.id,
      sessionId: input.sessionId,
      rootId: getSession(services.store, input.sessionId).rootId,
      run: (signal) => runLine(services, input, signal),
    }));
    return [...turns, ...commands];
  }

  #start(work: Work): void {
    const controller = new AbortController();
    const done = work
      .run(controller.signal)
      .catch(async (error: unknown) => {
        this.#options.onFault(error);
        await sleep(FAULT_PAUSE_MS, undefined, { signal: controller.signal }).catch(() => {});
      })
      .finally(() => {
        this.#jobs.delete(work.lane);
        this.#options.onJobEnd();
      });
    this.#jobs.set(work.lane, { ...work, controller, done });
  }
}
