import { existsSync } from 'node:fs';
import { copyFile, mkdir, symlink } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { realPathOf } from '../../config/scopes.ts';
import { pathWithin } from '../../vfs/paths.ts';
import { WORKSPACE_MOUNT } from '../../vfs/view.ts';
import { cloneView } from './clone.ts';
import { makeRoom, outputOf, runTool, SYSTEM_PATH } from './disk.ts';
import { LAUNCHER, type Enclosure, type Plan, type Route } from './route.ts';
import { seatbeltArguments } from './seatbelt-profile.ts';
import { supervise } from './supervise.ts';

/** These tools write to their store whenever they run. */
const ALWAYS_WRITTEN = new Set(['go-build', 'caches', 'uv']);

/**
 * Never run on macOS. It has no mounts for one process, so the view is a clone and the home folder one of links.
 * @anthropic-ai/sandbox-runtime is not used, because its profile leaves the keychain open and its proxies listen on ports.
 */
export function seatbelt(sandboxExec = '/usr/bin/sandbox-exec'): Route {
  return { name: 'sandbox-exec', enclose: (plan) => enclose(plan, sandboxExec) };
}

async function enclose(plan: Plan, sandboxExec: string): Promise<Enclosure> {
  const { job, entry, git, toolchains, standIns, userHome, quarterdeckHome } = plan;
  const [clone, home, stores] = [join(entry.scratch, 'view'), join(entry.scratch, 'home'), join(entry.root, 'stores')];
  const changes = await cloneView(plan, clone);
  await furnishHome(plan, home);
  for (const [path, file] of standIns) {
    const inView = pathWithin(job.folder, path);
    if (inView) await copyFile(file, await makeRoom(clone, inView));
  }

  // The programs of a Python environment name their interpreter by its real path.
  const interpreters = ['.venv', 'venv']
    .map((name) => join(job.folder, name))
    .filter((path) => realPathOf(path) === path);
  const confinement = seatbeltArguments({
    readable: [...[...toolchains.readable, ...toolchains.stores].map(realPathOf), ...interpreters],
    withheld: [quarterdeckHome],
    writable: [clone, home, stores, plan.tmp],
    frozen: git.top === job.folder ? [join(clone, '.git')] : [],
    network: job.network,
  });

  function opening(cwd: string, added: Record<string, string>, argv: string[]): string[] {
    const moved = Object.entries(plan.variables).map(([name, value]): [string, string] => {
      const inHome = name.endsWith('PATH') && name !== 'GOPATH' ? undefined : pathWithin(userHome, value);
      return [name, inHome === undefined ? value : join(home, inHome)];
    });
    const variables = { ...Object.fromEntries(moved), TMPDIR: plan.tmp, ...added };
    // The job's variables take hold only once it is confined.
    const inner = [
      '/usr/bin/env',
      '-i',
      ...Object.entries(variables).map(([name, value]) => `${name}=${value}`),
      ...argv,
    ];
    const opener = 'cd "$1" && input=$2 && shift 2 && exec "$@" <"$input"';
    return ['-c', opener, 'quarterdeck', join(clone, cwd), plan.stdin, sandboxExec, ...confinement, ...inner];
  }

  function inClone(word: string): string {
    const [inView, inTmp] = [pathWithin(WORKSPACE_MOUNT, word), pathWithin('/tmp', word)];
    if (inView !== undefined) return join(clone, inView);
    return inTmp === undefined ? word : join(plan.tmp, inTmp);
  }

  const inspect = (argv: string[]) => outputOf(runTool('/bin/sh', opening('', {}, argv)));
  return {
    async run(signal) {
      if ((await inspect(['/bin/echo', 'confined'])) !== 'confined\n') {
        throw new Refusal(
          'sandbox-exec cannot start, so nothing was run. Start Quarterdeck outside any other sandbox.',
        );
      }
      const args = opening(job.cwd, job.variables, [...LAUNCHER, ...job.argv.map(inClone)]);
      const ended = await supervise({ command: '/bin/sh', args, cwd: '/', env: { PATH: SYSTEM_PATH } }, job, signal);
      signal.throwIfAborted();
      const shown = (text: string) => text.replaceAll(clone, job.folder);
      return { ...ended, stdout: shown(ended.stdout), stderr: shown(ended.stderr) };
    },
    changes,
    inspect,
  };
}

/** A job that may download gets stores of its own, and keeps them. Until then it reads the person's. */
async function furnishHome({ job, entry, toolchains, standIns, userHome }: Plan, home: string): Promise<void> {
  const links = new Map(toolchains.readable.map((path) => [path, path]));
  for (const store of toolchains.stores) {
    const own = entry.storeFor(store);
    const isOwn = job.network || existsSync(own) || !existsSync(store) || ALWAYS_WRITTEN.has(basename(store));
    if (isOwn) await mkdir(own, { recursive: true });
    links.set(store, isOwn ? own : store);
  }
  await mkdir(home);
  for (const [path, source] of [...links, ...standIns]) {
    const inHome = pathWithin(userHome, path);
    if (!inHome || pathWithin(job.folder, path) !== undefined) continue;
    await (standIns.has(path) ? copyFile : symlink)(source, await makeRoom(home, inHome));
  }
}
