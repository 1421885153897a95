import { existsSync, globSync, mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { root } from '../../scripts/runtime.js';
import { VERSION } from '../../src/main/platform/config/version.ts';
import { MIGRATIONS } from '../../src/main/platform/database/migrate.ts';
import { line } from '../peers/scripted.ts';
import { quarterdeck } from '../support/command-line.ts';
import { readEdit } from '../../src/shared/steering.ts';
import { withAgent } from '../support/agent-world.ts';
import { gate } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { png } from '../support/images.ts';
import { itemOf, roundOf } from '../support/team.ts';
import { CHECKED, PROJECT, taskFile } from '../support/task-team.ts';
import { fanOut, workflowFiles } from '../support/workflow-files.ts';
import { openTaskDeck } from '../tasks/driving.ts';
import {
  FORMATS,
  moved,
  PLACEHOLDERS,
  relocate,
  respond,
  sha256,
  startRepository,
  TRUSTED_FILE,
  trustRecord,
} from './formats.ts';

const OWN_SETTINGS = JSON.stringify({ workflows: { max_total_leaders: 99 } });

const signing = (name) =>
  workflowFiles(
    name,
    ['first', 'second'].map((id) => ({ id, profile: 'coder', brief: `ITEM ${name}` })),
  );
const SIGNINGS = { ...signing('staged'), ...signing('applied'), ...signing('paused') };

/** It holds the second leader of `paused` between its edit and its last reply. */
const halfway = gate();
const isHalfway = (request) =>
  itemOf(request) === 'paused' && roundOf(request) === 'second' && request.last.role === 'tool';

/** All that 0.1.0 could store. */
async function work(deck) {
  const { invoke, workspace } = deck;
  const { trust } = await invoke('workspaces.view', { workspace });
  await invoke('workspaces.trust', { workspace, fingerprint: trust.fingerprint });

  const editor = await deck.session();
  await deck.say(editor, 'Crème brûlée ☃');
  await line(deck, editor, `export KEPT=yes; echo scratch > /tmp/note; printf '\\x00\\x01' > staged.bin`);
  await line(
    deck,
    editor,
    `echo applied > README.md; chat wait $(chat create --name helper 'RUN echo child > child.txt')`,
  );
  await invoke('changes.apply', { id: editor, paths: ['README.md'] });

  const finished = await deck.run('fan');
  const held = await deck.run('fan', { hold: true });
  await deck.drive(taskFile(CHECKED));
  const sent = await quarterdeck(
    deck,
    ...'mail send --from worker --to project-lead --type blocker --body Stuck'.split(' '),
  );
  expect(sent.code).toBe(0);

  const [staged, applied] = [(await deck.run('staged')).id, (await deck.run('applied')).id];
  await invoke('changes.apply', { id: applied });
  const paused = await deck.start('paused');
  await halfway.reached;
  await invoke('sessions.pause', { sessionId: (await invoke('runs.view', { runId: paused })).managerId });
  await deck.rest(paused);

  const asker = await deck.session();
  await deck.say(asker, 'RUN echo before > asked.txt; host echo approved');
  const { spend } = await invoke('sessions.budget', { sessionId: editor });
  return { editor, asker, finished: finished.id, held: held.id, staged, applied, paused, tokens: spend.tokens };
}

const LATER_FILES = {
  'AGENTS.md': 'Use tabs.\n',
  '.quarterdeck/skills/tidy/SKILL.md': '---\nname: tidy\ndescription: Tidies.\n---\nSort the lines.\n',
  ...workflowFiles('race', [{ id: 'try', profile: 'coder', changes: 'hold', fanout: 2, brief: 'ITEM tried' }]),
};

/** A step for each kind of data that is stored since 0.2.0. */
async function laterWork(deck) {
  const { invoke, workspace } = deck;
  writeFiles(workspace, LATER_FILES);
  const { trust } = await invoke('workspaces.view', { workspace });
  await invoke('workspaces.trust', { workspace, fingerprint: trust.fingerprint });

  const writer = await deck.session();
  const image = await invoke('images.attach', { data: png(12, 8).toString('base64') });
  await deck.say(writer, `Look: ${image}`);
  for (const word of ['one', 'two', 'cut']) await deck.say(writer, `RUN echo ${word} | tee /tmp/last >> steps.txt`);
  const messageId = (await invoke('rewind.messages', { sessionId: writer })).at(-1).id;
  const { keptId } = await invoke('rewind.back', { sessionId: writer, messageId });
  await line(deck, writer, 'echo dropped > dropped.txt');
  await invoke('changes.discard', { id: writer, paths: ['dropped.txt'] });
  await invoke('comments.add', { id: writer, path: 'steps.txt', side: 'after', line: 2, text: 'Why two?' });
  const commands = ['grep two steps.txt'];
  await invoke('checks.run', { id: writer, commands, allowed: commands });

  const raced = await deck.run('race');
  await invoke('runs.pick', { runId: raced.id, attemptId: raced.leaders[1].id });

  const steered = await deck.run('fan', { hold: true });
  const edits = [readEdit('drop', steered.checkpoint.plan.items[0].key)];
  await invoke('runs.decide', { runId: steered.id, revision: 1, action: 'continue', reason: '', edits });
  await deck.rest(steered.id);
  const { runId: fork } = await invoke('forks.request', { runId: steered.id, from: 'wrap' });
  await deck.approve(fork);
  await deck.rest(fork);

  withAgent(deck);
  const outsider = await deck.session({ model: 'outside' });
  await deck.say(outsider, 'RUN echo outside > outside.txt');

  startRepository(deck);
  const choices = { id: writer, branch: 'steps' };
  const { commit } = await invoke('shipping.ship', {
    ...choices,
    stamp: (await invoke('shipping.plan', choices)).stamp,
  });
  return { writer, keptId, raced: raced.id, steered: steered.id, fork, outsider, commit };
}

function filesOf(folder, patterns, places) {
  const paths = globSync(patterns, { cwd: folder }).filter((path) => statSync(join(folder, path)).isFile());
  const read = (path) => moved(readFileSync(join(folder, path), 'utf8'), places, PLACEHOLDERS);
  return Object.fromEntries(paths.toSorted().map((path) => [path, read(path)]));
}

test(`writes the format fixture of ${VERSION}`, async () => {
  const deck = await openTaskDeck((request) => (isHalfway(request) ? halfway.pass() : respond(request)), {
    files: { ...PROJECT, ...fanOut(), ...SIGNINGS, [TRUSTED_FILE]: OWN_SETTINGS },
    settings: { default_model: 'test-model', workflows: { max_concurrency: 3 } },
  });
  const made = { ...(await work(deck)), later: await laterWork(deck) };
  await deck.close();

  const { home, workspace } = deck;
  expect(existsSync(join(home, trustRecord(workspace, OWN_SETTINGS)))).toBe(true);
  const places = { home, workspace, root };
  relocate(deck.store.file, places, PLACEHOLDERS);
  const database = readFileSync(deck.store.file);
  const manifest = JSON.stringify(
    {
      migrations: MIGRATIONS.map(sha256),
      made,
      home: filesOf(home, ['settings.json', 'tasks/**', 'agent-sessions/*.json'], places),
      workspace: filesOf(workspace, ['**', '.quarterdeck/**'], places),
    },
    null,
    2,
  );
  for (const trace of ['quarterdeck tést', root, `@${hostname()}`]) {
    expect(database.includes(trace) || manifest.includes(trace), `holds ${trace}`).toBe(false);
  }

  const folder = join(FORMATS, VERSION);
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'quarterdeck.db.gz'), gzipSync(database, { level: 9 }));
  writeFileSync(join(folder, 'fixture.json'), `${manifest}\n`);
});
