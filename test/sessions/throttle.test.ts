import { setImmediate as tick } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Throttle } from '../../src/main/sessions/model.ts';

const { signal } = new AbortController();

test('after a rate limit calls go on only as many at once as were accepted, and one more with each reply', async () => {
  const throttle = new Throttle();
  for (let call = 0; call < 3; call++) await throttle.enter(signal);
  throttle.hold(0);
  throttle.leave();

  let entered = 0;
  for (let call = 0; call < 5; call++) void throttle.enter(signal).then(() => entered++);
  await tick();
  expect(entered).toBe(0);
  throttle.answered();
  throttle.leave();
  await tick();
  expect(entered).toBe(2);
});

test('a call that waits for its turn can be cancelled', async () => {
  const throttle = new Throttle();
  await throttle.enter(signal);
  throttle.hold(0);
  const cancel = new AbortController();
  const waiting = throttle.enter(cancel.signal);
  cancel.abort(new Error('Stopped'));
  await expect(waiting).rejects.toThrow('Stopped');
});

test.each([1, 2, 3, 4, 5, 6])(
  'a call goes on whenever a hold of %i readings of the clock runs out',
  async (delayMs) => {
    let now = 0;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now++);
    onTestFinished(() => clock.mockRestore());
    const throttle = new Throttle();
    await throttle.enter(signal);
    throttle.hold(delayMs);
    throttle.leave();
    const givenUp = AbortSignal.timeout(5000);
    await throttle.enter(givenUp);
    expect(givenUp.aborted).toBe(false);
  },
);
