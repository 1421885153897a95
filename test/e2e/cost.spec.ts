import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeFiles } from '../support/folders.ts';
import { admiral, isAdmiral } from '../support/team.ts';
import { releaseRepository } from './scripted-team.ts';
import { button, conversation, expect, expectAccessible, goTo, requestRun, runStatus, send, test } from './window.ts';

const meter = (page, name) => page.getByRole('group', { name, exact: true });

/** A leader's call costs $0.30, and one of Admiral's $0.03. */
function respond(request) {
  if (!isAdmiral(request)) return { text: 'Nothing blocks it.', usage: { input: 100_000, output: 0 } };
  const reply =
    request.last.text === 'Again'
      ? { scripts: ['workflow run release-review --arg target=next'] }
      : { text: admiral(request) };
  return { ...reply, usage: { input: 10_000, output: 0 } };
}

test('the review keeps its limits and Hold until it is decided, and a run shows its whole cost', async ({
  onEnd,
  serve,
  launch,
}) => {
  const { page } = await launch({ workspace: releaseRepository(onEnd), env: (await serve(respond)).env });
  const review = await requestRun(page, 'release-review', { target: 'candidate' });
  const expectKept = async () => {
    await expect(review.getByLabel('Cost limit')).toHaveValue('3');
    await expect(review.getByLabel('Hold at each checkpoint')).toBeChecked();
  };
  await review.getByLabel('Cost limit').fill('3');
  await review.getByLabel('Hold at each checkpoint').check();
  await page.mouse.click(5, 5);
  await expectKept();

  await button(review, 'Rehearse').click();
  await expect(runStatus(page)).toHaveText('completed');
  await page.reload();
  await goTo(page, 'Needs you');
  await button(page.getByRole('main'), 'Review').first().click();
  await expectKept();
  await button(review, 'Approve round 1').click();
  await goTo(page, 'Runs');
  await page.getByRole('button', { name: /\$0\.33 \(Admiral \$0\.03\)/ }).click();
  await expect(meter(page, 'Cost')).toContainText('$0.33 / $3.00');
  await expect(meter(page, 'Their tokens')).toBeHidden();

  await test.step('a second run needs something left, and shows its own figures', async () => {
    await send(page, 'Again');
    await button(conversation(page), 'Review').last().click();
    await review.getByLabel('Cost limit').fill('0.30');
    await button(review, 'Approve round 1').click();
    await expect(review.getByRole('alert')).toContainText('The cost limit has $0.00 left');
    await review.getByLabel('Cost limit').fill('3');
    await button(review, 'Approve round 1').click();
    await expect(meter(page, 'Cost')).toContainText(/\$0\.36.*\$2\.31 left of \$3\.00/);
    await expectAccessible(page);
  });

  await test.step('a double click on starting afresh makes one run', async () => {
    await button(page, 'Start it afresh…').dblclick();
    await button(review, 'Decline').click();
    await goTo(page, 'Runs');
    await expect(page.getByRole('list', { name: 'Runs' }).getByRole('listitem')).toHaveCount(4);
  });
});

test('saving a hosted model that the price list lacks asks for its prices', async ({ onEnd, home, serve, launch }) => {
  const server = await serve(respond);
  const { page } = await launch({ workspace: releaseRepository(onEnd) });
  await page.getByLabel('Compatible URL').check();
  await page.getByLabel('Base URL').fill(server.url);
  await page.getByLabel('Model', { exact: true }).fill('claude-unheard-of-9');
  await button(page, 'Save model').click();
  await expect(page.getByRole('dialog')).toContainText('$15.00 for input and $75.00 for output');
  await expectAccessible(page);
  await button(page, 'Use the assumed price').click();

  const review = await requestRun(page, 'release-review', { target: 'candidate' });
  await expect(review).toContainText('The price of claude-unheard-of-9 is assumed');
  await button(review, 'Approve round 1').click();
  await expect(meter(page, 'Cost')).toContainText(/\$1\.65 \/ \$25\.00.*at an assumed price/);
  await page.getByTitle('Spend by day and model').click();
  await expect(page.locator('.spend-total')).toHaveText('$1.65 assumed');

  await goTo(page, 'Settings');
  await expect(page.getByText('price assumed')).toBeVisible();
  await button(page, 'Set prices').click();
  await page.getByLabel('Input price').fill('$2.50');
  await button(page, 'Save prices').click();
  await expect(page.getByRole('alert')).toContainText('Output price cannot be ""');
  await page.getByLabel('Output price').fill('10');
  await button(page, 'Save prices').click();
  await expect(page.getByText('price assumed')).toBeHidden();
  const { models } = JSON.parse(readFileSync(join(home, 'settings.json'), 'utf8'));
  expect(models[0].prices).toEqual({ input: 2.5, output: 10 });
});

test('a local model without prices states its token limit in place of a cost limit', async ({
  onEnd,
  serve,
  launch,
}) => {
  const { app, page } = await launch({
    workspace: releaseRepository(onEnd),
    env: (await serve(respond, { priced: false })).env,
  });
  const review = await requestRun(page, 'release-review', { target: 'candidate' });
  await expect(review).toContainText('Leaders stop at 640M tokens');
  await button(review, 'Approve round 1').click();
  await expect(runStatus(page)).toHaveText('completed');
  await expect(meter(page, 'Their tokens')).toContainText('/ 640M');
  await expect(meter(page, 'Cost')).toBeHidden();

  await test.step('the smallest window cuts no name short, and breaks no tab', async () => {
    await app.evaluate(({ BrowserWindow }) => BrowserWindow.getAllWindows()[0].setContentSize(900, 560));
    await expect.poll(() => page.evaluate(() => innerWidth)).toBe(900);
    const name = conversation(page).getByRole('heading', { name: 'Admiral' });
    await expect.poll(() => name.evaluate((heading) => heading.scrollWidth - heading.clientWidth)).toBe(0);
    expect((await page.getByRole('tablist', { name: 'Run' }).boundingBox()).height).toBeLessThan(35);
  });
});

test('a review that an assumed price makes too dear takes the real prices in place', async ({
  onEnd,
  home,
  serve,
  launch,
}) => {
  const { url } = await serve(respond);
  const models = [{ id: 'gpt-9-unheard-of', api_type: 'openai-responses', base_url: url, max_tokens: 32_000 }];
  writeFiles(home, { 'settings.json': JSON.stringify({ models }) });
  const { page } = await launch({ workspace: releaseRepository(onEnd) });
  const review = await requestRun(page, 'release-review', { target: 'candidate' });
  await button(review, 'Approve round 1').click();
  await expect(review).toContainText('Nothing was started');

  await button(review, 'Set prices').click();
  await page.getByLabel('Input price').fill('3');
  await page.getByLabel('Output price').fill('15');
  await button(page, 'Save prices').click();
  await expect(review).not.toContainText(/assumed|Nothing was started/);
  await button(review, 'Approve round 1').click();
  await expect(meter(page, 'Cost')).toContainText('$0.33 / $25.00');
});
