import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { choosePath, invoke } from '../support/app.ts';
import { makeFolder } from '../support/folders.ts';
import { startNotifications } from '../support/notifications.ts';
import { leaderRequests } from '../support/team.ts';
import { areaOf, AREAS, auditTeam, sampleRepository } from './scripted-team.ts';
import {
  button,
  checkpoint,
  conversation,
  expect,
  expectAccessible,
  goTo,
  openPane,
  pane,
  requestRun,
  runStatus,
  test,
} from './window.ts';

test('a full audit runs its reviewers side by side, and says what was confirmed and refuted', async ({
  onEnd,
  serve,
  launch,
}) => {
  const seenTogether = Promise.withResolvers();
  const server = await serve(async (request) => {
    if (areaOf(request) && request.last.role === 'tool') await seenTogether.promise;
    return auditTeam(request);
  });
  const { app, page } = await launch({ workspace: sampleRepository(onEnd), env: server.env });
  const review = await requestRun(page, 'audit', { subject: 'the link service' });
  await review.getByLabel('At once').fill('3');
  await button(review, 'Approve round 1').click();

  for (const [area, { file }] of Object.entries(AREAS).slice(0, 3)) {
    await expect(pane(page, area)).toHaveText(new RegExp(`running.*cat ${file}\\d+ lines`));
  }
  await expect(pane(page, 'Test coverage')).toContainText('queued');
  await expect(page.getByRole('group', { name: 'Leaders' })).toContainText('5 / 32');
  await expectAccessible(page);
  seenTogether.resolve();

  await expect(conversation(page)).toContainText('One finding stands');
  await expect(runStatus(page)).toHaveText('completed');
  await expect(page.getByRole('button', { name: 'Anyone can delete a link confirmed' })).toBeVisible();
  await expect(page.getByRole('button', { name: 'Codes can be guessed refuted' })).toBeVisible();
  await expectAccessible(page);
  await page.getByRole('tab', { name: 'Decisions' }).click();
  await expect(page.getByRole('list', { name: 'Decisions' })).toContainText('Admiral: The results so far hold up.');
  await expectAccessible(page);

  const report = join(makeFolder(onEnd), 'report.md');
  await choosePath(app, report);
  await button(page, 'Export').click();
  await page.getByRole('menuitem', { name: 'Save the Markdown report' }).click();
  await expect(page.getByRole('status')).toContainText('Saved');
  expect(readFileSync(report, 'utf8')).toContain('One finding stands');

  await page.getByRole('tab', { name: 'Tree' }).click();
  await expectAccessible(page);
  await page.getByRole('tabpanel').getByRole('button', { name: 'Access control' }).first().click();
  await expect(page.getByRole('tabpanel')).toContainText('DELETE checks no token.');
  await expectAccessible(page);
  await page.getByRole('tabpanel').getByRole('link', { name: 'src/server.js:16' }).click();
  await expect(page.getByRole('dialog').locator('[aria-current=true]')).toContainText('links.remove(second)');
  await page.keyboard.press('Escape');

  await button(page, 'Previous leader').click();
  await expect(page.getByRole('heading', { level: 1, name: 'Map the link service' })).toBeVisible();

  await button(page, 'Back to audit').click();
  await button(page, 'Start it afresh…').click();
  await expect(page.getByRole('dialog')).toContainText(/the link service.*from 1 earlier run/s);
});

test('a held checkpoint raises one notification that leads to it, and a stale decision launches nothing', async ({
  onEnd,
  serve,
  launch,
}) => {
  test.skip(process.platform !== 'linux', 'The notification server runs on Linux.');
  const notifications = await startNotifications();
  onEnd(notifications.stop);
  const workspace = sampleRepository(onEnd);
  const lookedAway = Promise.withResolvers();
  const server = await serve((request) => lookedAway.promise.then(() => auditTeam(request)));
  const { page } = await launch({ workspace, env: { ...server.env, ...notifications.env } });
  const review = await requestRun(page, 'audit', { subject: 'the link service' });
  await review.getByLabel('Hold at each checkpoint').check();
  await review.getByLabel('Leader cap').fill('5');
  await expect(review).toContainText('This run may not fit');
  await button(review, 'Approve round 1').click();
  await goTo(page, 'Workflows');
  notifications.dismissAll();
  lookedAway.resolve();

  const checkpointAlerts = () => notifications.received().filter(({ title }) => title.includes('checkpoint'));
  await expect
    .poll(checkpointAlerts)
    .toEqual([
      { title: 'Decide checkpoint 1 of audit', body: expect.stringContaining('Next: review, with 4 leaders.') },
    ]);
  notifications.click();
  await expect(checkpoint(page)).toHaveText(/revision 1.*Next: review with 4 leaders/);
  await expectAccessible(page);
  expect(leaderRequests(server)).toHaveLength(1);

  await checkpoint(page).getByLabel('Reason').fill('All four changed this week.');
  await button(checkpoint(page), 'Continue').click();
  await expect(checkpoint(page)).toHaveText(/revision 2.*Next: merge with 1 leader/);
  await expect(button(checkpoint(page), 'Continue')).toBeDisabled();
  await button(checkpoint(page), 'Raise the cap').click();
  await expect(page.getByLabel('Leader cap')).toHaveValue('10');
  await expectAccessible(page);
  await button(page, 'Save limits').click();
  await expect(button(checkpoint(page), 'Continue')).toBeEnabled();

  // What a second window, still showing the first checkpoint, would send.
  const [{ id: runId }] = await invoke(page, 'runs.list', { workspace, limit: 1 });
  const stale = invoke(page, 'runs.decide', { runId, revision: 1, action: 'continue', reason: '' });
  await expect(stale).rejects.toThrow('has moved on from that checkpoint');
  await button(checkpoint(page), 'Stop here').click();
  await expect(runStatus(page)).toHaveText('stopped');
  await expect(page.getByRole('group', { name: 'Leaders' })).toContainText('5 / 10');
  await page.getByRole('tab', { name: 'Decisions' }).click();
  await expect(page.getByRole('list', { name: 'Decisions' })).toContainText('You: All four changed this week.');
  expect(checkpointAlerts()).toHaveLength(2);
});

test('one leader can be steered, cancelled and retried while the run goes on', async ({ onEnd, serve, launch }) => {
  const steered = Promise.withResolvers();
  const server = await serve(async (request) => {
    if (areaOf(request) !== 'Link expiry') return auditTeam(request);
    if (request.messages.length > 1)
      return { text: `## Units\n\n- In \`ms\`\n\n**You said:** ${request.last.text}`, hang: true };
    await steered.promise;
    return auditTeam(request);
  });
  const { page } = await launch({ workspace: sampleRepository(onEnd), env: server.env });
  const review = await requestRun(page, 'audit', { subject: 'the link service' });
  await review.getByLabel('Hold at each checkpoint').check();
  await button(review, 'Approve round 1').click();
  await button(checkpoint(page), 'Continue').click();

  await expect.poll(() => server.requests.map(areaOf)).toContain('Link expiry');
  await openPane(page, 'Link expiry');
  await page.getByLabel('Steer this leader').fill('Mind the units.');
  await button(page, 'Steer').click();
  await expect(page.getByRole('tabpanel')).toContainText('Queued for the next step');
  steered.resolve();
  await expect(page.getByRole('tabpanel')).toContainText(/You said:.*Mind the units\./s);
  await expectAccessible(page);

  await button(page, 'Back to audit').click();
  await expect(pane(page, 'Link expiry')).toContainText(/Units\s*In ms\s*You said:/);
  const sessions = page.getByRole('list', { name: 'Sessions' });
  await expect(sessions.getByRole('button', { name: 'completed discover' })).toHaveAttribute('aria-expanded', 'false');
  await sessions.getByRole('list', { name: 'Round review' }).getByRole('button', { name: 'Link expiry' }).click();
  await button(page, 'Cancel leader').click();
  await expectAccessible(page);
  await button(page.getByRole('dialog'), 'Cancel leader').click();
  await button(page, 'Back to audit').click();

  await expect(checkpoint(page)).toHaveText(/Next: verify with 1 leader.*Link expiry\s*Cancelled by hand/);
  await expectAccessible(page);
  await button(checkpoint(page), 'Retry').click();
  await expect(page.getByRole('group', { name: 'Leaders' })).toContainText('6 / 32');
  await expect(runStatus(page)).toHaveText('running');
  await button(page, 'Cancel run').click();
  await expectAccessible(page);
  await button(page.getByRole('dialog'), 'Cancel run').click();
  await expect(runStatus(page)).toHaveText('cancelled');
});

test('a round that an outage failed is retried with one press', async ({ onEnd, serve, launch }) => {
  let isDown = true;
  const server = await serve((request) => (isDown && areaOf(request) ? { status: 400 } : auditTeam(request)));
  const { page } = await launch({ workspace: sampleRepository(onEnd), env: server.env });
  const review = await requestRun(page, 'audit', { subject: 'the link service' });
  await review.getByLabel('Hold at each checkpoint').check();
  await button(review, 'Approve round 1').click();
  await button(checkpoint(page), 'Continue').click();
  await expect(checkpoint(page)).toContainText('4 leaders did not finish');

  isDown = false;
  await button(checkpoint(page), 'Retry all 4').click();
  await expect(checkpoint(page)).toContainText('Next: merge with 1 leader');
  await expect(page.getByRole('group', { name: 'Leaders' })).toContainText('9 / 32');
});
