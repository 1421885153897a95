import { expect, test, vi } from 'vitest';
import { idsIn, inWindowWords } from '../../src/renderer/engine/window-words.ts';
import { openDeck } from '../support/deck.ts';
import { workflowFiles } from '../support/workflow-files.ts';

const RUN = 'run-0123456789ab';
const SESSION = 's-0123456789ab';

test("the engine's refusals reach the window with no id, command or stored word", async () => {
  const files = workflowFiles('look', [{ id: 'look', type: 'free' }]);
  const { invoke, workspace } = await openDeck(() => 'Done.', { files });
  const { runId, managerId } = await invoke('runs.request', { workspace, name: 'look', args: {} });
  const answer = (name, input) =>
    invoke(name, input).then(
      (value) => ({ ok: true, value }),
      ({ message }) => ({ ok: false, message }),
    );
  vi.stubGlobal('window', { quarterdeck: { invoke: answer, subscribe() {} } });
  vi.stubGlobal('addEventListener', () => {});
  const { call } = await import('../../src/renderer/engine/bridge.ts');
  const shown = [];
  for (const [command, input] of [
    ['sessions.configure', { sessionId: managerId, profile: 'coder' }],
    ['sessions.archive', { sessionId: managerId, archived: true }],
    ['sessions.view', { sessionId: SESSION }],
    ['runs.view', { runId: RUN }],
    ['runs.request', { workspace, name: 'look', args: {}, sessionId: managerId }],
    ['sessions.rename', { sessionId: managerId, title: '' }],
    ['runs.resume', { runId }],
    ['changes.undo', { id: managerId }],
  ]) {
    shown.push(await call(command, input).catch(({ message }) => message));
  }
  expect(shown).toEqual([
    'The agent cannot change while it manages a run. Start a new session, or let the run end, or end it.',
    'This session has unfinished work, which the archive would hide. Stop it or let it end first.',
    'That session is gone. It may have been deleted.',
    'That run is gone. It may have been deleted.',
    'This session is already managing the look run, and takes one run at a time. Let that run end, or stop it.',
    'The title is empty. Fill it in.',
    expect.stringMatching(/^Check the limits\. Invalid input[^\n]*\.$/),
    'Nothing has been applied, so there is nothing to undo.',
  ]);
});

test.each([
  [
    `Nothing reads it. To run again from there: quarterdeck workflow fork ${RUN} --from a`,
    'Nothing reads it. To run again from there, fork the run.',
  ],
  [
    `${SESSION} is an attempt. Pick it under Attempts, or with: quarterdeck workflow pick ${RUN} ${SESSION}`,
    'That session is an attempt. Pick it under Attempts.',
  ],
  [
    `Retry it, or overwrite:\nquarterdeck workflow retry ${RUN}\nquarterdeck workflow keep ${RUN}`,
    'Retry it, or overwrite.',
  ],
  ['The run has already ended: it is budget_exhausted.', 'The run has already ended: it is out of budget.'],
])('%j is reworded', (message, shown) => expect(inWindowWords(message)).toBe(shown));

test.each([
  `Cannot write /tmp/${RUN}.md, nor ${RUN}.json.`,
  `Refer to {{${RUN}.state.ROUND}}.`,
  'Unlock it, or keep the sign-in in a private file: quarterdeck mcp login notes --file',
  `At a terminal: quarterdeck task drive --session ${SESSION}`,
])('%j stays as it is', (message) => expect(inWindowWords(message)).toBe(message));

test('only the ids that stay in a message are looked up', () => {
  expect(idsIn(`${RUN} is busy, as ${RUN} was. Stop it: quarterdeck chat cancel ${SESSION}`)).toEqual([RUN]);
});
