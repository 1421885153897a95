import assert from 'node:assert';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { useStarter } from '../../src/main/platform/processes/run-program.ts';
import { attach } from '../support/deck.ts';
import { git, makeFolder } from '../support/folders.ts';
import { heading, median, medians, report, withCleanUps } from './compare.ts';
import { fillHistory, fillHome } from './large/home.ts';
import { fillRepository, pathOf } from './large/repository.ts';

const FILES = 100_000;
const CHANGED = 1000;
const EVENTS = 10_000;
const SESSIONS = 3000;
const ROUNDS = 5;
const SHELL_TARGET = 2.5;
/** Work that follows what changed takes the same time at both sizes. Work that follows the size has a ratio of 10. */
const FLAT = 2;
/** Until then a file's time is too new to be trusted, by git and by the sandbox. */
const SETTLING_MS = 2500;

function openIn(onEnd, workspace, shell) {
  const home = makeFolder(onEnd, { 'settings.json': JSON.stringify({ shell: { real_shell: shell } }) });
  return attach({ workspace, environment: { PATH: process.env.PATH, HOME: home, QUARTERDECK_HOME: home } }, {}, onEnd);
}

async function run({ say }, id, script) {
  const { output } = await say(id, `$ ${script}`);
  assert.equal(output.exitCode, 0, output.stderr);
  return output.stdout;
}

/** Times each job in the large case and in the small one, in turn. `prepare` comes before each round, and is not timed. */
async function compareSizes(cases, jobs, { rounds = ROUNDS, prepare } = {}) {
  const times = Object.keys(jobs).map(() => cases.map(() => []));
  for (let round = 0; round < rounds; round++) {
    for (const [side, one] of cases.entries()) {
      await prepare?.(one);
      for (const [index, job] of Object.values(jobs).entries())
        times[index][side].push(...(await medians(1, () => job(one))));
    }
  }
  for (const [index, name] of Object.keys(jobs).entries()) report(name, ...times[index].map(median), FLAT);
}

async function shells(onEnd, [workspace]) {
  heading(`Commands on ${FILES} files with one staged edit, less an empty script, against the native ones`);
  for (const [name, setting] of Object.entries({ real: 'always', portable: 'never' })) {
    const deck = openIn(onEnd, workspace, setting);
    const id = await deck.session();
    await run(deck, id, `echo >> ${pathOf(1)}`);
    for (const [script, ownPart] of [
      ['git status --short', ` M ${pathOf(1)}\n`],
      ["find . -name '*77.ts' | wc -l", ''],
    ]) {
      const native = (line) => execFileSync('sh', ['-c', line], { cwd: workspace, encoding: 'utf8' });
      assert.equal(await run(deck, id, script), ownPart + native(script));
      const jobs = [script, 'true'].flatMap((line) => [() => run(deck, id, line), () => native(line)]);
      const [own, other, ownStart, otherStart] = await medians(ROUNDS, ...jobs);
      report(`${name} shell: ${script}`, own - ownStart, other - otherStart, SHELL_TARGET);
    }
    await deck.close();
  }
}

async function changes(onEnd, workspaces) {
  heading(`${CHANGED} changed files among ${FILES}, against the same among a tenth as many`);
  const cases = [];
  for (const workspace of workspaces) {
    const deck = openIn(onEnd, workspace, 'never');
    cases.push({ ...deck, id: await deck.session() });
  }
  const jobs = {
    async 'opening Changes'({ invoke, workspace, id }) {
      await invoke('changes.list', { workspace });
      const { files } = await invoke('changes.view', { id });
      assert.equal(files.length, CHANGED);
      await invoke('checks.look', { workspace });
      for (const name of ['changes.conflicts', 'checks.view', 'shipping.status']) await invoke(name, { id });
      await invoke('changes.file', { id, path: files[0].path });
    },
    'changes diff': (one) => run(one, one.id, 'changes diff > /dev/null'),
    async 'a commit, with its plan'({ invoke, workspace, id }) {
      const { branch } = await invoke('shipping.ship', { id, stamp: (await invoke('shipping.plan', { id })).stamp });
      assert.match(git(workspace, 'show', '--shortstat', '--format=', branch), new RegExp(`^ ${CHANGED} files`));
    },
  };
  const prepare = (one) => run(one, one.id, 'for file in packages/p3/*/*; do echo >> $file; done');
  await compareSizes(cases, jobs, { rounds: 3, prepare });
  const suggest = ({ invoke, workspace, id }) => invoke('search.files', { workspace, sessionId: id, query: 'file7' });
  await compareSizes(cases, { 'a key of a search for a file': suggest });
  for (const { close } of cases) await close();
}

async function history(onEnd) {
  heading(`A history of ${EVENTS} events in a home of ${SESSIONS} sessions, against a tenth of both`);
  const cases = [];
  for (const share of [1, 1 / 10]) {
    const deck = await fillHome(onEnd, SESSIONS * share);
    cases.push({
      ...deck,
      id: await fillHistory(deck, EVENTS * share),
      reader: await deck.session({ profile: 'admiral' }),
    });
  }
  const lists = 'sessions.list runs.list tasks.list changes.list checks.lapses needs.list activity.view mail.waiting';
  const programs = [
    'changes list',
    'workflow runs',
    'chat list',
    'chat read ID --tail 1',
    'task show task-1',
    'fleet-mail inbox',
  ];
  await compareSizes(
    cases,
    {
      "the window's lists": ({ engine, workspace }) =>
        lists.split(' ').map((name) => engine.read(name, { workspace, limit: 25 })),
      'the spend of 30 days': ({ invoke }) => invoke('spend.report', { days: 30 }),
      ...Object.fromEntries(programs.map((line) => [line, (one) => run(one, one.reader, line.replace('ID', one.id))])),
    },
    { rounds: 3 * ROUNDS },
  );

  const goBack =
    (name) =>
    ({ invoke, id, messageId }) =>
      invoke(name, { sessionId: id, messageId });
  const prepare = async (one) => (one.messageId = (await one.say(one.id, '$ echo last > last.txt')).id);
  await compareSizes(
    cases,
    { 'a fork at the last message': goBack('rewind.fork'), 'a rewind by one message': goBack('rewind.back') },
    { prepare },
  );
}

const chosen = Object.entries({ shells, changes, history }).filter(
  ([name]) => process.argv.length === 2 || process.argv.includes(name),
);
await withCleanUps(async (onEnd) => {
  // As the window's engine does.
  onEnd(useStarter());
  const sizes = chosen.every(([name]) => name === 'history') ? [] : [FILES, FILES / 10];
  const workspaces = sizes.map((files) => fillRepository(makeFolder(onEnd), files));
  await sleep(SETTLING_MS);
  for (const workspace of workspaces) git(workspace, 'status');
  for (const [, part] of chosen) await part(onEnd, workspaces);
});
