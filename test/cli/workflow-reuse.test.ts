import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { draftScript } from '../support/drafts.ts';
import { admiral, handIn, isAdmiral, roundOf } from '../support/team.ts';
import { discovery, finding, findings } from '../workflows/planning/play.ts';

const DRAFT = draftScript('/tmp/drift', [{ id: 'compare', type: 'findings', brief: 'Compare the docs.' }]);

function team(request) {
  if (!isAdmiral(request))
    return handIn(roundOf(request) ? findings([finding('No DELETE')]) : { ...discovery([]), checks: [] });
  return request.last.text === 'Go' ? { scripts: [`${DRAFT}\nworkflow run /tmp/drift`] } : admiral(request);
}

test("a terminal reviews Admiral's workflow, and the commands that it prints save it and fix a finding", async () => {
  const world = await makeWorld(team);
  const deck = attach(world);
  await deck.say(await deck.session({ profile: 'admiral' }), 'Go');
  const [{ runId }] = await deck.invoke('needs.list');
  await deck.close();

  const review = atTerminal(world, 'workflow', 'resume', runId);
  await review.answer('[y/N]', 'y\n');
  const { stdout } = await review.ended;
  expect(stdout).toMatch(/Admiral wrote this workflow[^]*Compare the docs\.[^]*workflow save[^]*\[y\/N\]/);
  const printed = (verb) => new RegExp(`quarterdeck (workflow ${verb} [^\\r\\n]*)`).exec(stdout)[1].split(' ');

  expect((await quarterdeck(world, ...printed('save'))).code).toBe(0);
  expect(existsSync(join(world.workspace, '.quarterdeck/workflows/drift/briefs/compare.md'))).toBe(true);
  expect((await quarterdeck(world, ...printed('findings'))).stdout).toMatch(/^1 +unverified +No DELETE/);
  expect((await quarterdeck(world, ...printed('fix'))).stderr).toContain('Nothing was started');

  const fix = atTerminal(world, ...printed('fix'));
  for (const line of ['briefs', 'y']) await fix.answer('[y/N]', `${line}\n`);
  expect((await fix.ended).stdout).toMatch(
    /Leaders get \d+ lines for[^]*│ claim: No DELETE[^]*implement run-\w+: completed/,
  );
});
