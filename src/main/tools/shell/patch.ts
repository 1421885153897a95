import { createHash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import { diffIndices } from 'node-diff3';
import { Refusal } from '../../../shared/errors.ts';
import type { Store } from '../../platform/database/store.ts';
import { bytesOfPath } from '../../core/files/disk-paths.ts';
import { byteText, splitLines } from '../../core/files/lines.ts';
import { joinPath } from '../../core/files/paths.ts';
import { contentKind, selectFiles, stagedFile, type StagedFile } from '../../core/files/staged-files.ts';
import { isRepetitive } from '../../core/files/three-way.ts';
import type { Version } from '../../core/files/version.ts';
import { findDifferences, unifiedFormat, type Differences } from './differences.ts';

export const CONTEXT_LINES = 3;
const BYTES_A_LINE = 52;
const LENGTH_LETTERS = 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';
const BASE_85 = `0123456789${LENGTH_LETTERS}!#$%&()*+-;<=>?@^_\`{|}~`;

interface Options {
  paths?: string[];
  /** The folder that the patch puts before each path. */
  prefix?: string;
  /** Includes the content of binary files, which `git apply` needs and a reader does not. */
  binary?: boolean;
}

/** A layer's changes in git's patch format. It is bytes, since a file can be in any encoding. */
export function patchOf(store: Store, layerId: number, { paths, ...options }: Options = {}): Buffer {
  const files = selectFiles(store, layerId, paths)
    .values()
    .map((path) => stagedFile(store, layerId, path));
  return patchOfFiles(files, options);
}

export function patchOfFiles(files: Iterable<StagedFile>, { prefix = '', binary = false }: Options = {}): Buffer {
  const parts = Array.from(files, ({ path: staged, base, version }) => {
    const path = joinPath(prefix, staged);
    const changesKind = base && version && base.kind !== version.kind;
    const text = changesKind
      ? filePatch(path, base, null, binary) + filePatch(path, null, version, binary)
      : filePatch(path, base, version, binary);
    return Buffer.from(text, 'latin1');
  });
  return Buffer.concat(parts);
}

function filePatch(path: string, base: Version | null, version: Version | null, binary: boolean): string {
  const [from, to] = [quoted(`a/${path}`), quoted(`b/${path}`)];
  const [oldMode, newMode, oldBlob, newBlob] = [modeOf(base), modeOf(version), blobOf(base), blobOf(version)];
  // Git knows no mode but the executable bit, and refuses a patch that says nothing.
  if (oldMode === newMode && oldBlob === newBlob) return '';

  let header = `diff --git ${from} ${to}\n`;
  if (!base) header += `new file mode ${newMode}\n`;
  else if (!version) header += `deleted file mode ${oldMode}\n`;
  else if (oldMode !== newMode) header += `old mode ${oldMode}\nnew mode ${newMode}\n`;
  if (oldBlob === newBlob) return header;
  header += `index ${oldBlob}..${newBlob}${oldMode === newMode ? ` ${oldMode}` : ''}\n`;

  const [oldName, newName] = [base ? from : '/dev/null', version ? to : '/dev/null'];
  if (contentKind({ base, version }) === 'binary') {
    if (!binary) return `${header}Binary files ${oldName} and ${newName} differ\n`;
    return `${header}GIT binary patch\n${literal(version)}${literal(base)}`;
  }
  const hunks = unifiedFormat(lineChanges(base, version), CONTEXT_LINES);
  const label = (name: string) => (name.includes(' ') ? `${name}\t` : name);
  return hunks ? `${header}--- ${label(oldName)}\n+++ ${label(newName)}\n${hunks}` : header;
}

function modeOf(version: Version | null): string | null {
  if (!version) return null;
  if (version.kind === 'link') return '120000';
  return version.mode & 0o100 ? '100755' : '100644';
}

function blobOf(version: Version | null): string {
  if (!version) return '0'.repeat(40);
  return createHash('sha1').update(`blob ${version.content.length}\0`).update(version.content).digest('hex');
}

/** As byte text. Letters of any script stay readable; controls, quotes and backslashes are escaped as in C. */
function quoted(name: string): string {
  const escaped = name.replaceAll(/["\\]|[\p{Cc}\p{Cf}\p{Co}]/gu, (character) =>
    '"\\'.includes(character)
      ? `\\${character}`
      : Array.from(bytesOfPath(character), (byte) => `\\${byte.toString(8).padStart(3, '0')}`).join(''),
  );
  return Buffer.from(escaped === name ? name : `"${escaped}"`).toString('latin1');
}

function literal(version: Version | null): string {
  const content = version?.content ?? new Uint8Array();
  const packed = deflateSync(content);
  const lines = [`literal ${content.length}`];
  for (let start = 0; start < packed.length; start += BYTES_A_LINE) {
    const bytes = packed.subarray(start, start + BYTES_A_LINE);
    lines.push(LENGTH_LETTERS.charAt(bytes.length - 1) + base85(bytes));
  }
  return `${lines.join('\n')}\n\n`;
}

function base85(bytes: Buffer): string {
  const padded = Buffer.concat([bytes], Math.ceil(bytes.length / 4) * 4);
  const digits: string[] = [];
  for (let start = 0; start < padded.length; start += 4) {
    const word = padded.readUInt32BE(start);
    for (let place = 85 ** 4; place >= 1; place /= 85) digits.push(BASE_85.charAt(Math.floor(word / place) % 85));
  }
  return digits.join('');
}

/** A repetitive file that takes longer is shown as rewritten whole, since the window waits for this. */
const MAX_COMPARISON_MS = 1000;

/** Lines are byte text. */
export function lineChanges(base: Version | null, version: Version | null): Differences {
  const [one = '', other = ''] = [base, version].map((side) => (side ? byteText(side.content) : ''));
  const [before, after] = [splitLines(one), splitLines(other)];
  if (!isRepetitive(before, after)) {
    return {
      before,
      after,
      changes: diffIndices(before, after).map(({ buffer1, buffer2 }) => change(buffer1, buffer2)),
    };
  }
  try {
    return findDifferences(one, other, (line) => line, MAX_COMPARISON_MS);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { before, after, changes: [change([0, before.length], [0, after.length])] };
  }
}

function change([beforeStart, removed]: [number, number], [afterStart, added]: [number, number]) {
  return { beforeStart, beforeEnd: beforeStart + removed, afterStart, afterEnd: afterStart + added };
}
