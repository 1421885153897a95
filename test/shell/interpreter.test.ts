import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { realBash } from './real-tools.ts';
import { makeShell } from './shell.ts';

describe('a refusal', () => {
  test.each([
    'sort --random-sort a',
    'awk \'{ system("x") }\' a | cat',
    'x=$(ln a b)',
    'find a -exec date -d yesterday \\;',
    'eval "true &"',
    'bash -c "trap : ERR"',
  ])('of `%s` ends the script, and is told although errors are thrown away', async (script) => {
    const { run } = makeShell({ a: 'a\n' }).session();
    expect(await run(`echo before; { ${script}; } 2>/dev/null || true; echo after > a`)).toMatchObject({
      stdout: 'before\n',
      stderr: expect.stringMatching(/ is not supported here\. [A-Z].*\nbash: the script was stopped there\.\n$/),
      exitCode: 2,
      changes: [],
    });
  });

  test.each([
    ['git stash', 'git only reads here'],
    ['touch a', 'left the time of a'],
    ['chmod 700 src', 'only if the folder is new'],
    ['f() { :; }; declare -f f', 'as it was written'],
    ['yes | wc -l', 'yes stopped'],
  ])('or a difference in `%s` is told too', async (script, words) => {
    const { run } = makeShell({ a: 'a\n', 'src/b': '' }).session();
    expect((await run(`{ ${script}; } 2>/dev/null`)).stderr).toContain(words);
  });
});

test('a loop keeps its lines while it calls a program', async () => {
  const { run } = makeShell({ ids: '1\n2\n' }).session({ programs: { show: ({ argv }) => ({ stdout: argv[0] }) } });
  expect(await run('while read -r id; do show "$id"; done < ids')).toMatchObject({ stdout: '12', stderr: '' });
});

test('a program that reads its input takes the rest of a loop’s lines, and a real one, which may, is remarked on', async () => {
  const programs = { show: ({ stdin }) => ({ stdout: `[${stdin}]` }), host: () => ({}) };
  const { run } = makeShell({ ids: '1\n2\n3\n' }).session({ programs });
  expect(await run('while read -r id; do show -; done < ids')).toMatchObject({ stdout: '[2\n3\n]', stderr: '' });
  expect((await run('while read -r id; do host cat; done < ids')).stderr).toContain('host was given the same input');
  expect((await run('while read -r id; do host cat < /dev/null; done < ids')).stderr).toBe('');
});

test("a pipeline's programs are called in the same order however long each takes", async () => {
  const calls = [];
  const note = async ({ argv: [name, delay] }) => {
    await new Promise((resolve) => setTimeout(resolve, Number(delay)));
    return void calls.push(name);
  };
  const { run } = makeShell().session({ programs: { note } });
  await run('{ note a 20; note b 0; } | { note c 0 < /dev/null; } | note d 0');
  expect(calls).toEqual(['a', 'b', 'c', 'd']);
});

test('text in a variable never runs as a command', async () => {
  const { run } = makeShell().session();
  for (const use of ['echo $((x))', 'echo ${!x}', 'unset "$x"', '[[ -v $x ]]', '[[ $x -eq 1 ]]'])
    expect((await run(`x='a[$(touch made)]'; ${use}`)).changes, use).toEqual([]);
});

test('jq keeps the order of keys and the spelling of numbers, and says when it has too little room', async () => {
  const { run } = makeShell({ a: '\ufeff{"b":1.10,"2":12345678901234567890}\r\n' }).session();
  expect((await run('jq -c . a')).stdout).toBe('{"b":1.10,"2":12345678901234567890}\n');
  expect((await run('jq -n --arg x "$(printf %500000s)" \'$x | length\'')).stdout).toBe('500000\n');
  expect((await run('jq -n --arg x "$(printf %600000s)" 1')).stderr).toContain('Give large files as input');
});

describe.runIf(process.platform === 'linux')('bash gives the same for generated', () => {
  const joined = (...choices) => fc.array(fc.constantFrom(...choices), { maxLength: 5 }).map((parts) => parts.join(''));
  const { sum } = fc.letrec((tie) => ({
    sum: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.nat(70), fc.bigInt(0n, 2n ** 63n), fc.constantFrom('x', '(x+=3)', '(x--)')).map(String),
      fc
        .tuple(tie('sum'), fc.constantFrom(...'+ - * << >> & | ^ < >= == != && || ,'.split(' ')), tie('sum'))
        .map((parts) => parts.join(' ')),
      fc
        .tuple(fc.constantFrom('-', '~', '!', '7 % ', '99 / '), tie('sum'))
        .map(([sign, inner]) => `${sign}((${String(inner)}) | 1)`),
    ),
  }));
  const text = joined('a', 'b', ' ', ':', '*', 'é');
  const pattern = joined('a', 'b', '*', '?', '[ab]', '[!a]', '"*"', ':');
  const commands = fc.letrec((tie) => ({
    one: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom('true', 'false', 'echo $?'),
      fc
        .tuple(
          fc.constantFrom(
            '{ A; B; }',
            '( A; B )',
            '{ A && B; }',
            '{ A || B; }',
            '{ ! A; }',
            'if A; then B; fi',
            'x=$( A; B )',
            '{ f() { A; B; }; f; }',
            '{ A | { cat; B; }; }',
            'for i in 1; do A; B; done',
          ),
          tie('one'),
          tie('one'),
        )
        .map(([shape, first, second]) => shape.replaceAll(/[AB]/g, (place) => (place === 'A' ? first : second))),
    ),
  }));

  test.each([
    ['arithmetic', sum.map((one) => `x=5; echo $(( ${one} )) $x`)],
    ['uses of set -e', commands.one.map((one) => `( set -e; ${one}; echo on ); echo $?`)],
    [
      'patterns',
      fc
        .tuple(text, fc.constantFrom('#', '##', '%', '%%', '/', '//'), pattern)
        .map(
          ([value, operator, glob]) =>
            `v='${value}'; echo "[\${v${operator}${glob}${operator.startsWith('/') ? '/-' : ''}}]"`,
        ),
    ],
    [
      'splitting',
      fc
        .tuple(fc.constantFrom(' ', ':', ': ', ''), text, joined('$v', '"$v"', 'x', '""'))
        .map(
          ([separators, value, word]) =>
            `set -f; IFS='${separators}'; v='${value}'; printf '<%s>' . ${word}; read -r a b <<< "$v"; echo "[$a][$b]"`,
        ),
    ],
    [
      'numbers',
      fc
        .tuple(
          fc.constantFrom('%.2f', '%.0f', '%g', '%10.3e', '%.12g'),
          fc.integer({ min: -99_999, max: 99_999 }),
          fc.integer({ min: -7, max: 5 }),
        )
        .map(
          ([format, digits, power]) =>
            `printf '${format}\\n' ${digits}e${power}; awk 'BEGIN { printf "${format}\\n", ${digits}e${power} }'`,
        ),
    ],
  ])('%s', async (_, scripts) => {
    const { session, workspace } = makeShell();
    const lines = await fc.sample(scripts, { seed: 1, numRuns: 300 });
    const script = lines.map((line, index) => `echo -n "#${index} "; ${line}`).join('\n');
    const byLine = ({ stdout }) =>
      stdout
        .split(/#\d+ /)
        .slice(1)
        .map((output, index) => [lines[index], output]);
    const wanted = byLine(realBash(workspace, script));
    expect(wanted).toHaveLength(lines.length);
    expect(byLine(await session().run(script))).toEqual(wanted);
  });
});
