import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Entry } from '@napi-rs/keyring';
import { z } from 'zod';
import { messageOf, Refusal, unlessThrown } from '../../../shared/errors.ts';
import type { KeyStorage } from '../../../shared/models.ts';
import { readTextFile } from './text-file.ts';
import { replaceFile } from './write-file.ts';

const MAX_FILE_BYTES = 1024 * 1024;

/** The file lists keys by base URL, and MCP servers' sign-ins. It also notes which ones the keychain holds, so that only those make the keychain ask to be unlocked. */
const savedKeysSchema = z.record(
  z.string(),
  z.union([z.object({ storage: z.literal('keychain') }), z.object({ storage: z.literal('file'), key: z.string() })]),
);
type SavedKeys = z.infer<typeof savedKeysSchema>;

export function keyFile(home: string): string {
  return join(home, 'credentials.json');
}

/** On Linux the library would otherwise fall back on the kernel's keyring, which forgets at a restart. */
function keychainEntry(home: string, baseUrl: string): Entry {
  return new Entry('Quarterdeck', `${baseUrl} for ${home}`, { linux: { store: 'secret-service' } });
}

export function hasKeychain(home: string): boolean {
  return unlessThrown(() => keychainEntry(home, 'probe').getPassword()) !== undefined;
}

export function savedKey(home: string, baseUrl: string): string | undefined {
  const saved = readSavedKeys(home)[baseUrl];
  if (saved?.storage !== 'keychain') return saved?.key;
  const key = inKeychain('read', baseUrl, () => keychainEntry(home, baseUrl).getPassword());
  if (key === null)
    throw new Refusal(
      `The key for ${baseUrl} is no longer in the keychain. Add the model again, or sign in to the server again.`,
    );
  return key;
}

export function storageOf(home: string, baseUrl: string): KeyStorage | undefined {
  return readSavedKeys(home)[baseUrl]?.storage;
}

export function saveKey(home: string, baseUrl: string, key: string, storage: KeyStorage): void {
  const keys = readSavedKeys(home);
  if (storage === 'keychain') inKeychain('saved', baseUrl, () => keychainEntry(home, baseUrl).setPassword(key));
  writeSavedKeys(home, { ...keys, [baseUrl]: storage === 'file' ? { storage, key } : { storage } });
  if (storage === 'file' && keys[baseUrl]?.storage === 'keychain' && hasKeychain(home)) {
    removeFromKeychain(home, baseUrl);
  }
}

export function forgetKey(home: string, baseUrl: string): void {
  const { [baseUrl]: saved, ...others } = readSavedKeys(home);
  if (!saved) return;
  if (saved.storage === 'keychain') removeFromKeychain(home, baseUrl);
  writeSavedKeys(home, others);
}

function removeFromKeychain(home: string, baseUrl: string): void {
  inKeychain('removed', baseUrl, () => keychainEntry(home, baseUrl).deleteCredential());
}

function inKeychain<Result>(verb: string, baseUrl: string, use: () => Result): Result {
  try {
    return use();
  } catch (error) {
    throw new Refusal(
      `The key for ${baseUrl} cannot be ${verb}: the keychain is locked or missing (${messageOf(error)}). ` +
        'Unlock it, or add the model or sign in again with the key kept in a file.',
    );
  }
}

function readSavedKeys(home: string): SavedKeys {
  const file = keyFile(home);
  if (!existsSync(file)) return {};
  const text = readTextFile(file, MAX_FILE_BYTES);
  // The parser's own message would quote the text, and so the keys.
  const keys = unlessThrown(() => savedKeysSchema.parse(JSON.parse(text)));
  if (!keys) throw new Refusal(`${file} is damaged. Delete it, and add your models again with their keys.`);
  return keys;
}

function writeSavedKeys(home: string, keys: SavedKeys): void {
  replaceFile(keyFile(home), `${JSON.stringify(keys, null, 2)}\n`);
}
