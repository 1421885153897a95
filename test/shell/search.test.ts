import { readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import * as fc from 'fast-check';
import { expect, onTestFinished, test, vi } from 'vitest';
import { translatePattern } from '../../src/main/tools/shell/portable/grep/grep.ts';
import { processesIn } from '../crashes/processes.ts';
import { makeFolder } from '../support/folders.ts';
import { differences, realBash, setUp } from './real-tools.ts';
import { makeShell } from './shell.ts';

const FILES = {
  '.git/info/exclude': 'local.txt\n',
  '.github/ci.yml': 'needle\n',
  '.gitignore': 'dist/\n*.log\n',
  'app/[id] é.tsx': 'hay\nneedle École\n',
  'dist/out.js': 'needle\n',
  'docs/bom.md': '\uFEFFneedle\r\nhay\r\n',
  'gone/a.ts': 'needle\n',
  'logo.png': 'needle\0',
  'src/a.ts': 'one\nneedle(1)\nthree\nfour\nfive\nneedle + needle',
  'src/edited.ts': 'needle before\n',
  'src/z.py': 'a{2} a|b aa\nneedle\n',
  'src-x/b.ts': 'needle\n',
};
const EDITS = `echo 'needle after' > src/edited.ts; rm -r gone; echo needle > gone; mkdir new
  for file in new/n.ts src/m.ts src/run.log dist/more.js local.txt .hidden; do echo 'a needle' > $file; done`;

async function makeTwins() {
  const { session, workspace } = makeShell(FILES);
  const twin = makeFolder(onTestFinished, FILES);
  for (const folder of [workspace, twin]) symlinkSync('../src', join(folder, 'app/link'));
  const lower = session();
  await lower.run(EDITS);
  setUp(twin, EDITS);
  return { twin, ...session({ parentId: lower.view.layerId }) };
}

test('rg prints what ripgrep prints on the merged tree', async () => {
  const { run, twin } = await makeTwins();
  const lines = String.raw`
    rg --sort path needle
    rg --sort path -nC1 needle src ./app/ new
    rg --sortr path -c --include-zero after .
    rg --sort path --heading -n -A1 needle src
    rg --sort path -uu -l needle
    rg --sort path --files -g 'src/*.ts' -g '!m.*'
    rg --sort path --files-without-match -tts after
    rg --sort path --vimgrep -i 'école|\+'
    cd new; rg --sort path needle .. -g '*.ts'
    cd src; rg --sort path -o 'needle (\w+)' -r '<$1>'
    rg -j1 -U 'one\nneedle' src/a.ts src/edited.ts
    rg needle logo.png
    rg --sort path -0l needle app/link
    rg needle missing src/m.ts
    rg -q needle missing src/m.ts
    rg '(' src
    echo 'a needle' | rg -n needle
    true | rg needle
    echo after | xargs rg
    echo again > src/a.ts; rm src/m.ts; rg --sort path 'again|needle' src
    echo 'src-x' >> .gitignore; rg --sort path -l needle
    echo '*.py' > .gitignore; rg --sort path -l needle`;
  expect(await differences(run, twin, lines)).toEqual([]);
});

test('grep prints what GNU grep prints on the merged tree', async () => {
  const { run, twin } = await makeTwins();
  const lines = String.raw`
    grep -rn needle | sort
    grep -Rl needle app | sort
    grep -rlI --exclude-dir={dist,.github} --exclude='*.ts' needle . | sort
    grep -rc --include '*.ts' 'after\|(1)' . | sort
    grep -rL after src | sort
    grep -n -1 needle src/a.ts src/edited.ts
    grep -HB1 -h needle 'app/[id] é.tsx'
    grep needle logo.png 2>&1
    grep -a needle logo.png docs/bom.md
    grep -ow '[[:upper:]][[:alpha:]]*' app/*.tsx
    grep -o 'a{2}\|a|b\|x*' src/z.py; egrep -o 'a{2}' src/z.py; fgrep -c 'a|b' src/z.py
    grep -E '\<(t)hre\w|(e)\2' src/a.ts
    grep -Pzo 'one\n\Kneedle' src/a.ts
    printf 'one\nfour\n' | grep -vxf - src/a.ts
    grep -f /dev/null src/a.ts
    grep -Ff <(echo four) <(cat src/a.ts)
    echo hay | grep -c hay - src/a.ts
    echo -n | grep -c -- -x
    grep needle missing src dist/out.js
    grep -rE '(' .`;
  expect(await differences(run, twin, lines)).toEqual([]);
});

test("grep's basic and extended expressions match the same lines once translated", async () => {
  const lines = ['', 'a', 'aa', 'ab', 'b', 'a+', 'a|b', '(a)', 'a{2}', '*a', 'a^b', 'a$', 'a\\', ']', '-', 'é'];
  const folder = makeFolder(onTestFinished, { lines: `${lines.join('\n')}\n` });
  const pieces =
    String.raw`a b . a* a+ a\+ b? b\? | \| (a|b) \(a\) a{2} a\{2\} a{,1} \. [\] []a] [^a-] [[:alpha:]]`.split(' ');
  const middle = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 3 });
  const property = fc.property(
    fc.constantFrom('', '^'),
    middle,
    fc.constantFrom('', '$'),
    fc.boolean(),
    (start, parts, end, extended) => {
      const pattern = start + parts.join('') + end;
      const matches = (tool, ...args) => realBash(folder, `'${tool}' -n '${args.join("' '")}' lines`).stdout;
      expect(matches(rgPath, '--engine=auto', '-e', translatePattern(pattern, extended))).toBe(
        matches('grep', extended ? '-E' : '-G', '-e', pattern),
      );
    },
  );
  await fc.assert(property, { seed: 4, numRuns: 60 });
});

test('/tmp and a mount are searched when named, and a search of the workspace leaves the mount alone', async () => {
  const read = vi.fn<() => Promise<Buffer>>(async () => Buffer.from('needle far away\n'));
  const mounts = [
    { path: '/workspace/mcp/docs', source: 'docs', list: async () => [{ path: 'a/b.md', size: undefined, read }] },
  ];
  const { run } = makeShell({ near: 'needle\n' }).session({ mounts });
  expect((await run('mkdir /tmp/t; echo needle > /tmp/t/x; rg needle /')).stdout).toBe(
    '/tmp/t/x:needle\n/workspace/near:needle\n',
  );
  expect(read).not.toHaveBeenCalled();
  expect(
    (await run('rg -l far mcp; grep -rl far mcp/docs; grep -c far mcp/docs/a/b.md; cd mcp/docs; rg -l far')).stdout,
  ).toBe('mcp/docs/a/b.md\nmcp/docs/a/b.md\n1\na/b.md\n');
});

test('endless output is refused, and a cancelled search leaves no process or scratch folder', async () => {
  const { session, pool } = makeShell({ long: `${'a'.repeat(40)}!\n`.repeat(400_000) });
  const scratch = makeFolder(onTestFinished);
  vi.stubEnv('TMPDIR', scratch);
  onTestFinished(() => vi.unstubAllEnvs());
  const { run } = session();
  expect(await run('rg -o a long')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('passed 64 MiB') });

  const searches = () => processesIn({ home: '/', workspace: '/' }).filter(({ line }) => line.includes('(a|aa){1,18}'));
  const cancel = new AbortController();
  const running = run(String.raw`echo a > /tmp/a; rg -cP '^(a|aa){1,18}\1(?!.*!)' /tmp/a long`, {
    signal: cancel.signal,
  });
  await vi.waitUntil(() => searches().length > 0, { timeout: 20_000 });
  expect(readdirSync(scratch)).toHaveLength(1);
  cancel.abort(new Error('Cancelled'));
  await expect(running).rejects.toThrow('Cancelled');
  expect(searches()).toEqual([]);
  await pool.close();
  expect(readdirSync(scratch)).toEqual([]);
});
