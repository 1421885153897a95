import { statSync } from 'node:fs';
import { delimiter, isAbsolute, join, posix } from 'node:path';
import { unlessThrown } from '../../../shared/errors.ts';

export function findOnPath(name: string, path: string): string | undefined {
  if (name === '' || name.includes(posix.sep)) return undefined;
  const folders = path.split(delimiter).filter((folder) => isAbsolute(folder));
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

/** An executable file, or a link to one. */
export function isProgram(path: string): boolean {
  const found = unlessThrown(() => statSync(path, { throwIfNoEntry: false }));
  return found !== undefined && found.isFile() && (found.mode & 0o111) !== 0;
}
