import { availableParallelism } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { runBenchmarks } from './benchmarks.js';
import { Failure, runInForeground, say } from './processes.js';
import { findNode, hasDisplay, isPackaged, nodeEnvironment, root } from './runtime.js';
import { prepareBuild } from './setup/build.js';
import { electronFlags, findElectron, isSpareElectron, prepareElectron } from './setup/electron.js';
import { prepareToPack } from './setup/git-install.js';
import { probeNamespaces } from './setup/namespaces.js';
import { preparePlainNode } from './setup/node.js';
import { preparePackages } from './setup/packages.js';
import { preparePty } from './setup/pty.js';
import { prepareSystem, TEST_PROGRAMS, UNIT_TEST_PROGRAMS } from './setup/system.js';
import { toolEnvironment, toolScript } from './tools.js';

const SAMPLE = ['-C', 'resources/sample', 'workflow', 'rehearse', 'release-review', '--arg', 'target=candidate'];

function runTool(packageName, args, command) {
  preparePlainNode();
  preparePackages();
  return runInForeground(findNode(), [toolScript(packageName, command), ...args], {
    cwd: root,
    env: toolEnvironment(),
  });
}

function setUp(programs, ptyOptions) {
  prepareBuild();
  prepareElectron();
  prepareSystem(programs);
  preparePty(ptyOptions);
  const refusal = probeNamespaces();
  if (refusal) say(refusal.message);
  return { canOpenWindow: !refusal?.stopsWindow };
}

function openWindow(folders) {
  if (!setUp().canOpenWindow) throw new Failure('Then start Quarterdeck again.');
  // Editors built on Electron leave this set in their terminals, and it would turn ours into plain Node.
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined };
  // npm runs scripts from the package's folder, and keeps the person's own in INIT_CWD.
  const paths = folders.map((folder) => resolve(process.env.INIT_CWD || '.', folder));
  return runInForeground(findElectron(), [...electronFlags(), ...(isPackaged ? [] : [root]), ...paths], { env });
}

function rehearseSample() {
  prepareBuild();
  say('there is no display for the window, so here is the sample workflow in the terminal:');
  console.error(`$ quarterdeck ${SAMPLE.join(' ')}\n`);
  return runInForeground(findNode(), [join(root, 'bin/quarterdeck.js'), ...SAMPLE], {
    cwd: root,
    env: nodeEnvironment(),
  });
}

function runVitest(args) {
  preparePlainNode();
  prepareBuild();
  prepareSystem(UNIT_TEST_PROGRAMS);
  preparePty();
  return runTool('vitest', ['run', ...args]);
}

function runCrashes(args) {
  const defaults = { kills: '200', seed: '1', jobs: `${availableParallelism()}`, only: '' };
  const options = Object.fromEntries(
    Object.entries(defaults).map(([name, value]) => [name, { type: 'string', default: value }]),
  );
  const { values, positionals } = parseArgs({ args, options, strict: false });
  const { only, ...numbers } = values;
  const isValid =
    Object.entries(numbers).every(([name, value]) => name in defaults && /^[1-9]\d*$/.test(value)) &&
    /^(?:portable|real|agents|apply|commit|)$/.test(only);
  if (positionals.length > 0 || !isValid) {
    throw new Failure(
      'Usage: npm run test:crashes -- [--kills N] [--seed N] [--jobs N] [--only portable|real|agents|apply|commit]',
    );
  }
  process.env.CRASH_OPTIONS = JSON.stringify(values);
  return runVitest(['test/crashes/kills.test.ts', '--disable-console-intercept']);
}

/** The adapters are fetched first. The agents then run with a cleared environment and no network but loopback. */
async function runRealAgents(args) {
  preparePlainNode();
  setUp(TEST_PROGRAMS);
  await runInForeground(findNode(), ['test/real-agents/fetch.ts'], { cwd: root, env: toolEnvironment() });
  const alone = ['--map-root-user', '--net', 'sh', '-c', 'ip link set lo up && exec "$@"', 'sh'];
  const vitest = [findNode(), toolScript('vitest'), 'run', '--config=test/real-agents/vitest.config.ts', ...args];
  const env = { PATH: `${dirname(findNode())}:/usr/sbin:/usr/bin:/sbin:/bin` };
  return runInForeground('unshare', [...alone, ...vitest], { cwd: root, env });
}

function runPlaywright(args) {
  preparePlainNode();
  setUp(TEST_PROGRAMS);
  return runTool('@playwright/test', ['test', ...args], 'playwright');
}

function packageApp(args) {
  preparePlainNode();
  setUp({}, { retry: true });
  // An installer needs the official Electron, and tools from the same place.
  const targets = args.length === 0 && isSpareElectron() ? ['--dir'] : args;
  return runTool('electron-builder', ['--config=scripts/package/config.js', '--publish=never', ...targets]);
}

/** The scripts of package.json. Each sets up what it needs, and takes the arguments after `--`. */
export const tasks = {
  setup: () => setUp({}, { retry: true }),
  build: prepareBuild,
  prepare: prepareToPack,
  package: packageApp,
  start: (folders) => (hasDisplay() ? openWindow(folders) : rehearseSample()),
  async test() {
    await runVitest([]);
    await runPlaywright([]);
  },
  'test:unit': runVitest,
  'test:e2e': runPlaywright,
  'test:install': (args) => runPlaywright(['--config=test/install/playwright.config.ts', ...args]),
  'test:agents': runRealAgents,
  'test:crashes': runCrashes,
  fixture: () => runVitest(['--config=vitest.fixture.config.ts']),
  'test:live': (args) => runVitest(['--config=vitest.live.config.ts', ...args]),
  screenshot: () => runPlaywright(['--config=test/screenshot/playwright.config.ts']),
  bench(words) {
    preparePlainNode();
    setUp(TEST_PROGRAMS);
    runBenchmarks(words);
  },
  eval(args) {
    preparePlainNode();
    preparePackages();
    prepareSystem({ git: 'git' });
    return runInForeground(findNode(), ['test/eval/main.ts', ...args], { cwd: root });
  },
  async lint() {
    await runTool('oxlint', ['--deny-warnings']);
    await runTool('oxfmt', ['--check']);
    await runTool('knip', []);
  },
  async typecheck() {
    await runTool('typescript', ['--project', '.'], 'tsc');
    await runTool('typescript', ['--project', 'src/renderer'], 'tsc');
  },
  format: (paths) => runTool('oxfmt', paths),
};
