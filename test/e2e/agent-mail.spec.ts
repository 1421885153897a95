import { invoke } from '../support/app.ts';
import { makeRepository } from '../support/folders.ts';
import { MAIL_WORKFLOW, mailTeam } from '../support/mail-team.ts';
import { openedThread, openMailbox, threads } from './inbox.ts';
import {
  button,
  composer,
  conversation,
  expect,
  expectAccessible,
  goTo,
  pane,
  requestRun,
  runStatus,
  test,
} from './window.ts';

const LEADER = 'Move the server to TLS';
const ADDRESS = 'move-the-server-to-tls-project-lead';

test("a worker's blocker reaches its leader, and the leader's roll-up reaches Admiral", async ({
  onEnd,
  serve,
  launch,
}) => {
  const answer = Promise.withResolvers();
  const server = await serve(mailTeam(answer.promise));
  const workspace = makeRepository(onEnd, MAIL_WORKFLOW);
  const { page } = await launch({ workspace, env: server.env });
  await button(await requestRun(page, 'ports'), 'Approve round 1').click();

  const status = (within) => within.getByRole('note', { name: 'Latest status' });
  await expect(status(pane(page, LEADER))).toHaveText('TLS-7: Blocked, and asking Admiral: Which port may I open?', {
    timeout: 30_000,
  });
  await expect(conversation(page).getByText(`Mail from ${ADDRESS}`)).toBeVisible();
  await expectAccessible(page);
  await goTo(page, 'Inbox');
  await openMailbox(page, ADDRESS);
  await threads(page).click();
  await button(openedThread(page), ADDRESS).first().click();
  await expect(page.getByTitle('Its mail address')).toHaveText(ADDRESS);
  await expect(page.getByText('Mail from worker:listener')).toBeVisible();

  answer.resolve();
  await expect(status(page)).toHaveText('TLS-7: The worker went on with port 8443');
  await button(page, 'Back to ports').click();
  await expect(runStatus(page)).toHaveText('completed');
  await expect(conversation(page)).toContainText('The leader says: The worker went on with port 8443.');

  // Deleted from elsewhere, a leader's name stops being a link.
  await goTo(page, 'Inbox');
  await expect(button(openedThread(page), ADDRESS).first()).toBeVisible();
  const [{ managerId }] = await invoke(page, 'runs.list', { workspace, limit: 1 });
  await composer(page).fill('One more thing');
  await invoke(page, 'sessions.delete', { sessionId: managerId });
  await expect(button(openedThread(page), ADDRESS)).toHaveCount(0);
  await expect(openedThread(page)).toContainText(ADDRESS);
  await button(conversation(page), 'Go on in a new session').click();
  await expect(conversation(page).getByRole('alert')).toHaveCount(0);
  await expect(composer(page)).toHaveValue('One more thing');
});
