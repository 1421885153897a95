import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import type { Entry } from '../../../core/files/layers.ts';
import { Glob } from '../../../core/files/scope.ts';
import type { Task } from '../task.ts';
import { changedPaths, type Work } from '../work.ts';
import { judged, skipped, textIn, type Finding } from './check.ts';

/** A manifest's dependencies, one a line, whatever their order and layout. */
type Reader = (text: string) => string[];

/** The values that lie under any of these keys. */
function under(parse: (text: string) => unknown, keys: RegExp): Reader {
  function walk(value: unknown, path: string[]): string[] {
    if (Array.isArray(value)) return value.flatMap((item) => walk(item, path));
    if (typeof value === 'object' && value !== null) {
      return Object.entries(value).flatMap(([key, item]) => walk(item, [...path, key]));
    }
    return keys.test(path.join('.')) ? [`${path.join('.')} = ${String(value)}`] : [];
  }
  return (text) => walk(parse(text), []);
}

function matching(declaration: RegExp, comment = /(?:^|\s)#.*/g): Reader {
  return (text) =>
    (text.replaceAll(comment, '').match(declaration) ?? []).map((found) =>
      found.replaceAll(/\s+/g, ' ').replaceAll('> <', '><').trim(),
    );
}

const SLASH_COMMENT = /(?:^|\s)\/\/.*/g;
const XML_COMMENT = /<!--[^]{0,5000}?-->/g;
const pipLines = matching(/\S.*/g);
const gradleLines = matching(
  /["'][\w.-]+:[\w.-]+(?::[^"'\s]+)?["']|\blibs\.[\w.]+|\bid\b.{1,200}\bversion\b.*|\bgroup\s*[:=].{1,200}\bname\s*[:=].*|\w{1,60}_?[vV]ersion\s*=.*/g,
  SLASH_COMMENT,
);
const nuGetLines = matching(/<Package(?:Reference|Version)\b[^>]*>(?:\s*<Version>[^<]*)?/g, XML_COMMENT);

/** Each key is a pattern for the end of a manifest's path. */
const MANIFESTS: Record<string, Reader> = {
  'package.json': under(parseJson, /^(?:\w*[dD]ependencies|(?:pnpm\.)?overrides|resolutions|packageManager)\b/),
  'pnpm-workspace.yaml': under(parseYaml, /^(?:catalogs?|overrides)\./),
  'deno.json': under(parseJson, /^imports\./),
  'Cargo.toml': under(parseToml, /(?:^|[._-])dependencies\.|^(?:patch|replace)\./),
  'pyproject.toml': under(parseToml, /dependencies\b|^dependency-groups\.|^build-system\.requires|^tool\.uv\.sources/),
  Pipfile: under(parseToml, /^(?:dev-)?packages\./),
  'requirements*.txt': pipLines,
  'requirements*.in': pipLines,
  'requirements/*.txt': pipLines,
  '*-requirements.txt': pipLines,
  'constraints.txt': pipLines,
  'setup.py': matching(/\b\w{1,20}_requires?\s*=\s*(?:\{[^}]*|\[(?:"[^"]*"|'[^']*'|[^\]"'])*)/g),
  'setup.cfg': matching(/^\w+_requires?\s*=.*(?:\n[ \t].*)*|^\[options\.extras_require\](?:\n[^[\n].*)*/gm),
  'go.mod': matching(/[\w.~/-]{1,300}[ \t]+(?:v\d\S*|=>).*/g, SLASH_COMMENT),
  'pom.xml': matching(
    /<(dependency|parent)>[^]{0,5000}?<\/\1>|<plugin>[^]{0,500}?<\/version>|<[\w.-]+[.-]version>[^<]*/g,
    XML_COMMENT,
  ),
  'build.gradle': gradleLines,
  'build.gradle.kts': gradleLines,
  '*.versions.toml': under(parseToml, /./),
  Gemfile: matching(/^[ \t]*(?:gem|source|git)\b.*/gm),
  '*.gemspec': matching(/\badd_\w*dependency\b.*/g),
  'composer.json': under(parseJson, /^require(?:-dev)?\./),
  'pubspec.yaml': under(parseYaml, /^(?:dev_)?dependenc/),
  '*.csproj': nuGetLines,
  'Directory.Packages.props': nuGetLines,
};

const LOCK_FILES = [
  'package-lock.json',
  'npm-shrinkwrap.json',
  'pnpm-lock.yaml',
  'yarn.lock',
  'bun.lock',
  'bun.lockb',
  'deno.lock',
  'Cargo.lock',
  'poetry.lock',
  'uv.lock',
  'pdm.lock',
  'Pipfile.lock',
  'go.sum',
  'gradle.lockfile',
  'Gemfile.lock',
  'composer.lock',
  'pubspec.lock',
  'packages.lock.json',
];

const anywhere = (name: string) => new Glob(`**/${name.toLowerCase()}`);
const manifests = Object.entries(MANIFESTS).map(([name, read]) => ({ glob: anywhere(name), read }));
const lockFiles = LOCK_FILES.map(anywhere);

/** Gives the files that an agent may not write. A manifest that the whitelist spells out stays open for other edits, and is verified. */
export function closedDependencyFiles({ whitelist }: Task): string[] {
  const spelt = whitelist.filter((glob) => !glob.includes('*')).map((path) => path.toLowerCase());
  const closed = Object.keys(MANIFESTS).filter((name) => !spelt.some((path) => anywhere(name).matches(path)));
  return [...closed, ...LOCK_FILES].map((name) => `**/${name}`);
}

export function checkDependencies(task: Task, work: Work): Finding {
  if (task.allowDepBump) return skipped('the task may change dependencies');
  const faults = changedPaths(work).flatMap((path) => {
    const entry = work.changes.get(path);
    return entry ? dependencyChanges(path.toLowerCase(), entry).map((change) => `${path}: ${change}`) : [];
  });
  return judged(faults, 'dependencies changed', 'no dependency changed');
}

/** `path` is in lower case. */
export function dependencyChanges(path: string, { base, version }: Entry): string[] {
  const [before, after] = [textIn(base), textIn(version)];
  // A first build writes a lock file where there was none. Its manifest shows whether anything was added.
  if (lockFiles.some((glob) => glob.matches(path))) return base && before !== after ? ['the lock file changed'] : [];
  const read = manifests.find(({ glob }) => glob.matches(path))?.read;
  if (!read) return [];
  if (version?.kind === 'link') return ['it is now a link'];
  try {
    const [had, has] = [new Set(read(before)), new Set(read(after))];
    const added = [...has].filter((line) => !had.has(line)).map((line) => `added ${line}`);
    return [...added, ...[...had].filter((line) => !has.has(line)).map((line) => `removed ${line}`)];
  } catch {
    return ['it cannot be parsed, so its dependencies cannot be compared'];
  }
}
