import { isUtf8 } from 'node:buffer';

// just-bash turns bytes into text and back at many points, which would damage whatever is not UTF-8. So such a byte
// travels as a lone surrogate, which no real text holds, and becomes that byte again when it is piped or written.

const ESCAPE_OFFSET = 0xdc00;
export const NOT_ASCII = /[\u0080-\uffff]/;

export function textOfBytes(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const units = new Uint16Array(bytes).map((byte) => (byte < 0x80 ? byte : byte + ESCAPE_OFFSET));
  return Buffer.from(units.buffer).toString('utf16le');
}

/** From a string that holds one byte in each character. */
export function textOfLatin1(bytes: string): string {
  return NOT_ASCII.test(bytes) ? textOfBytes(Buffer.from(bytes, 'latin1')) : bytes;
}

export function bytesOfText(text: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text);
  const bytes = Buffer.allocUnsafe(Buffer.byteLength(text));
  let length = 0;
  for (const character of text) {
    const code = character.charCodeAt(0);
    const isOneByte = code < 0x80 || (code >= ESCAPE_OFFSET + 0x80 && code <= ESCAPE_OFFSET + 0xff);
    if (isOneByte) bytes[length++] = code & 0xff;
    else length += bytes.write(character, length);
  }
  return Buffer.from(bytes.subarray(0, length));
}
