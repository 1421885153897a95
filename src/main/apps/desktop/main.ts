import { join, resolve } from 'node:path';
import { app, dialog, Menu } from 'electron';
import { messageOf } from '../../../shared/errors.ts';
import { homeFolder } from '../../platform/config/home.ts';
import { log, logFault, logIn } from '../../platform/log/log.ts';
import { loadQuickly } from '../../platform/config/quick-loading.ts';
import { EngineThread } from './engine-thread.ts';
import { registerPageScheme } from './page-origin.ts';

function folderArgument(): string | null {
  // Unpackaged, the first word after Electron's own flags is the app.
  const words = process.argv.slice(1).filter((word) => !word.startsWith('-'));
  const folder = words[app.isPackaged ? 0 : 1];
  return folder === undefined ? null : resolve(folder);
}

function logCrashes(): void {
  process.on('uncaughtExceptionMonitor', (error) => logFault('crash', error));
  app.on('render-process-gone', (_event, _page, { reason, exitCode }) => log('window.crashed', { reason, exitCode }));
  app.on('child-process-gone', (_event, { type, reason, exitCode }) =>
    log('helper.crashed', { type, reason, exitCode }),
  );
  app.on('web-contents-created', (_event, page) => {
    // Only the source line is logged, since the message may hold what the page was showing.
    page.on('console-message', ({ level, sourceId, lineNumber }) => {
      if (level === 'error') log('window.error', { source: URL.parse(sourceId)?.pathname, line: lineNumber });
    });
  });
}

async function main(): Promise<void> {
  // Electron keeps its single-instance lock in this folder, so there is one app for each home.
  const home = homeFolder(process.env);
  app.setPath('userData', join(home, 'desktop'));
  const launch = { folder: folderArgument() };
  if (!app.requestSingleInstanceLock(launch)) {
    console.error('Quarterdeck is already open, and comes to the front.');
    return app.exit(0);
  }

  // The engine's thread starts while Chromium does.
  const engine = new EngineThread();
  logIn(home);
  registerPageScheme();
  logCrashes();
  // Electron would otherwise build a menu of its own, only for ours to replace it.
  Menu.setApplicationMenu(null);
  // It serves only what is loaded from here on, which is why this file imports so little.
  loadQuickly('main-thread');
  const started = app.whenReady().then(async () => (await import('./open-window.ts')).openWindow(home, engine, launch));
  app.on('second-instance', (_event, _words, _directory, later) => {
    void started.then((desktop) => desktop?.open(later));
  });
  if (!(await started)) app.exit(1);
}

// Not awaited: Electron becomes ready only after this module has finished loading.
main().catch((error: unknown) => {
  logFault('start.failed', error);
  if (app.isReady()) console.error(messageOf(error));
  dialog.showErrorBox('Quarterdeck cannot start', messageOf(error));
  app.exit(1);
});
