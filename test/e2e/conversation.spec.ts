import { makeRepository } from '../support/folders.ts';
import { png, widthsIn } from '../support/images.ts';
import { button, composer, conversation, expect, expectAccessible, goTo, send, test } from './window.ts';

/** Pastes or drops a file on an element. */
function give(target, how, type, content) {
  return target.evaluate(
    (element, file) => {
      const data = new DataTransfer();
      data.items.add(new File([Uint8Array.fromBase64(file.data)], 'shot', { type: file.type }));
      const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      element.dispatchEvent(file.how === 'paste' ? new ClipboardEvent('paste', init) : new DragEvent('drop', init));
    },
    { how, type, data: Buffer.from(content).toString('base64') },
  );
}

test('a reply streams while the composer stays live, and a failed turn leaves the session usable', async ({
  onEnd,
  serve,
  launch,
}) => {
  const replies = [
    { reasoning: 'The notes will say.', text: 'I am half way through', hang: true },
    { status: 401, error: 'The key has expired' },
    'Back again.\n\n| A_SETTING_WITH_A_VERY_LONG_NAME | ANOTHER_SETTING_WITH_A_LONG_NAME |\n| - | - |\n| on | off |',
    'Shipped.',
  ];
  const server = await serve(() => replies.shift());
  const { page } = await launch({
    workspace: makeRepository(onEnd, {
      'notes.txt': 'ship on Friday\n',
      'CLAUDE.md': 'Be brief. @.env',
      '.env': '',
      'api/AGENTS.md': 'Keep the routes stable.',
      '.claude/skills/ship-it/SKILL.md': '---\ndescription: Prepares a release.\n---\nShip $ARGUMENTS.',
    }),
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

  await send(page, '/shi');
  await expect(composer(page)).toHaveValue('/ship-it ');
  await send(page, '/ship-it v2');
  await expect(conversation(page)).toContainText('Shipped.');
  expect(server.requests.at(-1).last.text).toContain('Ship v2.');
  await send(page, '/context');
  await expect(page.getByRole('row', { name: 'api/ api/AGENTS.md 23 B' })).toBeVisible();
  await expect(page.getByRole('dialog')).toContainText('Left out: .env. It looks like a secret.');
  await expectAccessible(page);
  await page.keyboard.press('Escape');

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

test("a model's markup stays text and its images are not loaded, while the person's are shown and sent", async ({
  onEnd,
  serve,
  launch,
}, { outputDir }) => {
  const server = await serve(
    () =>
      `**Bold** pkg/__init__.py <b id="raw">raw</b> ![chart](${server.url}/chart.png) [script](javascript:void(0)) [site](${server.url})\n\n| Where |\n| - |\n| [the note](note.md:2)<br>and more |`,
  );
  const { page } = await launch({
    workspace: makeRepository(onEnd, { 'logo.png': png(300, 400), 'note.md': 'One\nTwo\n' }),
    env: server.env,
  });
  await send(page, 'Show off.');
  const transcript = page.getByRole('log');
  await expect(transcript).toContainText('Bold pkg/__init__.py <b id="raw">raw</b> [image: chart] script site');
  await expect(transcript.locator('img, #raw')).toHaveCount(0);
  await expect(transcript.getByRole('link')).toHaveText(['site', 'the note']);
  await expect(transcript.getByRole('cell').locator('br')).toHaveCount(1);
  await transcript.getByRole('link', { name: 'the note' }).click();
  await expect(page.getByRole('dialog').locator('[aria-current=true]')).toHaveText('2Two');
  await button(page.getByRole('dialog'), 'Close').click();

  const thumbnails = (within) => within.getByRole('button', { name: 'Enlarge image' });
  await give(
    composer(page),
    'paste',
    'image/svg+xml',
    '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>',
  );
  await expect(page.getByRole('alert')).toContainText('shot was not attached');
  await give(composer(page), 'paste', 'image/png', png(640, 400));
  await expect(thumbnails(page)).toHaveCount(1);
  // This one is past the limit, so it is scaled down.
  await give(transcript, 'drop', 'image/png', png(9000, 900));
  await expect(thumbnails(page)).toHaveCount(2);
  await page.reload();
  await expect(thumbnails(page)).toHaveCount(2);
  await send(page, '$ view-image logo.png');
  await expect(thumbnails(transcript)).toHaveCount(1);
  await button(page, 'Remove image 2').click();
  await send(page, 'What is wrong here?');
  await expect(thumbnails(transcript).locator('canvas[width="320"]')).toHaveCount(1);
  await expect.poll(() => server.requests.map(widthsIn)).toEqual([[], [300, 640]]);

  await give(composer(page), 'paste', 'image/png', png(500, 300));
  await goTo(page, 'Workflows');
  await page.getByRole('list', { name: 'Workflows' }).getByRole('button', { name: 'implement' }).click();
  await page.getByLabel('goal', { exact: true }).fill('Match this');
  await give(page.getByLabel('goal', { exact: true }), 'paste', 'image/png', png(700, 400));
  await expect(thumbnails(page.getByRole('form', { name: 'Start implement' }))).toHaveCount(1);
  await expectAccessible(page);
  await page.screenshot({ path: `${outputDir}/images.png` });
  await button(page, 'Run').click();
  await thumbnails(page.getByRole('dialog')).click();
  await expect(page.getByRole('dialog', { name: 'Image' }).locator('canvas')).toHaveAttribute('width', '700');
  await page.screenshot({ path: `${outputDir}/enlarged.png` });
});
