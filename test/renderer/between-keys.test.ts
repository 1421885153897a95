import { beforeAll, expect, test, vi } from 'vitest';

const page = new EventTarget();
let betweenKeys;

beforeAll(async () => {
  vi.useFakeTimers();
  vi.stubGlobal('addEventListener', page.addEventListener.bind(page));
  vi.stubGlobal('requestAnimationFrame', (draw) => setTimeout(() => draw(), 5));
  ({ betweenKeys } = await import('../../src/renderer/engine/between-keys.ts'));
});

const press = (type, key) =>
  page.dispatchEvent(
    Object.defineProperties(new Event(type), {
      key: { value: key },
      ...(key && { inputType: {} }),
      timeStamp: { value: Date.now() },
    }),
  );

/** Has news come just before each key, and gives how long each piece was held. */
async function heldWhileTyping(keys, intervalMs) {
  const held = [];
  for (let key = 0; key < keys; key++) {
    const cameAt = Date.now();
    void betweenKeys().then(() => held.push(Date.now() - cameAt));
    press('input', 'a');
    await vi.advanceTimersByTimeAsync(intervalMs);
  }
  await vi.advanceTimersByTimeAsync(5000);
  expect(held).toHaveLength(keys);
  return held;
}

test('at a usual pace, news is drawn just after each key', async () => {
  expect(Math.max(...(await heldWhileTyping(20, 180)))).toBeLessThan(10);
});

test('in a burst, news waits for about a second at most, and few keys are followed by any', async () => {
  const held = await heldWhileTyping(100, 70);
  expect(Math.max(...held)).toBeLessThan(1100);
  expect(held.filter((ms) => ms < 10).length).toBeLessThan(10);
});

test.each([
  ['keydown', 'Enter'],
  ['keydown', 'Escape'],
  ['keydown', 'Control'],
  ['pointerdown', undefined],
])('%s %s ends the wait at once', async (type, key) => {
  press('input', 'a');
  await vi.advanceTimersByTimeAsync(50);
  const drawn = vi.fn<() => void>();
  void betweenKeys().then(drawn);
  await vi.advanceTimersByTimeAsync(0);
  expect(drawn).not.toHaveBeenCalled();
  press(type, key);
  await vi.advanceTimersByTimeAsync(0);
  expect(drawn).toHaveBeenCalled();
});

test('a checkbox holds nothing back', async () => {
  press('input');
  await expect(Promise.race([betweenKeys(), Promise.resolve('held')])).resolves.toBeUndefined();
});
