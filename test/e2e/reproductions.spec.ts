import { join } from 'node:path';
import { git, makeRepository, writeFiles } from '../support/folders.ts';
import { admiral, handIn, isAdmiral } from '../support/team.ts';
import { finding, findings } from '../workflows/planning/play.ts';
import { button, expect, expectAccessible, requestRun, runStatus, test } from './window.ts';

const reproduction = {
  script: 'n=-2; [ -z "$CONTROL" ] || n=2\ngot=$(bash double.sh $n); echo "$n gave $got"\n[ "$got" = $((n * 2)) ]',
  symptom: '-2 gave 4',
};

function reviewers(request) {
  if (isAdmiral(request)) return admiral(request, 'Do not merge it: **the sign is lost**.');
  if (request.messages[0].text.startsWith('You are reviewing')) return handIn(findings([finding('The sign is lost')]));
  return handIn({ finding_id: 'f1', verdict: 'confirmed', evidence: [], reason: 'It strips the minus.', reproduction });
}

test('a review of the work in progress gives a reproduction that can be opened and run again', async ({
  onEnd,
  home,
  serve,
  launch,
}) => {
  const workspace = makeRepository(onEnd, { 'double.sh': 'echo $(($1 * 2))\n' });
  writeFiles(workspace, { 'double.sh': 'echo $((${1#-} * 2))\n' });
  writeFiles(home, { 'settings.json': JSON.stringify({ shell: { real_shell: 'always' } }) });
  const shoot = (name) => page.screenshot({ path: join(test.info().outputDir, `${name}.png`) });
  const { page } = await launch({ workspace, env: (await serve(reviewers)).env });
  const review = await requestRun(page, 'review');
  await review.getByLabel('Leader cap').fill('3');
  await shoot('review');
  await button(review, 'Approve round 1').click();
  await expect(runStatus(page)).toHaveText('completed');

  await button(page, 'The sign is lost reproduced').click();
  const proof = page.getByRole('region', { name: 'Reproduction' });
  await expect(proof).toContainText(/bash double\.sh.*In the run reproduced.*exit 1.*-2 gave 4/s);
  git(workspace, 'restore', '.');
  await button(proof, 'Run again').click();
  await expect(proof.getByRole('status')).toContainText(/Just now not reproduced.*exit 0.*-2 gave -4/s);
  await shoot('reproduction');
  await expectAccessible(page);
});
