import { join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { textOfBytes } from '../../shell/lossless-text.ts';
import { withLinesAdded } from '../../../core/files/lines.ts';
import { joinPath } from '../../../core/files/paths.ts';
import { TMP_MOUNT } from '../../../core/files/view.ts';
import type { SandboxJob, SandboxOutcome } from '../sandbox-job.ts';
import { layViews, treesOf, type AreaView, type JobViews } from './area-view.ts';
import type { CacheEntry } from './cache-entry.ts';
import { callOf, openChannel, readFromJob, type CallingProcess } from './calls.ts';
import { collect } from './collect.ts';
import { checkRelative } from './disk.ts';
import { checkFolderMoves } from './folder-moves.ts';
import { LEFT_FILE, pathOutside, REPLY_FILE, writeJobScript } from './job-script.ts';
import type { ProjectScan } from './project-scan.ts';
import type { Enclosure, JobPaths } from './route.ts';
import { Supervisor, type Ended } from './supervise.ts';
import type { Watcher } from './watcher.ts';

/** The kernel's limit for one argument or variable. */
const MAX_WORD_BYTES = 128 * 1024 - 1;
const MAX_NAMED_PROCESSES = 5;
const MISSING_MOUNT =
  /(?<![\w./-])\/(?:workspace|tmp)\b.{0,300}(?:no such file|not permitted|read-only)|(?:no such file|not permitted).{0,80}['"]\/(?:workspace|tmp)\b/i;
const MAX_SEARCHED_CHARACTERS = 100_000;

interface JobServices {
  enclosure: Enclosure;
  entry: CacheEntry;
  scan: ProjectScan;
  watcher: Watcher;
  newFolder: () => string;
  /** Ends the entry's turn, in which the job is laid out and started. */
  onStart(views: AreaView[]): void;
}

export function checkJob({ argv, cwd, variables, shell }: SandboxJob): void {
  if (cwd !== '' && !shell) checkRelative(cwd);
  if (!argv[0]) throw new Refusal('There is no command. Name a program to run.');
  const words = [...argv, ...Object.values(variables)];
  if (words.some((word) => word.includes('\0')))
    throw new Refusal('An argument or a variable holds a zero byte, which cannot be passed. Use standard input.');
  if (words.some((word) => Buffer.byteLength(word) > MAX_WORD_BYTES))
    throw new Refusal('The command is too long. Give long text on standard input, or in a file.');
  const badName = Object.keys(variables).find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (badName !== undefined)
    throw new Refusal(`${JSON.stringify(badName)} cannot name a variable. Use letters, digits and _.`);
}

/** Lays the job's files out, runs it in an enclosure that is ready, and sorts what it wrote. */
export async function runJob(job: SandboxJob, services: JobServices, signal: AbortSignal): Promise<SandboxOutcome> {
  const { enclosure, entry, scan, watcher } = services;
  const { site, paths } = enclosure;
  const { survey } = site;
  const laid = await layViews(job, { survey, entry, scan, objects: paths.objects });
  const project = laid.views.find(({ area }) => area.kind === 'project');
  if (!job.shell && job.cwd && project && !treesOf(project).before.kindOf(joinPath(survey.prefix, job.cwd)))
    throw new Refusal(`The folder ${job.cwd} does not exist. Run it from another.`);

  writeJobScript(enclosure, job, watcher.kernelLimits);
  const called = new Set<string>();
  const { stdout, stderr, exitCode, timedOut } = await supervise(job, services, { laid, called }, signal);
  if (watcher.breach) {
    const noted = `quarterdeck: ${watcher.breach}\n`;
    job.onOutput?.(noted);
    const nothing = { edits: new Map(), tmpEdits: new Map(), gitEdits: new Map() };
    return {
      ...nothing,
      stdout,
      stderr: withLinesAdded(stderr, noted),
      exitCode: 1,
      timedOut,
      withheld: laid.withheld,
    };
  }
  const hadEffects = job.network || timedOut || called.values().some((name) => name !== 'edit');
  const { views } = laid;
  const moves = checkFolderMoves(job, { printed: `${stdout}\n${stderr}`, views, paths, hadEffects });
  const sparesOutput = exitCode !== 0 && job.sparesOutputOnFailure === true;
  const { isRefused, notes, ...edits } = await entry.inTurn(() =>
    collect({ ...laid, survey, scan, enclosure, entry, sparesOutput }),
  );

  const fromJob = (name: string) => (job.shell ? readFromJob(join(site.folder, 'calls', name)) : undefined);
  const noted = [
    ...entry.takeNotes(),
    ...moves,
    ...mountsNote(paths, stdout + stderr),
    ...leftNote(fromJob(LEFT_FILE)),
    ...notes,
  ]
    .map((note) => `quarterdeck: ${note}\n`)
    .join('');
  if (noted) job.onOutput?.(noted);
  const reply = textOfBytes(fromJob(REPLY_FILE) ?? Buffer.alloc(0));
  const end = reply.indexOf('\0');
  return {
    ...edits,
    stdout,
    stderr: withLinesAdded(stderr, noted),
    exitCode: exitCode || Number(isRefused),
    timedOut,
    withheld: laid.withheld,
    reply:
      end > 0
        ? { cwd: pathOutside(paths, reply.slice(0, end)), text: reply.slice(end + 1), variables: enclosure.variables }
        : undefined,
  };
}

async function supervise(
  job: SandboxJob,
  services: JobServices,
  { laid, called }: { laid: JobViews; called: Set<string> },
  signal: AbortSignal,
): Promise<Ended> {
  const { enclosure, watcher, newFolder } = services;
  const { shell } = job;
  const over = new AbortController();
  const started = Promise.withResolvers<Supervisor>();
  if (shell) {
    const answer = async (caller: CallingProcess) => {
      const supervisor = await started.promise;
      const call = callOf(caller, { ...laid, job, enclosure, supervisor, watcher, newFolder });
      called.add(call.name);
      await supervisor.whileWaiting(() => shell.answer(call));
    };
    openChannel(enclosure, (caller) => void answer(caller).catch((error: unknown) => over.abort(error)), over.signal);
  }
  try {
    signal.throwIfAborted();
    const running = await enclosure.start(laid.views);
    services.onStart(laid.views);
    const either = AbortSignal.any([signal, over.signal]);
    const supervisor = new Supervisor(running, watcher, job.timeoutMs, (text) => job.onOutput?.(text), either);
    started.resolve(supervisor);
    return await supervisor.ended;
  } finally {
    over.abort(new Refusal('The script has ended.'));
  }
}

/** Where a route has no /workspace and no /tmp, a job that has stumbled over one is told where they are. */
function mountsNote({ workspace, tmp }: JobPaths, printed: string): string[] {
  if (tmp === TMP_MOUNT || !MISSING_MOUNT.test(printed.slice(-MAX_SEARCHED_CHARACTERS))) return [];
  return [`On this machine, write "$WORKSPACE" (${workspace}) for /workspace, and "$TMPDIR" (${tmp}) for /tmp.`];
}

function leftNote(list: Buffer | undefined): string[] {
  const names = [...new Set(list?.toString().split('\n').filter(Boolean))].slice(0, MAX_NAMED_PROCESSES);
  if (names.length === 0) return [];
  return [
    `What was still running ended with the script: ${names.join(', ')}. Start a server and use it in the same script, ` +
      'and wait for background work that must finish.',
  ];
}
