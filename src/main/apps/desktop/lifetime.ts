import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { app, BrowserWindow, dialog } from 'electron';
import { spellOut } from '../../../shared/unseen.ts';
import { exitIfStuck } from '../../engine/stuck-exit.ts';
import { reportFault } from '../../platform/log/log.ts';
import type { EngineThread } from './engine-thread.ts';
import type { MainWindow } from './main-window.ts';
import type { LazySeats } from './seat-commands.ts';

const TRAY_QUESTION = [
  '--session',
  '--print-reply=literal',
  '--dest=org.freedesktop.DBus',
  '/org/freedesktop/DBus',
  'org.freedesktop.DBus.NameHasOwner',
  'string:org.kde.StatusNotifierWatcher',
];
const KEEP_WORKING = 1;
const ANSWER_WITHIN_MS = 2000;

/** Asks only if there is something to lose. */
async function agreesToQuit(engine: EngineThread, seats: LazySeats, window: MainWindow): Promise<boolean> {
  const silence = sleep(ANSWER_WITHIN_MS);
  const [busySeats, pauses] = await Promise.all([
    Promise.race([seats.describeBusy(), silence.then(() => ['A seat does not answer.'])]),
    // An engine that does not answer is at work, and one that has stopped is not.
    Promise.race([engine.ask('hasLiveWork').catch(() => false), silence.then(() => true)]),
  ]);
  if (!pauses && busySeats.length === 0) return true;
  const details = [
    pauses && 'Every finished step is kept. You can resume the work when you next open Quarterdeck.',
    busySeats.length > 0 &&
      `Seats cannot be paused, so these will end. Their files stay.\n${busySeats.map(spellOut).join('\n')}`,
  ];
  const { response } = await dialog.showMessageBox(window.show(), {
    type: 'question',
    title: 'Quarterdeck',
    message: pauses ? 'Agents are still working. Quit and pause them?' : 'Seats are still busy. Quit and end them?',
    detail: details.filter(Boolean).join('\n\n'),
    buttons: [pauses ? 'Pause and quit' : 'End and quit', 'Keep working'],
    defaultId: KEEP_WORKING,
    cancelId: KEEP_WORKING,
  });
  return response !== KEEP_WORKING;
}

/** Decides what closing and quitting do. At the end it calls the `undoings` of the engine's users, then closes it. */
export function manageLifetime(
  engine: EngineThread,
  seats: LazySeats,
  window: MainWindow,
  undoings: (() => void)[],
): void {
  let phase: 'open' | 'asking' | 'quitting' = 'open';

  function pauseAndQuit(): void {
    if (phase === 'quitting') return;
    phase = 'quitting';
    exitIfStuck();
    void engine
      .ask('pauseLiveWork')
      .catch((error: unknown) => reportFault('The work could not be paused, so it goes on at the next start.', error))
      .then(() => app.quit());
  }

  async function askToQuit(): Promise<void> {
    phase = 'asking';
    if (await agreesToQuit(engine, seats, window)) pauseAndQuit();
    else if (phase === 'asking') phase = 'open';
  }

  app.on('before-quit', (event) => {
    if (phase === 'quitting') return;
    event.preventDefault();
    if (phase === 'open') void askToQuit();
  });

  // With no tray there would be no way back to the app, so there closing the window means quitting.
  function guardClosing(created: BrowserWindow): void {
    created.on('close', (event) => {
      if (phase === 'quitting') return;
      event.preventDefault();
      void isTrayVisible().then((visible) => (visible ? created.destroy() : app.quit()));
    });
  }
  BrowserWindow.getAllWindows().forEach(guardClosing);
  app.on('browser-window-created', (_event, created) => guardClosing(created));
  app.on('window-all-closed', () => void isTrayVisible().then((visible) => visible || app.quit()));

  // Nobody is there to ask at a log-out or a kill.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, pauseAndQuit);

  app.once('will-quit', (event) => {
    event.preventDefault();
    for (const undo of undoings) undo();
    const closings = [engine.close(), seats.closeAll()].map((closing) =>
      closing.catch((error: unknown) => reportFault('Quarterdeck did not close cleanly.', error)),
    );
    void Promise.all(closings).then(() => app.exit(0));
  });
}

/** Whether a person can see the tray icon. On Linux, Electron makes one without complaint where nothing shows it. */
async function isTrayVisible(): Promise<boolean> {
  if (process.platform !== 'linux') return true;
  return promisify(execFile)('dbus-send', TRAY_QUESTION, { timeout: 1000 }).then(
    ({ stdout }) => stdout.includes('boolean true'),
    () => false,
  );
}
