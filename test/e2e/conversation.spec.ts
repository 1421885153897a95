import { makeRepository } from '../support/folders.ts';
import { button, composer, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

test('a reply streams while the composer stays live, and a failed turn leaves the session usable', async ({
  onEnd,
  serve,
  launch,
}) => {
  const replies = [
    { reasoning: 'The notes will say.', text: 'I am half way through', hang: true },
    { status: 401, error: 'The key has expired' },
    'Back again.\n\n| A_SETTING_WITH_A_VERY_LONG_NAME | ANOTHER_SETTING_WITH_A_LONG_NAME |\n| - | - |\n| on | off |',
  ];
  const server = await serve(() => replies.shift());
  const { page } = await launch({
    workspace: makeRepository(onEnd, { 'notes.txt': 'ship on Friday\n' }),
    env: server.env,
  });

  await send(page, '/effort hgh');
  await expect(page.getByRole('alert')).toContainText('There is no effort "hgh". Choose one of: auto, off');
  await expect(composer(page)).toHaveValue('/effort hgh');
  await send(page, '/effort high');
  await send(page, 'When do we ship?');
  await expect(conversation(page)).toContainText('I am half way through');
  expect(server.requests[0].body.reasoning_effort).toBe('high');
  await page.getByText('Reasoning', { exact: true }).click();
  await expect(page.getByText('The notes will say.')).toBeVisible();

  await send(page, '$ tr a-z A-Z < notes.txt');
  await expect(conversation(page)).toContainText('SHIP ON FRIDAY');
  await button(page, 'Stop this turn').click();
  await expect(conversation(page)).toContainText('Stopped');
  await expect(conversation(page)).toContainText(/I am half way through\s*Stopped/);

  await send(page, '/effort auto');
  await expect(button(page, 'effort: auto')).toBeVisible();
  await send(page, 'Go on.');
  await expect(conversation(page)).toContainText('The key has expired');
  expect(server.requests[1].body).not.toHaveProperty('reasoning_effort');
  await composer(page).press('ArrowUp');
  await expect(composer(page)).toHaveValue('Go on.');
  await composer(page).fill('/');
  await expectAccessible(page);
  await composer(page).press('Escape');
  await button(page, 'Try again').click();
  await expect(conversation(page)).toContainText('Back again.');
  // Beside a view, the table is wider than its column.
  await goTo(page, 'Inbox');
  await expectAccessible(page);

  await send(page, '/nothing');
  await expect(page.getByRole('alert')).toContainText('There is no /nothing');
  await page.keyboard.press('ControlOrMeta+k');
  await expectAccessible(page);
  await page.keyboard.type('new session');
  await page.keyboard.press('Enter');
  await expect(page.getByRole('heading', { name: 'Ask about this workspace' })).toBeVisible();
  await expect(composer(page)).toBeFocused();
  await expect(page.getByRole('alert')).toHaveCount(0);
});

test("a model's markup stays text, and its images are not loaded", async ({ onEnd, serve, launch }) => {
  const server = await serve(
    () =>
      `**Bold** pkg/__init__.py <b id="raw">raw</b> ![chart](${server.url}/chart.png) [script](javascript:void(0)) [site](${server.url})`,
  );
  const { page } = await launch({ workspace: makeRepository(onEnd, {}), env: server.env });
  await send(page, 'Show off.');
  const transcript = page.getByRole('log');
  await expect(transcript).toContainText('Bold pkg/__init__.py <b id="raw">raw</b> [image: chart] script site');
  await expect(transcript.locator('img, #raw')).toHaveCount(0);
  await expect(transcript.getByRole('link')).toHaveText(['site']);
});
