import { expect, test } from 'vitest';
import { readConventions } from '../../src/main/core/conventions/conventions.ts';
import { parseTask } from '../../src/main/features/tasks/format/task-file.ts';
import { Roles } from '../../src/main/features/tasks/roles.ts';
import { checkWorkflow } from '../../src/main/features/workflows/library/library.ts';
import { configured, said } from '../config/configured.ts';
import { taskFile } from '../support/task-team.ts';
import { fanOut } from '../support/workflow-files.ts';

const FILES = {
  ...fanOut({ brief: 'One.\n\nTwo, with an é.' }),
  '.agents/skills/a/SKILL.md': '---\ndescription: For: this\n---\nOne.\nTwo.\n',
  'AGENTS.md': '# Rules\n\nBe brief.\n',
  '.quarterdeck/settings.json': '{\n  // Fewer at once.\n  "workflows": { "max_concurrency": 2 },\n  "colour": 1\n}\n',
  '.quarterdeck/agents/pirate.md': '---\ngrants: [read_workspace]\ndescription: >\n  A pirate\n---\nArr.\nAhoy.\n',
  '.quarterdeck/roles/scout.toml':
    '[role]\nname = "scout"\ndescription = """\nLooks\naround"""\nextends = "explorer"\n',
};

function readingOf(save, project) {
  project.write(Object.fromEntries(Object.entries(FILES).map(([path, text]) => [`project/${path}`, save(text)])));
  project.trust();
  const configuration = project.load();
  const { settings, profiles, trust } = configuration;
  return {
    settings,
    conventions: readConventions(configuration).conventions,
    trust,
    profile: profiles.get('pirate'),
    problems: said(configuration),
    role: new Roles(configuration).resolve('scout'),
    workflow: checkWorkflow(configuration, 'fan').workflow,
    task: parseTask(save(`${taskFile({ body: {} })}\ntext = """\nOne.\nTwo."""\n`), 'task.toml'),
  };
}

test.each([
  ['a byte-order mark', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['both', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
])('every kind of file reads the same with %s, down to the line of a warning', (_, save) => {
  const project = configured();
  const clean = readingOf((text) => text, project);
  expect(clean).toMatchObject({
    profile: { name: 'pirate' },
    workflow: { name: 'fan' },
    problems: [expect.stringMatching(/^4 warning/)],
  });
  expect(readingOf(save, project)).toEqual(clean);
});

test('a file in UTF-16 is named, with the cause', () => {
  const { load } = configured({ 'project/.quarterdeck/agents/pirate.md': Buffer.from('\uFEFFArr.', 'utf16le') });
  expect(said(load())).toEqual([expect.stringMatching(/pirate\.md is not UTF-8 text/)]);
});
