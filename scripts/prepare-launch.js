import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { endWithParent, exitOnFailure, runInForeground } from './processes.js';
import { findNode, nodeEnvironment, root } from './runtime.js';
import { prepareBuild } from './setup/build.js';

/** Builds what is missing. True if this Node can run the command; if it is too old, a second process has done so. */
export async function prepareLaunch(builtFile) {
  try {
    if (!findNode() || !existsSync(join(root, builtFile))) prepareBuild();
    if (findNode() === process.execPath) {
      endWithParent('SIGKILL');
      return true;
    }
    const stdio = ['inherit', 'inherit', 'inherit', 'ipc'];
    await runInForeground(findNode(), process.argv.slice(1), { stdio, env: nodeEnvironment() });
  } catch (error) {
    exitOnFailure(error);
  }
  return false;
}
