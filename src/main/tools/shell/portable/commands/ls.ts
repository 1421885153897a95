import type { FsStat } from 'just-bash';
import { compareBytes } from '../../lossless-text.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { withoutEscapes } from '../interpreter/escapes.ts';
import { command, type Call } from './command.ts';
import { readOptions, type Options } from './options.ts';

// just-bash's `ls` and `stat` show every file, and every link, as `-rw-r--r--`.

const OPTIONS = '1 a,all A,almost-all d,directory F,classify h,human-readable l p r,reverse R,recursive S t';
const HALF_A_YEAR_MS = 182 * 86_400_000;

interface Entry {
  name: string;
  /** The path as the script would write it. */
  path: string;
  stat: Pick<FsStat, 'isDirectory' | 'isSymbolicLink'> & Partial<FsStat>;
}

export const LS_SETTINGS = { usage: '[-1aAdFhlprRSt] [FILE...]', failureCode: 2 };

export async function list(call: Call): Promise<void> {
  const options = readOptions(
    call.args.filter((arg) => !/^--color=(?:never|auto)$/.test(arg)),
    OPTIONS,
  );
  const { has, operands } = options;
  if (has('l')) call.shell.notice('ls -l knows no link counts, owners or sizes of folders here.');
  const given: Entry[] = [];
  for (const name of operands.length > 0 ? operands : ['.']) {
    const followed = has('l', 'd', 'F') && !name.endsWith('/') ? undefined : await call.stat(name);
    const stat = followed ?? (await call.stat(name, { follow: false }));
    if (stat) given.push({ name, path: name, stat });
    else call.fail(`cannot access '${name}': No such file or directory`);
  }
  const isOpened = ({ stat }: Entry) => stat.isDirectory && !has('d');
  const files = sorted(
    given.filter((entry) => !isOpened(entry)),
    options,
  );
  await show(call, files, options);

  let isFirst = files.length === 0;
  async function open({ path }: Entry): Promise<void> {
    const entries = sorted((await call.attempt(path, () => entriesOf(call, path, options))) ?? [], options);
    if (operands.length > 1 || has('R')) call.print(`${isFirst ? '' : '\n'}${path}:\n`);
    isFirst = false;
    if (has('l'))
      call.print(`total ${entries.reduce((sum, { stat }) => sum + Math.ceil((stat.size ?? 0) / 4096) * 4, 0)}\n`);
    await show(call, entries, options);
    for (const entry of has('R') ? entries : []) if (isOpened(entry) && !/^\.\.?$/.test(entry.name)) await open(entry);
  }
  for (const folder of sorted(given.filter(isOpened), options)) await open(folder);
}

async function entriesOf(call: Call, folder: string, { has }: Options): Promise<Entry[]> {
  const listed = (await call.fs.readdirWithFileTypes?.(call.pathOf(folder))) ?? [];
  const own = has('a') ? ['.', '..'].map((name) => ({ name, isDirectory: true, isSymbolicLink: false })) : [];
  const entries: Entry[] = [];
  for (const entry of [...own, ...listed].filter(({ name }) => has('a', 'A') || !name.startsWith('.'))) {
    const path = `${folder.replace(/\/+$/, '')}/${entry.name}`;
    const stat = has('l', 'F', 'S', 't') ? await call.stat(path, { follow: false }) : undefined;
    entries.push({ name: entry.name, path, stat: stat ?? entry });
  }
  return entries;
}

function sorted(entries: Entry[], { has }: Options): Entry[] {
  const [bySize, byTime] = [has('S'), has('t')];
  const rank = ({ stat }: Entry) => Number((bySize ? stat.size : byTime ? stat.mtime : 0) ?? 0);
  entries.sort((one, other) => rank(other) - rank(one) || compareBytes(one.name, other.name));
  return has('r') ? entries.reverse() : entries;
}

async function show(call: Call, entries: Entry[], { has }: Options): Promise<void> {
  const sizes = has('l')
    ? entries.map(({ stat }) => (has('h') ? shortSize(stat.size ?? 0) : String(stat.size ?? 0)))
    : [];
  const width = sizes.reduce((widest, size) => Math.max(widest, size.length), 0);
  for (const [index, { name, path, stat }] of entries.entries()) {
    const fileMark = stat.isSymbolicLink ? '@' : (stat.mode ?? 0) & 0o111 ? '*' : '';
    let mark = stat.isDirectory ? (has('F', 'p') ? '/' : '') : has('F') ? fileMark : '';
    if (has('l')) {
      if (stat.isSymbolicLink) mark = ` -> ${await call.fs.readlink(call.pathOf(path))}`;
      const time = stat.mtime ?? new Date(0);
      const [, month, day, year, clock = ''] = time.toString().split(' ');
      const when = `${month} ${String(Number(day)).padStart(2)} ${Date.now() - Number(time) > HALF_A_YEAR_MS ? ` ${year}` : clock.slice(0, 5)}`;
      call.print(`${lettersOf(stat)} ? ? ? ${sizes[index]?.padStart(width)} ${when} `);
    }
    call.print(`${name}${mark}\n`);
  }
}

function shortSize(bytes: number): string {
  const power = Math.floor(Math.log2(bytes || 1) / 10);
  const tenths = Math.ceil((bytes * 10) / 1024 ** power);
  return power === 0
    ? String(bytes)
    : `${tenths < 100 ? (tenths / 10).toFixed(1) : Math.ceil(tenths / 10)}${' KMGT'[power]}`;
}

function modeOf({ isSymbolicLink, mode = 0 }: Entry['stat']): number {
  return isSymbolicLink ? 0o777 : mode & 0o777;
}

function lettersOf(stat: Entry['stat']): string {
  const letters = Array.from('rwxrwxrwx', (letter, index) => (modeOf(stat) & (0o400 >> index) ? letter : '-'));
  return (stat.isDirectory ? 'd' : stat.isSymbolicLink ? 'l' : '-') + letters.join('');
}

export const stat = command('stat', { usage: '[-L] -c FORMAT FILE...' }, async (call) => {
  const options = readOptions(call.args, 'c,format= printf= L,dereference');
  const exact = options.value('printf');
  if (!options.has('c', 'printf')) throw new Unsupported('the full report', "Use stat -c '%n %s %A %Y'.");
  for (const name of options.operands) {
    const found = await call.stat(name, { follow: options.has('L') });
    if (!found) {
      call.fail(`cannot stat '${name}': No such file or directory`);
      continue;
    }
    const fields: Record<string, string | number> = {
      '%': '%',
      n: name,
      s: found.size,
      a: modeOf(found).toString(8),
      A: lettersOf(found),
      F: found.isDirectory
        ? 'directory'
        : found.isSymbolicLink
          ? 'symbolic link'
          : `regular ${found.size ? '' : 'empty '}file`,
      Y: Math.floor(Number(found.mtime) / 1000),
    };
    const format = exact === undefined ? `${options.value('c')}\n` : withoutEscapes(exact);
    call.print(
      format.replaceAll(/%(.)/g, (whole, letter: string) => {
        if (fields[letter] === undefined) throw new Unsupported(whole, 'These are: %n %s %a %A %F %Y');
        return String(fields[letter]);
      }),
    );
  }
});
