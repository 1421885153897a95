import { homeOf, type MountPoint } from '../../../../core/files/mounts.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT, type StagedView } from '../../../../core/files/view.ts';
import type { ViewFiles } from '../../../../core/files/view-files.ts';
import type { ScriptMounts } from '../../mounts.ts';
import { command, type Command } from './command.ts';
import { list, LS_SETTINGS } from './ls.ts';

const USAGE = `[--refresh]
List where this session's files come from. No server is contacted.
  --refresh  forget the files fetched from servers, so that they are fetched again`;

const WORKSPACE_NOTES = { write: 'rw, changes are staged', read: 'ro', none: 'empty without the read_workspace grant' };

export function mountCommand(view: StagedView, files: ViewFiles, mounts: ScriptMounts): Command {
  function lineOf(point: MountPoint): string {
    const home = homeOf(point);
    const access = point.editable ? 'rw, edits are private' : 'ro';
    return files.leadsToMount(point.path)
      ? `${point.source} on ${point.path} (${access}, fetched on first read, also at ${home})`
      : `${point.source} on ${home} (${access}, fetched on first read; the workspace has its own ${point.path})`;
  }

  return command('mount', { usage: USAGE, failureCode: 2 }, async (call) => {
    if (call.args.join(' ') === '--refresh') {
      mounts.forget();
      files.refresh();
    } else if (call.args.length > 0)
      return call.fail(`mounts are made in the settings, not here.\nUsage: mount ${USAGE}`);
    const lines = [
      `the project's folder on ${WORKSPACE_MOUNT} (${WORKSPACE_NOTES[view.access]})`,
      `this session's scratch space on ${TMP_MOUNT} (rw, never staged)`,
      ...mounts.points.map(lineOf),
    ];
    call.print(`${lines.join('\n')}\n`);
  });
}

const RECURSIVE = /^(?:-\w*R|--recursive$)/;

/** This `ls` shows the mounts in a folder. Every recursive walk, `ls -R` included, skips them. */
export function lsWithMounts(files: ViewFiles): Command {
  return command('ls', LS_SETTINGS, (call) =>
    call.args.some((word) => RECURSIVE.test(word)) ? list(call) : files.showingMounts(() => list(call)),
  );
}
