import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import type { SeatEnding, SeatOffer, SeatOrder, SeatView } from '../../../shared/seats.ts';
import { reportFault } from '../../platform/log/log.ts';
import { holderOf } from '../../tools/mail/addresses.ts';
import { mailSetOf } from '../../tools/mail/environment.ts';
import type { Store } from '../../platform/database/store.ts';
import { taskIn } from '../tasks/records.ts';
import { verifiable } from '../tasks/outcomes.ts';
import { checkAddress, suggestAddress } from './addresses.ts';
import { inheritedVariables, installedPresets, launchOf } from './launch.ts';
import { KeeperLink } from './keeper-link.ts';
import { Worktrees, type Worktree } from './worktrees.ts';

const MAX_SEATS = 32;

interface Seat {
  view: SeatView;
  keeper: KeeperLink;
  worktree: Worktree | undefined;
}

interface SeatServices {
  home: string;
  /** Seats only read the database. A write could wait for the lock, on the thread that handles input. */
  read: <Value>(work: (store: Store) => Value) => Value;
  /** Keeps a mailbox from being given to one of Quarterdeck's own agents. */
  reserve: (mailbox: { mailSet: string; name: string }) => Promise<void>;
  environment: NodeJS.ProcessEnv;
  onChange: () => void;
}

/** The open seats. They last as long as the app does, whether or not it has a window. */
export class Seats {
  readonly #services: SeatServices;
  readonly #open = new Map<string, Seat>();
  /** This includes seats that are still opening or closing. */
  readonly #names = new Set<string>();

  constructor(services: SeatServices) {
    this.#services = services;
  }

  list(): SeatView[] {
    return [...this.#open.values()].map(({ view }) => view);
  }

  offer(place: Pick<SeatOrder, 'workspace' | 'taskId'>): SeatOffer {
    const { environment } = this.#services;
    const worktrees = this.worktreesOf(place.workspace);
    return {
      ...suggestAddress(place, this.list(), environment, (name) => this.#whyTaken(name) === undefined),
      presets: installedPresets(inheritedVariables(environment)),
      worktrees: worktrees.isPossible() ? worktrees.root : null,
    };
  }

  worktreesOf(workspace: string): Worktrees {
    return new Worktrees(this.#services.home, workspace, inheritedVariables(this.#services.environment));
  }

  keeperOf(id: string): KeeperLink {
    return this.#find(id).keeper;
  }

  async open(typed: SeatOrder): Promise<SeatView> {
    const order = { ...typed, ...checkAddress(typed) };
    const { name, workspace, program, command } = order;
    const taken = this.#whyTaken(name);
    if (taken) throw new Refusal(`${taken} Choose another name.`);
    if (this.#names.size >= MAX_SEATS) throw new Refusal(`At most ${MAX_SEATS} seats can be open. Close one first.`);
    if (program === 'command' && command.trim() === '') throw new Refusal('Type the command to run.');
    if (!existsSync(workspace)) throw new Refusal(`${workspace} no longer exists. Open another workspace.`);

    this.#names.add(name);
    const keeper = new KeeperLink();
    try {
      return await this.#start(keeper, order);
    } catch (error) {
      this.#names.delete(name);
      await keeper.close();
      throw error;
    }
  }

  /** Returns the seat's worktree if it is kept. */
  async close(id: string): Promise<string | null> {
    const { view, keeper, worktree } = this.#find(id);
    this.#open.delete(id);
    this.#services.onChange();
    await keeper.close();
    this.#names.delete(view.name);
    if (!worktree) return null;
    await this.#dropIfUnused(view.workspace, worktree);
    return existsSync(worktree.top) ? worktree.top : null;
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((id) => this.close(id)));
  }

  running(id: string): Promise<string[]> {
    // A keeper that was killed cannot say which programs still run.
    return this.keeperOf(id)
      .ask('running')
      .catch(() => []);
  }

  /** One line for each seat that runs more than a prompt. */
  async describeBusy(): Promise<string[]> {
    const seats = await Promise.all(
      this.list().map(async ({ id, name }) => ({ name, running: await this.running(id) })),
    );
    return seats.flatMap(({ name, running }) => (running.length > 0 ? `${name}: ${running.join(', ')}` : []));
  }

  async #start(keeper: KeeperLink, order: SeatOrder): Promise<SeatView> {
    const { home, read, reserve, environment, onChange } = this.#services;
    const { name, workspace, taskId } = order;
    const task =
      taskId === undefined
        ? undefined
        : verifiable(
            read((store) => taskIn(store, workspace, taskId)),
            true,
          );
    await reserve({ mailSet: mailSetOf(environment), name });
    await keeper.ask('check');
    const worktrees = this.worktreesOf(workspace);
    const worktree = await (task
      ? worktrees.addForTask(task.id)
      : order.inWorktree
        ? worktrees.addForSeat(name)
        : undefined);
    const id = randomUUID();
    const folder = worktree?.folder ?? workspace;
    try {
      await keeper.ask('start', launchOf({ ...order, id, folder, task }, home, environment));
    } catch (error) {
      if (worktree) await this.#dropIfUnused(workspace, worktree);
      throw error;
    }

    const view: SeatView = {
      id,
      name,
      workspace,
      folder,
      branch: worktree?.branch ?? null,
      taskId: task?.id ?? null,
      ending: null,
    };
    const showEnding = (ending: SeatEnding) => {
      view.ending = ending;
      onChange();
    };
    keeper.ask('ending').then(showEnding, (error: unknown) => showEnding({ isClean: false, text: messageOf(error) }));
    this.#open.set(id, { view, keeper, worktree });
    onChange();
    return view;
  }

  /** A task's worktree stays, and so does one that git cannot show to be unchanged. */
  async #dropIfUnused(workspace: string, worktree: Worktree): Promise<void> {
    if (!worktree.start) return;
    await this.worktreesOf(workspace)
      .removeIfUnused(worktree)
      .catch((error: unknown) => reportFault('An unused worktree was not removed.', error));
  }

  #whyTaken(name: string): string | undefined {
    const { read, environment } = this.#services;
    if (this.#names.has(name)) return `A seat named ${name} is open already.`;
    const holder = read((store) => holderOf(store, { mailSet: mailSetOf(environment), name }));
    return holder === undefined ? undefined : `${name} is the mailbox of one of Quarterdeck's own agents.`;
  }

  #find(id: string): Seat {
    const seat = this.#open.get(id);
    if (!seat) throw new Refusal('That seat is closed.');
    return seat;
  }
}
