import { join, relative } from 'node:path';
import { foldersAbove, joinPath, pathWithin } from '../../../core/files/paths.ts';
import { RealFolder } from '../../../core/files/real-folder.ts';
import { secretMatcher } from '../../../core/files/secret-files.ts';
import type { Tree } from '../../../core/files/tree.ts';
import { DIRECTORY, FILE_MODE, fingerprintOf, type Version } from '../../../core/files/version.ts';
import type { SandboxJob, Versions } from '../sandbox-job.ts';
import type { CacheEntry, Layers } from './cache-entry.ts';
import { cleanSettings } from './credentials.ts';
import { checkRelative, statOf, textOf } from './disk.ts';
import { ignoreMatcher } from './ignore-rules.ts';
import { KeptOutput } from './kept-output.ts';
import { layFiles, presentVersions, writeVersion } from './laid-files.ts';
import { gitLayer, positionOf } from './private-git.ts';
import type { ProjectScan } from './project-scan.ts';
import { StackedTree, VersionsTree } from './stacked-tree.ts';
import type { Area, Survey } from './survey.ts';

/** An area as a job sees it: the real folder without what is `hidden`, then the kept output, then what is staged. */
export interface AreaView {
  area: Area;
  layers: Layers;
  hidden: Set<string>;
  staged: Map<string, Version | null>;
  /** Settings without their credentials, in the place of hidden files. The session never has them. */
  standIns: Versions;
}

export interface AreaTrees {
  real: Tree;
  /** What the job sees when it starts. */
  before: Tree;
  /** What the session knows, which has the secrets and not the kept output. */
  known: Tree;
}

export interface JobViews {
  views: AreaView[];
  laidAt: number;
  /** Where the person's HEAD was at that time. */
  gitPosition: string;
  /** Takes a path in the project. */
  isSecret: (path: string) => boolean;
  withheld: string[];
}

interface Laying {
  survey: Survey;
  entry: CacheEntry;
  scan: ProjectScan;
  /** Where the job finds the real repository's objects. */
  objects: string;
}

/** Callers hand in the same version for as long as a file stays the same. */
const fingerprints = new WeakMap<Version, string>();

/** The trees remember what they list, so they are made anew for each use. */
export function treesOf({ area, layers, hidden, staged, standIns }: AreaView): AreaTrees {
  const real = area.real === undefined ? new VersionsTree() : new RealFolder(area.real, layers.folder);
  const over = new VersionsTree(presentVersions(staged));
  const deleted = deletionsOf(staged);
  return {
    real,
    before: new StackedTree(
      real,
      new Set([...hidden, ...deleted]),
      new RealFolder(layers.output, layers.folder),
      new VersionsTree(presentVersions(standIns)),
      over,
    ),
    known: new StackedTree(real, new Set(deleted), over),
  };
}

/** Brings the entry's layers up to date for a job. */
export async function layViews(job: SandboxJob, { survey, entry, scan, objects }: Laying): Promise<JobViews> {
  const { prefix } = survey;
  const laidAt = Date.now();
  const isSecret = secretsOf(job, prefix);
  const scanned = await scan.look(survey);
  const isAllowed = (path: string) => isSecretName(path) && !isSecret(path);
  const secrets = scanned.secrets.filter((path) => !isAllowed(path));
  const tracked = secrets.length + scanned.settings.length > 0 ? await scan.tracked(survey) : new Set<string>();
  const isShown = (path: string) => tracked.has(path) && (job.showsTrackedSecrets || !isSecret(path));
  const unseen = secrets.filter((path) => !isShown(path));
  const { standIns, whole } = standInsFor(survey, scanned.settings, (path) => {
    if (isSecretName(path)) return unseen.includes(path) && 'always';
    return !tracked.has(path) && 'for credentials';
  });
  const result: JobViews = {
    views: [],
    laidAt,
    gitPosition: positionOf(survey.git),
    isSecret,
    withheld: unseen.filter((path) => tracked.has(path) && !whole.has(path)),
  };

  const { common = '', innerWorktrees = [] } = survey.git;
  const stagedIn: Record<Area['kind'], () => Versions> = {
    project: () => stagedInProject(job.staged, prefix, isSecret),
    tmp: () => job.tmp ?? new Map(),
    git: () => gitLayer(job, survey, objects, result.gitPosition),
    store: () => new Map(),
  };
  for (const area of survey.areas) {
    const isProject = area.kind === 'project';
    const view: AreaView = {
      area,
      layers: entry.layersOf(area.name),
      hidden: new Set<string>(),
      staged: new Map(stagedIn[area.kind]()),
      standIns: new Map(),
    };
    if (isProject) view.standIns = new Map([...standIns].filter(([path]) => !isOverruled(view, path)));
    const kept = await KeptOutput.open(view.layers.folder);
    if (area.isWatched && !kept.isEmpty) {
      for (const root of await dropStaleOutput(view, kept, survey, isSecret))
        entry.addNote(
          `${isProject ? root : join(area.real ?? '', root)} has changed in the person's folder, so you see theirs, without what you built or installed there.`,
        );
    }
    const masked = {
      project: [...unseen, ...view.standIns.keys()],
      git: ['objects', ...innerWorktrees.map((folder) => relative(common, folder))],
      tmp: [],
      store: [],
    }[area.kind];
    view.hidden = highest([...deletionsOf(view.staged), ...kept.removed, ...masked]);
    // The person may have built since, from their own sources, and that output must not pass for fresh.
    await layStaged(view, kept, isProject ? scanned.changedAt : 0);
    result.views.push(view);
  }
  return result;
}

const isSecretName = secretMatcher([]);

/** The settings' globs count from the workspace. */
function secretsOf({ allowedSecrets }: SandboxJob, prefix: string): (path: string) => boolean {
  const isSecretInWorkspace = allowedSecrets.length > 0 ? secretMatcher(allowedSecrets) : isSecretName;
  return (path) => {
    const inWorkspace = prefix ? pathWithin(prefix, path) : path;
    return inWorkspace === undefined ? isSecretName(path) : isSecretInWorkspace(inWorkspace);
  };
}

export function stagedInProject(staged: Versions, prefix: string, isSecret: (path: string) => boolean): Versions {
  const inProject = new Map<string, Version | null>();
  for (const [given, version] of staged) {
    checkRelative(given);
    const path = joinPath(prefix, given);
    if (!given.split('/').includes('.git') && !(version?.kind === 'file' && isSecret(path)))
      inProject.set(path, version);
  }
  return inProject;
}

/** A package manager that misses its project's settings asks another registry, and runs scripts that it was told not to. */
function standInsFor(
  { project }: Survey,
  paths: string[],
  needsOne: (path: string) => 'always' | 'for credentials' | false,
): { standIns: Versions; /** These have lost no setting. */ whole: Set<string> } {
  const [standIns, whole] = [new Map<string, Version>(), new Set<string>()];
  for (const path of paths) {
    const need = needsOne(path);
    // A link could lead to any file on the machine.
    if (!need || !statOf(join(project, path))?.isFile()) continue;
    try {
      const { text, heldCredentials } = cleanSettings(path, textOf(join(project, path)));
      if (!heldCredentials) whole.add(path);
      if (need === 'always' || heldCredentials)
        standIns.set(path, { kind: 'file', mode: FILE_MODE, content: Buffer.from(text) });
    } catch {
      // Its own tool will say what is wrong with it.
    }
  }
  return { standIns, whole };
}

/** Whether something is staged in its place, or in that of a folder above it. */
function isOverruled({ staged }: AreaView, path: string): boolean {
  return [path, ...foldersAbove(path)].some((one) => staged.has(one) && staged.get(one)?.kind !== 'directory');
}

function dropStaleOutput(view: AreaView, kept: KeptOutput, survey: Survey, isSecret: (path: string) => boolean) {
  if (view.area.kind !== 'project') return kept.dropStale(view.area.real ?? '', () => true);
  const isIgnored = ignoreMatcher(survey.project, survey.ignoreRules, treesOf(view).before);
  return kept.dropStale(survey.project, (root) => !isOverruled(view, root) && (isIgnored(root) || isSecret(root)));
}

async function layStaged(view: AreaView, kept: KeptOutput, earliest: number): Promise<void> {
  const { area, layers, hidden, staged, standIns } = view;
  const present = presentVersions(standIns.size > 0 ? new Map([...standIns, ...staged]) : staged);
  const stamps = new Map<string, string>();
  const times = new Map<string, number>();
  const show = (path: string, fingerprint: string) => {
    times.set(path, kept.timeOf(path, fingerprint, earliest));
    stamps.set(path, `${fingerprint} ${times.get(path)}`);
  };
  for (const [path, version] of present) {
    if (version.kind === 'directory') stamps.set(path, `folder ${version.mode}`);
    else show(path, knownFingerprint(version));
  }

  let trees: AreaTrees | undefined;
  const real = () => (trees ??= treesOf(view)).real;
  const isCovered = (path: string) =>
    isOverruled(view, path) || [path, ...foldersAbove(path)].some((one) => hidden.has(one));
  const realFile = (path: string) =>
    area.real && !isCovered(path) && real().kindOf(path) === 'file' ? statOf(join(area.real, path)) : undefined;
  for (const path of kept.revertedSources(
    (one) => present.has(one),
    (one) => realFile(one)?.mtimeMs,
  ))
    show(path, `real ${realFile(path)?.ctimeMs}`);

  // The top layer decides a folder's mode, and a private folder that a job moves or copies must stay private.
  for (const folder of new Set([...stamps.keys(), ...hidden].flatMap((path) => [...foldersAbove(path)]))) {
    const found = area.real && !stamps.has(folder) ? statOf(join(area.real, folder)) : undefined;
    if (!found || (found.mode & 0o777) === DIRECTORY.mode || isCovered(folder)) continue;
    if (real().kindOf(folder) === 'directory') stamps.set(folder, `folder ${found.mode & 0o777}`);
  }

  kept.saveTimes();
  await layFiles(layers.staged, stamps, (place, path) => {
    const version = present.get(path) ?? real().read(path);
    if (version) writeVersion(place, version, times.get(path));
  });
}

export function knownFingerprint(version: Version): string {
  const fingerprint = fingerprints.get(version) ?? fingerprintOf(version);
  fingerprints.set(version, fingerprint);
  return fingerprint;
}

function deletionsOf(staged: Versions): string[] {
  return [...staged].filter(([, version]) => !version).map(([path]) => path);
}

function highest(paths: string[]): Set<string> {
  const all = new Set(paths);
  return new Set(paths.filter((path) => !foldersAbove(path).some((folder) => all.has(folder))));
}
