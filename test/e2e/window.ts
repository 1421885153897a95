import { AxeBuilder } from '@axe-core/playwright';
import { test as base, expect } from '@playwright/test';
import { launchApp } from '../support/app.ts';
import { makeHome } from '../support/folders.ts';
import { startModelServer } from '../support/model-server.ts';

export { expect };

export const test = base.extend({
  /** Takes a clean-up. They run last first, so the app is gone before its folders are. */
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  async onEnd({}, use) {
    const cleanUps = [];
    await use((cleanUp) => cleanUps.unshift(cleanUp));
    for (const cleanUp of cleanUps) await cleanUp();
  },

  home: ({ onEnd }, use) => use(makeHome(onEnd)),

  /** Starts a scripted model server, with the environment that makes it the app's model. */
  serve: ({ onEnd }, use) =>
    use(async (respond, { priced = true, ...options } = {}) => {
      const server = await startModelServer(respond, options);
      onEnd(() => server.close());
      const prices = priced ? { input: 3, output: 15 } : undefined;
      const catalog = [{ id: 'test-model', api_type: 'openai-chat-completions', prices }];
      return { ...server, env: { AGENT_MODELS: JSON.stringify(catalog), LLM_BASE_URL: server.url } };
    }),

  /** Launches the app on this test's home. An error that the page throws or logs fails the test. */
  async launch({ home, onEnd }, use) {
    const errors = [];
    await use(async (options = {}) => {
      const launched = await launchApp({ home, ...options });
      onEnd(() => launched.app.close());
      launched.page.on('pageerror', (error) => errors.push(error.message));
      launched.page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
      return launched;
    });
    expect(errors).toEqual([]);
  },
});

export const button = (within, name) => within.getByRole('button', { name, exact: true });
export const composer = (page) => page.getByRole('textbox', { name: 'Message' });
export const conversation = (page) => page.getByRole('region', { name: 'Conversation' });
export const checkpoint = (page) => page.getByRole('region', { name: 'Checkpoint' });
export const pane = (page, name) => page.getByRole('article', { name, exact: true });
export const openPane = (page, name) => pane(page, name).getByRole('button').first().click();
export const runStatus = (page) => page.locator('.run-title .pill').first();

export async function send(page, line) {
  await composer(page).fill(line);
  await composer(page).press('Enter');
}

export function goTo(page, view) {
  return page.getByRole('navigation').getByRole('button', { name: view }).first().click();
}

/** Fills in a workflow's form and presses Run. Gives the review. */
export async function requestRun(page, workflow, args = {}) {
  await goTo(page, 'Workflows');
  await page.getByRole('list', { name: 'Workflows' }).getByRole('button', { name: workflow }).click();
  for (const [name, value] of Object.entries(args)) await page.getByLabel(name, { exact: true }).fill(value);
  await button(page, 'Run').click();
  return page.getByRole('dialog', { name: `Review before running: ${workflow}` });
}

/** Runs axe on what is on screen. The light theme differs only in its colours. */
export async function expectAccessible(page) {
  const checks = {
    light: (axe) => axe.withRules('color-contrast'),
    dark: (axe) => axe.withTags(['wcag2a', 'wcag2aa', 'wcag21a', 'wcag21aa']),
  };
  for (const [colorScheme, check] of Object.entries(checks)) {
    await page.emulateMedia({ colorScheme });
    // Left to itself, it would send and compile all of axe for each check.
    const axeSource = (await page.evaluate(() => 'axe' in window)) ? ';' : undefined;
    // Legacy mode, because Electron cannot open the blank page that axe otherwise finishes in.
    const axe = new AxeBuilder({ page, axeSource }).setLegacyMode().options({ resultTypes: ['violations'] });
    const { violations } = await check(axe).analyze();
    const found = violations.flatMap(({ nodes }) => nodes.map((node) => `${node.html}\n${node.failureSummary}`));
    expect(found, `in the ${colorScheme} theme`).toEqual([]);
  }
}
