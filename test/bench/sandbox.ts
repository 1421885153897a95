import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { rgPath } from '@vscode/ripgrep';
import { useStarter } from '../../src/main/platform/processes/run-program.ts';
import { attach } from '../support/deck.ts';
import { git, makeFolder, makeRepository } from '../support/folders.ts';
import { compare, heading, median, report, withCleanUps } from './compare.ts';
import { editingScript, readingScript, startTimedModel } from './timed-model.ts';

const ROUNDS = 3;
const SEARCH_ROUNDS = 15;
const SIZES = [
  { files: 10, edits: 1 },
  { files: 20_000, edits: 100 },
];
const SCRIPTS = { reading: readingScript, editing: editingScript };
/** Until then a folder's time is too new to be trusted, and it is listed again for each script. */
const SETTLING_MS = 2500;

const pathOf = (index) => `packages/p${index % 40}/src/m${index % 1000}/file${index}.ts`;
const contentOf = (index) =>
  `// module${index}\n${`export const value${index} = compute(input, ${index});\n`.repeat(80)}`;

/** With the toolchains and package stores of whoever runs this, since each of those is a mount. */
async function openSession(onEnd, workspace, edits, url) {
  const coder = readFileSync(new URL('../../resources/agents/coder.md', import.meta.url), 'utf8');
  const home = makeFolder(onEnd, {
    'settings.json': JSON.stringify({ shell: { real_shell: 'always' } }),
    'agents/coder.md': coder.replace(/iteration_limit: \d+/, 'iteration_limit: 200'),
  });
  const model = {
    id: 'instant',
    api_type: 'openai-responses',
    context_window: 1e6,
    prices: { input: 0.1, output: 0.4 },
  };
  const models = { AGENT_MODELS: JSON.stringify([model]), LLM_BASE_URL: url };
  const deck = attach(
    { workspace, environment: { PATH: process.env.PATH, HOME: homedir(), QUARTERDECK_HOME: home, ...models } },
    {},
    onEnd,
  );
  const sessionId = await deck.session({ profile: 'coder' });
  const staging = Array.from({ length: edits }, (_, index) => `echo // needle >> ${pathOf(index * 199)}`);
  await deck.say(sessionId, `$ ${staging.join('\n')}`);
  return (text) => deck.say(sessionId, text);
}

const ourStep = (workspace, edits, scriptOf) =>
  withCleanUps(async (onEnd) => {
    const model = await startTimedModel((step) => ({ name: 'bash', arguments: { script: scriptOf(step) } }), '540');
    onEnd(() => model.close());
    await (
      await openSession(onEnd, workspace, edits, model.url)
    )('Go.');
    return model.stepMs();
  });

function peerStep(peer, workspace, kind) {
  const script = join(import.meta.dirname, `peers/${peer}.ts`);
  const alone = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const env = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin' };
  const ms = Number(execFileSync('unshare', [...alone, process.execPath, script, workspace, kind], { env }));
  git(workspace, 'clean', '--force', '--quiet');
  return ms;
}

heading('A durable step in the real shell, against a step in the sandbox of Codex, on an instant model');
await withCleanUps(async (onEnd) => {
  // As the window's engine does.
  onEnd(useStarter());
  for (const { files, edits } of SIZES) {
    const contents = Array.from({ length: files }, (_, index) => [pathOf(index), contentOf(index)]);
    const workspace = makeRepository(onEnd, Object.fromEntries(contents));
    execFileSync('sync');
    await sleep(SETTLING_MS);
    for (const [kind, scriptOf] of Object.entries(SCRIPTS)) {
      const [ours, codex, claude] = [[], [], []];
      for (let round = 0; round < ROUNDS; round++) {
        ours.push(await ourStep(workspace, edits, scriptOf));
        codex.push(peerStep('codex', workspace, kind));
        claude.push(peerStep('claude', workspace, kind));
      }
      report(`${files} files, ${edits} staged, ${kind}`, median(ours), median(codex), 0.5);
      report('  to Claude Code, which has no sandbox', median(ours), median(claude));
    }
    if (files < 1000) continue;
    const say = await openSession(onEnd, workspace, edits, 'http://127.0.0.1:1');
    const args = ['-n', String.raw`value\d+77 = compute\(\w+, \d{3}\)`, '.'];
    const native = () => execFileSync(rgPath, ['--no-config', ...args], { cwd: workspace });
    await compare(
      'rg in a whole step, to native ripgrep',
      2,
      SEARCH_ROUNDS,
      () => say(`$ rg '${args.join("' '")}'`),
      native,
    );
  }
});
