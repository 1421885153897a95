import { spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { NAMED_PATHS } from '../../scripts/lint/door.js';
import { layeringFault } from '../../scripts/lint/layers.js';
import { root } from '../../scripts/runtime.js';
import { toolEnvironment, toolScript } from '../../scripts/tools.js';
import { makeFolder } from '../support/folders.ts';

test.each([
  ['src/main/sessions/loop.ts', '../platform/database/store.ts'],
  ['src/main/features/workflows/runs/runner.ts', '../planning/plan.ts'],
  ['src/main/platform/database/migrations/001.ts', '../../../../shared/errors.ts'],
  ['src/main/apps/desktop/tray.ts', 'electron'],
  ['src/preload/preload.ts', 'electron'],
  ['src/renderer/runs/view.tsx', '../ui/button.tsx'],
  ['src/shared/commands.ts', 'zod'],
])('%s may import %s', (file, specifier) => {
  expect(layeringFault(file, specifier)).toBeNull();
});

test.each([
  ['src/main/platform/database/store.ts', '../../sessions/loop.ts', 'not below it'],
  ['src/main/core/models/call.ts', '../budget/ledger.ts', 'not below it'],
  ['src/main/core/files/view.ts', '../../engine/engine.ts', 'not below it'],
  ['src/main/apps/cli/main.ts', 'electron/main', 'Only main/apps/desktop and preload'],
  ['src/main/engine/engine.ts', '../../renderer/app.tsx', 'main may not import renderer'],
  ['src/main/engine/engine.ts', '../../../test/support/app.ts', 'outside src'],
  ['src/main/novel/thing.ts', '../platform/database/store.ts', 'main/novel has no layer'],
  ['src/renderer/app.tsx', '../main/platform/database/store.ts', 'renderer may not import main'],
  ['src/shared/errors.ts', '../main/platform/database/store.ts', 'shared may not import main'],
  ['src/shared/errors.ts', 'node:fs', 'without Node'],
])('%s may not import %s', (file, specifier, reason) => {
  expect(layeringFault(file, specifier)).toContain(reason);
});

test("the project's lint configuration fails on every form of an upward import", () => {
  const files = {
    'src/main/platform/database/plain.ts': 'export const plain = 1;',
    'src/main/engine/engine.ts': "export { plain as engine } from '../platform/database/plain.ts';",
    'src/main/platform/database/static.ts':
      "import { engine } from '../../engine/engine.ts';\nexport const copy = engine;",
    'src/main/platform/database/passed-on.ts': "export * from '../../engine/engine.ts';",
    'src/main/platform/database/late.ts': "export const late = import('../../engine/engine.ts');",
    'src/main/platform/database/typed.ts': "export type Typed = typeof import('../../engine/engine.ts');",
  };
  expect(filesFailing('layering', files)).toEqual(
    new Set(['static', 'passed-on', 'late', 'typed'].map((name) => `src/main/platform/database/${name}.ts`)),
  );
});

test("it fails on the system's path rules in the virtual tree", () => {
  const files = {
    'src/main/tools/shell/right.ts':
      "import { join, posix } from 'node:path';\nposix.join(WORKSPACE_MOUNT, join(a, b));",
    'src/main/tools/shell/joined.ts': "import { join } from 'node:path';\njoin(WORKSPACE_MOUNT, a);",
    'src/main/tools/shell/within.ts': "import { join } from 'node:path';\npathWithin(a, join(a, b));",
    'src/main/tools/shell/relative.ts': "import { relative } from 'node:path';\nrelative(a, b);",
  };
  expect(filesFailing('virtual-paths', files)).toEqual(
    new Set(['joined', 'within', 'relative'].map((name) => `src/main/tools/shell/${name}.ts`)),
  );
});

test('it fails on a command line or a desktop that goes round the contract', () => {
  const allowed = {
    'src/main/apps/cli/right.ts':
      "import '../../engine/engine.ts';\nimport './terminal.ts';\nimport '../../../shared/runs.ts';",
    'src/main/apps/cli/mail.ts': "import '../../tools/mail/command.ts';",
    'src/main/engine/handlers.ts': "import '../sessions/session.ts';\nengine.services;",
  };
  const refused = {
    'src/main/apps/cli/feature.ts': "import '../../sessions/session.ts';",
    'src/main/apps/cli/borrowed.ts': "import '../../tools/mail/command.ts';",
    'src/main/apps/cli/unpacked.ts': 'export const { services } = engine;',
    'src/main/apps/desktop/late.ts': "export const late = import('../../engine/services.ts');",
    'src/main/apps/desktop/reached.ts': 'engine.services.store.close();',
  };
  expect(filesFailing('one-door', { ...allowed, ...refused })).toEqual(new Set(Object.keys(refused)));
});

test("it fails on a handler or a program that goes round its feature's module", () => {
  const allowed = {
    'src/main/engine/run-handlers.ts':
      "import '../features/workflows/workflows.ts';\nimport '../features/workflows/runs/controls.ts';",
    'src/main/engine/driver.ts': "import '../features/workflows/runs/runner.ts';",
    'src/main/features/workflows/programs/right.ts': "import '../workflows.ts';\nimport './options.ts';",
  };
  const refused = {
    'src/main/engine/need-handlers.ts': "import '../features/workflows/runs/run.ts';",
    'src/main/features/workflows/programs/approving.ts': "import '../runs/controls.ts';",
    'src/main/features/chat/chat-program.ts': "import './offspring.ts';",
  };
  expect(filesFailing('one-door', { ...allowed, ...refused })).toEqual(new Set(Object.keys(refused)));
});

test('every named way round the contract still exists', () => {
  expect(NAMED_PATHS.filter((path) => !existsSync(join(root, path)))).toEqual([]);
});

test("it fails on another feature's query of a table of sessions", () => {
  const allowed = {
    'src/main/sessions/own.ts': "run('SELECT id FROM sessions');",
    'src/main/features/tasks/joined.ts': 'run(`SELECT id FROM tasks JOIN ${SESSIONS} AS sessions`);',
  };
  const refused = {
    'src/main/features/tasks/plain.ts': "run('UPDATE sessions SET title = ?');",
    'src/main/features/search/template.ts': 'run(`SELECT ${columns} FROM mail JOIN\n events`);',
  };
  expect(filesFailing('session-tables', { ...allowed, ...refused })).toEqual(new Set(Object.keys(refused)));
});

function filesFailing(rule, files) {
  const project = makeFolder(onTestFinished, { 'package.json': '{ "type": "module" }', ...files });
  for (const path of ['.oxlintrc.json', 'scripts/lint'])
    cpSync(join(root, path), join(project, path), { recursive: true });

  const environment = toolEnvironment();
  const lint = spawnSync(process.execPath, [toolScript('oxlint'), '--format=json', 'src'], {
    cwd: project,
    env: { ...environment, OXLINT_TSGOLINT_PATH: join(root, 'node_modules/.bin/tsgolint') },
    encoding: 'utf8',
  });

  expect(lint.status).toBe(1);
  const faults = JSON.parse(lint.stdout).diagnostics.filter(({ code }) => code === `quarterdeck(${rule})`);
  return new Set(faults.map(({ filename }) => filename));
}
