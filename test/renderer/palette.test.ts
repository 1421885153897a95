import { expect, test } from 'vitest';
import { matchingGroups } from '../../src/renderer/palette/matching.ts';

const GROUPS = {
  Workspace: [{ label: 'Open a folder…' }, { label: 'Open café', detail: '/srv/shop' }],
  Sessions: [{ label: 'Tidy the workspace' }, { label: 'Plan the release' }],
};

const labelsFor = (query) => matchingGroups(GROUPS, query).flatMap(({ actions }) => actions.map(({ label }) => label));

test.each([
  ['', ['Open a folder…', 'Open café', 'Tidy the workspace', 'Plan the release']],
  ['CAFE open', ['Open café']],
  ['shop', ['Open café']],
  ['session release', ['Plan the release']],
  ['nowhere', []],
])('the palette answers "%s" whatever its case, accents and word order', (query, labels) => {
  expect(labelsFor(query)).toEqual(labels);
});

test('an action that is named comes before those that only their heading fits', () => {
  expect(labelsFor('workspace')).toEqual(['Tidy the workspace', 'Open a folder…', 'Open café']);
});
