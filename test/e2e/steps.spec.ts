import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { makeRepository } from '../support/folders.ts';
import { admiral } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

const SCRIPTS = {
  'Add a flag for colour': 'echo "flag(\'--colour\');" >> cli.js',
  'ROUND work': "sed -i 's/run()/run(flags)/' cli.js; echo 'Use --colour.' > README.md",
  'Also rename that flag': "sed -i 's/--colour/--color/' cli.js README.md",
};

test('a run builds on a conversation, a follow-up on the run, and a step is applied with what it builds on', async ({
  onEnd,
  serve,
  launch,
}, info) => {
  const server = await serve((request) => {
    const script = Object.entries(SCRIPTS).find(([start]) => request.last.text.startsWith(start))?.[1];
    return script ? { scripts: [script] } : admiral(request);
  });
  const files = { 'cli.js': 'run();\n\n', ...workflowFiles('document', [{ id: 'work', profile: 'coder' }]) };
  const workspace = makeRepository(onEnd, files);
  const { page } = await launch({ workspace, env: server.env });
  const steps = page.getByRole('navigation', { name: 'Steps' });
  const diff = page.getByRole('grid', { name: 'Diff' });
  const picture = (name) => page.screenshot({ path: info.outputPath(`${name}.png`) });

  await send(page, 'Add a flag for colour');
  await expect(button(conversation(page), '1 file changed Review')).toBeVisible();
  await goTo(page, 'Workflows');
  await button(page, 'document workspace').click();
  await page.getByRole('checkbox', { name: /Start from the 1 file staged in “Add a flag for colour”/ }).check();
  await picture('launch');
  await button(page, 'Run').click();
  await button(page, 'Approve round 1').click();
  await expect(conversation(page)).toContainText('That is the report.');
  await send(page, 'Also rename that flag');
  await expect(conversation(page)).toContainText(/Also rename that flag[^]*Noted\./);

  await goTo(page, 'Changes');
  await expect(steps.getByRole('listitem')).toHaveText([/Add a flag.*1 file/, /document.*2 files/, /rename.*2 files/]);
  await expect(diff).toContainText('Use --color.');
  await picture('whole');
  await steps.getByRole('button', { name: /document/ }).click();
  await expect(diff).toContainText('Use --colour.');
  await expect(steps).toContainText('Applying it takes step 1 along.');
  await expectAccessible(page);

  await button(page, 'Apply step').click();
  await expect(page.getByRole('alert')).toContainText('This builds on "Add a flag for colour"');
  await picture('step');
  await button(page, 'Apply anyway').click();
  await expect(steps.getByRole('listitem')).toHaveText([/rename.*2 files/]);
  expect(readFileSync(join(workspace, 'cli.js'), 'utf8')).toBe("run(flags);\n\nflag('--colour');\n");
  await picture('applied');
  await button(page, 'Undo').click();
  await expect(steps.getByRole('listitem')).toHaveCount(3);
  expect(readFileSync(join(workspace, 'cli.js'), 'utf8')).toBe(files['cli.js']);
});
