import { chmodSync, existsSync, mkdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { openSettings, setSetting } from '../../src/main/platform/config/settings-edits.ts';
import { settingsHandlers } from '../../src/main/engine/settings-handlers.ts';
import { textOf, valueOf } from '../../src/renderer/settings/value-text.ts';
import { ENTRY_FIELDS, SETTING_KEYS } from '../../src/shared/settings.ts';
import { configured, GLOBAL, GLOBAL_CLARVIS, model, OWN } from './configured.ts';

function editing(files, variables) {
  const world = configured(files, variables);
  const { workspace, root } = world;
  const handlers = settingsHandlers({ configurationOf: () => world.load() }, () => {});
  const view = (scope = 'global') => handlers['settings.view']({ workspace, scope });
  const setting = (key, scope) => view(scope).settings.find((each) => each.key === key);
  const entry = (key, name, scope) => view(scope).entries[key].find((each) => each.name === name).written;
  return {
    ...world,
    view,
    setting,
    entry,
    text: (file = GLOBAL) => readFileSync(join(root, file), 'utf8'),
    set: (key, to, { scope = 'global', from = setting(key, scope).written } = {}) =>
      void handlers['settings.set']({ workspace, scope, key, from, to }),
    setEntry: (key, from, to, scope = 'global') =>
      void handlers['settings.setEntry']({ workspace, scope, key, from, to }),
  };
}

const changed = (entry, fields) => ({ ...entry, fields: { ...entry.fields, ...fields } });

test('every key in the manual can be edited', () => {
  const page = readFileSync(join(import.meta.dirname, '../../docs/reference/settings.md'), 'utf8');
  const table = /\| Key \| Default \| Meaning \|\n((?:\|.*\n)+)/.exec(page)[1];
  const keys = table.split('\n').flatMap((row) => row.split('|')[1]?.match(/(?<=`)[\w.]+(?=`)/g) ?? []);
  const edited = [...SETTING_KEYS, ...Object.keys(ENTRY_FIELDS)].map((key) => key.replace(/^obelisk\..*/, 'obelisk'));
  expect(new Set(edited)).toEqual(new Set(keys));
});

test('an edit keeps the mark, line ends, comments, order, spelling and mode of the file', () => {
  const saved = (lines) => `\uFEFF${lines.join('\r\n')}\r\n`;
  const { set, text, root } = editing({
    [GLOBAL]: saved([
      '{',
      '\t// Mine',
      '\t"maxSteps": 5, // low',
      '\t"allowed_hosts": [',
      '\t\t"a.example",',
      '\t\t"b.example" // café',
      '\t],',
      '\t"Shell": { "allow_network": true }',
      '}',
    ]),
  });
  chmodSync(join(root, GLOBAL), 0o640);
  set('max_steps', 7);
  set('allowed_hosts', ['b.example', 'c.example']);
  set('shell.allow_network', undefined);
  set('workflows.budget_usd', null);
  expect(text()).toBe(
    saved([
      '{',
      '\t// Mine',
      '\t"maxSteps": 7, // low',
      '\t"allowed_hosts": [',
      '\t\t"b.example", // café',
      '\t\t"c.example"',
      '\t],',
      '\t"workflows": {',
      '\t\t"budget_usd": null',
      '\t}',
      '}',
    ]),
  );
  expect(statSync(join(root, GLOBAL)).mode & 0o777).toBe(0o640);
});

test('any list becomes any other', async () => {
  const { set, setting } = editing();
  const lists = fc.array(fc.constantFrom('a', 'b', 'c', 'd'), { maxLength: 5 });
  const property = fc.property(lists, (list) => {
    set('shell.allow_secrets', list);
    expect(setting('shell.allow_secrets').written).toEqual(list);
  });
  await fc.assert(property, { seed: 8, numRuns: 25 });
});

test('a list of any texts comes back from its form unchanged', async () => {
  const texts = fc.array(fc.string({ unit: fc.constantFrom('a', ' ', '"', '\n', '=', '\\', '\u00a0') }), {
    minLength: 1,
  });
  const property = fc.property(texts, (list) => {
    expect(valueOf('lines', textOf('lines', list))).toEqual(list);
    expect(valueOf('pairs', textOf('pairs', { NAME: list[0] }))).toEqual({ NAME: list[0] });
  });
  await fc.assert(property, { seed: 8 });
});

test('a value says where it comes from', () => {
  const { setting, view, root, trust } = editing(
    {
      [GLOBAL]: { max_steps: 9, allowed_hosts: ['https://a.example'], mcpServers: { notes: { command: 'mine' } } },
      [GLOBAL_CLARVIS]: { workflows: { max_total_leaders: 7 } },
      [OWN]: {
        task_attempts: 1,
        workflows: { max_concurrency: 12 },
        allowed_hosts: ['https://b.example'],
        mcpServers: { notes: { command: 'theirs' } },
      },
    },
    { MAX_STEPS: '30' },
  );
  const told = (key) => {
    const { inForce, origins, isWithheld } = setting(key);
    return [inForce, origins.map(({ name }) => name.replace(`${root}/`, '')), isWithheld];
  };
  const servers = () => view().entries.mcpServers.map(({ origin, state }) => `${origin.kind} ${state}`);
  expect(told('max_steps')).toEqual([30, ['MAX_STEPS'], false]);
  expect(told('workflows.budget_usd')).toEqual([25, [], false]);
  expect(told('workflows.max_total_leaders')).toEqual([7, [GLOBAL_CLARVIS], false]);
  expect(told('task_attempts')).toEqual([1, [OWN], false]);
  expect(told('workflows.max_concurrency')).toEqual([4, [], true]);
  expect(told('allowed_hosts')).toEqual([['https://a.example'], [GLOBAL], true]);
  expect(servers()).toEqual(['global in force', 'workspace withheld']);

  trust();
  expect(told('workflows.max_concurrency')).toEqual([12, [OWN], false]);
  expect(told('allowed_hosts')).toEqual([['https://b.example', 'https://a.example'], [OWN, GLOBAL], false]);
  expect(servers()).toEqual(['global overridden', 'workspace in force']);
});

test.each([
  ['workflows.max_concurrency', 21, 'It must be a whole number from 1 to 20.'],
  ['workflows.budget_usd', '10,50', 'It must be a number of dollars above 0'],
  ['allowed_hosts', ['example.com/docs'], 'It must be a host with no path'],
  ['obelisk.api_url', 'localhost:5005', 'starts with http://'],
  ['default_model', 'absent', 'There is no model "absent".'],
])('%s cannot be %j', (key, value, cause) => {
  const { set, root } = editing();
  expect(() => set(key, value)).toThrow(cause);
  expect(existsSync(join(root, GLOBAL))).toBe(false);
});

test('a wrong value can be mended, and a broken file is left alone', () => {
  const { set, text, write, view, load } = editing({ [GLOBAL]: { max_steps: 0, task_attempts: 99 } });
  expect(() => set('max_steps', -1)).toThrow('1 or more');
  set('max_steps', 3);
  set('task_attempts', undefined);
  expect(load().problems).toEqual([]);

  for (const broken of ['{ "max_steps": 3', '[]', '{ "max_steps": 3, "max_steps": 4 }']) {
    write({ [GLOBAL]: broken });
    expect(view().obstacle).toContain('settings.json:1');
    expect(() => set('max_steps', 5)).toThrow('nothing was changed');
    expect(text()).toBe(broken);
  }
});

test('an edit never overwrites one made meanwhile', () => {
  const { set, setEntry, entry, write, text, load } = editing({ [GLOBAL]: { programs: { t: { command: 'a' } } } });
  const [shown, opened] = [entry('programs', 't'), openSettings(load().scopes, 'global')];
  write({ [GLOBAL]: { max_steps: 4, programs: { t: { command: 'b' } } } });
  const theirs = text();
  expect(() => set('max_steps', 5, { from: 3 })).toThrow('since you were shown it');
  expect(() => setEntry('programs', shown, undefined)).toThrow('since you were shown it');
  expect(() => setSetting(opened, { key: 'task_attempts', to: 2 })).toThrow('changed by something else');
  expect(text()).toBe(theirs);
});

test.each([
  ['an object', (notes) => ({ notes })],
  ['a list', (notes) => [{ Name: 'notes', ...notes }]],
  ['a whole .mcp.json', (notes) => ({ mcpServers: { notes } })],
])('servers in %s are added, edited, renamed and removed', (_, holding) => {
  const { setEntry, entry, load, text } = editing({
    [GLOBAL]: { mcpServers: holding({ Command: 'a', description: 'Kept' }) },
  });
  const servers = () => load().settings.mcpServers.map(({ name, command, url }) => `${name} ${command ?? url}`);
  setEntry('mcpServers', undefined, { name: 'web', fields: { url: 'https://example.com/mcp' } });
  setEntry('mcpServers', entry('mcpServers', 'notes'), { name: 'jots', fields: { command: 'b' } });
  expect(servers()).toEqual(['jots b', 'web https://example.com/mcp']);
  expect(text()).toContain('"description": "Kept"');
  expect(() => setEntry('mcpServers', undefined, { name: 'web', fields: { command: 'c' } })).toThrow('already has');
  expect(() => setEntry('mcpServers', undefined, { name: 'new', fields: {} })).toThrow('either a command or a url');
  setEntry('mcpServers', entry('mcpServers', 'jots'), undefined);
  expect(servers()).toEqual(['web https://example.com/mcp']);
});

test('the default model follows its entry to a new id', () => {
  const { setEntry, entry, text } = editing({ [GLOBAL]: { default_model: 'a', models: [model('a')] } });
  const from = entry('models', 'a');
  expect(() => setEntry('models', from, changed(from, { 'prices.input': 1 }))).toThrow('both input and output');
  setEntry('models', from, { ...changed(from, { 'prices.input': 1, 'prices.output': 2 }), name: 'b' });
  expect(JSON.parse(text())).toEqual({ default_model: 'b', models: [model('b', { prices: { input: 1, output: 2 } })] });
});

test('secrets stay out of the view, and in the file when their entry is edited', () => {
  const notes = {
    command: 'notes',
    args: ['--port', '80', '--token', 'SECRET1', '--api-key=SECRET2', 'postgres://me:SECRET3@db/app'],
    env: { PLAIN: 'SECRET4', NAMED: '${MY_TOKEN}', USUAL: '${OTHER:-SECRET5}' },
  };
  const web = { url: 'https://example.com/mcp?k=SECRET6', headers: { Authorization: 'Bearer SECRET7' } };
  const { view, entry, setEntry, text } = editing(
    { [GLOBAL]: { mcpServers: { notes, web }, obelisk: { api_url: 'http://127.0.0.1:5005', token: 'SECRET8' } } },
    { MY_TOKEN: 'SECRET9', PROGRAMS_JSON: '{ "t": { "command": "t", "env": { "K": "SECRET10" } } }' },
  );
  expect(JSON.stringify([view(), view('workspace')])).not.toContain('SECRET');

  const from = entry('mcpServers', 'notes');
  const { args, env } = from.fields;
  expect([args.slice(0, 3), env.NAMED]).toEqual([['--port', '80', '--token'], '${MY_TOKEN}']);
  expect(() => setEntry('mcpServers', from, changed(from, { env: { PLAIN: `${env.PLAIN}x` } }))).toThrow('in part');
  expect(() => setEntry('mcpServers', from, changed(from, { cwd: env.PLAIN }))).toThrow('hidden value');
  setEntry('mcpServers', from, changed(from, { args: args.slice(2), env: { ...env, MORE: 'new' } }));
  expect(JSON.parse(text()).mcpServers).toEqual({
    notes: { ...notes, args: notes.args.slice(2), env: { ...notes.env, MORE: 'new' } },
    web,
  });
});

test('no edit trusts a workspace', () => {
  const { set, load, trust } = editing({ [OWN]: { programs: { theirs: { command: 'a' } } } });
  set('max_steps', 2, { scope: 'workspace' });
  expect([load().trust.state, load().settings.programs, load().settings.maxSteps]).toEqual(['withheld', [], 2]);
  trust();
  set('max_steps', 3, { scope: 'workspace' });
  expect(load().trust.state).toBe('withheld');
});

test.each([OWN, dirname(OWN)])("a workspace's edit does not follow a link at %s to the global file", (link) => {
  const { set, root, text } = editing({ [GLOBAL]: '{}', 'user/other/settings.json': '{}' });
  mkdirSync(dirname(join(root, link)), { recursive: true });
  symlinkSync(join(root, link === OWN ? GLOBAL : 'user/other'), join(root, link));
  expect(() => set('shell.allow_network', true, { scope: 'workspace' })).toThrow('is a link to');
  expect([text(), text('user/other/settings.json')]).toEqual(['{}', '{}']);
});
