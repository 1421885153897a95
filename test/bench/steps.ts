import { fork } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { makeFolder } from '../support/folders.ts';
import { heading, median, report, withCleanUps } from './compare.ts';
import { startInstantModel } from './steps/instant-model.ts';
import { ANSWER, NOTES, STEPS } from './steps/job.ts';

/** After one that warms each compiler up. */
const ROUNDS = 7;
const MAX_STORED_MB = 3;

function startContestant(module, options, onEnd) {
  // No variable reaches it, so no key and no tracing address does.
  const child = fork(join(import.meta.dirname, 'steps/contestant.ts'), [import.meta.resolve(module)], { env: {} });
  onEnd(() => child.kill());
  const died = once(child, 'exit').then(() => ({ answer: 'its own death' }));
  const heard = () => Promise.race([once(child, 'message').then(([message]) => message), died]);
  const ready = heard();
  return (workspace) =>
    withCleanUps(async (onRoundEnd) => {
      await ready;
      const folder = makeFolder(onRoundEnd);
      const { url, requests } = await startInstantModel(onRoundEnd);
      child.send({ ...options, url, workspace, folder });
      const { ms, answer } = await heard();
      const outputs = JSON.parse(requests.at(-1)).messages.flatMap(({ role, content }) =>
        role === 'tool' ? content : [],
      );
      if (answer !== ANSWER || !isDeepStrictEqual(outputs, Object.values(NOTES)))
        throw new Error(`${module} did not do the job. It ended with: ${answer}`);
      return { ms: ms / STEPS, mb: bytesIn(folder) / 1e6, ...repeatedIn(requests) };
    });
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.reduce((sum, { parentPath, name }) => sum + statSync(join(parentPath, name)).size, 0);
}

/** How much of the requests repeats the one before, and how much would if only the new messages were new. */
function repeatedIn(requests) {
  const sums = { repeated: 0, repeatable: 0, sent: 0 };
  for (const [index, request] of requests.slice(1).entries()) {
    const previous = requests[index];
    sums.repeated += request.findIndex((byte, at) => byte !== previous[at]);
    sums.repeatable += previous.length - ']}'.length;
    sums.sent += request.length;
  }
  return sums;
}

heading(`${STEPS} agent steps with 2 KB of output each, on an instant model`);
await withCleanUps(async (onEnd) => {
  const workspace = makeFolder(onEnd, NOTES);
  const contestants = [
    startContestant('./steps/quarterdeck.ts', {}, onEnd),
    startContestant('./peers/bare-loop.ts', { streams: true }, onEnd),
    startContestant('./peers/bare-loop.ts', { streams: false }, onEnd),
    startContestant('./peers/agents-sdk.ts', {}, onEnd),
    startContestant('./peers/langgraph.ts', {}, onEnd),
  ];
  const results = contestants.map(() => []);
  for (let round = 0; round <= ROUNDS; round++)
    for (const [side, play] of contestants.entries()) results[side].push(await play(workspace));
  const [ours, streamed, unstreamed, agents, langGraph] = results.map(([, ...rounds]) => ({
    ...rounds[0],
    ms: median(rounds.map(({ ms }) => ms)),
  }));

  report('A step, to a bare SDK loop that streams as ours does', ours.ms, streamed.ms, 1.6);
  report('A step, to a bare SDK loop that does not stream', ours.ms, unstreamed.ms, 2);
  report('A step, to the OpenAI Agents SDK', ours.ms, agents.ms, 1);
  report('A step, to LangGraph with SqliteSaver', ours.ms, langGraph.ms, 1);
  report('Stored, to the most allowed', ours.mb, MAX_STORED_MB, 1, 'MB');
  report('Stored, to LangGraph with SqliteSaver', ours.mb, langGraph.mb, 1, 'MB');
  const unrepeated = (field) => (ours.sent - ours[field]) / 1000;
  report(
    'Sent after the repeated prefix, to the new messages',
    unrepeated('repeated'),
    unrepeated('repeatable'),
    1,
    'KB',
  );
  console.log(`The repeated prefix is ${((100 * ours.repeated) / ours.sent).toFixed(1)}% of all that was sent.`);
});
