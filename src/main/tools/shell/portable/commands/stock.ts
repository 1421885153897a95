import type { ExecResult, IFileSystem } from 'just-bash';
import { Refusal } from '../../../../../shared/errors.ts';
import { MAX_FILE_BYTES } from '../../../../core/files/limits.ts';
import { linesOf } from '../../../../core/files/lines.ts';
import { bytesOfText, compareBytes, NOT_ASCII, textOfBytes } from '../../lossless-text.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { withoutEscapes } from '../interpreter/escapes.ts';
import { command, type Call, type Command } from './command.ts';
import { readOptions } from './options.ts';

// The commands that just-bash provides, each with only the options that the comparison with bash covers.

interface Stock {
  /** The options, in the form that `readOptions` takes. */
  options: string;
  /** What its operands are. Both kinds of input default to standard input. */
  operands: 'text' | 'bytes' | 'paths' | 'words';
  /** Refuses the input that it gets wrong. */
  check?(input: string): void;
}

/** It takes longer to load than all the rest of the shell, and most scripts call none of these. */
const justBash = () => import('just-bash');

const GZIP: Stock = { options: 'c,stdout d,decompress', operands: 'bytes' };

const STOCK: Record<string, Stock> = {
  comm: { options: '1 2 3', operands: 'text', check: onlySorted },
  expand: { options: 't,tabs= i,initial', operands: 'text', check: onlyAscii },
  gunzip: GZIP,
  gzip: GZIP,
  'html-to-markdown': { options: '', operands: 'text' },
  mkdir: { options: 'p,parents', operands: 'paths' },
  mktemp: { options: 'd,directory p= t u suffix=', operands: 'words' },
  paste: { options: 'd,delimiters= s,serial', operands: 'text' },
  rev: { options: '', operands: 'text' },
  rmdir: { options: 'p,parents', operands: 'paths' },
  split: { options: 'l,lines= b,bytes= d a=', operands: 'bytes' },
  zcat: GZIP,
};

/** just-bash drops a byte order mark and misreads stray bytes, so it is shown private-use characters in their place. */
const FRAGILE = /[\ufeff\udc80-\udcff]/gu;
const STAND_INS = /[\uf77f-\uf7ff]/g;
const standInOf = (one: string) => String.fromCharCode(one === '\ufeff' ? 0xf77f : one.charCodeAt(0) - 0xdc00 + 0xf700);
const originalOf = (one: string) =>
  String.fromCharCode(one === '\uf77f' ? 0xfeff : one.charCodeAt(0) - 0xf700 + 0xdc00);

export const STOCK_COMMANDS: Command[] = Object.entries(STOCK).map(([name, stock]) =>
  command(name, { usage: usageOf(stock) }, async (call) => {
    const options = readOptions(call.args, stock.options);
    const flags = options.given.flatMap(({ name: flag, value: given }) => {
      const value = name === 'paste' ? withoutEscapes(given.replace(/^\\0$/, '')) : given;
      if (flag.length > 1) return `--${flag}=${value}`;
      return new RegExp(String.raw`\b${flag}(?:,\S+)?=`).test(stock.options) ? [`-${flag}`, value] : `-${flag}`;
    });
    if (stock === GZIP && name !== 'zcat' && !options.has('c') && options.operands.length > 0)
      throw new Unsupported('replacing a file', 'Give -c, and redirect the output.');
    if (stock.operands === 'text') return filterText(call, stock, flags, options.operands);
    if (stock.operands === 'words') return runStock(call, [...flags, ...options.operands]);
    const operands = options.operands.map((operand) => (call.isInput(operand) ? '-' : operand.replace(/^-./, './$&')));
    if (operands.includes('')) throw new Refusal("'': No such file or directory");
    const readsInput = stock.operands === 'bytes' && (operands.length === 0 || operands.includes('-'));
    await runStock(call, [...flags, ...operands], readsInput ? await call.read('-') : undefined);
  }),
);

function onlyAscii(input: string): void {
  if (NOT_ASCII.test(input)) throw new Unsupported('text beyond ASCII', 'Use awk or sed.');
}

function onlySorted(input: string): void {
  if (linesOf(input).some((line, index, lines) => compareBytes(lines[index - 1] ?? '', line) > 0))
    throw new Unsupported('unsorted input', 'Pass each file through sort.');
}

function usageOf({ options }: Stock): string {
  const spelt = (option: string) =>
    `[${option
      .replace(/,[^=]*/, '')
      .replace(/^\w\w/, '-$&')
      .replace(/^/, '-')
      .replace('=', ' VALUE')}] `;
  return `${options.split(' ').filter(Boolean).map(spelt).join('')}[OPERAND...]`;
}

async function filterText(call: Call, stock: Stock, flags: string[], names: string[]): Promise<void> {
  const inputs = await call.readAll(names);
  if (call.exitCode !== 0) return;
  const texts = inputs.map(({ content }) => textOfBytes(content));
  const isFragile = texts.some((text) => text.search(FRAGILE) >= 0);
  if (isFragile && texts.some((text) => text.search(STAND_INS) >= 0)) throw new Unsupported('binary input', 'Use awk.');
  for (const text of texts) stock.check?.(text);

  const shielded = texts.map((text) => Buffer.from(text.replaceAll(FRAGILE, standInOf)));
  // `paste - -` shares standard input between its operands. Any other is a file like the rest.
  const isShared = inputs.filter(({ name }) => call.isInput(name)).length > 1;
  const operands = inputs.map(({ name }, index) => (isShared && call.isInput(name) ? '-' : `/${index}`));
  const { InMemoryFs } = await justBash();
  const fs = new InMemoryFs(Object.fromEntries(shielded.map((bytes, index) => [`/${index}`, bytes])));
  const result = await resultOf(call, [...flags, ...operands], fs, shielded[operands.indexOf('-')]);
  await passOn(call, result, (bytes) =>
    isFragile ? bytesOfText(bytes.toString().replaceAll(STAND_INS, originalOf)) : bytes,
  );
}

/** Runs just-bash's command of the same name. */
async function runStock(call: Call, args: string[], input?: Buffer): Promise<void> {
  await passOn(call, await resultOf(call, args, call.fs, input), (bytes) => bytes);
}

async function passOn(call: Call, result: ExecResult, restored: (bytes: Buffer) => Buffer): Promise<void> {
  const { stdoutKind } = await justBash();
  await call.flush(
    restored(stdoutKind(result) === 'bytes' ? Buffer.from(result.stdout, 'latin1') : bytesOfText(result.stdout)),
  );
  call.print(result.stderr, 2);
  call.exitCode = result.exitCode || call.exitCode;
}

/** just-bash hands out a command only to one that takes its place. Its `exec` would turn the output into text. */
async function resultOf(call: Call, args: string[], fs: IFileSystem, input?: Buffer): Promise<ExecResult> {
  const { Bash, defineCommand } = await justBash();
  let result: ExecResult | undefined;
  const catcher = defineCommand(call.name, async (_, { origCommand }) => {
    result = await origCommand?.(args);
    return { stdout: '', stderr: '', exitCode: 0 };
  });
  const bash = new Bash({
    fs,
    cwd: fs === call.fs ? call.cwd : '/',
    env: { ...call.shell.environment(), PATH: '/usr/bin' },
    customCommands: [catcher],
    executionLimits: {
      maxOutputSize: MAX_FILE_BYTES,
      maxLoopIterations: MAX_FILE_BYTES,
      maxArrayElements: MAX_FILE_BYTES,
    },
    // It guards against scripts that run JavaScript, which none can here, and it blocks what zod needs to check rows.
    defenseInDepth: false,
  });
  const failure = await bash.exec(call.name, { stdin: input?.toString('latin1'), stdinKind: 'bytes' });
  return result ?? failure;
}
