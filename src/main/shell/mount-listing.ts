import { defineCommand, type Command } from 'just-bash';
import type { ViewFiles } from '../vfs/view-files.ts';
import { ls } from './mends/file-commands.ts';

const RECURSIVE = /^(?:-\w*R|--recursive$)/;

/** Shows the mounts in a folder. Every walk, `ls -R` too, passes them by. */
export function lsWithMounts(files: ViewFiles): Command {
  return defineCommand('ls', (args, context) => {
    const list = () => ls.execute(args, context);
    return args.some((word) => RECURSIVE.test(word)) ? list() : files.showingMounts(list);
  });
}
