import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { orderingFault } from '../../../src/main/features/workflows/planning/work-items.ts';
import { applyEdits, keyed, operandOf, readEdit } from '../../../src/shared/steering.ts';

const planOf = (values) => ({ round: 'work', items: keyed(values), checks: null });
const item = (id, dependencies = []) => ({ id, goal: `Do ${id}.`, files: [id], dependencies, mutation: true });

/** Each item may depend on any before it. */
const orderedItems = fc.array(fc.uniqueArray(fc.nat(7)), { minLength: 2, maxLength: 8 }).map((waits) =>
  waits.map((own, index) =>
    item(
      `i${index}`,
      own.filter((other) => other < index).map((other) => `i${other}`),
    ),
  ),
);

function ancestors(items, id) {
  const found = new Set(items.find((one) => one.id === id).dependencies);
  for (const other of found) for (const next of items.find((one) => one.id === other).dependencies) found.add(next);
  return found;
}

test('dropping items keeps the order among the rest', async () => {
  await fc.assert(
    fc.property(orderedItems, fc.uniqueArray(fc.nat(7)), (items, numbers) => {
      const dropped = new Set(numbers.flatMap((number) => items[number]?.id ?? []));
      const edits = [...dropped].map((id) => readEdit('drop', id));
      const left = applyEdits(planOf(items), edits).items.map(({ value }) => value);
      expect(orderingFault(left)).toBeUndefined();
      for (const { id } of left) expect(ancestors(left, id)).toEqual(ancestors(items, id).difference(dropped));
    }),
    { seed: 3 },
  );
});

test('merging loses no goal or file, and leaves no dependency on what is gone', async () => {
  await fc.assert(
    fc.property(orderedItems, fc.nat(6), (items, number) => {
      const pair = [items.at(-1), items[number % (items.length - 1)]];
      const left = applyEdits(planOf(items), [readEdit('merge', pair.map(({ id }) => id).join())]).items;
      expect(left.at(-1).value).toMatchObject({
        goal: pair.map(({ goal }) => goal).join('\n\n'),
        files: pair.map(({ id }) => id),
      });
      expect(orderingFault(left.map(({ value }) => value)) ?? '').not.toContain('not in the list');
    }),
    { seed: 3 },
  );
});

test.each([
  ['a.files=src/{x,y}.ts, my notes.md', { files: ['src/{x,y}.ts', 'my notes.md'] }],
  ['a.files=one, two.md\r\n\r\nthree\r\n', { files: ['one, two.md', 'three'] }],
  ['a.files=["x,y"]', { files: ['x,y'] }],
  ['a.files=[id].tsx', { files: ['[id].tsx'] }],
  ['a.goal=Let x.y=1', { goal: 'Let x.y=1' }],
  ['a.mutation=false', { mutation: false }],
])('set %j', (text, fields) => {
  const edit = readEdit('set', text);
  expect(applyEdits(planOf([item('a')]), [edit]).items[0].value).toMatchObject(fields);
  expect(operandOf(edit)).toBe(text);
});

test('items go by number where two have one id, or they are plain text', () => {
  expect(keyed([item('a'), item('a')]).map(({ key }) => key)).toEqual(['1', '2']);
  const { items } = applyEdits(planOf(['x', 'y']), [readEdit('set', '2.text=z'), readEdit('add', 'w')]);
  expect(items.map(({ value }) => value)).toEqual(['x', 'z', 'w']);
});
