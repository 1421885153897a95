import { join } from 'node:path';
import { expect as expectOnPage } from '@playwright/test';
import { expect, onTestFinished, test } from 'vitest';
import { invoke, launchApp } from '../support/app.ts';
import startDisplays from '../support/display.ts';
import { png } from '../support/images.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';
import { agentOf, bashCall, makeRealWorld } from './world.ts';

const SHOTS = join(import.meta.dirname, '../../test-results/real-agents');
const PLAN = [
  { step: 'Read the failing test', status: 'completed' },
  { step: 'Round the total to whole cents', status: 'in_progress' },
  { step: 'Run the tests', status: 'pending' },
];
const shown = expectOnPage.configure({ timeout: 90_000 });

test('the window starts both side by side, and shows the plan and the warnings of the review', async () => {
  const respond = (request) => {
    const agent = agentOf(request);
    if (!agent) return team()(request);
    if (JSON.stringify(request.body).includes(`${agent} has run`)) return { text: 'That worked.', hang: true };
    const plan = agent === 'codex' ? [{ name: 'update_plan', arguments: { plan: PLAN } }] : [];
    return { calls: [...plan, bashCall(agent, `echo ${agent} has "run"`)] };
  };
  const rounds = [
    { id: 'build', fanout: 2, model: ['claude', 'codex'], brief: '{{args.goal}}' },
    { id: 'later', model: 'other' },
  ];
  const other = { id: 'other', api_type: 'acp', agent: 'other', command: 'never-started', vision: false };
  const files = workflowFiles('pair', rounds, { args: ['goal'] });
  const { home, workspace, environment } = await makeRealWorld(respond, { files });
  const AGENT_MODELS = JSON.stringify([...JSON.parse(environment.AGENT_MODELS), other]);
  onTestFinished(await startDisplays({ workers: 1 }));
  const env = { ...environment, AGENT_MODELS, DISPLAY: process.env.TEST_DISPLAYS };
  const { app, page } = await launchApp({ home, workspace, env });
  onTestFinished(() => app.close());

  await page.getByRole('navigation').getByRole('button', { name: 'Workflows' }).first().click();
  await page.getByRole('list', { name: 'Workflows' }).getByRole('button', { name: 'pair' }).click();
  const image = await invoke(page, 'images.attach', { data: Buffer.from(png(300, 200)).toString('base64') });
  await page.getByLabel('goal', { exact: true }).fill(`Match this.\n${image}`);
  await page.getByRole('button', { name: 'Run', exact: true }).click();
  await shown(page.getByRole('dialog')).toContainText(/other cannot see.*other has tools of its own/s);
  await page.screenshot({ path: join(SHOTS, 'review.png') });

  await page.getByRole('button', { name: 'Approve round 1' }).click();
  await shown(page.getByRole('article').filter({ hasText: 'That worked.' })).toHaveCount(2);
  const plan = page.getByRole('note', { name: 'Plan' });
  expect(await plan.textContent()).toMatch(/Round the total.*1 of 3 done/);
  await page.screenshot({ path: join(SHOTS, 'panes.png') });

  await page.getByRole('article').filter({ has: plan }).getByRole('button').first().click();
  await shown(page.getByRole('tabpanel')).toContainText('Run the tests');
  await page.getByLabel('Steer this leader').fill(`Like this.\n${image}`);
  await shown(page.locator('.steer canvas')).toHaveCount(1);
  await page.screenshot({ path: join(SHOTS, 'leader.png') });
});
