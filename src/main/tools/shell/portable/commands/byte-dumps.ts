import { createHash } from 'node:crypto';
import { Refusal } from '../../../../../shared/errors.ts';
import { textOfBytes } from '../../lossless-text.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { command, type Call } from './command.ts';
import { readCount, readOptions } from './options.ts';

const ROW_BYTES = 16;
const PLAIN_ROW_BYTES = 30;
const NAMED_BYTES: Record<number, string> = {
  0: '\\0',
  7: '\\a',
  8: '\\b',
  9: '\\t',
  10: '\\n',
  11: '\\v',
  12: '\\f',
  13: '\\r',
};

const digits = (number: number, radix: number, width: number) => number.toString(radix).padStart(width, '0');
const isPrintable = (byte: number) => byte >= 0x20 && byte < 0x7f;

const OD_FORMATS: Record<string, (byte: number) => string> = {
  c: (byte) => (NAMED_BYTES[byte] ?? (isPrintable(byte) ? String.fromCharCode(byte) : digits(byte, 8, 3))).padStart(3),
  o1: (byte) => digits(byte, 8, 3),
  u1: (byte) => String(byte).padStart(3),
  x1: (byte) => digits(byte, 16, 2),
};
const OD_ADDRESSES: Record<string, (offset: number) => string> = {
  o: (offset) => digits(offset, 8, 7),
  d: (offset) => digits(offset, 10, 7),
  x: (offset) => digits(offset, 16, 6),
  n: () => '',
};

/** just-bash's prints octal whatever is asked for. */
export const od = command(
  'od',
  { usage: '-c | -b | -t c|o1|u1|x1 [-A o|d|x|n] [-j SKIP] [-N COUNT] [FILE...]' },
  async (call) => {
    const options = readOptions(call.args, 'c b t,format= A,address-radix= j,skip-bytes= N,read-bytes= v');
    const names = options.given.flatMap(({ name, value }) => ({ c: ['c'], b: ['o1'], t: [value] })[name] ?? []);
    const formats = names.flatMap((name) => OD_FORMATS[name] ?? []);
    const address = OD_ADDRESSES[options.value('A') ?? 'o'];
    if (!address || formats.length === 0 || formats.length < names.length) {
      throw new Unsupported('a unit larger than a byte', 'Use -c, -b, -tx1 or -tu1, or xxd.');
    }
    const width = Math.max(...formats.map((format) => format(0).length)) + 1;
    const { bytes, start } = await readPart(call, options.operands, options.value('j'), options.value('N'));
    for (const [offset, row] of rowsOf(bytes, ROW_BYTES)) {
      const label = address(start + offset);
      for (const [index, format] of formats.entries()) {
        const cells = Array.from(row, (byte) => format(byte).padStart(width));
        call.print(`${index === 0 ? label : ' '.repeat(label.length)}${cells.join('')}\n`);
      }
    }
    if (address(0)) call.print(`${address(start + bytes.length)}\n`);
  },
);

export const xxd = command(
  'xxd',
  { usage: '[-p] [-s SKIP] [-l COUNT] [FILE]\n   or: xxd -r -p [FILE]' },
  async (call) => {
    const options = readOptions(call.args, 'p r s= l=');
    if (options.operands.length > 1) throw new Unsupported('an output file', 'Redirect the output.');
    if (options.has('r') && !options.has('p'))
      throw new Unsupported('-r without -p', 'Give it plain hexadecimal digits.');
    const { bytes, start } = await readPart(call, options.operands, options.value('s'), options.value('l'));
    if (options.has('r'))
      return call.print(textOfBytes(Buffer.from(bytes.toString().replaceAll(/[^\da-f]/gi, ''), 'hex')));
    for (const [offset, row] of rowsOf(bytes, options.has('p') ? PLAIN_ROW_BYTES : ROW_BYTES)) {
      const hex = row.toString('hex');
      const text = row.toString('latin1').replaceAll(/[^ -~]/g, '.');
      call.print(
        options.has('p')
          ? `${hex}\n`
          : `${digits(start + offset, 16, 8)}: ${hex.replaceAll(/.{4}/g, '$& ').padEnd(41)}${text}\n`,
      );
    }
  },
);

async function readPart(call: Call, files: string[], skip = '0', count?: string) {
  const whole = Buffer.concat((await call.readAll(files)).map(({ content }) => content));
  const start = skip.startsWith('-') ? Math.max(whole.length - readCount(skip), 0) : readCount(skip);
  return { start, bytes: whole.subarray(start, count === undefined ? undefined : start + readCount(count)) };
}

function* rowsOf(bytes: Buffer, length: number): Generator<[number, Buffer]> {
  for (let offset = 0; offset < bytes.length; offset += length) yield [offset, bytes.subarray(offset, offset + length)];
}

export const base64 = command('base64', { usage: '[-d] [-w COLUMNS] [FILE]' }, async (call) => {
  const options = readOptions(call.args, 'd,decode w,wrap=');
  const content = await call.read(options.operands[0] ?? '-');
  if (options.has('d')) {
    const groups = content
      .toString('latin1')
      .replaceAll('\n', '')
      .split(/(?<==)(?!=)/);
    for (const group of groups) {
      const valid = /^[A-Za-z\d+/]*={0,2}/.exec(group)?.[0] ?? '';
      await call.flush(Buffer.from(valid, 'base64'));
      if (valid !== group || group.length % 4 !== 0) throw new Refusal('invalid input');
    }
    return;
  }
  const columns = readCount(options.value('w') ?? '76');
  const text = content.toString('base64');
  call.print(columns === 0 ? text : text.replaceAll(new RegExp(`.{1,${columns}}`, 'g'), '$&\n'));
});

export const checksums = ['md5', 'sha1', 'sha256'].map((algorithm) =>
  command(`${algorithm}sum`, { usage: '[-c] [FILE...]' }, async (call) => {
    const { has, operands } = readOptions(call.args, 'c,check');
    const sumOf = (content: Buffer) => createHash(algorithm).update(content).digest('hex');
    for await (const { name, content } of call.inputs(operands)) {
      if (!has('c')) call.print(`${sumOf(content)}  ${name}\n`);
      for (const line of has('c') ? content.toString().trim().split(/\r?\n/) : []) {
        const [, sum, file] = /^([\da-f]+) [ *]?(.+)$/i.exec(line) ?? [];
        if (!sum || !file) throw new Refusal(`${name}: a line is not a checksum and a name.`);
        const checked = await call.attempt(file, () => call.read(file));
        const isRight = checked && sumOf(checked) === sum.toLowerCase();
        call.print(`${file}: ${isRight ? 'OK' : checked ? 'FAILED' : 'FAILED open or read'}\n`);
        if (!isRight) call.exitCode = 1;
      }
    }
  }),
);
