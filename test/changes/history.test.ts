import { hash } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { joinPieces, storePieces } from '../../src/main/core/files/apply/history.ts';
import { rewindFiles } from '../../src/main/core/files/restage.ts';
import { makeStaging } from './staging.ts';

/** Lines that hardly compress. */
const noise = (lines) => Array.from({ length: lines }, (_, line) => `${hash('sha512', `${line}`, 'base64')}\n`);

function usedBytes(store) {
  const { bytes, freeBytes } = store.size();
  return bytes - freeBytes;
}

test('small applies to a large file store it once, and rewinding to the start gives the room back', () => {
  const lines = noise(20_000);
  const versions = [lines.join('')];
  const { store, layer, read } = makeStaging({ big: versions[0] });
  const session = layer();
  const empty = usedBytes(store);
  for (const at of [10, 19_000, 7000]) {
    lines.splice(at, 0, 'a new line\n');
    versions.push(lines.join(''));
    session.write('big', versions.at(-1));
    session.apply();
  }
  expect(usedBytes(store) - empty).toBeLessThan(versions[0].length);

  for (const version of versions.toReversed().slice(1)) {
    session.undo();
    expect(read('big') === version).toBe(true);
  }
  rewindFiles(session.place, 0);
  expect(usedBytes(store) - empty).toBeLessThan(50_000);
});

test('forgetting the oldest applies drops only the pieces that no other one needs', () => {
  const { store, layer, read } = makeStaging({ a: 'version 0' });
  const session = layer();
  for (let version = 1; version <= 23; version++) {
    session.write('a', `version ${version}`);
    session.apply();
  }
  expect(store.one({ parse: (row) => row.count }, 'SELECT count(*) AS count FROM applied_pieces')).toBe(21);
  for (let undone = 0; undone < 20; undone++) session.undo();
  expect(read('a')).toBe('version 3');
});

test('any content comes back from its pieces', async () => {
  const { store, layer } = makeStaging({});
  const { layerId } = layer().place;
  const source = Buffer.from(noise(2000).join(''));
  const part = fc.oneof(
    fc.tuple(fc.nat(source.length), fc.nat(source.length)).map(([from, to]) => source.subarray(from, to)),
    fc.nat(300_000).map((length) => Buffer.alloc(length)),
  );
  const holds = (parts) => {
    const content = Buffer.concat(parts);
    expect(joinPieces(store, storePieces(store, layerId, content)).equals(content)).toBe(true);
  };
  await fc.assert(fc.property(fc.array(part, { maxLength: 3 }), holds), { seed: 1, numRuns: 30 });
});
