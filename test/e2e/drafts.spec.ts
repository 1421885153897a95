import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { draftScript } from '../support/drafts.ts';
import { writeFiles } from '../support/folders.ts';
import { admiral, handIn, isAdmiral, leaderRequests, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { discovery, finding, findings, verdict } from '../workflows/planning/play.ts';
import { sampleRepository } from './scripted-team.ts';
import { button, expect, expectAccessible, goTo, runStatus, send, test } from './window.ts';

const DRAFT = draftScript(
  '/tmp/docs-drift',
  [
    {
      id: 'compare',
      type: 'findings',
      brief: 'Compare {{args.page}} with the code, and report each claim that is false.',
    },
    { id: 'verify', type: 'verdict', over: 'each(compare.findings)', brief: 'Try to refute this: {{item.claim}}' },
  ],
  { args: ['page'], description: 'Find where a page of the docs no longer matches the code.' },
);
const CLAIMS = ['The docs promise a 410 for an expired link', 'The docs omit DELETE', 'The default port is wrong'];

function team(request) {
  const { role, text } = request.last;
  if (isAdmiral(request)) {
    if (text.includes('drifted'))
      return {
        scripts: [`${DRAFT}\nworkflow check /tmp/docs-drift && workflow rehearse /tmp/docs-drift --arg page=x`],
      };
    if (role === 'tool' && text.includes('reaches its end'))
      return { scripts: ['workflow run /tmp/docs-drift --arg page=docs/api.md'] };
    return admiral(request);
  }
  if (roundOf(request) === 'compare') return handIn(findings(CLAIMS.map((claim) => finding(claim))));
  if (roundOf(request) === 'verify') return handIn(verdict(text.includes(CLAIMS[2]) ? 'refuted' : 'confirmed'));
  return handIn({ ...discovery([]), checks: [] });
}

test('Admiral writes a workflow, which the person reviews, saves and runs, and whose findings go on to implement', async ({
  onEnd,
  home,
  serve,
  launch,
}, { outputDir }) => {
  const server = await serve(team);
  const workspace = sampleRepository(onEnd);
  const theirs = Object.entries(workflowFiles('docs-drift', [{ id: 'old' }]));
  writeFiles(home, Object.fromEntries(theirs.map(([path, text]) => [path.replace('.quarterdeck/', ''), text])));
  const { page } = await launch({ workspace, env: server.env });
  const shoot = (name) => page.screenshot({ path: join(outputDir, `${name}.png`) });
  const saved = join(workspace, '.quarterdeck/workflows/docs-drift/briefs/verify.md');

  await send(page, '/agent admiral');
  await send(page, 'Have the docs drifted from the code?');
  await button(page, 'Review').first().click();
  const review = page.getByRole('dialog', { name: 'Review before running: docs-drift' });
  await expect(review).toContainText(/Admiral wrote this workflow.*not the global workflow named docs-drift/);
  await expect(review.getByText('Compare docs/api.md with the code')).toBeVisible();
  await expect(review.getByText('Try to refute this')).toBeVisible();
  await button(review, 'Save workflow…').click();
  await expect(review).toContainText('It hides the global workflow');
  await review.getByText('Every workspace').click();
  await expect(review).toContainText('It replaces the global workflow');
  await review.getByText('This workspace').click();
  await expectAccessible(page);
  await shoot('review');
  expect([existsSync(saved), leaderRequests(server)]).toEqual([false, []]);
  await button(review, 'Save all the same').click();
  await expect(review.getByRole('status')).toContainText('Saved in');
  expect(readFileSync(saved, 'utf8')).toContain('Try to refute this');
  await button(review, 'Approve round 1').click();

  await expect(runStatus(page)).toHaveText('completed');
  await expect(page.getByRole('tabpanel')).toContainText('That is the report.');
  await shoot('ended');
  await button(page, 'Fix these…').click();
  const choice = page.getByRole('dialog', { name: 'Fix these findings' });
  await expect(choice.getByRole('checkbox', { checked: true })).toHaveCount(2);
  await choice.getByRole('checkbox', { name: 'omit DELETE' }).uncheck();
  await expectAccessible(page);
  await shoot('choice');
  await button(choice, 'Review the fix of 1 finding').click();
  const fix = page.getByRole('dialog', { name: 'Review before running: implement' });
  await fix.getByText('What leaders get for').click();
  await expect(fix.getByText(`claim: ${CLAIMS[0]}`)).toBeVisible();
  await shoot('fix');
  await button(fix, 'Approve round 1').click();
  await expect(runStatus(page)).toHaveText('completed');
  const brief = leaderRequests(server).at(-1).messages[0].text;
  expect(CLAIMS.filter((claim) => brief.includes(claim))).toEqual([CLAIMS[0]]);

  await goTo(page, 'Workflows');
  await expect(page.getByRole('button', { name: 'docs-drift workspace' })).toBeVisible();
});
