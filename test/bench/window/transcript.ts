import assert from 'node:assert';
import { button } from '../../e2e/window.ts';
import { launchApp } from '../../support/app.ts';
import { attach, makeWorld } from '../../support/deck.ts';
import { median, report } from '../compare.ts';
import { now, watchPaints } from './paint.ts';

const [SHORT, LONG] = [100, 10_000];
const ROUNDS = 15;
const EVENTS_A_TURN = 4;
const ANSWER =
  'The **limit** is in `compute`.\n\n- It is checked once.\n- It is never raised.\n\n```js\nassert(limit);\n```';

const respond = ({ last }) => (last.role === 'user' ? { text: 'I will look.', scripts: ['seq 300'] } : ANSWER);

/** Repeats a session's rows of a table, since 2,500 real turns would take minutes. */
function repeatRows(store, table, sessionId, times) {
  const columns = store.all({ parse: ({ name }) => name }, 'SELECT name FROM pragma_table_info(?) WHERE NOT pk', table);
  store.run(
    `WITH RECURSIVE copies (copy) AS (SELECT 2 UNION ALL SELECT copy + 1 FROM copies WHERE copy < ?)
     INSERT INTO ${table} (${columns}) SELECT ${columns} FROM copies, ${table} WHERE session_id = ? ORDER BY copy, id`,
    times,
    sessionId,
  );
}

async function storeSession(deck, size) {
  const sessionId = await deck.session();
  for (let turn = 0; turn < SHORT / EVENTS_A_TURN; turn++)
    await deck.say(sessionId, `Session of ${size}, turn ${turn}`);
  if (size > SHORT) for (const table of ['events', 'calls']) repeatRows(deck.store, table, sessionId, size / SHORT);
  let stored = 0;
  for (let before, more = true; more;) {
    const page = await deck.invoke('sessions.transcript', { sessionId, before, limit: 500 });
    [before, more, stored] = [page.events[0].id, page.more, stored + page.events.length];
  }
  assert(stored === size, `The session has ${stored} events.`);
}

async function timeOpening(page, size) {
  await button(page.getByRole('navigation'), 'New session').click();
  await page.locator('.transcript').waitFor({ state: 'detached' });
  const row = await page.locator(`.session-list [title^="Session of ${size},"]`).boundingBox();
  await page.mouse.move(row.x + row.width / 2, row.y + row.height / 2);
  await page.mouse.down();
  await page.evaluate(
    ([lastPrompt, answers]) => {
      const transcript = () => document.querySelector('.transcript');
      window.opened = window.paintOf(
        () =>
          transcript()?.textContent.includes(lastPrompt) &&
          transcript().querySelectorAll('.prose pre').length >= answers,
      );
      return window.nextPaint();
    },
    [`Session of ${size}, turn ${SHORT / EVENTS_A_TURN - 1}`, SHORT / EVENTS_A_TURN],
  );
  const clickedAt = now();
  await page.mouse.up();
  return (await page.evaluate(() => window.opened)) - clickedAt;
}

export async function transcript(onEnd) {
  const world = await makeWorld(respond, { onEnd });
  const deck = attach(world, {}, onEnd);
  for (const size of [SHORT, LONG]) await storeSession(deck, size);
  await deck.close();

  const { app, page } = await launchApp({ ...world, env: world.environment });
  onEnd(() => app.close());
  await page.evaluate(watchPaints);
  const [long, short] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    long.push(await timeOpening(page, LONG));
    short.push(await timeOpening(page, SHORT));
  }
  report(`opening ${LONG} events, to ${SHORT}`, median(long), median(short), 2);
}
