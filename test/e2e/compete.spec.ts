import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { competeTeam, SLUG_PROJECT, THREE_MODELS } from '../support/contest.ts';
import { makeRepository } from '../support/folders.ts';
import { admiral } from '../support/team.ts';
import { button, expect, expectAccessible, pane, requestRun, runStatus, test } from './window.ts';

test('compete runs the models chosen in the review, and the person overrules the judge', async ({
  onEnd,
  serve,
  launch,
}, testInfo) => {
  const workspace = makeRepository(onEnd, SLUG_PROJECT);
  const server = await serve(competeTeam(admiral));
  const { page } = await launch({ workspace, env: { ...server.env, ...THREE_MODELS } });

  const review = await requestRun(page, 'compete', { goal: 'Turn the spaces of a slug into dashes' });
  for (const [name, value] of [
    ['Model of attempt 2', 'medium'],
    ['Model of attempt 3', 'large'],
    ['Effort of judge', 'high'],
  ]) {
    await review.getByLabel(name).selectOption(value);
    await expect(review.getByLabel(name)).toHaveValue(value);
  }
  await page.keyboard.press('Escape');
  await button(page.getByTestId('main'), 'Review').click();
  await expect(review.getByLabel('Model of attempt 3')).toHaveValue('large');
  await expectAccessible(page);
  await page.screenshot({ path: testInfo.outputPath('review.png') });
  await button(review, 'Approve round 1').click();
  await button(page, 'Allow for this run').first().click();

  await expect(runStatus(page)).toHaveText('completed', { timeout: 60_000 });
  const [first, second, third] = [1, 2, 3].map((number) => pane(page, `Attempt (${number}/3)`));
  await expect(first).toContainText(/small[^]*\$[^]*failed/i);
  await expect(second).toContainText(/picked[^]*medium · the judge’s choice[^]*passed[^]*split/i);
  await expect(third).toContainText(/large[^]*2 files[^]*passed/i);
  expect(server.requests.find(({ last }) => last.text.includes('You are judging')).body.reasoning_effort).toBe('high');

  await button(third, 'Pick Attempt (3/3)').click();
  await expect(third).toContainText(/picked[^]*your choice/);
  await expect(second).toContainText('the judge’s choice');
  await expectAccessible(page);
  await page.screenshot({ path: testInfo.outputPath('attempts.png') });
  expect(existsSync(join(workspace, 'NOTES.md'))).toBe(false);

  await button(first, 'Read the whole diff').click();
  await expect(page.getByTestId('main')).toContainText('is an attempt');
  await page.screenshot({ path: testInfo.outputPath('whole.png') });
  await expect(page.getByRole('button', { name: /^(Apply|Discard) (all|file)/ })).toHaveCount(0);
  await page.getByRole('button', { name: /2 files changed/ }).click();
  await expect(page.getByTestId('main').getByText('The checks passed')).toBeVisible();
  await button(page, 'Apply all').click();
  await expect(button(page, 'Undo')).toBeVisible();
  expect(readFileSync(join(workspace, 'slug.js'), 'utf8')).toContain('replaceAll');
  expect(existsSync(join(workspace, 'NOTES.md'))).toBe(true);
});
