import { ipcMain } from 'electron';
import { COMMAND_CHANNEL } from '../../shared/bridge.ts';
import { MainWindow } from './main-window.ts';
import { servePage } from './page-origin.ts';
import { confinePages } from './security.ts';
import type { Desktop } from './start-desktop.ts';

/** The window comes first, so that its process starts while this one loads the engine. Undefined if the person quits. */
export function openWindow(home: string, launch: unknown): Promise<Desktop | undefined> {
  servePage();
  confinePages();
  const window = new MainWindow();
  window.show();
  const started = import('./start-desktop.ts').then(async ({ startDesktop }) => {
    const desktop = await startDesktop(home, window);
    // Not awaited: a folder that cannot be opened is told in a dialog, and the page must be answered meanwhile.
    void desktop?.open(launch);
    return desktop;
  });
  ipcMain.handle(COMMAND_CHANNEL, async (event, name, input) => (await started)?.answer(event, name, input));
  return started;
}
