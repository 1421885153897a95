import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { atTerminal, quarterdeck } from '../support/command-line.ts';
import { git } from '../support/folders.ts';
import { PULL_REQUEST } from '../support/forge.ts';
import { openProject } from './project.ts';

test('the terminal commits, shows the pull request, lets it be edited, and pushes only after a yes', async () => {
  const project = await openProject({ a: 'a' });
  const { id, environment } = project;
  await project.stage('echo > b', 'Add b');
  const inSeat = { ...project, environment: { ...environment, QUARTERDECK_SEAT: 'seat' } };
  expect((await quarterdeck(inSeat, 'changes', 'pr', id, '--yes')).stderr).toContain('in a seat');
  const committed = await quarterdeck(project, 'changes', 'commit', id, '--branch', 'fix', '-m', 'Mine');
  expect(committed).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Committed 1 file on fix as \w{7}\.\n$/) });
  expect(await quarterdeck(project, 'changes', 'pr', id)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Push: fix to origin[^]*Title:\n {4}Mine[^]*## Checks[^]*Add --yes/),
  });
  expect(git(project.remote, 'branch')).toBe('* main\n');

  // This stands for ssh, which asks on the terminal itself.
  const asking = '#!/bin/sh\nprintf Passphrase: >/dev/tty; read word </dev/tty; [ "$word" = open ]\n';
  writeFileSync(join(project.remote, 'hooks/pre-receive'), asking, { mode: 0o755 });
  const withEditor = { ...project, environment: { ...environment, GIT_EDITOR: "sed -i '1s/$/ too/'" } };
  const terminal = atTerminal(withEditor, 'changes', 'pr', id);
  await terminal.answer('or e to edit]', 'e\n');
  await terminal.answer('or e to edit]', 'y\n');
  await terminal.answer('Passphrase:', 'open\n');
  expect(await terminal.ended).toMatchObject({ code: 0, stdout: expect.stringContaining(PULL_REQUEST) });
  expect(project.ghCall().args).toContain('--title=Mine too');
  expect((await quarterdeck(project, 'changes', 'list', id)).stdout).toMatch(
    /Committed on fix as \w{7} and pushed to origin\.\nPull request: https/,
  );
});
