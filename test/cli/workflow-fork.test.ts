import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { atTerminal, listedRuns, quarterdeck } from '../support/command-line.ts';
import { openDeck } from '../support/deck.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const write = ({ last }) =>
  last.role === 'user' ? { scripts: [`echo ${/SAY (\S+)/.exec(last.text)[1]} >> words.txt`] } : 'Done.';

test('a run is forked with a new brief at a terminal, held, and compared with the original', async () => {
  const rounds = ['one', 'two', 'three'].map((id) => ({ id, profile: 'coder', brief: `SAY ${id}` }));
  const deck = await openDeck(team({ one: write, two: write, three: write }), {
    files: workflowFiles('count', rounds),
  });
  const { id } = await deck.run('count');
  await deck.close();
  writeFileSync(join(deck.workspace, 'new brief.md'), '\uFEFFROUND two\r\nSAY zwölf\r\n');
  const command = ['workflow', 'fork', id, '--from', 'two', '--brief', `two=${join(deck.workspace, 'new brief.md')}`];
  expect(await quarterdeck(deck, ...command)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('no terminal'),
  });

  const terminal = atTerminal(deck, ...command, '--hold', '--budget-usd', '2.5');
  await terminal.answer('Approve, and start 1 leader?', 'y\n');
  await terminal.answer('Continue to three?', 'y\n');
  const { code, stdout } = await terminal.ended;
  expect(stdout).toMatch(
    /SAY zwölf[^]*A fork of \S+, from two\. It inherits 1 round.*Changed: two \(brief\)[^]*\$2\.50/,
  );
  expect(code).toBe(0);
  const [fork] = await listedRuns(deck);
  expect(stdout).toContain(`quarterdeck workflow compare ${id} ${fork.id}`);

  const printed = async (...argv) => (await quarterdeck(deck, ...argv)).stdout;
  expect(await printed('workflow', 'compare', id, fork.id)).toMatch(
    /B +completed +1 leader +inherited[^]*differ in words\.txt/,
  );
  expect(await printed('workflow', 'compare', id, fork.id, '--diff')).toContain(' one\n-two\n+zwölf\n three\n');
  expect(await printed('changes', 'diff', fork.id, '--round', 'two')).toMatch(/@@\n one\n\+zwölf\n$/);
}, 60_000);
