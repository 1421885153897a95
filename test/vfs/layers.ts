import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Store } from '../../src/main/platform/database/store.ts';
import { commitChanges } from '../../src/main/core/files/stage.ts';
import { createLayer, holdView } from '../../src/main/core/files/layers.ts';
import { mergeIntoParent } from '../../src/main/core/files/merge.ts';
import { ViewFiles } from '../../src/main/core/files/view-files.ts';
import { withDatabase } from '../support/database.ts';
import { makeFolder } from '../support/folders.ts';

/** Layers over a real folder. `script` does what the session loop does around one script. */
export function makeLayers(files = {}) {
  const workspace = makeFolder(onTestFinished, files);
  const store = new Store(withDatabase(join(makeFolder(onTestFinished), 'quarterdeck.db')));
  onTestFinished(() => store.close());

  function layer(parent) {
    const layerId = createLayer(store, parent?.view.layerId ?? null);
    const view = { workspace, layerId, tmpLayerId: createLayer(store, null), access: 'write', allowedSecrets: [] };
    const script = (work) => {
      holdView(store, view);
      const viewFiles = new ViewFiles(store, view);
      const result = work(viewFiles);
      commitChanges(store, view, viewFiles.changes());
      return result;
    };
    return {
      view,
      script,
      write: (path, content) => script((opened) => write(opened, path, content)),
      remove: (path) => script((opened) => opened.remove(`/workspace/${path}`, { recursive: true })),
      contents: () => contentsOf(new ViewFiles(store, view), ''),
      merge: () => mergeIntoParent(store, workspace, layerId).conflicts,
    };
  }
  return { workspace, store, layer };
}

function write(files, path, content) {
  files.makeFolders(join('/workspace', path, '..'));
  files.write(`/workspace/${path}`, Buffer.from(content, 'latin1'));
}

/** Every file's bytes, by path. */
function contentsOf(files, folder) {
  const entries = [...files.list(`/workspace/${folder}`)].flatMap(([name, kind]) =>
    kind === 'directory'
      ? Object.entries(contentsOf(files, `${folder}${name}/`))
      : [[folder + name, files.read(`/workspace/${folder}${name}`).toString('latin1')]],
  );
  return Object.fromEntries(entries);
}
