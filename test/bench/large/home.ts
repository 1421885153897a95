import { recordApply } from '../../../src/main/core/files/apply/history.ts';
import { reserve, settle } from '../../../src/main/core/budget/ledger.ts';
import { createRunLayer } from '../../../src/main/core/files/layers.ts';
import {
  createRun,
  getRun,
  saveSnapshot,
  snapshotOf,
  updateRun,
} from '../../../src/main/features/workflows/runs/run.ts';
import { appendEvent } from '../../../src/main/sessions/events.ts';
import { createSessionLike } from '../../../src/main/sessions/new-session.ts';
import { keepResult } from '../../../src/main/sessions/run-check.ts';
import { getSession } from '../../../src/main/sessions/session.ts';
import { attach, makeWorld } from '../../support/deck.ts';
import { taskFile } from '../../support/task-team.ts';
import { team } from '../../support/team.ts';
import { workflowFiles } from '../../support/workflow-files.ts';

const STAGED = 10;
const CALLS_A_SESSION = 10;
const EVENTS_A_TURN = 100;

/** Past work: a third of the sessions have a run and an apply, and there is a task for every tenth. Ten sets are staged and checked. */
export async function fillHome(onEnd, sessions) {
  const options = {
    files: workflowFiles('small', [{ id: 'only' }]),
    settings: { shell: { real_shell: 'never' } },
    onEnd,
  };
  const deck = attach(await makeWorld(team(), options), {}, onEnd);
  const { store, workspace } = deck;
  const run = getRun(store, (await deck.run('small')).id);
  const snapshot = snapshotOf(store, run.id);
  const first = getSession(store, run.managerId);
  const charge = { usage: { input: 900, output: 100, cacheRead: 0, cacheWrite: 0 }, usd: 0.01, estimated: false };
  const call = {
    runId: null,
    model: 'test-model',
    rehearsal: false,
    assumed: false,
    ceiling: { tokens: 0, usd: 0 },
    ifLost: charge,
  };
  store.transaction(() => {
    for (let index = 0; index < sessions; index++) {
      const { id: sessionId, ledgerId, layerId } = createSessionLike(store, first, `Session ${index}`);
      if (index % 3 === 0) {
        const id = `run-${index}`;
        const { workflow, args, rehearsal, status, endedAt } = run;
        const own = { id, managerId: sessionId, layerId: createRunLayer(store, layerId, id, workflow) };
        updateRun(store, createRun(store, { ...own, workspace, workflow, args, rehearsal }), { status, endedAt });
        saveSnapshot(store, id, snapshot);
        recordApply(store, layerId, 1, []);
      }
      for (let made = 0; made < CALLS_A_SESSION; made++)
        settle(store, reserve(store, { ...call, sessionId, ledgerId }).callId, charge);
    }
  });
  for (let index = 0; index < sessions / 10; index++) {
    const text = taskFile({ id: `task-${index}`, body: { text: `Mend part ${index}.` } });
    await deck.invoke('tasks.start', { workspace, text, driver: 'manual', pipeline: false });
  }
  for (let index = 0; index < STAGED; index++) {
    const id = await deck.session();
    await deck.say(id, `$ echo ${index} > staged.txt`);
    const check = { command: 'make', outcome: 'passed', exit_code: 0, output: '' };
    keepResult(store, { rootId: id, source: id, fingerprint: 'older' }, { cwd: '', check });
  }
  return deck;
}

/** A conversation whose turns each edit a file, and go on with steps that print 2 KB. */
export async function fillHistory({ store, session, say }, events) {
  const id = await session();
  const toolCalls = [{ id: 'call', name: 'bash', arguments: '{"script":"cat notes.txt"}' }];
  const step = [
    { kind: 'reply', model: 'test-model', reply: { text: 'Let me look.', reasoning: '', toolCalls, stop: 'end' } },
    {
      kind: 'tool_result',
      callId: 'call',
      output: { stdout: 'A line.\n'.repeat(250), stderr: '', exitCode: 0, lines: 250 },
    },
  ];
  for (let turn = 0; turn < events / EVENTS_A_TURN; turn++) {
    await say(id, `$ echo ${turn} >> notes.txt`);
    store.transaction(() => {
      for (let index = 0; index < EVENTS_A_TURN - 2; index++) appendEvent(store, id, step[index % 2]);
      appendEvent(store, id, { ...step[0], reply: { text: 'Done.', reasoning: '', toolCalls: [], stop: 'end' } });
    });
  }
  return id;
}
