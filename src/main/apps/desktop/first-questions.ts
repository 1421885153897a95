import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { z } from 'zod';
import { engineCommands, type EngineCommand, type InputOf } from '../../../shared/commands.ts';
import { unlessThrown } from '../../../shared/errors.ts';
import type { Engine } from '../../engine/engine.ts';

/** No longer than a view keeps an answer that comes from the disk, of whose changes nobody hears. */
const START_MS = 2000;
const MAX_QUESTIONS = 30;
const questionsSchema = z.array(z.string()).max(MAX_QUESTIONS);

const isQuery = (name: EngineCommand) => engineCommands[name].onlyReads;

/**
 * Answers the window. The engine is ready before the page is, and the page opens where it was left, so the engine spends
 * that wait on the queries with which the last start began. Any change drops those answers.
 */
export function answerAhead(engine: Engine) {
  const file = join(engine.home, 'desktop', 'first-questions.json');
  const answerNow = (name: EngineCommand, input: unknown) =>
    engine.tablesReadBy<unknown>(() => engine.invoke(name, input as InputOf<typeof name>));
  const expected = new Set(unlessThrown(() => questionsSchema.parse(JSON.parse(readFileSync(file, 'utf8')))));
  const ready = new Map<string, ReturnType<typeof answerNow>>();
  let asked: Set<string> | undefined = new Set();
  const stopListening = engine.subscribe(({ kind }) => kind === 'changed' && ready.clear());
  const timer = setTimeout(endStart, START_MS).unref();

  async function prepare(): Promise<void> {
    for (const question of expected) {
      // A question that has really come goes first.
      await setImmediate();
      if (!expected.has(question)) continue;
      try {
        const [name, input] = JSON.parse(question) as [EngineCommand, unknown];
        if (isQuery(name)) await ready.set(question, answerNow(name, input)).get(question);
      } catch {
        // It is from another version, or about something that has gone.
        ready.delete(question);
      }
    }
  }

  function endStart(): void {
    clearTimeout(timer);
    stopListening();
    expected.clear();
    ready.clear();
    const questions = asked?.values().take(MAX_QUESTIONS).toArray();
    asked = undefined;
    if (questions?.length) unlessThrown(() => writeFileSync(file, JSON.stringify(questions), { mode: 0o600 }));
  }

  void prepare();
  return {
    endStart,
    answer(name: EngineCommand, input: unknown) {
      if (!asked || !isQuery(name)) return answerNow(name, input);
      const question = JSON.stringify([name, input]);
      const answer = ready.get(question) ?? answerNow(name, input);
      asked.add(question);
      expected.delete(question);
      ready.delete(question);
      return answer;
    },
  };
}
