import { Masker, type MaskerData } from '../../../../core/secrets/masker.ts';
import { EDIT_USAGE, editFile, type EditedFiles } from '../../edit-file.ts';
import { textOfBytes } from '../../lossless-text.ts';
import type { ScriptJob } from '../../script.ts';
import { awk } from './awk/awk.ts';
import { base64, checksums, od, xxd } from './byte-dumps.ts';
import { command, type Command } from './command.ts';
import { cp, ln, mv } from './copies.ts';
import { date } from './date.ts';
import { cmp, diff } from './diff.ts';
import { env, printenv, seq, sleep, which, yes } from './environment.ts';
import { basename, chmod, dirname, readlink, realpath, rm, touch, truncate } from './files.ts';
import { find } from './find.ts';
import { jq } from './jq.ts';
import { cat, cut, head, nl, tac, tail, tee, tr, uniq, wc } from './lines.ts';
import { stat } from './ls.ts';
import { patch } from './patch.ts';
import { sed } from './sed/sed.ts';
import { sort } from './sort.ts';
import { STOCK_COMMANDS } from './stock.ts';
import { xargs } from './xargs.ts';

const ON_TEXT = [awk, cat, cmp, cut, diff, head, jq, nl, od, patch, sed, sort, tac, tail, tee, tr, uniq, wc, xxd];
const ON_FILES = [basename, chmod, cp, dirname, find, ln, mv, readlink, realpath, rm, stat, touch, truncate];
const OTHERS = [base64, ...checksums, date, env, printenv, seq, sleep, which, xargs, yes];

/** The commands that keep no state in a script. */
export function plainCommands({ programs, masking }: ScriptJob): Command[] {
  return [...ON_TEXT, ...ON_FILES, ...OTHERS, ...STOCK_COMMANDS, editCommand(masking), help(programs)];
}

const INTRODUCTION = `This is the portable shell: it does what bash would, or stops the script and says why.
A real program, such as npm or cargo, runs only through host, if that is listed below.
/workspace is the repository, where edits are staged, and /tmp is this session's own. Background jobs (&) are rejected.
To change a file, use edit (exact text), patch (a unified diff) or sed -i. Most commands have --help.`;
const WIDTH = 100;

function help(programs: ScriptJob['programs']): Command {
  return command('help', { usage: '[COMMAND]' }, async (call) => {
    const names = call.shell.commandNames();
    const [topic] = call.args;
    if (topic && !names.includes(topic)) return call.fail(`there is no help for ${topic}. Builtins work as in bash.`);
    if (topic) return void (call.exitCode = await call.run([topic, '--help']));

    const plain = names.filter((name) => !programs.some((program) => program.name === name)).toSorted();
    const rows = `${plain.join(' ')} `.replaceAll(new RegExp(`(.{1,${WIDTH}}) `, 'g'), '  $1\n');
    call.print(`${INTRODUCTION}\n\nCommands, besides bash's builtins:\n${rows}`);
    if (programs.length > 0)
      call.print(`\nPrograms:\n${programs.map(({ name, summary }) => `  ${name}: ${summary}\n`).join('')}`);
  });
}

function editCommand(masking: MaskerData | undefined): Command {
  return command('edit', { usage: EDIT_USAGE }, async (call) => {
    const files: EditedFiles = {
      readInput: async () => textOfBytes(await call.read('-')),
      read: (file) => call.attempt(file, () => call.read(file)),
      write: (file, content) => call.fs.writeFile(call.pathOf(file), content),
    };
    call.print(await editFile(call.args, files, masking && Masker.from(masking)));
  });
}
