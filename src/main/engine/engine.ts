import type { EngineEvent } from '../../shared/bridge.ts';
import {
  dispatch,
  engineCommands,
  type EngineCommand,
  type Handlers,
  type InputOf,
  type OutputOf,
  type Query,
} from '../../shared/commands.ts';
import { messageOf, Refusal } from '../../shared/errors.ts';
import type { Alert } from '../../shared/needs.ts';
import { watchAlerts } from '../core/approvals/alerts.ts';
import { reportFault } from '../platform/log/log.ts';
import { reserveForSeat } from '../tools/mail/addresses.ts';
import { watchMailAlerts } from '../tools/mail/inbox/alerts.ts';
import { followInboxFiles } from '../tools/mail/inbox/follow-files.ts';
import { stopReadingSecrets } from '../core/secrets/workspace-secrets.ts';
import { finishDeletions } from '../features/disk-space/deletion.ts';
import { finishScans } from '../core/files/folder-history.ts';
import { changeHandlers } from './change-handlers.ts';
import { checkHandlers } from './check-handlers.ts';
import { contextHandlers } from './context-handlers.ts';
import { Driver } from './driver.ts';
import { imageHandlers } from './image-handlers.ts';
import { inboxHandlers } from './inbox-handlers.ts';
import { mcpHandlers } from './mcp-handlers.ts';
import { needHandlers } from './need-handlers.ts';
import { personVerbs } from './programs.ts';
import { rewindHandlers } from './rewind-handlers.ts';
import { runHandlers } from './run-handlers.ts';
import { buildServices, type Services } from './services.ts';
import { sessionHandlers } from './session-handlers.ts';
import { withTitles } from './session-views.ts';
import { modelHandlers, settingsHandlers } from './settings-handlers.ts';
import { shippingHandlers } from './shipping-handlers.ts';
import { taskHandlers } from './task-handlers.ts';
import { terminalHandlers } from './terminal-handlers.ts';
import { searchHandlers, storageHandlers, workspaceHandlers } from './workspace-handlers.ts';
import { openWorkspace } from './workspaces.ts';
import { forkHandlers } from './fork-handlers.ts';

export interface EngineOptions {
  environment: NodeJS.ProcessEnv;
  /** The window drives all stored work. A command drives only the trees that it adopts. */
  drives: 'everything' | 'adopted';
  reviews: Services['workflows']['reviews'];
}

export interface Engine {
  home: string;
  /** For tests. The linter keeps the command line and the desktop from it. */
  services: Services;
  driver: Driver;
  /** Every command stands for a person. No agent's program can reach this. */
  invoke<Name extends EngineCommand>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>>;
  /** As `invoke`, for a command that only reads, and so answers at once. */
  read<Name extends Query>(name: Name, input: InputOf<Name>): OutputOf<Name>;
  /** Calls `listener` soon after any process commits. Returns a function that unsubscribes. */
  onChange(listener: () => void): () => void;
  /** Tries `probe` now and after every commit, until it gives a value. */
  until<Value>(probe: () => Value | undefined, signal: AbortSignal): Promise<Value>;
  verbs: ReturnType<typeof personVerbs>;
  subscribe(listener: (event: EngineEvent) => void): () => void;
  onAlert(listener: (alert: Alert) => void): () => void;
  /** Returns the folder's real path, which is how every command names a workspace. */
  openWorkspace(folder: string): string;
  /** Gives what `work` gives, and the tables that its commands read. */
  tablesReadBy<Value>(work: () => Promise<Value>): Promise<{ value: Value; tables: string[] }>;
  /** Keeps a mailbox's name from the built-in agents. Seats themselves are the desktop's. */
  reserveForSeat(mailbox: { mailSet: string; name: string }): void;
  /** Imports `inbox.json` files as they change. Returns a function that stops it. */
  followInboxFiles(): () => void;
  /** A failure as the window says it: without its commands, and with titles in place of ids. */
  inWindow(error: unknown): string;
  hasLiveWork(): boolean;
  pauseLiveWork(): void;
  close(): Promise<void>;
}

export function openEngine({ environment, drives, reviews }: EngineOptions): Engine {
  const listeners = new Set<(event: EngineEvent) => void>();
  const emit = (event: EngineEvent) => listeners.forEach((listener) => listener(event));
  const services = buildServices(environment, reviews, emit);
  const { store, pool, home } = services;
  const driver = new Driver(services, drives);
  store.onTablesWritten((tables) => emit({ kind: 'changed', tables }));
  if (drives === 'everything')
    finishDeletions(store).catch((error: unknown) => reportFault('A deletion could not be finished.', error));

  // Settings, keys and workflows are files, so the store cannot tell that they have changed.
  const filesChanged = () => emit({ kind: 'changed' });
  const closing = new AbortController();
  const handlers: Handlers<EngineCommand> = {
    ...workspaceHandlers(services, filesChanged),
    ...modelHandlers(home, environment, filesChanged),
    ...settingsHandlers(services, filesChanged),
    ...mcpHandlers(services, closing.signal, filesChanged),
    ...sessionHandlers(services),
    ...contextHandlers(services),
    ...imageHandlers(services),
    ...rewindHandlers(store, services.drafts),
    ...terminalHandlers(services),
    ...needHandlers(services),
    ...forkHandlers(services.workflows),
    ...runHandlers(services.workflows, services.drafts, filesChanged),
    ...taskHandlers(services.tasks, closing.signal),
    ...changeHandlers(services, closing.signal),
    ...checkHandlers(services.tasks, closing.signal, filesChanged),
    ...shippingHandlers({ ...services, environment, signal: closing.signal }),
    ...searchHandlers(store),
    ...storageHandlers(store, services.upkeep, environment),
    ...inboxHandlers(store, environment),
  };

  function answer<Name extends EngineCommand>(name: Name, input: InputOf<Name>): OutputOf<Name> {
    const handle = () => dispatch(handlers, name, input) as OutputOf<Name>;
    return engineCommands[name].onlyReads ? store.snapshot(handle) : handle();
  }

  return {
    home,
    services,
    driver,
    invoke: async (name, input) => answer(name, input),
    read: answer,
    onChange: (listener) => store.onChange(listener),
    until: (probe, signal) => store.until(probe, signal),
    verbs: personVerbs(services.workflows, services.peers, services.tasks),
    subscribe(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    onAlert(listener) {
      const undoings = [watchAlerts(store, listener), watchMailAlerts(store, listener)];
      return () => undoings.forEach((undo) => undo());
    },
    openWorkspace: (folder) => openWorkspace(store, folder),
    tablesReadBy: (work) => store.tables.readBy(work),
    reserveForSeat: (mailbox) => reserveForSeat(store, mailbox),
    followInboxFiles: () => followInboxFiles(store, environment),
    inWindow: (error) => (error instanceof Refusal ? withTitles(store, error.inWindow) : messageOf(error)),
    hasLiveWork: () => driver.hasLiveWork(),
    pauseLiveWork: () => driver.pauseLiveWork(),
    async close() {
      listeners.clear();
      closing.abort();
      await driver.close();
      stopReadingSecrets(store);
      await Promise.all([pool.close(), finishScans(store), services.sandbox.close(), services.disconnect()]);
      store.close();
    },
  };
}
