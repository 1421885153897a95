import { spawn } from 'node:child_process';
import { close, constants, mkdirSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { z } from 'zod';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { runtimeFolder, SET_UP } from '../../../platform/config/package-root.ts';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { treesOf, type AreaView } from './area-view.ts';
import { namesIn, SYSTEM_PATH } from './disk.ts';
import { copySettings, jobPathsOf, mountPointOf, mountsOf, newStoresBase } from './linux-mounts.ts';
import { layWhiteouts, listMounted, readUpper, type ListFolder } from './overlay.ts';
import { offerToKernel, useInNamespace } from './process-use.ts';
import type { Changes, Delivery, NetworkEnclosure, Route, Running, Site } from './route.ts';
import { NEW_STORES, type Area } from './survey.ts';

const ISOLATION = ['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL', '--new-session'];
/** With our own process 1, bubblewrap ends only when the kernel has ended every process in the sandbox. */
const LIFETIME = ['--as-pid-1', '--die-with-parent'];
/** Process 1 says that it is ready, and waits for its job. If Quarterdeck dies first, the line ends and so does it. */
const waiter = (control: string) => `echo ready >&4; exec 4>&-; read -r _ <&3 || exit; exec 3<&-; . ${control}/job.sh`;

/** Set-up puts conda-forge's here, where the system has none that is new enough. */
export const fetchedPrograms = () => join(runtimeFolder, 'bubblewrap/bin');

const INSTALL =
  `Install your system's bubblewrap if that is 0.11 or newer. If not, as on Ubuntu 24.04, install micromamba and run ` +
  `${SET_UP}, which fetches one from conda-forge.`;
const REMEDIES: [RegExp, string][] = [
  [/bwrap: not found/, `bubblewrap is not installed. ${INSTALL}`],
  [/Unknown option/, `This bubblewrap is too old to have overlays. ${INSTALL}`],
  [/setuid/, 'A setuid bubblewrap has no overlays. Install an ordinary one, and allow user namespaces.'],
  [
    /namespace|uid map|RTM_NEWADDR|mount proc|make \/ slave/,
    `This system forbids the user namespaces that it needs. Run ${SET_UP}, which prints the command that allows them.`,
  ],
  [
    /overlay/,
    'It needs Linux 5.11 or newer, QUARTERDECK_HOME on a local disk, and a workspace with no other disk mounted in it.',
  ],
];

const KILLED_EXIT_CODE = 137;

const UNMOUNT_MS = 2000;
const spentOverlays: number[] = [];
let unmounting = Promise.resolve();

/**
 * Closing an overlay's last descriptor writes the whole disk's changes out, which holds up the next job's files. So overlays
 * are closed in batches, one at a time, of which only the first has anything to write.
 */
function unmountLater(descriptors: number[]): void {
  if (spentOverlays.length === 0) {
    setTimeout(() => {
      for (const descriptor of spentOverlays.splice(0))
        unmounting = unmounting.then(() => new Promise((resolve) => close(descriptor, () => resolve())));
    }, UNMOUNT_MS).unref();
  }
  spentOverlays.push(...descriptors);
}

export const bubblewrap: Route = { name: 'bubblewrap', open: (site) => Bubblewrap.open(site) };

interface Mounted {
  upper: string;
  /** A descriptor of its root, which keeps the overlay readable after the job's end. */
  descriptor: number;
  /** What bubblewrap made there to mount other things on. */
  mountPoints: Set<string>;
}

/** A sandbox whose overlays are mounted. They look nothing up before the job starts, so their layers may change till then. */
class Bubblewrap implements NetworkEnclosure {
  readonly site: Site;
  readonly paths;
  readonly variables;
  readonly #pipes: Pipes;
  readonly #ended: Promise<number>;
  readonly #mounted = new Map<string, Mounted>();
  /** The enclosure of the job that this one runs beside. */
  readonly #under: Bubblewrap | undefined;
  #views: AreaView[] = [];
  /** All that bubblewrap and process 1 have reported. */
  #status = '';

  private constructor(site: Site, pipes: Pipes, under?: Bubblewrap) {
    [this.site, this.#pipes, this.#under] = [site, pipes, under];
    this.paths = jobPathsOf(site.survey);
    this.variables = site.survey.variables;
    const { stdout, stderr, status } = pipes;
    status.setEncoding('utf8').on('data', (text: string) => (this.#status += text));
    const closings = [stdout, stderr, status].map((pipe) => new Promise((resolve) => pipe.once('close', resolve)));
    this.#ended = Promise.all(closings).then(() => this.#reported('exit-code') ?? KILLED_EXIT_CODE);
  }

  static async open(site: Site, under?: Bubblewrap): Promise<Bubblewrap> {
    const { survey, folder, network } = site;
    let opened: Bubblewrap | undefined;
    try {
      writeFileSync(join(folder, 'filter'), callFilter());
      if (site.isSpare) await copySettings(site);
      const first = under && { folder: under.site.folder, views: under.#views };
      const mounts = mountsOf(site, (area) => overlayOf(area, site, first));
      const pipes = await launch({
        folder,
        path: `${fetchedPrograms()}:${survey.variables.PATH}`,
        options: [
          ...ISOLATION,
          ...LIFETIME,
          '--seccomp',
          '5',
          ...(network ? ['--share-net'] : []),
          ...mounts,
          '--chdir',
          '/',
          '--clearenv',
        ],
        waiter: waiter(jobPathsOf(survey).control),
      });
      opened = new Bubblewrap(site, pipes, under);
      await opened.#becomeReady();
      return opened;
    } catch (error) {
      await opened?.close();
      if (error instanceof Refusal) throw error;
      throw new Refusal(
        `The sandbox cannot start (${messageOf(error)}). Check that /bin/bash is there, and that the disk has room.`,
      );
    }
  }

  get isAlive(): boolean {
    return !this.#pipes.status.closed && this.#reported('exit-code') === undefined;
  }

  async start(views: AreaView[]): Promise<Running> {
    this.#views = views;
    if (!this.#under) for (const view of views) await layWhiteouts(view);
    this.#holdProcess(true);
    const { stdout, stderr, go } = this.#pipes;
    go.write('\n');
    const { folder, survey } = this.site;
    const folders = ['calls', 'control', ...survey.areas.map(({ name }) => name)].map((name) => join(folder, name));
    return {
      stdout,
      stderr,
      ended: this.#ended,
      kill: () => this.#kill(),
      readUse: useInNamespace(this.#firstProcess),
      writes: { folders, skipped: join(folder, 'control/bin') },
    };
  }

  changes(view: AreaView): Promise<Changes> {
    return this.#changes(view.area, () => {
      const { before } = treesOf(view);
      return (folder) => before.list(folder);
    });
  }

  beside(folder: string): Promise<NetworkEnclosure> {
    return Bubblewrap.open({ ...this.site, folder, network: true }, this);
  }

  async deliveries(views: AreaView[], folder: string): Promise<Delivery[]> {
    const deliveries: Delivery[] = [];
    for (const { area } of views) {
      const first = this.#under && this.#under.#mounted.get(area.name);
      if (!first) continue;
      const { root, written, gone } = await this.#changes(area, () => listMounted(first.descriptor));
      if (written.length + gone.length === 0) continue;
      const skipped = [...gone, ...(this.#mounted.get(area.name)?.mountPoints ?? [])];
      for (const path of skipped) rmSync(join(root, path), { force: true, recursive: true });
      renameSync(root, join(folder, area.name));
      deliveries.push({ name: area.name, place: mountPointOf(area), gone: [...gone, ...written] });
    }
    return deliveries;
  }

  async close(): Promise<void> {
    this.#holdProcess(true);
    this.#kill();
    const { stdout, stderr, go } = this.#pipes;
    for (const pipe of [stdout, stderr, go]) pipe.destroy();
    await this.#ended;
    unmountLater([...this.#mounted.values()].map(({ descriptor }) => descriptor));
    this.#mounted.clear();
  }

  async #becomeReady(): Promise<void> {
    const { stdout, stderr, status } = this.#pipes;
    let complaint = '';
    const note = (chunk: Buffer) => (complaint += chunk.toString());
    stderr.on('data', note);
    const isReady = await new Promise((resolve) => {
      status.on('data', () => /^ready$/m.test(this.#status) && resolve(true));
      status.once('close', () => stdout.resume());
      void this.#ended.then(() => resolve(false));
    });
    stderr.off('data', note).pause();
    if (!isReady) {
      const remedy =
        REMEDIES.find(([pattern]) => pattern.test(complaint))?.[1] ??
        'See docs/reference/install.md for what it needs.';
      throw new Refusal(`The sandbox cannot start, so nothing was run. ${remedy} (${complaint.trim()})`);
    }
    offerToKernel(this.#firstProcess);
    for (const area of this.site.survey.areas) {
      const descriptor = openSync(`/proc/${this.#firstProcess}/root${mountPointOf(area)}`, constants.O_DIRECTORY);
      const upper = join(this.site.folder, area.name);
      this.#mounted.set(area.name, { upper, descriptor, mountPoints: new Set(namesIn(upper)) });
    }
    this.#holdProcess(false);
  }

  async #changes({ name }: Area, before: () => ListFolder): Promise<Changes> {
    const mounted = this.#mounted.get(name);
    if (!mounted) throw new Error(`${name} is not mounted.`);
    return readUpper(mounted.upper, mounted.mountPoints, { before, after: listMounted(mounted.descriptor) });
  }

  get #firstProcess(): number {
    const pid = this.#reported('child-pid');
    if (pid === undefined) throw new Error('bubblewrap has not named its process.');
    return pid;
  }

  #reported(field: 'child-pid' | 'exit-code'): number | undefined {
    const [, digits] = new RegExp(`"${field}": (\\d+)`).exec(this.#status) ?? [];
    return digits === undefined ? undefined : Number(digits);
  }

  #kill(): void {
    const first = this.#reported('child-pid');
    if (!this.isAlive || first === undefined) return;
    try {
      process.kill(first, 'SIGKILL');
    } catch {
      // It has just ended by itself.
    }
  }

  /** A sandbox that only waits for a job must not keep Quarterdeck from ending. */
  #holdProcess(isHeld: boolean): void {
    for (const pipe of Object.values(this.#pipes)) pipe[isHeld ? 'ref' : 'unref']();
  }
}

/** A job that runs beside another has that one's layers, wherever they are by now, and its writes on top. */
function overlayOf(area: Area, { entry, folder }: Site, under?: { folder: string; views: AreaView[] }): string[] {
  const { hidden, output, staged } =
    under?.views.find((view) => view.area === area)?.layers ?? entry.layersOf(area.name);
  const [upper, work] = [join(folder, area.name), join(folder, `${area.name}.work`)];
  for (const own of [upper, work]) mkdirSync(own);
  const base = area === NEW_STORES ? [newStoresBase(entry)] : area.real ? [realPathOf(area.real), hidden] : [];
  const lower = [...base, output, staged, ...(under ? [join(under.folder, area.name)] : [])];
  return [...lower.flatMap((layer) => ['--overlay-src', layer]), '--overlay', upper, work, mountPointOf(area)];
}

// Starting a process copies this one's memory map, which stalls it for longer than a script takes. So one small bash starts
// every bubblewrap. It gives each named pipes, since `> /dev/stderr` fails on the sockets that Node would give.

/** It first closes whatever files Electron let it inherit. Its input ends when Quarterdeck dies, and all that it started ends too. */
const LAUNCHER = String.raw`
for path in /proc/self/fd/*; do fd=${'$'}{path##*/}; ((fd > 2)) && exec {fd}>&-; done
while IFS= read -rd '' folder && IFS= read -rd '' programs && IFS= read -rd '' waiter; do
  (
    trap - INT QUIT
    cd -- "$folder" && mkfifo stdout stderr status go
    made=$?; printf '%s\0' "$folder"; ((made == 0)) || exit
    PATH=$programs exec bwrap --args 6 --json-status-fd 7 -- /bin/bash --norc -c "$waiter" \
      </dev/null >stdout 2>stderr 3<go 4>status 5<filter 6<options 7>&4
  ) &
done
kill -KILL 0`;

interface Launch {
  /** The job's own folder, which holds the seccomp program as `filter`. Bubblewrap gets that as descriptor 5. */
  folder: string;
  /** Where to look for bubblewrap. */
  path: string;
  options: string[];
  /** Bash for process 1. It reads `go` as descriptor 3, and may write to `status` as descriptor 4. */
  waiter: string;
}

/** `status` has bubblewrap's lines of JSON, and ends when bubblewrap does. */
type Pipes = Record<'stdout' | 'stderr' | 'status' | 'go', Socket>;

let launcher: { input: Socket; output: Socket; waiting: Map<string, PromiseWithResolvers<void>> } | undefined;

async function launch({ folder, path, options, waiter }: Launch): Promise<Pipes> {
  writeFileSync(join(folder, 'options'), options.map((word) => `${word}\0`).join(''));
  const { input, output, waiting } = (launcher ??= startLauncher());
  const made = Promise.withResolvers<void>();
  waiting.set(folder, made);
  output.ref();
  input.write(`${folder}\0${path}\0${waiter}\0`);
  await made.promise;
  const open = (name: string, writable = false) => {
    const fd = openSync(join(folder, name), constants.O_NONBLOCK | (writable ? constants.O_RDWR : constants.O_RDONLY));
    return new Socket({ fd, readable: !writable, writable }).on('error', () => {});
  };
  return { stdout: open('stdout'), stderr: open('stderr'), go: open('go', true), status: open('status') };
}

function startLauncher(): NonNullable<typeof launcher> {
  // Nothing of a job's reaches the programs that build the sandbox, as LD_PRELOAD would run it outside.
  const child = spawn('/bin/bash', ['--norc', '-c', LAUNCHER], {
    cwd: '/',
    env: { PATH: SYSTEM_PATH },
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const socketOf = (stream: unknown) =>
    z
      .instanceof(Socket)
      .parse(stream)
      .on('error', () => {})
      .unref();
  const [input, output] = [socketOf(child.stdin), socketOf(child.stdout)];
  const waiting = new Map<string, PromiseWithResolvers<void>>();
  let unfinished = '';
  output.setEncoding('utf8').on('data', (text: string) => {
    const folders = (unfinished + text).split('\0');
    unfinished = folders.pop() ?? '';
    for (const folder of folders) {
      waiting.get(folder)?.resolve();
      waiting.delete(folder);
    }
    if (waiting.size === 0) output.unref();
  });
  const fail = (error: Error) => {
    if (launcher?.waiting === waiting) launcher = undefined;
    for (const { reject } of waiting.values()) reject(error);
  };
  child.on('error', fail).unref();
  output.on('close', () => fail(new Error('the process that starts it has ended')));
  return { input, output, waiting };
}

/** The kernel's code for each architecture, and its numbers for add_key, request_key and keyctl, and for fallocate. */
const CALLS: Partial<Record<NodeJS.Architecture, { architecture: number; denied: number[]; allocate: number }>> = {
  x64: { architecture: 0xc000_003e, denied: [248, 249, 250], allocate: 285 },
  arm64: { architecture: 0xc000_00b7, denied: [217, 218, 219], allocate: 47 },
};
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];
const [NUMBER_FIELD, ARCHITECTURE_FIELD] = [0, 4];
const [ALLOW, FAIL_WITH_ENOSYS, FAIL_WITH_EOPNOTSUPP] = [0x7fff_0000, 0x0005_0026, 0x0005_005f];
const FIRST_X32_CALL = 0x4000_0000;

/**
 * A seccomp program that shuts the kernel's keyring, which can hold provider keys and which no namespace hides. It also refuses
 * fallocate, which can fill a disk in an instant. Many disks lack that call, so programs then write instead.
 */
function callFilter(): Buffer {
  const calls = CALLS[process.arch];
  if (!calls) throw new Refusal(`There is no sandbox for ${process.arch} processors. Use an x86-64 or ARM64 machine.`);
  const { architecture, denied, allocate } = calls;
  // A jump counts the steps that it skips. Each that denies a call lands on the last.
  const steps: [code: number, ifTrue: number, ifFalse: number, value: number][] = [
    [LOAD, 0, 0, ARCHITECTURE_FIELD],
    [IF_EQUAL, 0, denied.length + 5, architecture],
    [LOAD, 0, 0, NUMBER_FIELD],
    [IF_EQUAL, 0, 1, allocate],
    [RETURN, 0, 0, FAIL_WITH_EOPNOTSUPP],
    [IF_AT_LEAST, denied.length + 1, 0, FIRST_X32_CALL],
    ...denied.map((call, index): [number, number, number, number] => [IF_EQUAL, denied.length - index, 0, call]),
    [RETURN, 0, 0, ALLOW],
    [RETURN, 0, 0, FAIL_WITH_ENOSYS],
  ];
  const words = steps.flatMap(([code, ifTrue, ifFalse, value]) => [code | (ifTrue << 16) | (ifFalse << 24), value]);
  return Buffer.from(Uint32Array.from(words).buffer);
}
