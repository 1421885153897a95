import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { attach, makeWorld } from '../support/deck.ts';
import { git, writeFiles } from '../support/folders.ts';
import { makeForge } from '../support/forge.ts';

/** A repository with a remote, an engine, and a conversation whose agent runs the script that it is given. */
export async function openProject(files, { respond, inner = '', isUnborn = false, ...options } = {}) {
  let script;
  const runScript = ({ last }) => (last.role === 'tool' ? (options.reply ?? 'Done.') : { scripts: [script] });
  const world = await makeWorld(respond ?? runScript, { files });
  const top = world.workspace;
  const inGit = (...args) => git(top, ...args).trim();
  inGit('init', '-q', '--initial-branch=main');
  if (!isUnborn) for (const line of ['add .', 'commit -qm Start']) inGit(...line.split(' '));
  const forge = makeForge(onTestFinished, top, options);
  writeFiles(world.home, { '.gitconfig': '[user]\nname = Ada\nemail = ada@example.com\n' });
  Object.assign(world.environment, { PATH: forge.bin + delimiter + process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' });
  const deck = attach({ ...world, workspace: join(top, inner) });
  const id = await deck.session();
  const plan = (choices = {}) => deck.invoke('shipping.plan', { id, ...choices });
  const ship = async (choices = {}) =>
    deck.invoke('shipping.ship', { id, ...choices, stamp: (await plan(choices)).stamp });
  return {
    ...deck,
    ...forge,
    id,
    top,
    inGit,
    plan,
    ship,
    status: () => deck.invoke('shipping.status', { id }),
    stage(line, prompt = 'Change it') {
      script = line;
      return deck.say(id, prompt);
    },
    write: (written) => writeFiles(top, written),
    show: (object) => git(top, 'show', object),
    changed: (ref) => inGit('show', '--format=', '--name-status', '--no-renames', ref).split('\n'),
    /** Writes a program that leaves a mark when it runs, and gives the way to look for it. */
    trap(path) {
      writeFiles(top, { [path]: `#!/bin/sh\ntouch '${world.home}/ran'\n` });
      chmodSync(join(top, path), 0o755);
      return () => existsSync(join(world.home, 'ran'));
    },
    read: (path) => readFileSync(join(top, path), 'utf8'),
  };
}
