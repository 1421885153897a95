import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { git, makeFolder, writeFiles } from './folders.ts';

export const PULL_REQUEST = 'https://github.com/acme/shop/pull/7';

/** It answers as gh does without a terminal: the address on its output, and complaints on standard error. */
const GH = `#!/bin/sh
here=$(dirname "$0")
[ -e "$here/absent" ] && exit 127
[ "$1" = --version ] && exit 0
if [ "$1 $2 $3" = 'api repos/acme/shop/pulls/7 --hostname=github.com' ]; then
  if [ "$4" = --method=PATCH ]; then cat > "$here/body"; else cat "$here/body"; fi
  exit
fi
[ "$1 $2" = 'pr create' ] || exit 1
if [ -e "$here/signed-out" ]; then echo 'To get started with GitHub CLI, please run:  gh auth login' >&2; exit 4; fi
if [ -e "$here/args" ]; then printf 'a pull request for branch "b" into branch "main" already exists:\\n${PULL_REQUEST}\\n' >&2; exit 1; fi
printf '%s\\0' "$@" > "$here/args"
cat > "$here/body"
echo ${PULL_REQUEST}
`;

/** Gives a repository the remote `origin`, which git finds in a bare repository on disk. `bin` has a stand-in gh. */
export function makeForge(onEnd, repository, { url = 'git@github.com:acme/shop.git' } = {}) {
  const bin = makeFolder(onEnd, { gh: GH });
  chmodSync(join(bin, 'gh'), 0o755);
  function addRemote(name, address) {
    const bare = makeFolder(onEnd);
    git(bare, 'init', '-q', '--bare', '--initial-branch=main');
    git(repository, 'config', `url.${bare}.insteadOf`, address);
    git(repository, 'remote', 'add', name, address);
    if (git(repository, 'branch')) git(repository, 'push', '-q', name, 'main');
    return bare;
  }
  const read = (name) => readFileSync(join(bin, name), 'utf8');
  return {
    bin,
    addRemote,
    remote: addRemote('origin', url),
    /** Makes gh `absent` or `signed-out`. */
    setGh: (state) => writeFiles(bin, { [state]: '' }),
    ghCall: () => existsSync(join(bin, 'args')) && { args: read('args').split('\0').slice(0, -1), body: read('body') },
  };
}
