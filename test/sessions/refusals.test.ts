import { expect, test } from 'vitest';
import { Refusal } from '../../src/shared/errors.ts';
import { openDeck } from '../support/deck.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const RUN = 'run-0123456789ab';
const SESSION = 's-0123456789ab';

test('a refusal gives a terminal its command, and the window its words with titles for ids', async () => {
  const files = workflowFiles('look', [{ id: 'look', type: 'free' }]);
  const { invoke, engine, workspace, session } = await openDeck(() => 'Done.', { files });
  const { runId, managerId } = await invoke('runs.request', { workspace, name: 'look', args: {} });
  await invoke('sessions.rename', { sessionId: managerId, title: 'A look' });
  const limits = (await invoke('runs.view', { runId })).allowance.limits;
  const refusals = [];
  for (const [command, input] of [
    ['sessions.configure', { sessionId: managerId, profile: 'coder' }],
    ['sessions.archive', { sessionId: managerId, archived: true }],
    ['sessions.view', { sessionId: SESSION }],
    ['runs.view', { runId: RUN }],
    ['runs.request', { workspace, name: 'look', args: {}, sessionId: managerId }],
    ['sessions.rename', { sessionId: managerId, title: '' }],
    ['runs.resume', { runId }],
    ['runs.resume', { runId, limits }],
    ['comments.send', { id: managerId }],
    ['comments.send', { id: await session() }],
  ]) {
    refusals.push(await invoke(command, input).catch((error) => error));
  }
  expect(refusals.map(engine.inWindow)).toEqual([
    'The agent cannot change while it manages a run. Start a new session, or let the run end, or end it.',
    'This session has unfinished work, which the archive would hide. Stop it or let it end first.',
    'That session is gone. It may have been deleted.',
    'That run is gone. It may have been deleted.',
    'This session is already managing “look”, and takes one run at a time. Let that run end, or stop it.',
    'The title is empty. Fill it in.',
    expect.stringMatching(/^Check the limits\. Invalid input[^\n]*\.$/),
    'Only a run that failed on its budget can be resumed, and this one is in review.',
    '“A look” has no draft to send.',
    'That session has no draft to send.',
  ]);
  expect(refusals[0].message).toMatch(new RegExp(`, or end it: quarterdeck workflow cancel ${runId}$`));
  expect(refusals[3].message).toBe(`There is no run ${RUN}. "workflow runs" lists them.`);

  const untouched = `Cannot write /tmp/${runId}.md, nor ${runId}.json. Refer to {{${runId}.state}}, not ${RUN}.`;
  expect(engine.inWindow(new Refusal(untouched))).toBe(untouched);
});
