import { nameTowards } from './paths.ts';
import { Tree, type Details, type Listing } from './tree.ts';
import { DIRECTORY, type Kind, type Version } from './version.ts';

/** The names of empty files, by the absolute path of their folder. */
export type Placeholders = Record<string, string[]>;

/** Empty folders and files, given by absolute path, and the folders that lead to them. */
export class PlaceholderTree extends Tree {
  readonly #folders: string[];
  readonly #files: Placeholders;

  constructor(folders: string[], files: Placeholders = {}) {
    super();
    this.#folders = [...folders, ...Object.keys(files)].map((folder) => folder.slice(1));
    this.#files = files;
  }

  details(): Details {
    return { mode: DIRECTORY.mode, size: 0, modifiedAt: 0 };
  }

  read(path: string): Version | null {
    const kind = this.kindOf(path);
    return kind ? { ...DIRECTORY, kind } : null;
  }

  protected load(wanted: string): Listing {
    const listing = new Map<string, Kind>();
    for (const name of this.#files[`/${wanted}`] ?? []) listing.set(name, 'file');
    for (const folder of this.#folders) {
      const name = nameTowards(wanted, folder);
      if (name) listing.set(name, 'directory');
    }
    return listing;
  }
}
