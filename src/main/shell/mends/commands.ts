import type { Command } from 'just-bash';
import { awk } from './awk.ts';
import { cp, mv, stat, tar } from './file-commands.ts';
import { env, shells } from './shells.ts';
import { cat, jq, printf, tr, uniq, wc } from './text-commands.ts';

/** Stand-ins for the stock commands that would silently damage a file or hide a match. */
export const MENDED_COMMANDS: Command[] = [...shells, awk, cat, cp, env, jq, mv, printf, stat, tar, tr, uniq, wc];
