import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { findOnPath, isOnPath, runQuietly, say } from '../processes.js';
import { isRoot, runtimeFolder } from '../runtime.js';
import { fetchFromCondaForge } from './conda.js';

// Each is paired with its Debian package. Newer releases add "t64" to some names.
const LIBRARIES = {
  'libgtk-3.so.0': 'libgtk-3-0t64 | libgtk-3-0',
  'libasound.so.2': 'libasound2t64 | libasound2',
  'libnss3.so': 'libnss3',
  'libgbm.so.1': 'libgbm1',
  'libnotify.so.4': 'libnotify4',
};
/**
 * Real bash runs these in the comparison with our shell, `script` gives the command line a terminal,
 * the sandbox runs `make`, `openssl` makes a certificate, seats start the other shells, and keys are kept in a real keychain.
 */
export const UNIT_TEST_PROGRAMS = {
  git: 'git',
  jq: 'jq',
  patch: 'patch',
  xxd: 'xxd',
  file: 'file',
  strings: 'binutils',
  script: 'bsdutils',
  make: 'make',
  openssl: 'openssl',
  zsh: 'zsh',
  fish: 'fish',
  'dbus-run-session': 'dbus',
  'gnome-keyring-daemon': 'gnome-keyring',
};
export const TEST_PROGRAMS = {
  Xvfb: 'xvfb',
  dunst: 'dunst',
  'dbus-run-session': 'dbus',
  'dbus-test-tool': 'dbus-tests',
  git: 'git',
};

/** @public The GitHub workflow installs these, as it does not run as root. */
export const SYSTEM_PACKAGES = Object.values({ ...LIBRARIES, ...UNIT_TEST_PROGRAMS, ...TEST_PROGRAMS });

/** The first version with overlays. Debian 12 has one in its security updates. */
const SANDBOX = 'bubblewrap (>= 0.11)';

function hasOverlays(program) {
  return spawnSync(program, ['--help'], { encoding: 'utf8' }).stdout?.includes('--overlay-src');
}

export function findBubblewrap() {
  return [join(runtimeFolder, 'bubblewrap/bin/bwrap'), findOnPath('bwrap')].filter(Boolean).find(hasOverlays);
}

function prepareSandbox() {
  if (findBubblewrap()) return;
  if (isOnPath('micromamba')) {
    say(`fetching bubblewrap from conda-forge into ${runtimeFolder}`);
    fetchFromCondaForge('bubblewrap', 'bubblewrap>=0.11');
  } else {
    say(
      'real commands need bubblewrap 0.11. If your system has none, as Ubuntu 24.04, install micromamba and try again.',
    );
    install(SANDBOX);
  }
}

function lacking(table, isPresent) {
  return Object.keys(table)
    .filter((name) => !isPresent(name))
    .map((name) => table[name]);
}

/** Sees to the Linux libraries that Electron loads, and to any further `programs`. */
export function prepareLibraries(programs = {}) {
  if (process.platform !== 'linux' || !existsSync('/sbin/ldconfig')) return;
  const known = runQuietly('/sbin/ldconfig', ['-p']);
  const packages = [...lacking(LIBRARIES, (name) => known.includes(`\t${name} `)), ...lacking(programs, isOnPath)];
  if (packages.length > 0) install(packages.join(', '));
}

/** The same, and the sandbox. */
export function prepareSystem(programs) {
  if (process.platform === 'win32')
    say('Windows has no sandbox, so agents cannot run real commands here. For those, run Quarterdeck in WSL 2.');
  if (process.platform !== 'linux') return;
  prepareLibraries(programs);
  try {
    prepareSandbox();
  } catch (error) {
    // Some releases have no such version, and all but real commands works without one.
    say(`real commands will be refused: see docs/reference/install.md. ${error.message}`);
  }
}

export function preparePrograms(programs) {
  const packages = lacking(programs, isOnPath);
  if (packages.length > 0) install(packages.join(', '));
}

function install(wanted) {
  if (!isRoot || !isOnPath('apt-get')) {
    say(`system packages are missing. On Debian or Ubuntu, run:\n  sudo apt-get satisfy '${wanted}'`);
    return;
  }
  say(`installing system packages: ${wanted}`);
  const environment = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  runQuietly('apt-get', ['update'], environment);
  runQuietly('apt-get', ['satisfy', '--yes', '--no-install-recommends', wanted], environment);
}
