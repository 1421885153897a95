import {
  chmodSync,
  lutimesSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { z } from 'zod';
import { onDisk } from '../../../core/files/disk-paths.ts';
import { foldersAbove } from '../../../core/files/paths.ts';
import { asBuffer, type Version } from '../../../core/files/version.ts';
import type { Versions } from '../sandbox-job.ts';
import { checkRelative, emptyFolder, makeFolder, makeFoldersAbove, makeRoom, removeTree, statOf } from './disk.ts';

// Folders in the cache that stay between jobs, so that each job writes only what has changed since the last.

const stampsSchema = z.array(z.tuple([z.string(), z.string()]));
const FILES_IN_A_TURN = 50;

/** Gives undefined if the record is missing, as it is after a crash in the middle of a change. */
export function readRecord<Record>(file: string, schema: z.ZodType<Record>): Record | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}

export function writeRecord(file: string, record: unknown): void {
  writeFileSync(`${file}.new`, JSON.stringify(record));
  // Before it renames a file over another, ext4 writes it to the disk.
  rmSync(file, { force: true });
  renameSync(`${file}.new`, file);
}

/** Makes `root` hold the paths of `stamps`, and calls `write` for each whose stamp is new. The root itself stays. */
export async function layFiles(
  root: string,
  stamps: ReadonlyMap<string, string>,
  write: (place: string, path: string) => void | Promise<void>,
): Promise<void> {
  const file = `${root}.json`;
  const record = statOf(file) && readRecord(file, stampsSchema);
  if (!record) await emptyFolder(root);
  const laid = new Map(record);
  const stale = [...laid.keys()].filter((path) => laid.get(path) !== stamps.get(path));
  const fresh = [...stamps.keys()].filter((path) => laid.get(path) !== stamps.get(path));
  if (stale.length + fresh.length === 0) return;

  forgetLaid(root);
  for (const path of stale.toSorted((one, other) => other.length - one.length)) await takeAway(root, path, stamps);
  for (const [index, path] of fresh.toSorted((one, other) => one.length - other.length).entries()) {
    checkRelative(path);
    makeFoldersAbove(root, path);
    await write(join(root, path), path);
    if (index % FILES_IN_A_TURN === FILES_IN_A_TURN - 1) await nextTurn();
  }
  if (stamps.size > 0) writeRecord(file, [...stamps]);
}

/** The next `layFiles` starts afresh. */
export function forgetLaid(root: string): void {
  rmSync(`${root}.json`, { force: true });
}

/** A folder stays for as long as something is in it. */
async function takeAway(root: string, path: string, wanted: ReadonlyMap<string, string>): Promise<void> {
  const isFolder = statOf(join(root, path))?.isDirectory();
  if (!isFolder) await removeTree(join(root, path));
  for (const folder of [...(isFolder ? [path] : []), ...foldersAbove(path)]) {
    if (folder !== path && wanted.has(folder)) return;
    try {
      rmdirSync(onDisk(join(root, folder)));
    } catch {
      return;
    }
  }
}

/** What is there to be written: nothing that is deleted, or that lies under a file, a link or a deletion. */
export function presentVersions(versions: Versions): Map<string, Version> {
  const isFolder = (path: string) => !versions.has(path) || versions.get(path)?.kind === 'directory';
  const present = new Map<string, Version>();
  for (const [path, version] of versions) if (version && foldersAbove(path).every(isFolder)) present.set(path, version);
  return present;
}

export function writeVersion(path: string, version: Version, modifiedAt = Date.now()): void {
  const place = onDisk(path);
  if (version.kind === 'directory') {
    makeFolder(path);
    return chmodSync(place, (version.mode & 0o777) | 0o700);
  }
  if (version.kind === 'link') symlinkSync(asBuffer(version.content), place);
  else {
    writeFileSync(place, version.content, { flag: 'wx' });
    chmodSync(place, version.mode & 0o777);
  }
  lutimesSync(place, modifiedAt / 1000, modifiedAt / 1000);
}

/** Writes into a folder that is used only once, and so needs no record. */
export async function writeVersions(root: string, versions: Versions): Promise<void> {
  makeFolder(root);
  for (const [path, version] of [...presentVersions(versions)].toSorted(([one], [other]) => one.length - other.length))
    writeVersion(await makeRoom(root, path), version);
}
