import {
  closeSync,
  constants,
  fstatSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  watch,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { Refusal } from '../../../../shared/errors.ts';
import { bytesOfText, textOfBytes } from '../../shell/lossless-text.ts';
import { MAX_FILE_BYTES, MEBIBYTE } from '../../../core/files/limits.ts';
import { isSameVersion, type Version } from '../../../core/files/version.ts';
import type { Command, SandboxCall, SandboxJob, Versions } from '../sandbox-job.ts';
import { stagedInProject, treesOf, type JobViews } from './area-view.ts';
import { namesIn, quoted, splitNames } from './disk.ts';
import { pathInside, pathOutside, writeJobScript } from './job-script.ts';
import { writeVersions } from './laid-files.ts';
import type { Delivery, Enclosure } from './route.ts';
import { Supervisor } from './supervise.ts';
import type { Watcher } from './watcher.ts';

// How a job reaches its programs. It has two folders of its own and no address, so it cannot speak for another session.
// The job writes `calls`, so nothing there is trusted: no link is followed, and no folder entered.

const { O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = constants;
const CALLER_CHECK_MS = 250;
const MARK = /^(\d+-\d+)\.(\d+)\.(done|failed)$/;

/** One process that has called a program. It runs the bash that it is sent. */
export interface CallingProcess {
  /** Its name, its folder and its arguments, each ended by a zero byte. */
  request: Buffer;
  /** Gives what `script` prints. If it fails, what it printed to stderr is refused. */
  ask(script: string): Promise<Buffer>;
  /** The last order, which must end the process. */
  end(script: string): void;
  /** Puts content where the job can read it, and gives that path in quotes. */
  send(content: Uint8Array | string): string;
}

/** Gives undefined for anything but a plain file. */
export function readFromJob(file: string): Buffer | undefined {
  let descriptor: number;
  try {
    descriptor = openSync(file, O_NOFOLLOW | O_NONBLOCK);
  } catch {
    return undefined;
  }
  try {
    const found = fstatSync(descriptor);
    return found.isFile() && found.size <= MAX_FILE_BYTES ? readFileSync(descriptor) : undefined;
  } finally {
    closeSync(descriptor);
  }
}

/** Listens until `ended` aborts, which also rejects what is still being asked. */
export function openChannel(
  { site, paths }: Enclosure,
  onCall: (caller: CallingProcess) => void,
  ended: AbortSignal,
): void {
  const [control, calls] = [join(site.folder, 'control'), join(site.folder, 'calls')];
  const asked = new Map<string, PromiseWithResolvers<Buffer>>();
  let sent = 0;

  function put(content: Uint8Array | string): string {
    const name = `sent-${sent++}`;
    writeFileSync(join(control, name), typeof content === 'string' ? bytesOfText(content) : content);
    return name;
  }

  /** False if the caller is gone, since nobody then holds its pipe open. With no script, it only checks that. */
  function order(id: string, script?: string): boolean {
    try {
      const pipe = openSync(join(calls, `${id}.pipe`), O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
      try {
        if (script !== undefined) writeSync(pipe, `${put(script)}\n`);
      } finally {
        closeSync(pipe);
      }
      return true;
    } catch {
      return false;
    }
  }

  function callerOf(id: string, request: Buffer): CallingProcess {
    let step = 0;
    let last: Promise<unknown> = Promise.resolve();
    const ask = (script: string) => {
      ended.throwIfAborted();
      const name = `${id}.${++step}`;
      const [answer, file] = [Promise.withResolvers<Buffer>(), `${paths.calls}/${name}`];
      asked.set(name, answer);
      const [output, done, failed] = ['', '.done', '.failed'].map((end) => quoted(file + end));
      const wrapped = `if qd_said=$({ ${script}\n} 2>&1 >${output}); then : >${done}; else printf %s "$qd_said" >${output}; : >${failed}; fi`;
      // The job's time stands still while a call is open, so a caller that was killed must not be waited for.
      const giveUp = () => answer.reject(new Refusal('its caller has ended.'));
      if (!order(id, wrapped)) giveUp();
      const checks = setInterval(() => order(id) || giveUp(), CALLER_CHECK_MS);
      return answer.promise.finally(() => clearInterval(checks));
    };
    return {
      request,
      ask: (script) => {
        const answer = last.then(() => ask(script));
        last = answer.catch(() => {});
        return answer;
      },
      end: (script) => void order(id, `exec 3>&-\n${script}`),
      send: (content) => quoted(`${paths.control}/${put(content)}`),
    };
  }

  function look(): void {
    for (const mark of namesIn(calls)) {
      const [, id, step, state] = MARK.exec(mark) ?? [];
      if (!id) continue;
      const name = `${id}.${step}`;
      const content = readFromJob(join(calls, name));
      for (const spent of [mark, name]) rmSync(join(calls, spent), { force: true, recursive: false });
      const answer = asked.get(name);
      asked.delete(name);
      if (step === '0' && content) onCall(callerOf(id, content));
      else if (!content) answer?.reject(new Refusal(`it is over ${MAX_FILE_BYTES / MEBIBYTE} MiB.`));
      else if (state === 'failed') answer?.reject(new Refusal(content.toString().trim()));
      else answer?.resolve(content);
    }
  }

  watch(calls, { signal: ended }, (_, name) => {
    try {
      if (!name || MARK.test(name)) look();
    } catch {
      // The job has put something else in the place of a call's file, and that call gets no answer.
    }
  }).on('error', () => {});
  ended.addEventListener('abort', () => asked.forEach(({ reject }) => reject(ended.reason)));
}

/** Bash keeps these itself. */
const SHELLS_OWN = new Set(['_', 'PWD', 'OLDPWD', 'SHLVL']);
/** A job gets this much longer than a program that it has given a time of its own. */
const EXTRA_TIME_MS = 60_000;

interface CallingJob extends JobViews {
  job: SandboxJob;
  enclosure: Enclosure;
  supervisor: Supervisor;
  watcher: Watcher;
  /** Makes a folder like the job's own, which is removed with it. */
  newFolder(): string;
}

const splitAtZeros = (bytes: Buffer) => splitNames(textOfBytes(bytes));

/** What a program can do for the process that called it. */
export function callOf(caller: CallingProcess, calling: CallingJob): SandboxCall {
  const { job, enclosure, supervisor } = calling;
  const { paths } = enclosure;
  const [name = '', folder = '', ...argv] = splitAtZeros(caller.request);
  const inside = (path: string) => quoted(pathInside(paths, path));
  // A pipe that the script feeds may never end.
  const timed = (script: string) => supervisor.whileWorking(() => caller.ask(script));
  const onFile = (path: string, verb: string, script: string) =>
    timed(script).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      throw new Refusal(`${path} cannot be ${verb}: ${error.message.split(': ').at(-1)?.toLowerCase()}.`);
    });

  return {
    name,
    argv,
    cwd: pathOutside(paths, folder),
    readInput: async () => textOfBytes(await timed('cat')),
    async readVariables() {
      const list = `PATH=$qd_path; for qd_name in $(compgen -e); do printf '%s=%s\\0' "$qd_name" "\${!qd_name}"; done`;
      const given = { ...enclosure.variables, ...job.variables };
      const pairs = splitAtZeros(await caller.ask(list)).map((pair): [string, string] => {
        const [variable, value] = [pair.slice(0, pair.indexOf('=')), pair.slice(pair.indexOf('=') + 1)];
        return [variable, variable === 'PATH' ? value.replaceAll(`${paths.control}/bin:`, '') : value];
      });
      return Object.fromEntries(pairs.filter(([one, value]) => !SHELLS_OWN.has(one) && given[one] !== value));
    },
    readFile: (path) => onFile(path, 'read', `cat <${inside(path)}`),
    namesIn: (path) =>
      caller
        .ask(
          `cd -- ${inside(path)} && shopt -s dotglob nullglob && for qd_name in *; do printf '%s\\0' "$qd_name"; done`,
        )
        .then(splitAtZeros, () => undefined),
    async writeFile(path, content, mode) {
      const script = `{ [ -e ${inside(path)} ] || mkdir -p -- ${inside(join(path, '..'))}; } && cat ${caller.send(content)} >${inside(path)}`;
      await onFile(path, 'written', mode ? `${script} && chmod ${mode.toString(8)} ${inside(path)}` : script);
    },
    async isListening(port) {
      const address = `:${port.toString(16).toUpperCase().padStart(4, '0')} 0*:0000 0A`;
      return (await caller.ask(`grep -sh ${quoted(address)} /proc/net/tcp /proc/net/tcp6; :`)).length > 0;
    },
    restage: (staged) => restage(caller, calling, staged),
    runWithNetwork: (command, signal) => runWithNetwork(caller, calling, command, signal),
    become(words, seconds) {
      if (seconds !== undefined) supervisor.allow(seconds * 1000 + EXTRA_TIME_MS);
      const limited =
        seconds === undefined ? '' : `command -v timeout >/dev/null && qd_real timeout -k 5 ${seconds} "$@"`;
      caller.end(`set -- ${quoted(...words)}\n${limited}\nqd_real "$@"`);
    },
    finish({ stdout, stderr, exitCode }) {
      const print = (text: string, redirect: string) => (text ? `cat ${caller.send(text)}${redirect}\n` : '');
      caller.end(`${print(stdout, '')}${print(stderr, ' >&2')}exit ${exitCode}`);
    },
  };
}

/** A sandbox cannot be given the network once it runs. So a second one starts on its files, and what that writes is copied in. */
async function runWithNetwork(caller: CallingProcess, calling: CallingJob, command: Command, signal: AbortSignal) {
  const { job, enclosure, views, watcher } = calling;
  // The job's layers must not move while they are being mounted.
  const beside = await enclosure.site.entry.inTurn(() => enclosure.beside(calling.newFolder()));
  try {
    writeJobScript(beside, { ...command, mergesOutput: job.mergesOutput }, watcher.kernelLimits);
    const running = await beside.start(views);
    const ended = await new Supervisor(running, watcher, command.timeoutMs, (text) => job.onOutput?.(text), signal)
      .ended;
    if (!watcher.breach) await deliver(caller, enclosure, (folder) => beside.deliveries(views, folder));
    return ended;
  } finally {
    await beside.close();
  }
}

/** A path that the job has changed itself is left alone, and is merged when the job ends. */
async function restage(
  caller: CallingProcess,
  { enclosure, views, isSecret }: CallingJob,
  staged: Versions,
): Promise<void> {
  const view = views.find(({ area }) => area.kind === 'project');
  if (!view) return;
  const { paths, site } = enclosure;
  const { project } = paths;
  const wanted = stagedInProject(staged, site.survey.prefix, isSecret);
  const { known, real } = treesOf(view);
  const differences = [...new Set([...view.staged.keys(), ...wanted.keys()])].flatMap((path) => {
    const [was, version] = [known.read(path), wanted.has(path) ? (wanted.get(path) ?? null) : real.read(path)];
    return isSameVersion(was, version) ? [] : { path, was, version };
  });
  const deepestFirst = differences.toSorted((one, other) => other.path.length - one.path.length);
  const { folders = [], others = [] } = Object.groupBy(deepestFirst, ({ was }) =>
    was?.kind === 'directory' ? 'folders' : 'others',
  );

  // A folder goes after its files, and only if that leaves it empty.
  for (const group of [others, folders]) {
    const changed = new Map<string, Version | null>();
    for (const { path, was, version } of group) {
      const check = replaceableCheck(caller, quoted(join(project, path)), was, version);
      await caller.ask(check).then(
        () => changed.set(path, version),
        () => {},
      );
    }
    if (changed.size === 0) continue;
    await deliver(caller, enclosure, async (folder) => {
      await writeVersions(join(folder, 'project'), changed);
      const gone = [...changed.keys()].filter((path) => known.kindOf(path));
      return [{ name: 'project', place: project, gone }];
    });
    for (const [path, version] of changed) view.staged.set(path, version);
  }
}

/** Bash that succeeds if nothing of the job's own is at the quoted `path`. It removes an empty folder. */
function replaceableCheck(caller: CallingProcess, path: string, was: Version | null, version: Version | null): string {
  if (!was)
    return `[ ! -L ${path} ] && { [ ! -e ${path} ]${version?.kind === 'directory' ? ` || [ -d ${path} ]` : ''}; }`;
  if (was.kind === 'directory') return `[ ! -e ${path} ] || rmdir ${path}`;
  if (was.kind === 'link') return `[ "$(readlink ${path})" = "$(cat ${caller.send(was.content)})" ]`;
  return `cmp -s ${path} ${caller.send(was.content)}`;
}

async function deliver(
  caller: CallingProcess,
  { site, paths }: Enclosure,
  prepare: (folder: string) => Promise<Delivery[]>,
): Promise<void> {
  mkdirSync(join(site.folder, 'control/deliveries'), { recursive: true });
  const folder = mkdtempSync(join(site.folder, 'control/deliveries/'));
  for (const { name, place, gone } of await prepare(folder)) {
    const source = quoted(`${paths.control}/deliveries/${basename(folder)}/${name}/.`);
    const remove = gone.length > 0 ? `xargs -0 rm -rf -- <${caller.send(gone.join('\0'))} && ` : '';
    await caller.ask(`cd -- ${quoted(place)} && ${remove}cp -RPp ${source} .`);
  }
}
