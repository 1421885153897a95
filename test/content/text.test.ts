import { createElement } from 'react';
import { renderToStaticMarkup } from 'react-dom/server';
import Markdown from 'react-markdown';
import { expect, test } from 'vitest';
import { menuLabel, notificationText } from '../../src/main/apps/desktop/native-text.ts';
import { isTooCostlyToParse } from '../../src/shared/parse-cost.ts';
import { noteText, outputText, withoutColours } from '../../src/renderer/terminals/terminal-text.ts';
import { inert, spellOut, spellOutActive } from '../../src/shared/unseen.ts';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { openDeck } from '../support/deck.ts';
import { ACTIVE, CONTROLS, HOSTILE_NAME, hostileText, printing } from '../support/hostile.ts';
import { admiral, handIn, team } from '../support/team.ts';
import { fanOut } from '../support/workflow-files.ts';

const onScreen = (text) => withoutColours(text).replaceAll('\r\n', '\n');

test.each(Object.entries(CONTROLS))('no surface obeys: %s', (_, control) => {
  const text = `a${control}z`;
  expect(text).toMatch(ACTIVE);
  const shown = {
    window: spellOutActive(text),
    name: spellOut(text),
    commandLine: inert(text),
    tray: menuLabel(text),
    ...notificationText({ title: text, body: text }, 'linux'),
    terminalOutput: onScreen(outputText(text)),
    terminalNote: onScreen(noteText(text, 'red')),
  };
  for (const [place, output] of Object.entries(shown)) {
    expect(output, place).not.toMatch(ACTIVE);
    expect(output, place).toMatch(/^a.*z\n?$/s);
  }
  expect(JSON.parse(inert(JSON.stringify(text)))).toBe(text);
});

test.each(['café 日本語', 'می\u200Cخواهم', 'שלום\u200F!', '👩‍👩‍👧 🏴󠁧󠁢󠁳󠁣󠁴󠁿', 'a\tb\nc'])(
  'honest text stays as it is: %s',
  (text) => {
    expect([spellOutActive(text), inert(text)]).toEqual([text, text]);
  },
);

test.each([
  ['a list within a list, 4,000 deep', `${'- '.repeat(4000)}x`, true],
  ['quotes as deep', `a\n${'>'.repeat(4000)}`, true],
  ['quotes that stop and start', '>a\nb\n'.repeat(10_000), true],
  ['4,000 brackets with no partner', 'a]'.repeat(4000), true],
  ['a long report', '## A **finding**\n\n- see [it](a) in `a_b.ts`\n  - > quoted\n\n'.repeat(300), false],
  ['a long table', '| `snake_case` | **high** | A sentence that says what is wrong. |\n'.repeat(150), false],
])('Markdown that would stall the window is shown as it is: %s', (_, text, isCostly) => {
  expect(isTooCostlyToParse(text)).toBe(isCostly);
});

test('a run full of hostile text leaves every export and every command inert', async () => {
  const text = hostileText();
  const script = team({
    scan: () => handIn({ items: [{ id: HOSTILE_NAME, [HOSTILE_NAME]: text }] }),
    work: ({ last }) => (last.role === 'tool' ? text : { scripts: [`${printing(text)} | tee '${HOSTILE_NAME}'`] }),
    manager: (request) => admiral(request, text),
  });
  const deck = await openDeck(script, { files: fanOut({ profile: 'coder', title: `${HOSTILE_NAME} {{item.id}}` }) });
  const { id: runId, managerId } = await deck.run('fan');

  const [markdown, json] = await Promise.all(
    ['markdown', 'json'].map((format) => deck.invoke('runs.report', { runId, format })),
  );
  expect(markdown + json).not.toMatch(ACTIVE);
  expect(JSON.parse(json).synthesis).toBe(text);
  expect(renderToStaticMarkup(createElement(Markdown, null, markdown))).not.toMatch(/<(?:img|a)\b|\u202E/);

  await quarterdeck(deck, 'mail', 'send', '--from=a-project-lead', '--to=conductor', '--type=ask', `--body=${text}`);
  const commands = [
    ['workflow', 'explain', 'fan'],
    ['workflow', 'show', runId],
    ['chat', 'read', managerId],
    ['changes', 'list', runId],
    ['changes', 'diff', runId],
    ['mail', 'show', '--mailbox=conductor'],
    ['sh', '-c', printing(text)],
  ];
  const screens = await Promise.all(commands.map((argv) => atTerminal(deck, ...argv).ended));
  for (const [index, { stdout, code }] of screens.entries()) {
    expect({ argv: commands[index], code, stdout }).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('txt.sh'),
    });
    expect(stdout.replaceAll('\r\n', '\n'), commands[index].join(' ')).not.toMatch(ACTIVE);
  }
});

test('sh keeps colours for a terminal, and every byte for a pipe', async () => {
  const deck = await openDeck(() => '');
  const text = '\u001B[1;31mred\u001B[0m \u001B[8mhidden\n';
  const [terminal, pipe] = await Promise.all([
    atTerminal(deck, 'sh', '-c', printing(text)).ended,
    quarterdeck(deck, 'sh', '-c', printing(text)),
  ]);
  expect(terminal.stdout).toContain('\u001B[1;31mred\u001B[0m \\u001b[8mhidden');
  expect(pipe.stdout).toBe(text);
});

test('an approval spells out what cannot be seen, whichever program asks', async () => {
  const deck = await openDeck(() => ({ scripts: ["host -- true 'a\u3164b' 'c\u00A0d' 'e\u202Ef'"] }));
  const sessionId = await deck.session({ profile: 'coder' });
  await deck.invoke('sessions.send', { sessionId, text: 'Go.' });
  await expect.poll(() => deck.invoke('needs.list'), { timeout: 20_000 }).toHaveLength(1);
  const [{ detail, always }] = await deck.invoke('needs.list');
  const line = String.raw`true a‹U+3164›b 'c‹U+00A0›d' $'e\U0000202ef'`;
  expect([detail.split('\n')[0], always]).toEqual([line, `exactly ${line}`]);
});
