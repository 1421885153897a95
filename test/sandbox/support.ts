import { spawn } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, onTestFinished } from 'vitest';
import { Sandbox } from '../../src/main/tools/real-shell/sandbox.ts';
import { bubblewrap, fetchedPrograms } from '../../src/main/tools/real-shell/sandbox/bubblewrap.ts';
import { removeFolders, removeTree } from '../../src/main/tools/real-shell/sandbox/disk.ts';
import { seatbelt } from '../../src/main/tools/real-shell/sandbox/seatbelt.ts';
import { keepHomesOnDisk, makeFolder, makeRepository, writeFiles } from '../support/folders.ts';

export const file = (text, mode = 0o644) => ({ kind: 'file', mode, content: Buffer.from(text) });

/** A job with one program, `ours`. */
export const calling = (answer) => ({ shell: { files: {}, programs: ['ours'], answer } });
export const inShell = (script) => `PATH=$QUARTERDECK_PROGRAMS:$PATH; cd "$QUARTERDECK_FOLDER"; ${script}`;
export const DONE = { stdout: '', stderr: '', exitCode: 0 };

/** A repository, a home folder with Quarterdeck's in it, and `run`, which takes a script and the rest of a job. */
export function openSandbox(files = {}, { homeFiles = {}, variables = {}, route = () => undefined } = {}) {
  const folder = makeRepository(onTestFinished, files);
  const userHome = makeFolder(onTestFinished, { '.quarterdeck/quarterdeck.db': 'the database', ...homeFiles });
  const home = join(userHome, '.quarterdeck');
  onTestFinished(() => removeTree(home));
  const environment = { PATH: '/usr/local/bin:/usr/bin:/bin', HOME: userHome, ...variables };
  const jobOf = (script, { staged = {}, ...rest } = {}) => ({
    folder,
    staged: new Map(Object.entries(staged)),
    argv: ['sh', '-c', script],
    cwd: '',
    stdin: '',
    variables: {},
    network: false,
    allowedSecrets: [],
    cacheKey: 'test',
    timeoutMs: 50_000,
    ...rest,
  });
  const sandbox = new Sandbox({ home, environment }, route(home));
  onTestFinished(() => sandbox.close());
  const run = (script, { signal = new AbortController().signal, ...rest } = {}) =>
    sandbox.run(jobOf(script, rest), signal);
  return { folder, userHome, home, environment, jobOf, run };
}

/**
 * The macOS route. Its stand-in for sandbox-exec notes its arguments, and has bubblewrap enforce what the profile says of
 * reading, of writing and of the network. QUARTERDECK_TEST_BASH names a bash to use, such as 3.2.
 */
export function overClone(home) {
  const oldBash = process.env.QUARTERDECK_TEST_BASH;
  writeFiles(home, {
    'sandbox-exec': String.raw`#!/bin/bash
printf '%s\n' "$@" >'${home}/arguments'
while [ "$1" = -D ]; do declare "$2"; shift 2; done
options=(--unshare-user --ro-bind /proc /proc)
for path in /lib /lib64 /etc/{alternatives,ld.so.cache,passwd,group}; do options+=(--ro-bind-try $path $path); done
[[ $2 == *'(remote ip'* ]] || options+=(--unshare-net)
while read -r rule; do
  while [[ $rule =~ \"(P[0-9]+)\" ]]; do
    name=${'$'}{BASH_REMATCH[1]}; path=${'$'}{!name}; rule=${'$'}{rule/\"$name\"}
    case $rule in
      '(allow file-read* file-map'*) options+=(--ro-bind-try "$path" "$path") ;;
      '(deny file-read* '*) options+=(--tmpfs "$path") ;;
      # The links to the stores lie beside the clone, and macOS follows a link anywhere.
      '(allow file-read* file-write* file-map'*) options+=(--bind "$path" "$path" --ro-bind-try "$path.kept" "$path.kept") ;;
      '(deny file-write* '*) options+=(--ro-bind "$path" "$path") ;;
    esac
  done
done <<<"$2"
options+=(--dev /dev ${oldBash ? `--ro-bind '${oldBash}' /usr/bin/bash --ro-bind '${oldBash}' /bin/bash` : ''} --remount-ro /)
PATH='${fetchedPrograms()}':$PATH exec bwrap "${'$'}{options[@]}" "${'$'}{@:3}"
`,
  });
  chmodSync(join(home, 'sandbox-exec'), 0o755);
  return removingClones(seatbelt(join(home, 'sandbox-exec')));
}

/** Clones lie outside the folders that a test removes. */
export function removingClones(route) {
  const places = new Set<string>();
  onTestFinished(() => removeFolders([...places]));
  return { ...route, open: (site) => (places.add(site.entry.outerJobs), route.open(site)) };
}

/** Prints the variables of the sandbox's processes. macOS has no /proc, and the one that its stand-in shows is the machine's. */
export const allVariables = (isClone) => (isClone ? 'env' : 'cat /proc/[0-9]*/environ');

/** Defines the same tests for Linux's own route and for that of macOS. */
export function onEachRoute(define) {
  describe('on an overlay', () => {
    define({ isClone: false });
  });
  describe('on a clone', () => {
    beforeEach(() => useRoute(overClone(makeFolder(onTestFinished))));
    define({ isClone: true });
  });
}

/** Every engine has this route until the test ends. */
export function useRoute(route) {
  // The stand-in for Seatbelt has a /dev of its own.
  keepHomesOnDisk(onTestFinished);
  const own = { isClone: false, ...bubblewrap };
  Object.assign(bubblewrap, route);
  onTestFinished(() => void Object.assign(bubblewrap, own));
}

/** Each edit as "before > after". */
export function shown(edits) {
  const text = (version) => {
    if (!version) return 'nothing';
    const content = Buffer.from(version.content).toString('latin1').trim();
    const mode = version.mode & 0o100 ? ' +x' : '';
    return { directory: 'folder', link: `link to ${content}`, file: content + mode }[version.kind];
  };
  return Object.fromEntries(
    [...edits].map(([path, edit]) => [path, [edit.replaced, edit.version].map(text).join(' > ')]),
  );
}

export function writePrograms(folder, scripts) {
  for (const [path, script] of Object.entries(scripts)) {
    writeFiles(folder, { [path]: `#!/bin/sh\n${String(script)}\n` });
    chmodSync(join(folder, path), 0o755);
  }
}

/** The processes whose command line holds `mark`. */
export function processesWith(mark) {
  return readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(mark);
    } catch {
      return false;
    }
  });
}

/** Runs scripts one after another in a process of their own, as `uid` if there is one. */
export function spawnJobs({ home, environment, jobOf }, scripts, uid) {
  const child = spawn(process.execPath, [join(import.meta.dirname, 'job-process.ts')], {
    cwd: '/',
    stdio: ['ignore', 'inherit', 'inherit', 'ipc'],
    serialization: 'advanced',
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  child.send({ home, environment, uid, jobs: scripts.map((script) => jobOf(...[script].flat())) });
  return child;
}
