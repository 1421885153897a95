import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { listen, openMcpShell } from '../support/mcp.ts';

const LOOSE = join(import.meta.dirname, '../fixtures/mcp/loose-server.js');
const text = (value) => ({ type: 'text', text: value });

describe.each(['usual', 'handshake', 'stateless'])('a loose server of the %s kind', (speaks) => {
  async function openShell() {
    const { url } = await listen([LOOSE, '--speaks', speaks]);
    return (await openMcpShell({ loose: { url } })).sh;
  }

  test('offers all that it has, whatever is wrong with one entry', async () => {
    const sh = await openShell();
    for (const [script, stdout] of [
      ['loose info | jq -r .capabilities.tools', '{}\n'],
      ["loose tools | jq -r '.[].name'", 'find\nnulls\nbare\nanswer\n'],
      ['loose --help | grep find', '  find [--id INTEGER|ARRAY]\n'],
      ['loose call find --id 7; loose call find --id a --id b', '{"id":7}\n{"id":["a","b"]}\n'],
      ['loose call nulls; loose call bare --size 2', '{}\n{"size":2}\n'],
      ['loose prompt hello', '[user] Hello.\n'],
      ['cat mcp/loose/notes.md', 'Noted.\n'],
    ]) {
      expect(await sh(script), script).toMatchObject({ stdout, stderr: '' });
    }
  });

  test('has no part of an answer withheld without a word', async () => {
    const sh = await openShell();
    const answer = (outcome) => sh(`loose call answer '${JSON.stringify(outcome)}'`);
    const image = { type: 'image', mimeType: 'image/png', data: 'AAAA' };
    for (const [result, stdout, stderr] of [
      [
        { content: [text('1 row')], structuredContent: { id: 7 } },
        '1 row\n',
        '[structured content]\n{\n  "id": 7\n}\n',
      ],
      [{ content: [text('{"id":7}')], structuredContent: { id: 7 } }, '{"id":7}\n', ''],
      [{ content: [text('5')], structuredContent: { result: 5 } }, '5\n', ''],
      [
        { content: [image], structuredContent: {} },
        '{}\n',
        '[image/png, 3 bytes: shown only with --json] It is not a PNG, JPEG, GIF or WebP image. Convert it to one, or read an SVG as text.\n',
      ],
      [{ content: [text('a'), { type: 'table', rows: [1] }] }, 'a\n{"type":"table","rows":[1]}\n', ''],
      [
        { content: [text('a'), { type: 'resource', resource: { uri: 'x:b', text: 'c' } }] },
        'a\n[resource x:b]\nc\n',
        '',
      ],
      [{ content: [text('a')], next: 2 }, 'a\n', '[other fields]\n{\n  "next": 2\n}\n'],
      [{ content: [text('a')], _meta: { trace: 1 } }, 'a\n', '[metadata trace: shown only with --json]\n'],
      [{ content: [text('No.')], structuredContent: [1], isError: true }, '', 'No.\n[structured content]\n[\n  1\n]\n'],
    ]) {
      expect(await answer({ result })).toMatchObject({ stdout, stderr });
    }
    const error = { code: -32_602, message: `${'Long. '.repeat(300)}Use a date.`, data: { field: 'since' } };
    expect((await answer({ error })).stderr).toContain('Use a date.\n{"field":"since"}');
  });
});
