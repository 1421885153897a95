import { awaitsReset, treesPastReset } from '../core/approvals/needs.ts';
import { reportFault } from '../platform/log/log.ts';
import { wakeForMail } from '../features/chat/mail/wake.ts';
import { liveTrees } from '../sessions/live-trees.ts';
import { Supervisor } from '../sessions/supervisor.ts';
import { setTreePaused } from '../sessions/turns.ts';
import { whyUnwritable } from '../platform/database/errors.ts';
import { advanceTasks } from '../features/tasks/drive/examine.ts';
import { Runner } from '../features/workflows/runs/runner.ts';
import type { Services } from './services.ts';

/** A process that dies changes nothing in the store, so its leases have to be looked at now and then. */
const TAKEOVER_CHECK_MS = 500;

/** Does the work that the store shows: all of it, or that of the trees this process has adopted or reached by `chat`. */
export class Driver {
  readonly #services: Services;
  readonly #adopted = new Set<string>();
  readonly #drives: (rootId: string) => boolean;
  readonly #runner: Runner;
  readonly #supervisor: Supervisor;
  readonly #timer: NodeJS.Timeout;
  readonly #stopListening: () => void;
  readonly #drivesAny: () => boolean;
  #closed = false;

  constructor(services: Services, scope: 'everything' | 'adopted') {
    this.#services = services;
    const drives = (rootId: string) =>
      scope === 'everything' || this.#adopted.has(rootId) || services.engaged.has(rootId);
    this.#drives = drives;
    this.#drivesAny = () => scope === 'everything' || this.#adopted.size + services.engaged.size > 0;
    const tick = () => this.#tick();
    this.#runner = new Runner(services.workflows, { drives, onFault });
    this.#supervisor = new Supervisor(services, {
      drives,
      keeps: (rootId) => this.#adopted.has(rootId),
      onJobEnd: tick,
      onFault,
    });
    this.#sweep();
    this.#stopListening = services.store.onChange(tick);
    this.#timer = setInterval(() => {
      this.#sweep();
      tick();
    }, TAKEOVER_CHECK_MS);
    tick();
  }

  /** Adopt a tree before giving it work, or an open window may take the work first. */
  adopt(rootId: string): void {
    this.#adopted.add(rootId);
    this.#supervisor.leases.acquire(rootId);
    this.#tick();
  }

  /** The trees that `chat` has reached in this process, which may have no other to drive them. */
  get engaged(): ReadonlySet<string> {
    return this.#services.engaged;
  }

  /** False once the tree has finished, is paused until a person resumes it, or waits for one. */
  isLive(rootId: string): boolean {
    const { store } = this.#services;
    // Asked after every commit, and nearly always so.
    if (liveTrees(store).has(rootId)) return true;
    for (;;) {
      const version = store.othersVersion;
      this.#tick();
      if (liveTrees(store).has(rootId) || this.awaitsReset(rootId)) return true;
      // A job that another process ended after the tick leaves the tree idle only until the next one.
      if (store.othersVersion === version) return false;
    }
  }

  /** Whether it is paused for a quota, and this process will resume it. */
  awaitsReset(rootId: string): boolean {
    return this.#drives(rootId) && awaitsReset(this.#services.store, rootId);
  }

  hasLiveWork(): boolean {
    return this.#ownLiveTrees().size > 0;
  }

  /** Pauses a live tree, whichever process drives it. */
  pause(rootId: string): void {
    if (this.isLive(rootId)) setTreePaused(this.#services.store, rootId, true);
  }

  pauseLiveWork(): void {
    for (const rootId of this.#ownLiveTrees()) setTreePaused(this.#services.store, rootId, true);
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#timer);
    this.#stopListening();
    await this.#supervisor.close();
  }

  #ownLiveTrees(): Set<string> {
    this.#tick();
    return liveTrees(this.#services.store).intersection(this.#supervisor.leases.held);
  }

  /** A dead process's reservations would hold up any other tree on the same ledger. No commit tells of that, or of a quota's reset. */
  #sweep(): void {
    try {
      this.#services.upkeep.look();
      this.#supervisor.leases.sweep();
      const { store } = this.#services;
      for (const rootId of treesPastReset(store).filter(this.#drives))
        store.transaction(() => setTreePaused(store, rootId, false));
    } catch (error) {
      onFault(error);
    }
  }

  #tick(): void {
    if (this.#closed) return;
    try {
      // A command that only lists need not load the schedulers.
      if (!this.#drivesAny()) return advanceTasks(this.#services.store);
      this.#runner.advance();
      advanceTasks(this.#services.store);
      wakeForMail(this.#services.store, this.#drives);
      this.#supervisor.reconcile();
    } catch (error) {
      onFault(error);
    }
  }
}

/** What could not be stored can only be reported. The work stays in the store, and is tried again. */
function onFault(error: unknown): void {
  // The upkeep tells of that once, and not at every try.
  if (whyUnwritable(error)) return;
  reportFault('Quarterdeck could not store its progress, and will try again.', error);
}
