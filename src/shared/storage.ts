import { z } from 'zod';
import { formatMinute } from './format.ts';

export const MAX_LISTED_SESSIONS = 10_000;

export const DATABASE_PARTS = {
  transcripts: 'Transcripts',
  files: 'Staged and temporary files',
  undo: 'Undo records',
  runs: 'Runs',
  mail: 'Mail',
  other: 'Indexes, padding and the rest',
  free: 'Free pages',
  log: 'Write-ahead log',
};
export type DatabasePart = keyof typeof DATABASE_PARTS;

export const prunableSchema = z.enum([
  'database',
  'cache',
  'worktrees',
  'bundles',
  'adapters',
  'codex',
  'backups',
  'logs',
]);
export type Prunable = z.infer<typeof prunableSchema>;
export type StorageArea = Prunable | 'setAside';

/** `pruning` says what pruning it removes. */
export const STORAGE_AREAS: Record<StorageArea, { label: string; pruning: string }> = {
  database: {
    label: 'Database',
    pruning: 'Gives free pages and the write-ahead log back to the disk. Nothing is lost.',
  },
  cache: { label: 'Sandbox cache', pruning: 'Removes the build output of real commands. No staged change is lost.' },
  worktrees: {
    label: 'Seat worktrees',
    pruning: 'Removes those that are idle and have no uncommitted work, with their ignored files. Branches stay.',
  },
  bundles: { label: 'Task bundles', pruning: 'Removes the folders of tasks that have ended. Their records stay.' },
  adapters: {
    label: 'Agent adapters',
    pruning: 'Removes the adapters of Claude Code and Codex. To use one again, fetch it again.',
  },
  codex: {
    label: 'Codex files',
    pruning: 'Removes its own copies of conversations. Yours stay, and so does its sign-in.',
  },
  backups: { label: 'Backups', pruning: 'Removes all but the newest.' },
  logs: { label: 'Logs', pruning: 'Removes all but the current file.' },
  setAside: { label: 'Set aside', pruning: 'Databases that were replaced. Quarterdeck never deletes these.' },
};

export interface Backup {
  name: string;
  at: number;
  /** The format version of the database in it. */
  version: number;
  reason: 'upgrade' | 'manual';
  bytes: number;
}

/** A top-level session, with everything under it. */
export interface SessionUse {
  id: string;
  title: string;
  workspace: string;
  archived: boolean;
  /** How many changed files it has not applied. */
  staged: number;
  bytes: number;
}

export interface StorageView {
  home: string;
  bytes: number;
  areas: { area: StorageArea; path: string; bytes: number }[];
  database: { part: DatabasePart; bytes: number }[];
  /** The largest, of `sessionCount`. */
  sessions: SessionUse[];
  sessionCount: number;
  backups: Backup[];
}

export interface Pruned {
  freedBytes: number;
  /** What stayed and why, a sentence each. */
  kept: string[];
}

export function describeBackup({ at, reason }: Backup): string {
  return `${formatMinute(at)}, ${reason === 'upgrade' ? 'before an upgrade' : 'made on request'}`;
}
