import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { answerAhead } from '../../src/main/apps/desktop/first-questions.ts';
import { attach, makeWorld } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';

async function scene() {
  const deck = attach(await makeWorld(() => ''));
  const sessionId = await deck.session();
  const remember = (text) => writeFiles(join(deck.home, 'desktop'), { 'first-questions.json': text });
  remember('damaged');
  /** Gives the answerer once it has prepared, and the commands that reach the engine. */
  async function start() {
    const invoked = [];
    const invoke = (name, input) => (invoked.push(name), deck.engine.invoke(name, input));
    const answerer = answerAhead({ ...deck.engine, invoke });
    onTestFinished(answerer.endStart);
    for (let turn = 0; turn < 10; turn++) await setImmediate();
    return { ...answerer, invoked };
  }
  return { deck, sessionId, remember, start };
}

test('a start has the answers ready that the last one began with, until something changes', async () => {
  const { deck, sessionId, start } = await scene();
  const first = await start();
  await first.answer('sessions.rename', { sessionId, title: 'Old' });
  const status = await first.answer('sessions.status', { sessionId });
  first.endStart();

  const second = await start();
  expect(second.invoked).toEqual(['sessions.status']);
  expect(await second.answer('sessions.status', { sessionId })).toEqual(status);
  expect(second.invoked).toEqual(['sessions.status']);
  second.endStart();

  const third = await start();
  await deck.invoke('sessions.rename', { sessionId, title: 'New' });
  await setImmediate();
  expect((await third.answer('sessions.status', { sessionId })).value.title).toBe('New');
});

test('of what the file names, only queries are run, and one that fails is passed over', async () => {
  const { sessionId, remember, start } = await scene();
  const questions = [
    ['sessions.rename', { sessionId, title: 'Planted' }],
    ['no.such', {}],
    ['runs.view', { runId: 'run-gone' }],
    ['needs.list', {}],
  ];
  remember(JSON.stringify(questions.map((question) => JSON.stringify(question))));
  expect((await start()).invoked).toEqual(['runs.view', 'needs.list']);
});
