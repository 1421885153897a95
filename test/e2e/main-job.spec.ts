import { randomUUID } from 'node:crypto';
import { invoke } from '../support/app.ts';
import { isAdmiral, leaderRequests } from '../support/team.ts';
import { releaseRepository } from './scripted-team.ts';
import {
  button,
  composer,
  conversation,
  expect,
  expectAccessible,
  goTo,
  openPane,
  pane,
  runStatus,
  send,
  test,
} from './window.ts';

const REQUEST = 'Use the release-review workflow for target candidate. Explain its cost before running it.';
const blockerIn = (text) => /blocker-[\w-]+/.exec(text)?.[0] ?? 'nothing';
const ASK_FOR_REVIEW = {
  text: 'It takes one read-only leader.',
  scripts: ['workflow run release-review --arg target=candidate'],
};

function releaseAdmiral({ last, messages }) {
  if (last.text === REQUEST) return { scripts: ['workflow explain release-review --arg target=candidate'] };
  if (messages.some(({ text }) => text.includes('did not approve'))) return 'Understood: nothing was started.';
  if (last.text.includes('Write the synthesis')) return `Do not ship. The leader found ${blockerIn(last.text)}.`;
  return ASK_FOR_REVIEW;
}

test('a person reviews a run, watches its leader read the repository, and finds it all after a restart', async ({
  onEnd,
  serve,
  launch,
}) => {
  // No script knows it: it can reach the synthesis only by being read from the file.
  const blocker = `blocker-${randomUUID().slice(0, 8)}`;
  const workspace = releaseRepository(onEnd, { 'docs/RELEASE.md': `# Candidate\n\nStill open: ${blocker}\n` });
  const seenRunning = Promise.withResolvers();
  const server = await serve(async (request) => {
    if (isAdmiral(request)) return releaseAdmiral(request);
    if (request.last.role === 'user') return { scripts: ['cat docs/RELEASE.md'] };
    await seenRunning.promise;
    return `The notes name ${blockerIn(request.last.text)} at \`docs/RELEASE.md:3\`.`;
  });
  const first = await launch({ workspace, env: server.env });
  let { page } = first;
  await expect(page).toHaveTitle(/Quarterdeck/);

  const capability = conversation(page).locator('header').getByText('workflow');
  await expect(composer(page)).toBeFocused();
  await expect(capability).toBeHidden();
  await send(page, '/agent admiral');
  await expect(capability).toBeVisible();
  await expectAccessible(page);
  await send(page, REQUEST);
  await expect(conversation(page)).toContainText('It takes one read-only leader.');
  await button(conversation(page), 'Review').click();

  const review = page.getByRole('dialog', { name: 'Review before running: release-review' });
  await expect(review.getByRole('row', { name: 'inspect' })).toHaveText(
    /starts now\s*explorer\s*test-model\s*auto.*1\s*Brief/,
  );
  await expect(review).toContainText(/explorer may\s*read, try commands, sub-agents, web, MCP/);
  await expect(review).toContainText(/At most \$24\.9\d more/);
  await button(review, 'Brief of inspect').click();
  await expect(review).toContainText('Review candidate for release readiness.');
  await expectAccessible(page);
  expect(leaderRequests(server)).toEqual([]);
  await button(review, 'Approve round 1').click();

  await expect(pane(page, 'Review candidate')).toHaveText(/running.*cat docs\/RELEASE\.md.*3 lines.*step 2.*\ds/);
  seenRunning.resolve();
  await expect(conversation(page)).toContainText(`Do not ship. The leader found ${blocker}.`);
  await expect(runStatus(page)).toHaveText('completed');

  const calls = server.requests.length;
  await first.app.close();
  ({ page } = await launch({ env: server.env }));
  await send(page, '/workflow');
  await expectAccessible(page);
  await page.getByRole('list', { name: 'Runs' }).getByRole('button', { name: 'target: candidate' }).click();
  await expect(conversation(page)).toContainText(`Do not ship. The leader found ${blocker}.`);
  await page.getByRole('tab', { name: 'Parallel work' }).click();
  await openPane(page, 'Review candidate');
  await expect(page.getByRole('tabpanel', { name: 'Result' })).toContainText(`The notes name ${blocker}`);
  await expect(page.getByText(/explorer · 2 steps · .* tokens · <?\$0\.\d\d/)).toBeVisible();
  await page.getByRole('link', { name: 'docs/RELEASE.md:3' }).click();
  await expect(page.getByRole('dialog').locator('[aria-current=true]')).toHaveText(`3Still open: ${blocker}`);
  await expectAccessible(page);
  expect(server.requests).toHaveLength(calls);
});

test('a review steals no keystroke, and declining it starts nothing', async ({ onEnd, serve, launch }) => {
  const workspace = releaseRepository(onEnd);
  const typing = Promise.withResolvers();
  const server = await serve((request) => typing.promise.then(() => releaseAdmiral(request)), { priced: false });
  const { page } = await launch({ workspace, env: server.env });
  await send(page, '/agent admiral');
  await send(page, 'Run release-review.');
  await page.keyboard.type('And then ');
  typing.resolve();
  await expect(button(conversation(page), 'Review')).toBeVisible();
  await page.keyboard.type('the notes');
  await expect(composer(page)).toHaveValue('And then the notes');

  await goTo(page, 'Needs you');
  await expectAccessible(page);
  await page.keyboard.press('ControlOrMeta+j');
  const review = page.getByRole('dialog');
  await expect(review).toContainText('cost unknown');
  await expect(review).not.toContainText('$');
  await page.keyboard.press('Enter');
  await page.keyboard.press('Space');
  await review.getByLabel('At once').fill('99');
  await button(review, 'Approve round 1').click();
  await expect(review.getByRole('alert')).toHaveText('At once cannot be "99". Enter a whole number from 1 to 20.');
  await button(review, 'Decline').click();

  await expect(conversation(page)).toContainText('Understood: nothing was started.');
  await expect(composer(page)).toHaveValue('And then the notes');
  expect(await invoke(page, 'runs.list', { workspace, limit: 5 })).toMatchObject([
    { status: 'cancelled', leaderCount: 0 },
  ]);
  expect(await invoke(page, 'needs.list')).toEqual([]);
  expect(leaderRequests(server)).toEqual([]);
});
