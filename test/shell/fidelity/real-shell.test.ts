import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { runRealScript } from '../../../src/main/tools/real-shell/real-shell.ts';
import { Sandbox } from '../../../src/main/tools/real-shell/sandbox.ts';
import { INITIAL_SHELL_STATE } from '../../../src/main/tools/shell/shell-state.ts';
import { createLayer } from '../../../src/main/core/files/layers.ts';
import { makeFolder } from '../../support/folders.ts';
import { makeComparison, SUITES } from './comparison.ts';

/** What a script does there is output for the cache, and is no staged change. */
const IGNORED = /^(?:dist|node_modules)(?:\/|$)/;
const LIST_IGNORED = String.raw`find dist node_modules -printf '%p\t%y\t%m\t' \( -type f -exec base64 -w0 {} \; -o -true \) -printf '\n'`;
/** What `stat` prints of devices, inodes and times differs between any two copies. */
const OF_THE_DISK = /^(?:Device: .*(?=Links)|(?:Access|Modify|Change| Birth): [\d-].*)/gm;

function openRealShell({ store, view, onEnd }) {
  const home = dirname(store.file);
  const sandbox = new Sandbox({
    home,
    environment: { PATH: process.env.PATH, HOME: makeFolder(onEnd), LC_ALL: 'C.UTF-8' },
  });
  onEnd(() => sandbox.close());
  let { layerId } = view;
  const run = (script, expectsMore) =>
    runRealScript(store, sandbox.run, {
      script,
      stdin: '',
      view: { ...view, layerId },
      expectsMore,
      state: INITIAL_SHELL_STATE,
      programs: [],
      commands: {},
      timeoutMs: 50_000,
      onOutput() {},
      signal: new AbortController().signal,
    });
  const ignored = readdirSync(view.workspace, { recursive: true, encoding: 'utf8' }).filter((path) =>
    IGNORED.test(path),
  );
  return async (script) => {
    const result = await run(script, true);
    if (!/dist|node_modules|\*\/|clean|rm /.test(script)) return result;
    // Ignored files are compared as the session's next script finds them.
    const listed = (await run(LIST_IGNORED, false)).stdout.split('\n').filter(Boolean);
    const found = listed.map((line) => {
      const [path, kind, mode, content] = line.split('\t');
      const file = { kind: 'file', mode: Number.parseInt(mode, 8), content: Buffer.from(content, 'base64') };
      return { path: `/workspace/${path}`, version: kind === 'd' ? { kind: 'directory' } : file };
    });
    // The next case gets a new layer, and so meets none of this one's output.
    layerId = createLayer(store, null);
    const gone = ignored.map((path) => ({ path: `/workspace/${path}`, version: null }));
    return { ...result, changes: [...gone, ...found, ...result.changes] };
  };
}

describe.runIf(process.platform === 'linux').each(SUITES)('on $name, the real shell matches bash', (suite) => {
  const cleanUps = [];
  const compare = makeComparison((cleanUp) => cleanUps.unshift(cleanUp), suite, openRealShell);
  afterAll(async () => {
    for (const cleanUp of cleanUps) await cleanUp();
  });

  test.for(suite.scripts)('%s', async (script) => {
    const { bash, shell } = await compare(script);
    const [wanted, got] = [bash, shell].map(({ stdout, exitCode, files }) => ({
      stdout: stdout.replaceAll(OF_THE_DISK, ''),
      exitCode,
      files,
    }));
    expect(got, shell.stderr).toEqual(wanted);
  });
});
