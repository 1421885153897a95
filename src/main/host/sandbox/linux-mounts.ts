import { existsSync, readdirSync, readlinkSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { realPathOf } from '../../config/scopes.ts';
import { WORKSPACE_MOUNT } from '../../vfs/view.ts';
import { isWithin, statOf } from './disk.ts';
import type { Plan } from './route.ts';

const SYSTEM = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/nix/store', '/sys/devices/system/cpu'];
/** The rest of /etc stays out: root can read every password and key there. */
const SETTINGS =
  /^(?:alternatives|ld\.so\..*|passwd|group|hosts|host\.conf|nsswitch\.conf|resolv\.conf|gai\.conf|localtime|timezone|locale\..*|.*-release|debian_version|services|protocols|mime\.types|magic|terminfo|fonts|ca-certificates|crypto-policies|java.*|python3.*|perl|php|ruby|mono|R|texmf)$/;
const NESTED_SETTINGS = [
  'ssl/certs',
  'ssl/cert.pem',
  'ssl/openssl.cnf',
  'pki/ca-trust',
  'pki/tls/certs',
  'pki/tls/cert.pem',
  'maven/m2.conf',
  'maven/logging',
];

/** Root needs no capability to write the kernel's settings in /proc. */
const OWN_MOUNTS = ['--proc', '/proc', '--remount-ro', '/proc', '--dev', '/dev'];

/** Everything but the view. A later mount lies over an earlier one. */
export function surroundings({ job, git, toolchains, userHome, quarterdeckHome, tmp }: Plan): string[] {
  const settings = [...readdirSync('/etc').filter((name) => SETTINGS.test(name)), ...NESTED_SETTINGS];
  const system = [...SYSTEM, ...settings.map((name) => `/etc/${name}`)].filter((path) => existsSync(path));
  const isShown = (path: string) => !isWithin(userHome, path) && system.some((folder) => isWithin(folder, path));
  const readable = toolchains.readable.filter((path) => !isShown(path));
  // A program finds its libraries from where its link leads.
  const isLinkToShown = (path: string) =>
    statOf(path)?.isSymbolicLink() &&
    [...system, ...readable].some((shown) => shown !== path && isWithin(shown, realPathOf(path)));
  const temporary = ['--bind', tmp, '/tmp', '--tmpfs', '/var/tmp'];
  const holdsOurs = [...system, ...readable].some((folder) => isWithin(folder, quarterdeckHome));
  const isMountFree = ![job.folder, userHome, git.common ?? '/', ...readable].some((path) =>
    isWithin(WORKSPACE_MOUNT, path),
  );
  return [
    ...system.flatMap(systemMount),
    ...OWN_MOUNTS,
    ...temporary,
    ...(userHome === '/' ? [] : ['--tmpfs', userHome]),
    ...readable.flatMap((path) => (isLinkToShown(path) ? ['--symlink', realPathOf(path), path] : readOnly(path))),
    ...(holdsOurs ? ['--tmpfs', quarterdeckHome] : []),
    ...(isMountFree ? ['--symlink', job.folder, WORKSPACE_MOUNT] : []),
  ];
}

/** Enough for the system's own programs. Each mount costs time, and an inspection follows most jobs. */
export function bareSurroundings(): string[] {
  return [...[...SYSTEM, '/etc/ld.so.cache'].filter((path) => existsSync(path)).flatMap(systemMount), '--dev', '/dev'];
}

function systemMount(path: string): string[] {
  const isAlias = SYSTEM.includes(path) && statOf(path)?.isSymbolicLink();
  return isAlias ? ['--symlink', readlinkSync(path), path] : readOnly(path);
}

/** What a job downloads lies over the person's own stores, and stays in its cache. */
export async function storeMounts({ toolchains, entry }: Plan): Promise<string[]> {
  const mounts = toolchains.stores.map(async (store) => {
    const own = entry.storeFor(store);
    const [upper, work] = [join(own, 'files'), join(own, 'work')];
    await mkdir(upper, { recursive: true });
    if (!existsSync(store)) return ['--bind', upper, store];
    await mkdir(work, { recursive: true });
    return ['--overlay-src', realPathOf(store), '--overlay', upper, work, store];
  });
  return (await Promise.all(mounts)).flat();
}

/** These come after the view, as the repository's lie in it. */
export function readOnlyParts({ job, git, standIns }: Plan): string[] {
  const { top = job.folder, common } = git;
  const own = join(top, '.git');
  const found = statOf(own);
  return [
    ...(common && common !== own ? readOnly(common) : []),
    ...(common && found && !found.isSymbolicLink() ? readOnly(own) : []),
    ...[...standIns].flatMap(([path, file]) => readOnly(file, path)),
  ];
}

function readOnly(source: string, place = source): string[] {
  return ['--ro-bind', source, place];
}
