import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { scaleOf, waitsOf } from '../../src/renderer/timeline/scale.ts';
import { stretchesOf, workedMsOf } from '../../src/shared/work-time.ts';

const leader = (position, startedAt, endedAt, rest = {}) => ({
  position,
  startedAt,
  endedAt,
  pausedAt: null,
  pauses: [],
  ...rest,
});
const decided = (action, at) => ({ action, at });
const spansOf = (run, now) =>
  waitsOf({ createdAt: 0, checkpoint: null, ...run }, now).map(({ after, from, to }) => [after, from, to]);

test('a run waits for its review, and from the end of a round until the decision', () => {
  const leaders = [leader(0, 10, 20), leader(0, 12, 30), leader(1, 50, 60)];
  const decisions = [decided('approve', 10), decided('limits', 40), decided('continue', 50)];
  expect(spansOf({ leaders, decisions, checkpoint: {} }, 90)).toEqual([
    [null, 0, 10],
    [0, 30, 50],
    [1, 60, 90],
  ]);
});

test('a decision that was made while a leader worked ends no wait', () => {
  const decisions = [decided('approve', 10), decided('cancel', 20)];
  expect(spansOf({ leaders: [leader(0, 10, 21)], decisions }, 21)).toEqual([[null, 0, 10]]);
});

test('a night at a checkpoint leaves the leaders most of the width', () => {
  const night = { from: 50, to: 30_000_050 };
  const scale = scaleOf({ from: 0, to: night.to + 50 }, [night]);
  expect(scale.isShortened(night)).toBe(true);
  expect(scale.shareAt(night.from)).toBeCloseTo(50 / 120);
  expect(scale.shareAt(night.to)).toBeCloseTo(70 / 120);
});

test('the axis names the time at which a bar is drawn', async () => {
  const times = fc.uniqueArray(fc.integer({ min: 1, max: 99_999 }), { maxLength: 12 });
  const property = fc.property(times, fc.nat(100_000), (edges, time) => {
    const sorted = edges.toSorted((one, other) => one - other);
    const waits = sorted.flatMap((to, index) => (index % 2 === 1 ? [{ from: sorted[index - 1], to }] : []));
    const scale = scaleOf({ from: 0, to: 100_000 }, waits);
    expect(scale.timeAt(scale.shareAt(time))).toBeCloseTo(time, 3);
  });
  await fc.assert(property, { seed: 1 });
});

test('a leader that was paused starts where it really did, and the pause is one wait of the run', () => {
  const resumed = leader(0, 40, 70, { pauses: [{ from: 20, to: 50 }] });
  const cancelled = leader(0, 17, 25, { pauses: [{ from: 20, to: 25 }] });
  expect(stretchesOf(resumed, 90)).toEqual([
    { from: 10, to: 20 },
    { from: 50, to: 70 },
  ]);
  expect(spansOf({ leaders: [resumed, cancelled], decisions: [decided('approve', 10)] }, 70)).toEqual([
    [null, 0, 10],
    [0, 20, 50],
  ]);
});

test('a leader that is paused now has stopped working, and the wait goes on', () => {
  const paused = leader(0, 10, null, { pausedAt: 20 });
  expect(stretchesOf(paused, 90)).toEqual([{ from: 10, to: 20 }]);
  expect(spansOf({ leaders: [paused], decisions: [] }, 90)).toEqual([[0, 20, 90]]);
});

test('leaders that ran out of budget one by one make one wait, from the last to stop to the first to go on', () => {
  const first = leader(0, 90, 120, { pauses: [{ from: 20, to: 100 }] });
  const second = leader(0, 100, 130, { pauses: [{ from: 30, to: 120 }] });
  const leaders = [first, second, leader(0, 10, 35)];
  expect(spansOf({ leaders, decisions: [] }, 130)).toEqual([[0, 35, 100]]);
  expect(workedMsOf(leaders, 130)).toBe(25 + 30);
});

test('the time from the end of a run to a recheck is a wait, and no checkpoint', () => {
  const run = { createdAt: 0, checkpoint: null, leaders: [leader(0, 0, 20), leader(1, 90, 95)] };
  expect(waitsOf({ ...run, decisions: [decided('recheck', 90)] }, 95)).toMatchObject([
    { name: 'Until the recheck', from: 20, to: 90 },
  ]);
});

test('the time at work is the number of moments in which some leader worked', async () => {
  const edges = fc.uniqueArray(fc.nat(60), { minLength: 4, maxLength: 4 }).map((times) => times.sort((a, b) => a - b));
  const property = fc.property(fc.array(edges, { maxLength: 5 }), (all) => {
    const leaders = all.map(([start, from, to, end]) => leader(0, start + to - from, end, { pauses: [{ from, to }] }));
    const isWorked = (at) => all.some(([start, from, to, end]) => (at >= start && at < from) || (at >= to && at < end));
    expect(workedMsOf(leaders, 60)).toBe([...Array(60).keys()].filter(isWorked).length);
  });
  await fc.assert(property, { seed: 1 });
});
