import { posix } from 'node:path';
import type { IFileSystem } from 'just-bash';
import { BUILT_IN_NAMES } from '../../../platform/config/named-entries.ts';
import { pathWithin } from '../../../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../../../core/files/view.ts';
import { findOnPath } from '../find-on-path.ts';
import { HOST } from '../program.ts';

/** What the interpreter found under a command's name. Null means that nothing is on the PATH. */
type Found = { path: string; script?: true; error?: 'not_found' | 'permission_denied' } | null;

interface Interpreter {
  fs: IFileSystem;
  commands: Map<string, unknown>;
}

const FIRST_LINE_BYTES = 256;
const SHELL_SCRIPT = /^#![^\n]*\b(?:ba|da)?sh\b/;
const NO_GRANT =
  "This session cannot run real programs: that takes the run_commands grant, or try_commands and the person's consent. Give the person the command to run.";

/** One variable is enough, since a worker runs one script at a time. */
let machinePath = '';

/** `path` is where `host` looks for programs, if the script has `host`. */
export function searchMachinePath(path = ''): void {
  machinePath = path;
}

/** Finds the program that a bare `name` would run through `host`. */
export function locateRealProgram(name: string): string | null {
  return (goesToHost(name) && findOnPath(name, machinePath)) || null;
}

function goesToHost(name: string): boolean {
  return !adviceInPlaceOf(name) && !BUILT_IN_NAMES.has(name);
}

/**
 * Decides for a command that is not one of the shell's own: the arguments with which `host` runs it, why nothing can, or
 * undefined to leave it to the interpreter.
 */
export async function routeCommand(
  { fs, commands }: Interpreter,
  name: string,
  found: Found,
): Promise<string[] | string | undefined> {
  const hasHost = commands.has(HOST);
  if (!found) {
    if (hasHost && goesToHost(name)) return ['--', name];
    const reason =
      BUILT_IN_NAMES.has(name) && name !== HOST ? 'This session does not have it: help lists what it has.' : NO_GRANT;
    return `bash: ${name}: command not found. ${adviceInPlaceOf(name) ?? reason}\n`;
  }
  // Build output and the machine's own programs are there only for real programs.
  if (found.error === 'not_found') return hasHost ? ['--', name] : undefined;
  if (!found.script) return undefined;

  const head = Buffer.from((await fs.readFileBuffer(found.path)).subarray(0, FIRST_LINE_BYTES)).toString('latin1');
  if (!head.startsWith('#!') && !head.includes('\0')) return undefined;
  // An agent's own scripts in /tmp may call the programs of this shell.
  const isProjects = pathWithin(WORKSPACE_MOUNT, found.path) !== undefined;
  if (SHELL_SCRIPT.test(head) && !(hasHost && isProjects)) return undefined;
  return hasHost ? ['--', name.includes(posix.sep) ? name : found.path] : `bash: ${name}: cannot be run. ${NO_GRANT}\n`;
}

const ADVICE: [names: RegExp, advice: string][] = [
  [/^(?:apply_?patch|vim?|nano|emacs|ed)$/, 'Change a file with edit or patch: see edit --help.'],
  [/^(?:less|more|bat)$/, "Use cat, or sed -n '1,100p' FILE."],
  [/^expr$/, 'Use $((…)), or ${name…} for text.'],
  [/^(?:fd|locate|tree)$/, 'Use find, or rg --files.'],
  [/^(?:ag|ack)$/, 'Use rg.'],
  [/^(?:[gmn]awk|bc)$/, 'Use awk.'],
  [/^(?:hexdump|hd)$/, 'Use xxd, or od -c.'],
  [/^dos2unix$/, "Use sed -i 's/\\r$//' FILE."],
  [/^unix2dos$/, "Use sed -i 's/$/\\r/' FILE."],
  [/^(?:install|rsync|dd)$/, 'Use cp, chmod or head -c.'],
  [
    /^(?:curl|wget|ssh|nc|ping)$/,
    'The network is reached only by curl or host --network, in a session that is granted them.',
  ],
  [/^(?:ps|kill|pkill|jobs|top|nohup|sudo)$/, 'This shell has no processes or users.'],
];

/** What to do in place of a command whose real program would be of no use here, or not worth an approval. */
function adviceInPlaceOf(name: string): string | undefined {
  return ADVICE.find(([names]) => names.test(name))?.[1];
}
