import { makeRepository } from '../support/folders.ts';
import { admiral, handIn, isAdmiral, leaderRequests, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { button, conversation, expect, expectAccessible, goTo, pane, requestRun, runStatus, test } from './window.ts';

const CODE = 'export function price(cents) {\n  return cents;\n}\n';
const ROUNDS = [
  {
    id: 'document',
    title: 'Describe the price',
    profile: 'coder',
    brief: 'Run: echo "Prices are in dollars." > README.md',
  },
  { id: 'build', title: 'Convert to dollars', profile: 'coder', brief: "Run: sed -i 's|cents;|cents / 10;|' price.js" },
  { id: 'review', title: 'Review the conversion', type: 'findings', brief: 'Run: changes diff --round build' },
];
const FINDING = {
  title: 'A dollar is not 10 cents',
  claim: 'It divides by 10.',
  severity: 'high',
  evidence: ['price.js:2'],
};

function respond(request) {
  if (isAdmiral(request)) return admiral(request);
  const { last } = request;
  if (last.role === 'user') return { scripts: [/Run: (.*)/.exec(last.text)[1]] };
  if (roundOf(request) !== 'review') return 'Done.';
  const found = {
    ...FINDING,
    id: 'f1',
    impact: 'Prices are ten times too high.',
    confidence: 'high',
    needs_verification: false,
  };
  return handIn({ findings: last.text.includes('/ 10;') ? [found] : [], coverage_gaps: [] });
}

test('a run is forked from a round with a new brief, and the two are compared', async ({
  onEnd,
  serve,
  launch,
}, info) => {
  const server = await serve(respond);
  const workspace = makeRepository(onEnd, { 'price.js': CODE, ...workflowFiles('dollars', ROUNDS) });
  const { page } = await launch({ workspace, env: server.env });
  const dialog = page.getByRole('dialog');
  const rail = page.getByRole('list', { name: 'Rounds' });
  const picture = (name) => page.screenshot({ path: info.outputPath(`${name}.png`) });

  await requestRun(page, 'dollars');
  await button(page, 'Approve round 1').click();
  await expect(conversation(page)).toContainText('That is the report.');
  await rail.getByRole('button', { name: /build/ }).click();
  await button(page, '1 file changed in this round').click();
  await expect(dialog).toContainText('cents / 10;');
  await expect(dialog).not.toContainText('README.md');
  await picture('round');
  await page.keyboard.press('Escape');

  await button(page, 'Fork from here…').click();
  const brief = dialog.getByRole('textbox', { name: 'Brief of build' });
  await brief.fill('{{state.review}}');
  await button(page, 'Review the fork').click();
  await expect(dialog.getByRole('alert')).toContainText('The brief of build cannot be used');
  await brief.fill("ROUND build Run: sed -i 's|cents;|cents / 100;|' price.js");
  await page.keyboard.press('Escape');
  await button(page, 'Fork from here…').click();
  await expect(brief).toHaveValue(/\/ 100;/);
  await expectAccessible(page);
  await picture('dialog');
  await button(page, 'Review the fork').click();

  await expect(dialog).toContainText(/It inherits 1 round.*Changed: build \(brief\)/);
  await picture('review');
  await button(page, 'Approve round 1').click();
  await expect(runStatus(page)).toContainText(/completed/i);
  await expect(conversation(page)).toContainText(/Forked from build[^]*That is the report\./);
  expect(leaderRequests(server).filter((request) => roundOf(request) === 'document')).toHaveLength(2);
  await rail.getByRole('button', { name: /document inherited/ }).click();
  await expect(pane(page, 'Describe the price')).toContainText('inherited');
  await picture('fork');

  await button(page, 'Fork or compare').click();
  await page.getByRole('menuitem', { name: 'Compare with another run…' }).click();
  await expect(dialog.getByRole('row', { name: /document/ })).toContainText(/same report.*inherited/);
  await expect(dialog.getByRole('row', { name: /review/ })).toContainText(FINDING.title);
  await expect(dialog).toContainText(/cents \/ 10;.*cents \/ 100;/);
  await expectAccessible(page);
  await picture('compare');
  await button(page, 'Done').click();

  await goTo(page, 'Runs');
  await expect(page.getByRole('list', { name: 'Runs' }).getByRole('listitem')).toHaveText([
    /fork.*2 leaders/,
    /3 leaders/,
  ]);
});
