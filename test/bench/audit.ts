import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { attach, makeWorld } from '../support/deck.ts';
import { askAdmiral, auditTeam, cachedShareOf, CACHING_MODEL, defectOf, PROJECT } from '../support/sized-team.ts';
import { isAdmiral } from '../support/team.ts';
import { heading, median, report, withCleanUps } from './compare.ts';

const DEFECTS = 12;
/** Siblings that did not wait for a reply to begin would miss the cache. */
const REPLY_BEGINS_MS = 100;
const RELEASED = join(import.meta.dirname, '../fixtures/workflows/0.1.0');

/** The released workflow runs on today's engine, so it too has the shared cache and Admiral's summaries. */
async function play(name, { isReleased = false, flags } = {}) {
  return withCleanUps(async (onEnd) => {
    const team = auditTeam(flags);
    const settings = { shell: { real_shell: 'always' } };
    const options = { files: PROJECT, model: CACHING_MODEL, cache: true, settings, onEnd };
    const world = await makeWorld((request) => sleep(REPLY_BEGINS_MS, team(request)), options);
    if (isReleased) cpSync(RELEASED, join(world.workspace, '.quarterdeck/workflows'), { recursive: true });
    const run = await askAdmiral(attach(world, {}, onEnd), { maxTotalLeaders: 64 });
    if (run.status !== 'completed') throw new Error(`${name}: the run is ${run.status}. ${run.reason}`);

    const judgements = run.rail.flatMap((round) => round.judgements);
    const verdicts = new Set(judgements.map(({ item }) => defectOf(item))).size;
    const reproduced = judgements.filter(({ reproduction }) => reproduction?.outcome === 'reproduced').length;
    const { usd } = run.total;
    console.log(
      `${name.padEnd(36)}${run.leaderCount} leaders, ${verdicts} of ${DEFECTS} defects judged, ${reproduced} reproduced, $${usd.toFixed(2)}`,
    );
    return { verdicts, centsEach: (100 * usd) / verdicts, requests: world.server.requests };
  });
}

heading('One scripted audit: 4 areas, and 14 findings of which 2 are duplicates');
// Its brief allows about six flags in all: one for each reviewer, and a second for a severe one.
const asBriefed = await play('0.1.0, flagging six as it is told', {
  isReleased: true,
  flags: (area, index) => index === 1 || (area === 0 && index === 0) || (area === 2 && index === 0),
});
const exhaustive = await play('0.1.0, flagging every finding', { isReleased: true });
const today = await play('Today');
if (today.verdicts !== DEFECTS) throw new Error('A defect got no verdict.');

report('A verdict, to 0.1.0 flagging six', today.centsEach, asBriefed.centsEach, 0.5, 'cents');
report('A verdict, to 0.1.0 flagging every finding', today.centsEach, exhaustive.centsEach, undefined, 'cents');
const firsts = today.requests.filter((request) => !isAdmiral(request) && request.messages.length === 1);
for (const [opening, [, ...siblings]] of Map.groupBy(
  firsts,
  ({ last }) => last.text.split(/ in an| one finding|\n/)[0],
)) {
  const shares = siblings.map((request) => 100 * cachedShareOf(request));
  if (shares.length === 0) continue;
  const [usual, least] = [median(shares), Math.min(...shares)].map((share) => share.toFixed(1));
  console.log(`${opening}: ${usual}% of a sibling's first request was cached, and at least ${least}%`);
}
