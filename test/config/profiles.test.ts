import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { profileNamed } from '../../src/main/platform/config/configuration.ts';
import { workspaceAccess } from '../../src/shared/profiles.ts';
import { configured, said } from './configured.ts';

const AGENTS = 'user/.quarterdeck/agents';
const REVIEWER = `---
description: Reviews à la carte.
grants:
  - edit_workspace
  - ask_user
model: local
reasoning_effort: off
iteration_limit: 12
---

You review.

Cite lines.
`;

test('only Admiral manages, explorers and planners cannot write, and leaders have steps for real work', () => {
  const { profiles, problems } = configured().load();
  const summary = [...profiles.values()].map(({ name, grants, iterationLimit }) => [
    name,
    workspaceAccess(grants),
    grants.includes('workflow'),
    iterationLimit,
  ]);
  expect(problems).toEqual([]);
  expect(summary).toEqual([
    ['admiral', 'write', true, undefined],
    ['coder', 'write', false, 100],
    ['default', 'write', false, undefined],
    ['explorer', 'read', false, 60],
    ['planner', 'read', false, 60],
  ]);
});

test.each([
  ['as it is', REVIEWER],
  ['with a byte-order mark and CRLF', `\uFEFF${REVIEWER.replaceAll('\n', '\r\n')}`],
  ['after blank lines', `\n\n${REVIEWER}`],
  [
    'in another letter case',
    REVIEWER.replace('grants', 'Grants').replace('ask_user', 'Ask-User').replace('off', 'OFF'),
  ],
  ['with no-break spaces', REVIEWER.replaceAll(': ', ':\u00A0').replaceAll('  - ', '\u00A0\u00A0-\u00A0')],
  ['with its grants on one line', REVIEWER.replace(/\n {2}- (\w+)\n {2}- (\w+)/, ' $1, $2')],
  ['with a number in quotes', REVIEWER.replace('12', '"12"')],
])('a profile saved %s reads the same', (_, text) => {
  const configuration = configured({ [`${AGENTS}/reviewer.MD`]: text }).load();
  expect(configuration.problems).toEqual([]);
  expect(profileNamed(configuration, 'Reviewer')).toEqual({
    name: 'reviewer',
    scope: 'global',
    description: 'Reviews à la carte.',
    prompt: 'You review.\n\nCite lines.',
    grants: ['read_workspace', 'edit_workspace', 'ask_user'],
    model: 'local',
    effort: 'off',
    iterationLimit: 12,
  });
});

describe('a file with the name of a built-in profile', () => {
  test('changes only what it gives, and shadows a lower file whole', () => {
    const builtIn = configured().load().profiles.get('coder');
    const { profiles } = configured({
      [`${AGENTS}/Coder.md`]: '---\niteration_limit: 40\n---\n',
      'user/.clarvis/agents/coder.md': '---\nmodel: other\n---\nLower.',
    }).load();
    expect(profiles.get('coder')).toEqual({ ...builtIn, scope: 'global', iterationLimit: 40 });
    expect(profiles.size).toBe(5);
  });

  test.each(['grants: []', 'grants:'])('takes every grant away with %s', (line) => {
    const { profiles } = configured({ [`${AGENTS}/coder.md`]: `---\n${line}\n---` }).load();
    expect(profiles.get('coder').grants).toEqual([]);
  });

  test('is passed over with an error when it is malformed', () => {
    const configuration = configured({
      [`${AGENTS}/coder.md`]: '---\nmodel: x\niteration_limit: many\n---\nMine.',
    }).load();
    expect(profileNamed(configuration, 'coder')).toMatchObject({ scope: 'built-in', model: undefined });
    expect(said(configuration)).toEqual([expect.stringMatching(/^3 error: iteration_limit .* whole number/)]);
  });
});

test("Clarvis's agents load with its own keys passed over, and its marshall is our default", () => {
  const { load, write } = configured();
  const { prompt, grants } = profileNamed(load(), 'marshall');
  expect(prompt).toBe(profileNamed(load(), 'default').prompt);
  write({
    'user/.clarvis/agents/marshall.md': '---\niteration_limit: 75\ncompaction:\n  prompt_mode: none\n---\n',
    'user/.clarvis/agents/scout.md':
      '---\ntools: []\ngrants: [read_workspace]\ncan_spawn: [coder]\nbudget: {on_exceed: stop}\nnovelty: 1\nbase_prompt: Look.\n---',
  });
  expect(load().problems).toEqual([]);
  expect(profileNamed(load(), 'marshall')).toMatchObject({ prompt, grants, iterationLimit: 75 });
  expect(profileNamed(load(), 'scout')).toMatchObject({ prompt: 'Look.', grants: ['read_workspace'] });
});

test('a misspelt key or grant allows nothing, and is pointed out at its line', () => {
  const text = '---\ngrants:\n  - ask_user\n  - edit_workspce\niteration_limt: 5\n---';
  const configuration = configured({ [`${AGENTS}/mine.md`]: text }).load();
  expect(profileNamed(configuration, 'mine').grants).toEqual(['ask_user']);
  expect(said(configuration)).toEqual([
    expect.stringMatching(/^5 warning.*Did you mean iteration_limit\?/),
    expect.stringMatching(/^4 warning.*Did you mean edit_workspace\?/),
  ]);
});

test('a new agent that names no grants gets none, and a warning', () => {
  const configuration = configured({ [`${AGENTS}/poet.md`]: 'Rhyme.' }).load();
  expect(profileNamed(configuration, 'poet')).toMatchObject({ prompt: 'Rhyme.', grants: [] });
  expect(said(configuration)).toEqual([expect.stringContaining('cannot see the workspace')]);
});

test('a profile that cannot be had says why', () => {
  const configuration = configured({
    [`${AGENTS}/open.md`]: '---\ngrants: []',
    [`${AGENTS}/colon.md`]: '---\nbase_prompt: Review: carefully\n---',
    'project/.clarvis/agents/reviewer.md': REVIEWER,
  }).load();
  expect(() => profileNamed(configuration, 'explorr')).toThrow('Did you mean explorer?');
  expect(() => profileNamed(configuration, 'zebra')).toThrow(
    'The agents are admiral, coder, default, explorer, planner.',
  );
  expect(() => profileNamed(configuration, 'open')).toThrow(/open.md:1: .*never closed/);
  expect(() => profileNamed(configuration, 'colon')).toThrow('Write: base_prompt: "Review: carefully"');
  expect(() => profileNamed(configuration, 'reviewer')).toThrow('withheld until you trust');
});

test('stray files are not agents, and one unreadable file spoils no other', () => {
  const { root, load } = configured({
    [`${AGENTS}/README.md`]: 'Notes',
    [`${AGENTS}/._reviewer.md`]: Buffer.from([0, 255]),
    [`${AGENTS}/reviewer.md~`]: REVIEWER,
    [`${AGENTS}/re\u0301viseur en chef.md`]: REVIEWER,
  });
  mkdirSync(join(root, AGENTS, 'folder.md'));
  expect([...load().profiles.keys()].slice(5)).toEqual(['réviseur en chef']);
  expect(said(load())).toEqual([expect.stringContaining('not a regular file')]);
});
