import { listInWords, plural } from './format.ts';
import type { ModelView } from './models.ts';
import type { Problem } from './problems.ts';
import type { ProfileView } from './profiles.ts';
import type { Spend } from './spend.ts';

export interface TrustView {
  /** `none`: the workspace has no profiles or settings that need trust. */
  state: 'none' | 'trusted' | 'withheld';
  /** Names the exact content, so that trusting cannot cover an edit made after it was shown. */
  fingerprint: string;
  /** What trusting puts in force, a sentence each. */
  allows: { file: string; effect: string }[];
}

export interface WorkspaceSummary {
  path: string;
  name: string;
}

export interface WorkspaceActivity extends WorkspaceSummary {
  liveRuns: number;
  workingSessions: number;
  /** Its entries in Needs you. */
  waiting: number;
}

/** What is stored under the path that a folder had before it was renamed or moved. */
export interface WorkspaceMove {
  from: string;
  sessions: number;
  runs: number;
  tasks: number;
  approvals: number;
}

export interface TakenAlong extends WorkspaceMove {
  /** Sessions made since the move, whose names the older ones had. */
  renamed: { was: string; name: string }[];
}

export function describeStored({ sessions, runs, tasks, approvals }: WorkspaceMove): string {
  const counts = Object.entries({ session: sessions, run: runs, task: tasks, 'standing approval': approvals });
  return listInWords(counts.flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : [])));
}

export function describeTakenAlong(taken: TakenAlong): string {
  const renames = taken.renamed.map(({ was, name }) => ` The newer session ${was} is now ${name}.`);
  return `Took along ${describeStored(taken)}.${renames.join('')}`;
}

/** Read from the disk each time. */
export interface WorkspaceView extends WorkspaceSummary {
  branch: string | null;
  move: WorkspaceMove | null;
  trust: TrustView;
  problems: Problem[];
  profiles: ProfileView[];
  models: ModelView[];
  defaultModel: string | null;
}

/** Across every workspace. */
export interface Activity {
  liveRuns: number;
  runningLeaders: number;
  /** How many leaders the runs now in a round may have at once. */
  slots: number;
  workingSessions: number;
  today: Spend;
}

export interface FileView {
  path: string;
  text: string;
  /** True when the file goes on past `text`. */
  cut: boolean;
}
