import { existsSync } from 'node:fs';
import { cp, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { app, clipboard, dialog, Menu, nativeTheme, session, shell, type IpcMainInvokeEvent } from 'electron';
import {
  desktopCommands,
  dispatch,
  engineCommands,
  type CommandsOf,
  type DesktopCommand,
  type Handlers,
} from '../../../shared/commands.ts';
import { messageOf, Refusal } from '../../../shared/errors.ts';
import { MAX_TASK_CHARACTERS } from '../../../shared/tasks.ts';
import type { Answer } from '../../../shared/bridge.ts';
import { resourcePath } from '../../platform/config/package-root.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { reportFault } from '../../platform/log/log.ts';
import type { EngineThread } from './engine-thread.ts';
import type { MainWindow } from './main-window.ts';
import { applicationMenu } from './menu.ts';

const REPORT_FILES = { markdown: { name: 'Markdown', extension: 'md' }, json: { name: 'JSON', extension: 'json' } };

export function desktopHandlers(
  home: string,
  engine: EngineThread,
  window: MainWindow,
): Handlers<CommandsOf<'desktop'>> {
  // The sample is copied, so that what a person installs or edits there stays out of the app's own folder.
  const sampleCopy = join(home, 'sample');

  async function askForFolder(title: string): Promise<string | null> {
    // Electron would start in Downloads. The next project is more likely to lie beside a recent one.
    const recent = await engine.invoke('workspaces.recent', {});
    const places = recent.filter(({ path }) => path !== sampleCopy).map(({ path }) => dirname(path));
    const { filePaths } = await dialog.showOpenDialog(window.show(), {
      title,
      defaultPath: places.find((place) => existsSync(place)) ?? app.getPath('home'),
      properties: ['openDirectory', 'createDirectory'],
    });
    return filePaths[0] ?? null;
  }

  async function open(folder: string): Promise<string> {
    const workspace = await engine.ask('openWorkspace', folder);
    window.showWorkspace(workspace);
    return workspace;
  }

  return {
    async 'desktop.start'() {
      const [latest] = await engine.invoke('workspaces.recent', {});
      const { workspace, destination } = window.greetPage();
      return { workspace: workspace ?? latest?.path ?? null, destination };
    },

    async 'desktop.openWorkspace'({ path }) {
      const folder = path ?? (await askForFolder('Open a workspace'));
      return folder === null ? null : open(folder);
    },

    async 'desktop.openSample'() {
      await cp(resourcePath('sample'), sampleCopy, { recursive: true, force: false });
      return open(sampleCopy);
    },

    'desktop.pickFolder': ({ title }) => askForFolder(title),

    async 'desktop.pickTask'({ workspace }) {
      const { filePaths } = await dialog.showOpenDialog(window.show(), {
        title: 'Open a task',
        defaultPath: workspace,
        filters: [{ name: 'TOML', extensions: ['toml'] }],
        properties: ['openFile'],
      });
      return filePaths[0] === undefined ? null : readTextFile(filePaths[0], MAX_TASK_CHARACTERS);
    },

    async 'desktop.exportRun'({ runId, format }) {
      const report = await engine.invoke('runs.report', { runId, format });
      const { name, extension } = REPORT_FILES[format];
      const { canceled, filePath } = await dialog.showSaveDialog(window.show(), {
        title: 'Export the run',
        defaultPath: join(app.getPath('downloads'), `${runId}.${extension}`),
        filters: [{ name, extensions: [extension] }],
        properties: ['showOverwriteConfirmation', 'createDirectory'],
      });
      if (canceled) return null;
      await writeFile(filePath, report).catch((error: unknown) => {
        throw new Refusal(`Cannot write ${filePath} (${messageOf(error)}). Choose another place.`);
      });
      return filePath;
    },

    'desktop.openLink': ({ url }) => shell.openExternal(new URL(url).href),
    'desktop.copy': ({ text }) => clipboard.writeText(text),
  };
}

export function windowCommands(
  engine: EngineThread,
  desktop: Handlers<CommandsOf<'desktop'>>,
  window: MainWindow,
): Handlers<CommandsOf<'window'>> {
  return {
    'window.setTheme'({ theme }) {
      nativeTheme.themeSource = theme;
    },

    'window.flushStorage': () => session.defaultSession.flushStorageData(),

    async 'window.setMenu'({ commands: offered }) {
      const recent = await engine.invoke('workspaces.recent', {});
      Menu.setApplicationMenu(applicationMenu(desktop, window, { offered, recent }));
    },
  };
}

type DesktopHandlers = Handlers<DesktopCommand>;

function isKeyOf<Table extends object>(table: Table, name: unknown): name is keyof Table {
  return typeof name === 'string' && Object.hasOwn(table, name);
}

export type Answerer = (event: IpcMainInvokeEvent, name: unknown, input: unknown) => Promise<Answer<unknown>>;

export function commandAnswerer(engine: EngineThread, handlers: DesktopHandlers, window: MainWindow): Answerer {
  return async (event, name, input) => {
    try {
      if (!window.isSenderOf(event)) throw new Refusal('Only the Quarterdeck window may send commands.');
      if (isKeyOf(desktopCommands, name)) return { ok: true, value: await dispatch(handlers, name, input), tables: [] };
      if (!isKeyOf(engineCommands, name)) throw new Refusal(`There is no command named ${JSON.stringify(name)}.`);
      return { ok: true, ...(await engine.ask('invoke', name, input)) };
    } catch (error) {
      if (!(error instanceof Refusal)) reportFault('A command failed.', error);
      return { ok: false, message: error instanceof Refusal ? error.inWindow : messageOf(error) };
    }
  };
}
