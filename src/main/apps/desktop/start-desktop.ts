import { app, dialog, ipcMain, Menu } from 'electron';
import { z } from 'zod';
import { COMMAND_CHANNEL } from '../../../shared/bridge.ts';
import { keepCompiledCode } from '../../platform/config/quick-loading.ts';
import { commandAnswerer, desktopHandlers, windowCommands, type Answerer } from './commands.ts';
import type { EngineThread } from './engine-thread.ts';
import { pointToWsl } from './first-launch.ts';
import { manageLifetime } from './lifetime.ts';
import type { MainWindow } from './main-window.ts';
import { applicationMenu } from './menu.ts';
import { notifyOfAlerts } from './notifications.ts';
import { openWithRecovery, restartAfterCrashes } from './recovery.ts';
import { openSeats } from './seat-commands.ts';
import { showTray } from './tray.ts';

const launchSchema = z.object({ folder: z.string().nullable() });

export interface Desktop {
  answer: Answerer;
  /** Shows the window, on the folder that a launch names. */
  open(launch: unknown): Promise<void>;
}

/** Undefined if the database cannot be used, and the person quits. */
export async function startDesktop(
  home: string,
  engine: EngineThread,
  window: MainWindow,
): Promise<Desktop | undefined> {
  engine.on('events', (events) => window.send(...events));
  notifyOfAlerts(engine, window);
  restartAfterCrashes(engine, window, home);
  if (!(await openWithRecovery(engine, window, home))) return engine.close().then(() => undefined);
  const seats = openSeats(home, engine, window);
  const commands = { ...desktopHandlers(home, engine, window), ...seats.commands };

  Menu.setApplicationMenu(applicationMenu(commands, window));
  app.on('activate', () => window.show());
  manageLifetime(engine, seats, window, [
    () => ipcMain.removeHandler(COMMAND_CHANNEL),
    keepCompiledCode,
    showTray(engine, window),
  ]);
  void window.attempt(() =>
    pointToWsl(process.platform, app.getPath('userData'), (notice) => dialog.showMessageBox(window.show(), notice)),
  );

  return {
    answer: commandAnswerer(engine, { ...commands, ...windowCommands(engine, commands, window) }, window),
    async open(launch) {
      const { folder } = launchSchema.parse(launch);
      window.show();
      if (folder !== null) await window.attempt(() => commands['desktop.openWorkspace']({ path: folder }));
    },
  };
}
