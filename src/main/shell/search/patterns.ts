import { Refusal } from '../../../shared/errors.ts';
import { splitLines } from '../../vfs/lines.ts';
import type { AllowedOptions } from '../native/allowed-options.ts';
import { Mirror } from '../native/mirror.ts';
import type { NativeCall } from '../native/native-command.ts';
import { readOperand } from './search-operands.ts';

const MAX_INLINE_PATTERNS = 100;

/** The patterns of `-e` and `-f`, or else the first operand, and the operands that are left. */
export async function takePatterns(
  options: AllowedOptions,
  call: NativeCall,
): Promise<{ patterns: string[]; operands: string[] }> {
  const [first, ...rest] = options.operands;
  if (options.has('regexp', 'file')) {
    const files = await Promise.all(options.values('file').map((file) => readOperand(call, file)));
    const lines = files.flatMap((content) => splitLines(content.toString().replace(/^\uFEFF/, '')));
    const patterns = [...options.values('regexp'), ...lines.map((line) => line.replace(/\r?\n$/, ''))];
    return { patterns, operands: options.operands };
  }
  if (first === undefined) throw new Refusal('give a pattern to search for.');
  return { patterns: [first], operands: rest };
}

/** A long list would not fit on a command line, and an empty one can only be given as a file. */
export async function patternArguments(patterns: string[], { line }: NativeCall): Promise<string[]> {
  if (patterns.length > 0 && patterns.length <= MAX_INLINE_PATTERNS)
    return patterns.map((pattern) => `--regexp=${pattern}`);
  const content = patterns.map((pattern) => `${pattern}\n`).join('');
  return [`--file=${new Mirror(await line.scratch()).addFile('patterns', content)}`];
}
