import { hash } from 'node:crypto';
import { Refusal } from '../../../../../shared/errors.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { command } from './command.ts';
import { readCount, readOptions } from './options.ts';

const ROW_BYTES = 16;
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
      throw new Unsupported('a unit larger than a byte', 'Use -c, -b, -tx1 or -tu1.');
    }
    const width = Math.max(...formats.map((format) => format(0).length)) + 1;
    const whole = Buffer.concat((await call.readAll(options.operands)).map(({ content }) => content));
    const [start, count] = [readCount(options.value('j') ?? '0'), options.value('N')];
    const bytes = whole.subarray(start, count === undefined ? undefined : start + readCount(count));
    for (let offset = 0; offset < bytes.length; offset += ROW_BYTES) {
      const row = bytes.subarray(offset, offset + ROW_BYTES);
      const label = address(start + offset);
      for (const [index, format] of formats.entries()) {
        const cells = Array.from(row, (byte) => format(byte).padStart(width));
        call.print(`${index === 0 ? label : ' '.repeat(label.length)}${cells.join('')}\n`);
      }
    }
    if (address(0)) call.print(`${address(start + bytes.length)}\n`);
  },
);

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
  command(`${algorithm}sum`, { usage: '[FILE...]' }, async (call) => {
    for await (const { name, content } of call.inputs(readOptions(call.args, '').operands))
      call.print(`${hash(algorithm, content)}  ${name}\n`);
  }),
);
