import { spawnSync } from 'node:child_process';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { findDifferences, isOnlyAnswer, normalFormat } from '../../../src/main/tools/shell/differences.ts';
import { makeFolder, writeFiles } from '../../support/folders.ts';
import { makeComparison, openPortableShell, REMARKED, SUITES } from './comparison.ts';
import REFUSED from './refused-cases.json' with { type: 'json' };

/** It names what the shell will not do, and goes on to say what to do. */
const REFUSAL = /^\w+: .*(?: here(?: \(.*\))?|command not found)\. [A-Z].+$/m;

/** jq 1.6 has other exit codes for bad input than the jq that the shell carries. */
const hasOldJq = /^jq-1\.[0-6]\b/.test(String(spawnSync('bash', ['-c', 'jq --version']).stdout));

test('every refused script is one of the cases', () => {
  expect(SUITES.flatMap(({ scripts }) => scripts)).toEqual(expect.arrayContaining(REFUSED));
});

// The right answers come from this machine's bash and GNU tools.
describe.runIf(process.platform === 'linux').each(SUITES)(
  'on $name, the portable shell matches bash or says that it does not',
  (suite) => {
    const cleanUps = [];
    const compare = makeComparison((cleanUp) => cleanUps.unshift(cleanUp), suite, openPortableShell);
    afterAll(async () => {
      for (const cleanUp of cleanUps) await cleanUp();
    });

    test.for(suite.scripts)('%s', async (script, { skip }) => {
      const { bash, shell } = await compare(script);
      if (REFUSED.includes(script)) return expect(shell.stderr).toMatch(REFUSAL);
      if (REMARKED.includes(script)) return expect(shell.stderr).toMatch(/^quarterdeck: .* here\b/m);

      skip(/: (?!nosuch)\S+: command not found/.test(bash.stderr), 'This machine lacks the real tool.');
      skip(hasOldJq && bash.stderr.startsWith('parse error'), "This machine's jq is too old.");
      const [wanted, got] = [bash, shell].map(({ stdout, exitCode, files }) => ({ stdout, exitCode, files }));
      expect(got, shell.stderr).toEqual(wanted);
    });
  },
);

test.runIf(process.platform === 'linux')('a diff that comes with no remark is the one that GNU prints', () => {
  let seed = 1;
  const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;
  const line = () => (below(3) ? `${below(5000)}\n` : ['\n', '\n', '}\n'][below(3)]);
  const pairs = Array.from({ length: 400 }, () => {
    const lines = Array.from({ length: below(40) }, line);
    const share = 2 + below(8);
    const edited = lines.map((old) =>
      below(share) < (old.length > 2 ? 2 : 0) ? [line(), '', old + line()][below(3)] : old,
    );
    return [lines.join(''), edited.join('')];
  });
  const sure = pairs.filter(([one, other]) => isOnlyAnswer(findDifferences(one, other, String), String));
  const cwd = makeFolder(onTestFinished);
  for (const [index, [one, other]] of sure.entries()) writeFiles(cwd, { [`${index}a`]: one, [`${index}b`]: other });
  const script = `for ((n = 0; n < ${sure.length}; n++)); do diff \${n}a \${n}b; echo =; done`;
  expect(sure.length).toBeGreaterThan(pairs.length / 4);
  expect(sure.map(([one, other]) => normalFormat(findDifferences(one, other, String)))).toEqual(
    String(spawnSync('bash', ['-c', script], { cwd }).stdout)
      .split('=\n')
      .slice(0, -1),
  );
});
