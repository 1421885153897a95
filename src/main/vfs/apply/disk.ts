import fs from 'node:fs';
import { dirname } from 'node:path';
import { codeOf, Refusal } from '../../../shared/errors.ts';
import { asBuffer, DIRECTORY, fingerprintOf, linkTo, type Version } from '../version.ts';

/** Whatever is there counts, a broken link too. A file in place of a folder above means that nothing is. */
export function exists(path: string): boolean {
  return statIfPresent(path) !== undefined;
}

/** Undefined for nothing, for a folder with anything in it, and for what is neither file, folder nor link. */
export function fingerprintAt(path: string): string | undefined {
  const stats = statIfPresent(path);
  if (stats?.isSymbolicLink()) return fingerprintOf(linkTo(fs.readlinkSync(path)));
  if (stats?.isDirectory()) return fs.readdirSync(path).length === 0 ? fingerprintOf(DIRECTORY) : undefined;
  if (!stats?.isFile()) return undefined;
  return fingerprintOf({ kind: 'file', mode: stats.mode & 0o777, content: fs.readFileSync(path) });
}

export function create(path: string, { kind, mode, content }: Version): void {
  if (kind === 'link') return fs.symlinkSync(asBuffer(content), path);
  if (kind === 'directory') fs.mkdirSync(path);
  else fs.writeFileSync(path, content, { flag: 'wx', mode });
  fs.chmodSync(path, mode);
}

/** Whether the folder that would hold `path` is there, and is reached through no link. */
export function isReachable(path: string): boolean {
  const folder = dirname(path);
  return statIfPresent(folder)?.isDirectory() === true && fs.realpathSync.native(folder) === folder;
}

/** Never over anything, and never through a link. */
export function move(from: string, to: string): void {
  if (!isReachable(from) || !isReachable(to)) throw new Refusal('a folder above it has just been moved or replaced');
  if (exists(to)) throw new Refusal('something else is there, perhaps under a name in another letter case');
  fs.renameSync(from, to);
}

/** Throws for what cannot be reached, which must not pass for a free name. */
function statIfPresent(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}
