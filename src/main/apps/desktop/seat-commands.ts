import { join } from 'node:path';
import type { CommandsOf, Handlers } from '../../../shared/commands.ts';
import type { Seats } from '../../features/seats/seats.ts';
import type { EngineThread } from './engine-thread.ts';
import type { MainWindow } from './main-window.ts';

/** Seats stay on this thread, so that they outlive a crash of the engine and echo keys while it is busy. */
async function loadSeats(home: string, engine: EngineThread, window: MainWindow): Promise<Seats> {
  const { Seats } = await import('../../features/seats/seats.ts');
  const { DATABASE_NAME, Store } = await import('../../platform/database/store.ts');
  return new Seats({
    home,
    read(work) {
      const store = new Store(join(home, DATABASE_NAME), { readonly: true });
      try {
        return work(store);
      } finally {
        store.close();
      }
    },
    reserve: (mailbox) => engine.ask('reserveForSeat', mailbox),
    environment: process.env,
    onChange: () => window.send({ kind: 'changed' }),
  });
}

export type LazySeats = ReturnType<typeof openSeats>;

/** Their code brings much of the engine's with it, so it loads on first use and not at the start. */
export function openSeats(home: string, engine: EngineThread, window: MainWindow) {
  let loading: Promise<Seats> | undefined;
  const seats = () => (loading ??= loadSeats(home, engine, window));
  const keeperOf = async (seatId: string) => (await seats()).keeperOf(seatId);
  const commands: Handlers<CommandsOf<'seats'>> = {
    'seats.list': async () => (await loading)?.list() ?? [],
    'seats.offer': (place) => engine.ask('awaitLoginPath').then(async () => (await seats()).offer(place)),
    'seats.open': async (order) => (await seats()).open(order),
    'seats.read': async ({ seatId, offset }) => (await keeperOf(seatId)).ask('read', offset),
    'seats.write': async ({ seatId, text }) => (await keeperOf(seatId)).ask('write', text),
    'seats.fit': async ({ seatId, look }) => (await keeperOf(seatId)).ask('fit', look),
    'seats.running': async ({ seatId }) => (await seats()).running(seatId),
    'seats.close': async ({ seatId }) => (await seats()).close(seatId),
    'seats.taskFolder': async ({ workspace, taskId }) => (await seats()).worktreesOf(workspace).taskFolder(taskId),
    'seats.skill': async () => (await import('../../features/seats/launch.ts')).skillText(),
  };
  return {
    commands,
    describeBusy: async () => (await loading)?.describeBusy() ?? [],
    closeAll: async () => (await loading)?.closeAll(),
  };
}
