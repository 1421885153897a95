import { crc32, deflateSync } from 'node:zlib';

function chunk(name, data) {
  const body = Buffer.concat([Buffer.from(name), data]);
  const [length, check] = [Buffer.alloc(4), Buffer.alloc(4)];
  length.writeUInt32BE(data.length);
  check.writeUInt32BE(crc32(body));
  return Buffer.concat([length, body, check]);
}

/** A real PNG of grey stripes. `padding` makes the file larger, and leaves its pixels alone. */
export function png(width, height, padding = 0) {
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width);
  header.writeUInt32BE(height, 4);
  const row = Buffer.from(Array.from({ length: width + 1 }, (_, x) => x & 0xc0));
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', header),
    chunk('paDd', Buffer.alloc(padding)),
    chunk('IDAT', deflateSync(Buffer.alloc(row.length * height, row))),
    chunk('IEND', Buffer.of()),
  ]);
}

/** The widths of the PNGs in a request of any wire format, in order. */
export function widthsIn({ body }) {
  const found = JSON.stringify(body).match(/iVBORw0KGgo[\w+/]{21}/g) ?? [];
  return found.map((data) => Buffer.from(data, 'base64').readUInt32BE(16));
}
