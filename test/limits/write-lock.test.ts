import childProcess from 'node:child_process';
import { syncBuiltinESMExports } from 'node:module';
import Database from 'better-sqlite3';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openDeck } from '../support/deck.ts';
import { team } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

/** Calls `look` whenever the engine's thread is about to wait for git to list the tree. */
function atEachListing(look) {
  const { spawnSync } = childProcess;
  const spy = vi.spyOn(childProcess, 'spawnSync').mockImplementation((file, args, options) => {
    if (args.includes('ls-files')) look();
    return spawnSync(file, args, options);
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

function canWrite(file) {
  const other = new Database(file, { timeout: 0 });
  try {
    other.exec('BEGIN IMMEDIATE');
    return true;
  } catch {
    return false;
  } finally {
    other.close();
  }
}

test('other processes can write while git lists the tree for a session, a run or a fork that the person asks for', async () => {
  const deck = await openDeck(team(), { files: workflowFiles('two', [{ id: 'first' }, { id: 'second' }]) });
  const { workspace, invoke } = deck;
  childProcess.execFileSync('git', ['init', '--quiet'], { cwd: workspace });
  const [{ id: runId }, sessionId] = [await deck.run('two'), await deck.session()];
  const requests = [
    ['sessions.create', { workspace }],
    ['shell.open', { workspace, name: 'mine' }],
    ['runs.request', { workspace, name: 'two', args: {} }],
    ['runs.request', { workspace, name: 'two', args: {}, sessionId }],
    ['forks.request', { runId, from: 'second' }],
  ];
  const wasFree = new Set();
  atEachListing(() => wasFree.add(canWrite(deck.store.file)));
  for (const [name, input] of requests) {
    wasFree.clear();
    await invoke(name, input);
    expect([name, ...wasFree]).toEqual([name, true]);
  }
});
