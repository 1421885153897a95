import type { Command } from '../commands/command.ts';
import { git } from '../git/git.ts';
import { grep } from '../grep/grep.ts';
import { rg } from '../grep/rg.ts';
import { nativeCommand, type NativeAccess } from './native-command.ts';

const SEARCH_FAILURE = 2;
const GIT_FAILURE = 128;

/** The commands that a real program answers. */
export function nativeCommands(access: NativeAccess): Command[] {
  return [
    nativeCommand('git', GIT_FAILURE, access, git),
    nativeCommand('rg', SEARCH_FAILURE, access, rg),
    nativeCommand('grep', SEARCH_FAILURE, access, grep),
    nativeCommand('egrep', SEARCH_FAILURE, access, (args, call) => grep(['-E', ...args], call)),
    nativeCommand('fgrep', SEARCH_FAILURE, access, (args, call) => grep(['-F', ...args], call)),
  ];
}
