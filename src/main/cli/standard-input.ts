import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { addAbortSignal, type Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatBytes } from '../../shared/bytes.ts';
import { Refusal } from '../../shared/errors.ts';
import { MAX_FILE_BYTES } from '../vfs/limits.ts';

const SILENT_PARENT_MS = 300;

/** Nothing at a terminal. A parent program's socket is often left open with nothing to say. */
export async function pipedInput(signal: AbortSignal): Promise<string> {
  if (process.stdin.isTTY) return '';
  const speaks =
    !fstatSync(process.stdin.fd).isSocket() ||
    (await Promise.race([once(process.stdin, 'readable'), sleep(SILENT_PARENT_MS)]));
  return speaks ? readStandardInput(signal) : '';
}

/** Stops reading at the limit, or when interrupted, since a pipe may never end. */
export async function readStandardInput(signal: AbortSignal, stream: Readable = process.stdin): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of addAbortSignal(signal, stream) as AsyncIterable<Uint8Array>) {
    bytes += chunk.length;
    if (bytes > MAX_FILE_BYTES)
      throw new Refusal(`The standard input is over ${formatBytes(MAX_FILE_BYTES)}. Pipe in less of it.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}
