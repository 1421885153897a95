import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { bytesOfText, textOfBytes } from '../../src/main/tools/shell/lossless-text.ts';
import { makeShell } from './shell.ts';

const SAMPLES = {
  accents: Buffer.from('café x\n日本語 😀\n'),
  'latin-1-range': Buffer.from('é x\n'),
  'latin-1': Buffer.from('café x\n', 'latin1'),
  'byte-order-mark': Buffer.from('\ufeffone x\r\ntwo\r\n'),
  binary: Buffer.from([2, 1, 0xff, 0xfe, 0x80, 0x0a, 0x78, 0xc8, 0x0a]),
};

describe('bytes', () => {
  test('any bytes come back from text unchanged', async () => {
    await fc.assert(
      fc.property(fc.uint8Array(), (bytes) => {
        expect(bytesOfText(textOfBytes(Buffer.from(bytes)))).toEqual(Buffer.from(bytes));
      }),
      { seed: 1 },
    );
  });

  test('a stray byte costs that byte alone', async () => {
    await fc.assert(
      fc.property(fc.string({ unit: 'binary' }), fc.integer({ min: 0x80, max: 0xff }), (text, stray) => {
        const bytes = Buffer.concat([Buffer.from(text), Buffer.of(stray), Buffer.from(text)]);
        expect(textOfBytes(bytes).toWellFormed()).toBe(`${text}\ufffd${text}`);
      }),
      { seed: 1 },
    );
    const { run } = makeShell({ zh: '你好世界\n' }).session({ programs: { back: ({ stdin }) => ({ stdout: stdin }) } });
    for (const reader of ['', '| cat', '| grep -a .', '| sed s/x/y/', '| awk 1', '| back', '>&2'])
      expect(await run(`{ head -c 7 zh; cat zh; } ${reader}`), reader).toMatchObject({
        [reader === '>&2' ? 'stderr' : 'stdout']: '你好\ufffd你好世界\n',
      });
  });

  test.each(Object.keys(SAMPLES))('%s content survives pipes, redirects and editing', async (name) => {
    const copies = [
      'cat in > out',
      'cat < in | cat | tee out > /dev/null',
      '{ cat in; } > out',
      'f() { cat; }; for file in in; do f < $file; done | (cat) > out',
      'gzip -c in | base64 | base64 -d | gunzip > out',
      'echo in | xargs cat > out',
      'cp in out; sed -i s/x/y/ out; sed -i s/y/x/ out',
      'cat in | tr x y | sed s/y/x/ | awk 1 > out',
      'while IFS= read -r line; do echo "$line"; done < in > out',
      'while IFS= read -r line <&3; do echo "$line"; done 3< in > out',
      'echo "$(cat in)" > out',
    ];
    const { run } = makeShell({ in: SAMPLES[name] }).session();
    for (const script of copies) {
      const { changes } = await run(script);
      expect(Buffer.from(changes[0].version.content), script).toEqual(SAMPLES[name]);
      await run('rm out');
    }
  });

  test('accents survive every way of reading into a variable', async () => {
    const { run } = makeShell({ 'é.txt': 'ü\n' }).session();
    const { stdout } = await run(`mapfile -t a < é.txt; read -ra b <<< ö; read c 3<<< à <&3; read d 3<<END <&3
ñ
END
ls | while read name; do echo "ç \${a[0]} \${b[0]} $c $d $(cat "$name")"; done`);
    expect(stdout).toBe('ç ü ö à ñ ü\n');
  });
});

test('an edited or overwritten script stays executable', async () => {
  const { session, workspace } = makeShell({ 'run.sh': 'echo one\n' });
  chmodSync(join(workspace, 'run.sh'), 0o755);
  const script = 'sed -i s/one/two/ run.sh; ./run.sh; echo "echo three" > /tmp/new; cp /tmp/new run.sh; ./run.sh';
  expect((await session().run(script)).stdout).toBe('two\nthree\n');
});
