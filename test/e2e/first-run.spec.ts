import { choosePath } from '../support/app.ts';
import { makeRepository, writeFiles } from '../support/folders.ts';
import { ADAPTER } from '../support/scripted-npm.ts';
import { button, conversation, expect, expectAccessible, goTo, runStatus, test } from './window.ts';

const currentStep = (page) => page.getByRole('list', { name: 'First steps' }).locator('[aria-current=step]');

const KEY = 'sk-the-right-key';

test('a new user opens a folder, gets the key wrong, then right, and talks to the model', async ({
  onEnd,
  serve,
  launch,
}) => {
  const server = await serve(
    ({ system, model }) => (system.includes('connection test') ? { scripts: ['echo ready'] } : `This is ${model}.`),
    { key: KEY, models: ['large-model', 'small-model'] },
  );
  const { app, page, environment } = await launch();
  writeFiles(environment.HOME, { '.claude/settings.json': '{}', '.codex/config.toml': '' });
  const adapter = 'adapters/claude-agent-acp/0.117.1/node_modules/@agentclientprotocol/claude-agent-acp';
  writeFiles(environment.QUARTERDECK_HOME, { [`${adapter}/dist/index.js`]: ADAPTER });
  await expect(page.getByRole('heading', { name: 'Quarterdeck' })).toBeVisible();
  await expect(currentStep(page)).toHaveText('1Open a folder');
  await expectAccessible(page);
  await choosePath(app, makeRepository(onEnd, {}));
  await page.getByRole('button', { name: 'Open a folder' }).click();
  await expect(page.getByRole('list', { name: 'Agents on this machine' })).toContainText('codex-acp 2.14.1');
  await expect(currentStep(page)).toHaveText('2Connect a model');

  await page.getByLabel('Compatible URL').check();
  await page.getByLabel('Base URL').fill(server.url);
  await page.getByLabel('API key').fill('sk-the-wrong-key');
  await button(page, 'List models').click();
  await expect(page.getByRole('alert')).toContainText(/key/);
  await expect(page.getByRole('alert')).not.toContainText('sk-the-wrong-key');

  await page.getByLabel('API key').fill(KEY);
  await page.getByLabel('API key').press('Enter');
  await button(page, 'small-model').click();
  await button(page, 'Test connection').click();
  await expect(page.getByText(/Connected: it answered in .* and called a tool/)).toBeVisible();
  // Chosen outright, so that the test writes to nobody's keychain.
  await page.getByLabel('A private file').check();
  await expectAccessible(page);
  await button(page, 'Save model').click();

  await expect(button(page, 'model: small-model')).toBeVisible();
  await expect(currentStep(page)).toHaveText('3Give a job');
  await page.getByRole('button', { name: 'Explain this project' }).click();
  await expect(conversation(page)).toContainText('This is small-model.');

  await test.step('the saved key serves a second model, until it is changed', async () => {
    await goTo(page, 'Settings');
    await page.getByLabel('Compatible URL').check();
    await page.getByLabel('Base URL').fill(server.url);
    await button(page, 'List models').click();
    await expect(button(page, 'large-model')).toBeVisible();

    await button(page, 'Change the key of small-model').click();
    await page.keyboard.type('sk-another-key');
    await page.getByRole('dialog').getByLabel('A private file').check();
    await expectAccessible(page);
    await button(page, 'Save').click();
    await button(page, 'List models').click();
    await expect(page.getByRole('alert')).toContainText('rejected the API key');
  });

  await test.step('an installed agent is added with no key, and shows its account', async () => {
    await button(page, 'Use Claude Code').click();
    await expect(page.getByRole('list', { name: 'Your models' })).toContainText('Claude Max · me@example.com');
    await expect(button(page, 'Use Claude Code')).toBeHidden();
    await expectAccessible(page);
  });
});

test('with no model at all, the sample rehearses to its end and is marked as a rehearsal', async ({
  home,
  serve,
  launch,
}) => {
  const { app, page } = await launch();
  await page.getByRole('button', { name: 'Try the sample' }).click();
  await expect(runStatus(page)).toHaveText('completed');
  await expect(page.getByRole('tabpanel', { name: 'Outcome' })).toContainText('$0.00');
  for (const place of [page.locator('.run-title'), conversation(page), page.getByRole('list', { name: 'Sessions' })]) {
    await expect(place.getByText('rehearsal', { exact: true })).toBeVisible();
  }
  await expectAccessible(page);
  await goTo(page, 'Runs');
  await expect(page.getByRole('list', { name: 'Runs' })).toContainText('rehearsal');

  await test.step('the first model leads to a new session, not back to the rehearsal', async () => {
    const server = await serve(() => 'Hello.');
    await button(page, 'Connect a model').click();
    await page.getByLabel('Compatible URL').check();
    await page.getByLabel('Base URL').fill(server.url);
    await page.getByLabel('Model', { exact: true }).fill('local-model');
    await button(page, 'Save model').click();
    await expect(button(page, 'model: local-model')).toBeVisible();
    await page.getByRole('button', { name: 'Find bugs' }).click();
    await expect(page.getByRole('dialog', { name: 'Review before running: audit' })).toBeVisible();
    await page.keyboard.press('Escape');
  });

  await test.step('a failure covers nothing, and is left behind with its view', async () => {
    const toast = page.locator('.toasts .notice');
    await choosePath(app, `${home}/missing`);
    await button(page.getByRole('navigation'), 'sample').click();
    await page.getByRole('menuitem', { name: 'Open a folder…' }).click();
    await expect(toast).toContainText('missing');
    const [above, own] = [await page.locator('.status-bar').boundingBox(), await toast.boundingBox()];
    expect(own.y).toBeGreaterThanOrEqual(above.y + above.height);
    await goTo(page, 'Workflows');
    await expect(toast).toBeHidden();
  });
});
