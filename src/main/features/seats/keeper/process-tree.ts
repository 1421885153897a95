import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { unlessThrown } from '../../../../shared/errors.ts';

const POLL_MS = 40;
/** The signals go from the gentlest to the one that cannot be ignored. Each gets the time beside it to work. */
const STEPS = [
  ['SIGHUP', 400],
  ['SIGTERM', 1500],
  ['SIGKILL', 1000],
] as const;

interface Process {
  pid: number;
  parent: number;
  session: number;
  name: string;
  environment: string;
}

export interface Family {
  /** `NAME=value`, which a child inherits even after it has left its session and lost its parent. */
  mark: string;
  /** The session's first process. Null once it has ended, as its number may then be used again. */
  leader: number | null;
}

/** A process may have ended, or be another user's. */
const readOrEmpty = (file: string) => unlessThrown(() => readFileSync(file, 'utf8')) ?? '';

function linuxProcesses(): Process[] {
  return readdirSync('/proc')
    .filter((entry) => /^\d+$/.test(entry))
    .flatMap((pid) => {
      const [, name, parent, session] = /\((.*)\) [^ZX] (\d+) \d+ (\d+) /s.exec(readOrEmpty(`/proc/${pid}/stat`)) ?? [];
      if (name === undefined) return [];
      const environment = readOrEmpty(`/proc/${pid}/environ`);
      return { pid: Number(pid), parent: Number(parent), session: Number(session), name, environment };
    });
}

/** macOS gives no session's number, so the process group stands in for it. */
function macProcesses(): Process[] {
  const listing = execFileSync('/bin/ps', ['-axEww', '-o', 'pid=,ppid=,pgid=,state=,command='], {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  return [...listing.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z ]\S* +(\S+)(.*)$/gm)].map(
    ([, pid, parent, group, program = '', environment = '']) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
      name: basename(program),
      environment,
    }),
  );
}

/** Those in its session, with its mark or among the `known`, and all their descendants. */
export function membersOf({ mark, leader }: Family, known: Process[] = []): Process[] {
  const all = process.platform === 'linux' ? linuxProcesses() : macProcesses();
  const children = Map.groupBy(all, ({ parent }) => parent);
  const knownIds = new Set(known.map(({ pid }) => pid));
  const members = new Set(
    all.filter(
      ({ pid, session, environment }) => session === leader || knownIds.has(pid) || environment.includes(mark),
    ),
  );
  for (const { pid } of members) for (const child of children.get(pid) ?? []) members.add(child);
  return [...members];
}

export async function endFamily(family: Family): Promise<void> {
  let members = membersOf(family);
  for (const [signal, patience] of STEPS) {
    const signalled = new Set<number>();
    for (const deadline = Date.now() + patience; members.length > 0 && Date.now() < deadline;) {
      for (const { pid } of members) if (!signalled.has(pid)) send(pid, signal);
      for (const { pid } of members) signalled.add(pid);
      await sleep(POLL_MS);
      members = membersOf(family, members);
    }
  }
}

function send(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
    // A suspended job would not see it.
    process.kill(pid, 'SIGCONT');
  } catch {
    // It has ended, or is another user's.
  }
}
