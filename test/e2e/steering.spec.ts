import { invoke } from '../support/app.ts';
import { makeRepository } from '../support/folders.ts';
import { handIn, leaderRequests, roundOf, team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, checkpoint, expect, expectAccessible, requestRun, runStatus, test } from './window.ts';

const FILES = workflowFiles('change', [
  { id: 'plan', type: 'discovery' },
  { id: 'build', over: 'each(plan.work_items)', title: '{{item.title}}', brief: '{{item.goal}}' },
  { id: 'check', type: 'checks', over: 'all(plan.checks)' },
  { id: 'review', brief: '{{state.plan.work_items}}' },
]);
const item = (id, title, goal, dependencies = []) => ({
  id,
  title,
  goal,
  files: [`src/${id}.js`],
  dependencies,
  mutation: true,
});
const work_items = [
  item('total', 'Sum the prices', 'Make `total` add up the prices, in cents, and give 0 for an empty basket.'),
  item('format', 'Show dollars', 'Make `format` give dollars with two decimals.', ['total']),
  item('basket', 'Use both in the basket', 'Show the total under the list.', ['format']),
  item('logger', 'Rewrite the logger', 'Move to structured logs.'),
];

test('a checkpoint is edited, and what is typed outlasts a reload and a decision made elsewhere', async ({
  onEnd,
  serve,
  launch,
}) => {
  const server = await serve(
    team({ plan: () => handIn({ scope: 'Prices.', evidence: [], unknowns: [], work_items, checks: ['npm run e2e'] }) }),
  );
  const workspace = makeRepository(onEnd, FILES);
  const { page } = await launch({ workspace, env: server.env });
  const review = await requestRun(page, 'change');
  for (const round of ['plan', 'build']) await review.getByRole('checkbox', { name: round }).check();
  await expect(review).toContainText('You decide after plan, build');
  await page.screenshot({ path: test.info().outputPath('review.png') });
  await button(review, 'Approve round 1').click();

  const card = (name) => checkpoint(page).getByRole('listitem', { name });
  await expect(card('Show dollars')).toContainText(/two decimals.*src\/format\.js.*total/);
  await page.screenshot({ path: test.info().outputPath('plan.png') });
  await button(card('Rewrite the logger'), 'Drop').click();
  for (const name of ['Sum the prices', 'Show dollars']) await card(name).getByRole('checkbox').check();
  await button(page, 'Merge ticked').click();
  await button(page, 'Add an item').click();
  await page.getByRole('textbox', { name: 'title' }).fill('Document it');
  await button(page, 'Remove npm run e2e').click();
  await page.getByLabel('Note').fill('Prices are in cents.');
  await page.getByLabel('Reason').fill('The logger can wait');
  await button(checkpoint(page), 'Continue').click();
  await expect(page.getByRole('alert')).toContainText('("Document it") needs its goal');
  await expectAccessible(page);
  await page.screenshot({ path: test.info().outputPath('edited.png') });

  await page.reload();
  await button(card('Document it'), 'Edit').click();
  await page.getByRole('textbox', { name: 'goal' }).pressSequentially('Say how ');
  await page.keyboard.type('it rounds.');
  await button(checkpoint(page), 'Continue').click();
  await expect(checkpoint(page)).toContainText('Next: review');
  const briefs = (round) =>
    leaderRequests(server).flatMap((request) => (roundOf(request) === round ? request.messages[0].text : []));
  expect(briefs('build')).toEqual(Array(3).fill(expect.stringContaining('Prices are in cents.')));
  expect(briefs('build').join()).toContain('Say how it rounds.');

  await page.getByLabel('Note').fill('Look at negative totals.');
  const [{ id: runId }] = await invoke(page, 'runs.list', { workspace, limit: 1 });
  await invoke(page, 'runs.decide', { runId, revision: 2, action: 'continue', reason: '' });
  await expect(runStatus(page)).toHaveText('completed');
  await expect(page.getByText('note Look at negative totals.')).toBeVisible();
  await expect(
    page.locator('.notice').getByText(/"Rewrite the logger" was dropped.*"npm run e2e".*was removed/),
  ).toBeVisible();
  expect(briefs('review')[0]).toMatch(/Sum the prices; Show dollars.*"dependencies":\["total"\].*Document it/);
  await page.getByRole('tab', { name: 'Decisions' }).click();
  await expect(page.getByRole('list', { name: 'Decisions' })).toContainText(/You: The logger can wait.*Merged "Sum/);
  await expectAccessible(page);
  await page.screenshot({ path: test.info().outputPath('ended.png') });
});
