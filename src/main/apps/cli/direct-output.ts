import { fstatSync, writeSync } from 'node:fs';
import { inert } from '../../../shared/unseen.ts';

const STDOUT = 1;

/** A pipe or a file gets the exact bytes, and gets them without `process.stdout`, which is slow to set up. */
export function printDirectly(program: string, text: string): void {
  const rest = fstatSync(STDOUT).isCharacterDevice() ? Buffer.from(inert(text)) : writeNow(Buffer.from(text));
  if (rest.length === 0) return;
  process.stdout
    .on('error', (error: NodeJS.ErrnoException) => {
      if (error.code === 'EPIPE') return;
      console.error('%s', `${program}: cannot print (${error.message})`);
      process.exitCode = 1;
    })
    .write(rest);
}

/** Gives what was not written. The stream can wait for a full pipe, and reports any other fault. */
function writeNow(bytes: Buffer): Buffer {
  try {
    return bytes.subarray(writeSync(STDOUT, bytes));
  } catch {
    return bytes;
  }
}
