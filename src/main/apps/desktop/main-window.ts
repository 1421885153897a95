import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  app,
  BrowserWindow,
  dialog,
  Menu,
  nativeTheme,
  screen,
  type ContextMenuParams,
  type IpcMainInvokeEvent,
  type Rectangle,
} from 'electron';
import { EVENT_CHANNEL, type WindowEvent } from '../../../shared/bridge.ts';
import { messageOf, unlessThrown } from '../../../shared/errors.ts';
import type { Destination } from '../../../shared/needs.ts';
import { spellOutActive } from '../../../shared/unseen.ts';
import { packageRoot, resourcePath } from '../../platform/config/package-root.ts';
import { logFault } from '../../platform/log/log.ts';
import { PAGE_ORIGIN } from './page-origin.ts';

/** The app's one window. It may be closed and shown again, and it keeps its workspace meanwhile. */
export class MainWindow {
  #window: BrowserWindow | null = null;
  #workspace: string | null = null;
  /** False until the page has asked where to start, as it would miss any event before then. */
  #isListening = false;
  #destination: Destination | null = null;

  show(): BrowserWindow {
    const window = (this.#window ??= this.#create());
    if (window.isMinimized()) window.restore();
    window.show();
    return window;
  }

  showWorkspace(workspace: string): void {
    if (workspace === this.#workspace) return;
    this.#workspace = workspace;
    this.#destination = null;
    this.send({ kind: 'workspace', workspace });
  }

  goTo(destination: Destination): void {
    this.show();
    if ('workspace' in destination) this.#workspace = destination.workspace;
    if (this.#isListening) this.send({ kind: 'navigate', destination });
    else this.#destination = destination;
  }

  /** Where a page that has just loaded should start. */
  greetPage(): { workspace: string | null; destination: Destination | null } {
    const destination = this.#destination;
    this.#destination = null;
    this.#isListening = true;
    return { workspace: this.#workspace, destination };
  }

  send(...events: WindowEvent[]): void {
    if (this.#isListening) this.#window?.webContents.send(EVENT_CHANNEL, events);
  }

  isSenderOf({ senderFrame }: IpcMainInvokeEvent): boolean {
    return senderFrame === this.#window?.webContents.mainFrame && senderFrame.origin === PAGE_ORIGIN;
  }

  /** Shows a failure in a dialog, since no page waits for what a menu or a launch asks. */
  async attempt(action: () => unknown): Promise<void> {
    try {
      await action();
    } catch (error) {
      const message = spellOutActive(messageOf(error));
      await dialog.showMessageBox(this.show(), { type: 'error', title: 'Quarterdeck', message });
    }
  }

  #create(): BrowserWindow {
    const window = createBrowserWindow();
    window.webContents.on('did-navigate', () => (this.#isListening = false));
    window.on('closed', () => {
      this.#window = null;
      this.#isListening = false;
    });
    return window;
  }
}

const USUAL_SIZE = { width: 1440, height: 900 };
const SETTLE_MILLISECONDS = 500;
const MIN_RELOAD_INTERVAL_MILLISECONDS = 10_000;

const savedFile = () => join(app.getPath('userData'), 'window.json');

/** It is checked by hand, because the window would otherwise wait for zod to load. */
function readSaved(): { bounds: Rectangle; isMaximized: boolean } | undefined {
  return unlessThrown(() => {
    const { bounds, isMaximized } = JSON.parse(readFileSync(savedFile(), 'utf8')) as Record<string, unknown>;
    const { x, y, width, height } = bounds as Rectangle;
    const isSound = [x, y, width, height].every(Number.isSafeInteger) && width > 0 && height > 0;
    return isSound ? { bounds: { x, y, width, height }, isMaximized: isMaximized === true } : undefined;
  });
}

/** Where the window was last, moved onto a screen that is there now. */
function startingBounds(): { x?: number; y?: number; width: number; height: number } {
  const saved = readSaved()?.bounds;
  const room = (saved ? screen.getDisplayMatching(saved) : screen.getPrimaryDisplay()).workArea;
  const width = Math.min((saved ?? USUAL_SIZE).width, room.width);
  const height = Math.min((saved ?? USUAL_SIZE).height, room.height);
  if (!saved) return { width, height };
  const x = Math.max(room.x, Math.min(saved.x, room.x + room.width - width));
  const y = Math.max(room.y, Math.min(saved.y, room.y + room.height - height));
  return { x, y, width, height };
}

function rememberBounds(window: BrowserWindow): void {
  if (readSaved()?.isMaximized) window.maximize();
  let timer: NodeJS.Timeout | undefined;
  function save() {
    clearTimeout(timer);
    if (window.isDestroyed()) return;
    try {
      writeFileSync(
        savedFile(),
        JSON.stringify({ bounds: window.getNormalBounds(), isMaximized: window.isMaximized() }),
      );
    } catch (error) {
      logFault('window.unsaved', error);
    }
  }
  function saveOnceStill() {
    clearTimeout(timer);
    timer = setTimeout(save, SETTLE_MILLISECONDS);
  }
  window.on('resize', saveOnceStill).on('move', saveOnceStill).on('close', save);
}

/** The right-click menu of a field or a selection, which Electron leaves to the app. */
function showEditMenu(window: BrowserWindow, { isEditable, selectionText, editFlags }: ContextMenuParams): void {
  if (!isEditable && selectionText === '') return;
  Menu.buildFromTemplate([
    { role: 'cut', visible: isEditable, enabled: editFlags.canCut },
    { role: 'copy', enabled: editFlags.canCopy },
    { role: 'paste', visible: isEditable, enabled: editFlags.canPaste },
    { role: 'selectAll', visible: isEditable },
  ]).popup({ window });
}

/** The page shows only what is stored, so it can simply load again. One that keeps crashing does so slowly. */
function reloadAfterCrash(window: BrowserWindow): void {
  let lastReload = -Infinity;
  window.webContents.on('render-process-gone', () => {
    const wait = Math.max(lastReload + MIN_RELOAD_INTERVAL_MILLISECONDS - performance.now(), 0);
    lastReload = performance.now() + wait;
    // A reload from inside this event takes the whole app down.
    setTimeout(() => window.isDestroyed() || window.reload(), wait);
  });
}

function createBrowserWindow(): BrowserWindow {
  const window = new BrowserWindow({
    title: 'Quarterdeck',
    icon: resourcePath('icons', 'app-small.png'),
    ...startingBounds(),
    minWidth: 900,
    minHeight: 560,
    autoHideMenuBar: true,
    backgroundColor: nativeTheme.shouldUseDarkColors ? '#0e1116' : '#f6f7f9',
    webPreferences: {
      preload: join(packageRoot, 'out/preload/preload.cjs'),
      sandbox: true,
      contextIsolation: true,
      nodeIntegration: false,
      spellcheck: false,
      v8CacheOptions: 'bypassHeatCheckAndEagerCompile',
    },
  });
  window.webContents.on('context-menu', (_event, target) => showEditMenu(window, target));
  reloadAfterCrash(window);
  rememberBounds(window);
  // A load fails when the window is closed during it, and Electron logs any other cause itself.
  window.loadURL(`${PAGE_ORIGIN}/index.html`).catch(() => {});
  return window;
}
