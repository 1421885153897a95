import { chmodSync, existsSync, lstatSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { ModelClient } from '../../src/main/core/models/model-client.ts';
import { listCatalog, resolveEndpoint } from '../../src/main/core/models/catalog.ts';
import { addModel, removeModel, setDefaultModel, setKey } from '../../src/main/core/models/setup.ts';
import { startModelServer } from '../support/model-server.ts';
import { configured, GLOBAL, model } from './configured.ts';

const LAB = 'https://lab.example.com';
const input = (name, more = {}) => ({
  model: name,
  apiType: 'openai-chat-completions',
  baseUrl: LAB,
  keyStorage: 'file',
  ...more,
});
const read = (home, name) => readFileSync(join(home, name), 'utf8');
const modeOf = (path) => statSync(path).mode & 0o777;

test('a model that was added answers with its saved key, which only its owner can read', async () => {
  const server = await startModelServer(() => 'Hello', { key: 'sk-secret' });
  onTestFinished(() => server.close());
  const { home, load } = configured();
  addModel(home, input('m', { baseUrl: `${server.url}/v1/`, key: 'sk-secret' }));

  const request = { system: '', messages: [{ role: 'user', text: 'Hi' }], tools: [], effort: null, cacheKey: 'k' };
  const options = { signal: new AbortController().signal, onDelta() {} };
  expect((await new ModelClient(resolveEndpoint(load(), null)).call(request, options)).reply.text).toBe('Hello');
  expect(read(home, 'settings.json')).not.toContain('sk-secret');
  expect([modeOf(home), modeOf(join(home, 'credentials.json'))]).toEqual([0o700, 0o600]);
});

test('a saved key does not follow an entry whose address is edited', () => {
  const { home, load, write } = configured();
  addModel(home, input('m', { key: 'sk-secret' }));
  write({ [GLOBAL]: read(home, 'settings.json').replace(LAB, 'https://other.example.com') });
  expect(resolveEndpoint(load(), 'm')).toMatchObject({ baseUrl: 'https://other.example.com', key: undefined });
});

test('a key is changed, unless a variable would be used in its place', () => {
  const { home, load } = configured();
  addModel(home, input('m', { key: 'sk-old' }));
  const change = (environment) => setKey(home, environment, { baseUrl: LAB, key: 'sk-new', keyStorage: 'file' });
  expect(() => change({ LLM_BASE_URL: LAB, LLM_API_KEY: 'sk-own' })).toThrow('comes from LLM_API_KEY');
  expect(resolveEndpoint(load(), 'm').key).toBe('sk-old');
  change({ LLM_BASE_URL: 'https://other.example.com', LLM_API_KEY: 'sk-own' });
  expect(resolveEndpoint(load(), 'm').key).toBe('sk-new');
});

test('models of one address share a key, which goes with the last of them', () => {
  const { home, load } = configured();
  addModel(home, input('a', { key: 'sk-old' }));
  addModel(home, input('b'));
  addModel(home, input('a', { key: 'sk-new', apiType: 'openai-responses' }));
  expect(listCatalog(load()).models).toMatchObject([{ id: 'a', apiType: 'openai-responses' }, { id: 'b' }]);
  removeModel(home, 'a');
  expect(resolveEndpoint(load(), 'b').key).toBe('sk-new');
  removeModel(home, 'b');
  expect(read(home, 'credentials.json')).not.toContain('sk-');
});

test('one model at two endpoints stays two entries, each with its own key', () => {
  const { home, load } = configured();
  addModel(home, input('m', { key: 'one' }));
  addModel(home, input('m', { key: 'two', baseUrl: 'http://127.0.0.1:11434' }));
  expect(resolveEndpoint(load(), 'm').key).toBe('one');
  expect(resolveEndpoint(load(), 'm@127.0.0.1:11434')).toMatchObject({ wireModel: 'm', key: 'two' });
});

test('removing the default model makes the first one the default again', () => {
  const { home, load } = configured({ [GLOBAL]: { models: [model('a'), model('b')] } });
  setDefaultModel(home, 'b');
  expect(listCatalog(load()).defaultModel).toBe('b');
  removeModel(home, 'b');
  expect(listCatalog(load()).defaultModel).toBe('a');
  expect(() => removeModel(home, 'b')).toThrow('Remove it where it comes from');
});

test('an edit keeps the comments, tabs, line ends and byte-order mark, and undoing it restores every byte', () => {
  const lines = (...more) =>
    [
      '\uFEFF// Mine',
      '{',
      '\t"max_steps":   9, // few',
      '\t"Models": [',
      `\t\t{"id": "a", "api_type": "openai-responses"}${more.length > 0 ? ',' : ''} // the old one`,
      ...more,
      '\t]',
      '}',
      '',
    ].join('\r\n');
  const { home } = configured({ [GLOBAL]: lines() });
  addModel(home, input('b'));
  expect(read(home, 'settings.json')).toBe(
    lines(
      '\t\t{',
      '\t\t\t"id": "b",',
      '\t\t\t"api_type": "openai-chat-completions",',
      `\t\t\t"base_url": "${LAB}"`,
      '\t\t}',
    ),
  );
  setDefaultModel(home, 'b');
  removeModel(home, 'b');
  expect(read(home, 'settings.json')).toBe(lines());
});

test('whatever the layout, edits give the right catalog and lose no comment', async () => {
  const gaps = fc.array(fc.constantFrom('', ' ', '\n', '\r\n\t', '/* note, ] */', ' // note, }\n'), {
    minLength: 16,
    maxLength: 16,
  });
  const edits = fc.array(fc.tuple(fc.constantFrom('add', 'remove', 'default'), fc.constantFrom('a', 'b', 'c')), {
    maxLength: 6,
  });
  const { home, load, write } = configured();
  const keepsAll = fc.property(gaps, fc.subarray(['a', 'b']), fc.boolean(), edits, (blanks, start, trailing, steps) => {
    const items = start.flatMap((id) => [JSON.stringify(model(id, { base_url: LAB })), ',']);
    const list = ['"models"', ':', '[', ...(trailing ? items : items.slice(0, -1)), ']', trailing ? ',' : ''];
    const text = ['', '{', ...(start.length > 0 || trailing ? list : []), '}']
      .map((token, at) => token + blanks[at])
      .join('');
    write({ [GLOBAL]: text });
    const ids = new Set(start);
    let chosen;
    for (const [edit, id] of steps.filter(([name, target]) => name === 'add' || start.includes(target))) {
      if (edit === 'add') {
        addModel(home, input(id));
        ids.add(id);
      } else if (edit === 'default' && ids.has(id)) {
        setDefaultModel(home, id);
        chosen = id;
      } else if (ids.delete(id)) {
        removeModel(home, id);
        if (chosen === id) chosen = undefined;
      }
    }
    const { models, defaultModel } = listCatalog(load());
    expect([models.map(({ id }) => id), defaultModel, load().problems]).toEqual([
      [...ids],
      chosen ?? [...ids][0] ?? null,
      [],
    ]);
    expect(read(home, 'settings.json').match(/note, ./g)).toEqual(text.match(/note, ./g));
  });
  await fc.assert(keepsAll, { seed: 4, numRuns: 150 });
});

test.each(['', '// Nothing yet', '{ "models": null }'])(
  'a model can be added to a file that holds only `%s`',
  (text) => {
    const { home, load } = configured({ [GLOBAL]: text });
    addModel(home, input('m'));
    expect([listCatalog(load()).defaultModel, load().problems]).toEqual(['m', []]);
  },
);

test('settings that are a link stay one, with their permissions', () => {
  const { root, home } = configured({ 'dotfiles/settings.json': '{}', 'user/.quarterdeck/notes': '' });
  chmodSync(join(root, 'dotfiles/settings.json'), 0o640);
  symlinkSync(join(root, 'dotfiles/settings.json'), join(root, GLOBAL));
  setDefaultModel(home, 'm');
  expect([lstatSync(join(root, GLOBAL)).isSymbolicLink(), modeOf(join(root, GLOBAL))]).toEqual([true, 0o640]);
  expect(read(root, 'dotfiles/settings.json')).toBe('{\n  "default_model": "m"\n}');
});

test.each([
  ['{ "max_steps": 3 ', {}, 'Repair the settings first'],
  ['{}', { baseUrl: 'lab.example.com' }, 'Start it with http://'],
  ['{}', { key: 'Bearer sk-secret' }, 'Copy the key again'],
  ['{}', { model: 'two\nlines' }, 'one line'],
])('a refused model changes nothing: %s %o', (text, more, remedy) => {
  const { home } = configured({ [GLOBAL]: text });
  expect(() => addModel(home, input('m', { key: 'sk-secret', ...more }))).toThrow(remedy);
  expect([read(home, 'settings.json'), existsSync(join(home, 'credentials.json'))]).toEqual([text, false]);
});

test('a damaged key file is neither quoted nor overwritten', () => {
  const { home } = configured({ 'user/.quarterdeck/credentials.json': 'sk-secret' });
  expect(() => addModel(home, input('m', { key: 'k' }))).toThrow(/^[^"]*is damaged/);
  expect(read(home, 'credentials.json')).toBe('sk-secret');
});
