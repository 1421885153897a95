import { existsSync, mkdirSync, readdirSync, readlinkSync, statSync, writeFileSync } from 'node:fs';
import { rename } from 'node:fs/promises';
import { join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import { realPathOf } from '../../../platform/config/scopes.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT } from '../../../core/files/view.ts';
import { nameFor, type CacheEntry } from './cache-entry.ts';
import { isWithin, namesIn, outputOf, runTool, statOf } from './disk.ts';
import type { JobPaths, Site } from './route.ts';
import { NEW_STORES, type Area, type Survey } from './survey.ts';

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
const OURS = '/var/quarterdeck';
/** The size of each folder that lives in memory. */
const SCRATCH_BYTES = 1024 * MEBIBYTE;

/** Root needs no capability to write the kernel's settings in /proc. */
const OWN_MOUNTS = [
  '--proc',
  '/proc',
  '--remount-ro',
  '/proc',
  '--dev',
  '/dev',
  ...scratch('/dev/shm'),
  '--remount-ro',
  '/dev',
];

interface FixedMounts {
  system: string[];
  tools: string[];
  /** Names in /etc. */
  settings: string[];
  settingsStamp: string;
}

/** These mounts depend only on the survey, so jobs share them. */
const fixedMounts = new WeakMap<Survey, FixedMounts>();

export function jobPathsOf({ workspace, project, userHome, git, toolchains }: Survey): JobPaths {
  const taken = [project, userHome, git.common ?? '/', ...toolchains.readable];
  return {
    control: `${OURS}/control`,
    calls: `${OURS}/calls`,
    workspace: taken.some((path) => isWithin(WORKSPACE_MOUNT, path)) ? workspace : WORKSPACE_MOUNT,
    realWorkspace: workspace,
    project,
    tmp: TMP_MOUNT,
    git: git.common ?? '',
    objects: `${OURS}/objects`,
    ripgrep: `${OURS}/rg`,
  };
}

export function mountPointOf({ real, place, name, kind }: Area): string {
  return real ?? place ?? (kind === 'tmp' ? TMP_MOUNT : `${OURS}/${name}`);
}

/** The lowest layer of the new stores, with an empty folder for each. */
export function newStoresBase(entry: CacheEntry): string {
  return join(entry.layersOf(NEW_STORES.name).folder, 'base');
}

/** All that a job sees, with `mountOf` for each area. A later mount lies over an earlier one. */
export function mountsOf(site: Site, mountOf: (area: Area) => string[]): string[] {
  const { survey, entry, folder } = site;
  const { areas, git, toolchains, standIns, userHome, workspace } = survey;
  const paths = jobPathsOf(survey);
  const { system, tools, settings } = fixedMountsOf(survey);
  const copy = settingsCopyOf(site);
  const isCopied = existsSync(copy);
  const mounts = (...kinds: Area['kind'][]) =>
    areas.filter(({ kind, place }) => !place && kinds.includes(kind)).flatMap(mountOf);

  const newStores = toolchains.stores.filter(
    (store) => !areas.some(({ real, place }) => real === store || (place && isWithin(place, store))),
  );
  const base = newStoresBase(entry);
  mkdirSync(base, { recursive: true });
  const made = namesIn(base);
  const storeLinks = newStores.flatMap((store) => {
    if (!made.includes(nameFor(store))) mkdirSync(join(base, nameFor(store)));
    return isSystem(store) ? [] : ['--symlink', `${mountPointOf(NEW_STORES)}/${nameFor(store)}`, store];
  });
  const mounted = [...SYSTEM, '/etc', OURS, ...toolchains.readable, ...areas.map(mountPointOf)];
  // Bubblewrap reads the whole table of mounts for each one that it adds. Where nothing is mounted, a link is cheaper.
  const standIn = (path: string, text: string) => {
    const name = `stand-in-${nameFor(path)}`;
    writeFileSync(join(folder, 'control', name), text);
    const isCovered = mounted.some((place) => isWithin(place, path));
    return isCovered ? readOnly(join(folder, 'control', name), path) : ['--symlink', `${paths.control}/${name}`, path];
  };
  return [
    ...system,
    ...(isCopied ? ['--bind', copy, '/etc'] : settings.flatMap((name) => readOnly(`/etc/${name}`))),
    ...mounts('tmp'),
    ...(userHome === '/' ? [] : scratch(userHome)),
    ...areas.filter(({ place }) => place).flatMap(mountOf),
    ...tools,
    ...storeLinks,
    ...standIns.flatMap(([path, text]) => standIn(path, text)),
    ...mounts('store', 'project', 'git'),
    ...(git.common ? readOnly(join(git.common, 'objects'), paths.objects) : []),
    // A relative path in it would lead nowhere from here. The job's own repository lists them all.
    ...(git.borrowed?.length ? standIn(`${paths.objects}/info/alternates`, '') : []),
    ...(paths.workspace === workspace ? [] : ['--symlink', workspace, paths.workspace]),
    ...readOnly(rgPath, paths.ripgrep),
    ...readOnly(join(folder, 'control'), paths.control),
    '--bind',
    join(folder, 'calls'),
    paths.calls,
    // Other settings may have been mounted in it.
    ...(isCopied ? ['--remount-ro', '/etc'] : []),
    '--remount-ro',
    '/',
  ];
}

/** Where an entry keeps its copy of the settings. A change to any of them gives it another name. */
function settingsCopyOf({ survey, entry }: Site): string {
  return join(entry.root, `etc-${fixedMountsOf(survey).settingsStamp}`);
}

/** Each mount costs time, and /etc takes over thirty. A session that runs many scripts gets one copy of them instead. */
export async function copySettings(site: Site): Promise<void> {
  const copy = settingsCopyOf(site);
  if (existsSync(copy)) return;
  const draft = join(site.folder, 'etc');
  mkdirSync(draft);
  const names = fixedMountsOf(site.survey).settings;
  // A file that cannot be copied could not be read in the sandbox either.
  await outputOf(runTool('sh', ['-c', 'cd /etc && exec cp -RHp --parents -t "$0" -- "$@"', draft, ...names]));
  await rename(draft, copy).catch(() => {});
}

function fixedMountsOf(survey: Survey): FixedMounts {
  const mounts = fixedMounts.get(survey) ?? findFixedMounts(survey);
  fixedMounts.set(survey, mounts);
  return mounts;
}

function findFixedMounts({ toolchains, userHome, quarterdeckHome }: Survey): FixedMounts {
  const candidates = [...readdirSync('/etc').filter((name) => SETTINGS.test(name)), ...NESTED_SETTINGS];
  const settings = candidates.filter((name) => existsSync(`/etc/${name}`));
  const folders = SYSTEM.filter((path) => existsSync(path));
  const system = [...folders, ...settings.map((name) => `/etc/${name}`)];
  const isShown = (path: string) => !isWithin(userHome, path) && system.some((folder) => isWithin(folder, path));
  const readable = toolchains.readable.filter((path) => !isShown(path));
  // A program finds its libraries from where its link leads.
  const isLinkToShown = (path: string) =>
    statOf(path)?.isSymbolicLink() &&
    [...system, ...readable].some((shown) => shown !== path && isWithin(shown, realPathOf(path)));
  const holdsOurs = [...system, ...readable].some((folder) => isWithin(folder, quarterdeckHome));
  return {
    settings,
    settingsStamp: nameFor(settings.map((name) => statSync(`/etc/${name}`).ctimeMs).join()),
    system: [...folders.flatMap(systemMount), ...OWN_MOUNTS, ...scratch('/var/tmp')],
    tools: [
      ...readable.flatMap((path) => (isLinkToShown(path) ? ['--symlink', realPathOf(path), path] : readOnly(path))),
      ...(holdsOurs ? scratch(quarterdeckHome) : []),
    ],
  };
}

/** Nothing can be added there, as it is read-only. */
function isSystem(path: string): boolean {
  return SYSTEM.some((folder) => isWithin(folder, path));
}

function systemMount(path: string): string[] {
  const isAlias = SYSTEM.includes(path) && statOf(path)?.isSymbolicLink();
  return isAlias ? ['--symlink', readlinkSync(path), path] : readOnly(path);
}

function scratch(place: string): string[] {
  return ['--size', String(SCRATCH_BYTES), '--tmpfs', place];
}

function readOnly(source: string, place = source): string[] {
  return ['--ro-bind', source, place];
}
