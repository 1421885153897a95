import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { loadConfiguration } from '../../src/main/platform/config/configuration.ts';
import { Sandbox } from '../../src/main/tools/real-shell/sandbox.ts';
import { Store } from '../../src/main/platform/database/store.ts';
import { parseTask } from '../../src/main/features/tasks/format/task-file.ts';
import { verifyOutcome } from '../../src/main/features/tasks/outcomes.ts';
import { spawnTask } from '../../src/main/features/tasks/spawn.ts';
import { withDatabase } from '../support/database.ts';
import { git, makeFolder } from '../support/folders.ts';

export const taskFile = (role, rest = '', id = 'one') => `[task]\nrole = "${role}"\nagent-id = "${id}"\n${rest}`;

/** A ledger and a real sandbox for a workspace, with no engine. */
export function recordsFor(workspace, homeFiles = {}) {
  const home = makeFolder(onTestFinished, homeFiles);
  const environment = { PATH: process.env.PATH, HOME: home, QUARTERDECK_HOME: home };
  const store = new Store(withDatabase(join(home, 'quarterdeck.db')));
  onTestFinished(() => store.close());
  const load = () => loadConfiguration(workspace, environment);
  const sandbox = new Sandbox({ home, environment });
  onTestFinished(() => sandbox.close());
  const verifier = { store, sandbox: sandbox.run, workspace, settings: load().settings };
  return {
    home,
    store,
    load,
    verifier,
    spawn: (text, options) => spawnTask(store, load(), parseTask(text, 'task.toml').task, options),
    /** With each failure's detail, or else its reason, by capability. */
    verify: async (worktree, { id = 'one', ...options } = {}) => {
      const { stdout, exitCode } = await verifyOutcome(verifier, id, worktree, options, new AbortController().signal);
      const output = JSON.parse(stdout);
      const failures = output.failed.map(({ capability, reason, detail }) => [capability, detail ?? reason]);
      return { ...output, exitCode, failures: Object.fromEntries(failures) };
    },
  };
}

export function addWorktree(repository, branch = 'agent/one') {
  const worktree = join(makeFolder(onTestFinished), 'tree');
  git(repository, 'worktree', 'add', '-b', branch, worktree);
  return worktree;
}
