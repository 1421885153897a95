import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ShellPool } from '../../src/main/tools/shell/portable/pool.ts';
import { INITIAL_SHELL_STATE } from '../../src/main/tools/shell/shell-state.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { commitChanges } from '../../src/main/core/files/stage.ts';
import { createLayer, holdView } from '../../src/main/core/files/layers.ts';
import { withDatabase } from '../support/database.ts';
import { makeFolder } from '../support/folders.ts';

/** A real pool over a real folder. Each `session()` runs scripts and commits their results, as the session loop does. */
export function makeShell(files = {}, { limits = {}, homeInside } = {}) {
  const workspace = makeFolder(onTestFinished, files);
  const home = homeInside ? join(workspace, homeInside) : makeFolder(onTestFinished);
  const store = new Store(withDatabase(join(home, 'quarterdeck.db')));
  const pool = new ShellPool(store.file, limits);
  onTestFinished(async () => {
    await pool.close();
    store.close();
  });

  function session({ parentId = null, programs = {}, mounts = [], ...settings } = {}) {
    const layers = { layerId: createLayer(store, parentId), tmpLayerId: createLayer(store, null) };
    const view = { workspace, ...layers, access: 'write', allowedSecrets: [], ...settings };
    let state = INITIAL_SHELL_STATE;

    async function run(script, { stdin = '', signal = new AbortController().signal } = {}) {
      holdView(store, view);
      const callProgram = async (call, onWait, scriptFiles) => ({
        stdout: '',
        stderr: '',
        exitCode: 0,
        ...(await programs[call.name](call, onWait, scriptFiles)),
      });
      const result = await pool.run({
        script,
        stdin,
        view,
        state,
        signal,
        programs: Object.keys(programs).map((name) => ({
          name,
          summary: `The ${name} program.`,
          readsInput: (argv) => argv.includes('-'),
        })),
        mounts,
        callProgram,
      });
      commitChanges(store, view, result.changes);
      state = result.state;
      return result;
    }
    return { view, run };
  }
  return { workspace, home, store, pool, session };
}
