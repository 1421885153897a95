import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { LAUNCHER } from '../support/command-line.ts';
import { heading, medians, report, withCleanUps } from './compare.ts';
import { worldWithRuns } from './stored-runs.ts';

const ROUNDS = 11;
const HOMES = { small: 1, large: 1000 };

/** Each line with its target, if it has one. `work` is a session with a staged file, and RUN is the newest run. */
const LINES = [
  ['--version', 1.3],
  ['changes list', 2],
  ['workflow list', 2],
  ['sh -c true', 3],
  ['--help'],
  ['-p Hello'],
  ['changes list work'],
  ['changes diff work'],
  ['workflow runs'],
  ['workflow show RUN'],
  ['workflow explain small'],
  ['workflow rehearse small'],
  ['chat list'],
  ['task list'],
  ['mail inbox --mailbox app-project-lead'],
  ['needs'],
  ['resume'],
  ['search only'],
  ['spend'],
  ['context'],
  ['allowed'],
  ['agents'],
  ['mcp'],
  ['storage'],
  ['cache'],
  ['sandbox'],
  ['doctor'],
];

/** The world's environment has no NODE_EXTRA_CA_CERTS or the like, which would slow both sides and so hide the difference. */
async function node({ workspace, environment }, ...argv) {
  const running = promisify(execFile)(process.execPath, argv, { cwd: workspace, env: environment });
  running.child.stdin.end();
  return (await running).stdout;
}

async function timeLines(runs, onEnd) {
  const world = await worldWithRuns(runs, onEnd);
  await node(world, LAUNCHER, 'sh', '--session', 'work', '-c', 'echo new > notes.txt');
  const [runId] = /run-\w+/.exec(await node(world, LAUNCHER, 'workflow', 'runs'));
  heading(`Commands with ${runs} stored runs, to node -e 0, medians of ${ROUNDS}`);
  for (const [line, target] of LINES) {
    const command = () => node(world, LAUNCHER, ...line.replace('RUN', runId).split(' '));
    // A command's first use keeps its compiled code.
    await command();
    const [own, idle] = await medians(ROUNDS, command, () => node(world, '-e', '0'));
    report(`quarterdeck ${line}`, own, idle, target);
  }
}

const chosen = process.argv.slice(2);
for (const [name, runs] of Object.entries(HOMES))
  if (chosen.length === 0 || chosen.includes(name)) await withCleanUps((onEnd) => timeLines(runs, onEnd));
