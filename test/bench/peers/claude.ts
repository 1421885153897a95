// Prints the time of Claude Code's step, which has no sandbox. It must be started in a network namespace that has nothing but loopback.
import { execFile } from 'node:child_process';
import { networkInterfaces } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { makeFolder } from '../../support/folders.ts';
import { withCleanUps } from '../compare.ts';
import { editingScript, readingScript, startTimedModel } from '../timed-model.ts';

const [workspace, kind] = process.argv.slice(2);
if (Object.keys(networkInterfaces()).join() !== 'lo')
  throw new Error('Claude Code could reach another host from here.');

await withCleanUps(async (onEnd) => {
  const scriptOf = kind === 'editing' ? editingScript : readingScript;
  const model = await startTimedModel((step) => ({ name: 'Bash', arguments: { command: scriptOf(step) } }), '540');
  onEnd(() => model.close());
  const claude = join(import.meta.dirname, `node_modules/@anthropic-ai/claude-agent-sdk-linux-${process.arch}/claude`);
  const env = {
    PATH: '/usr/bin:/bin',
    SHELL: '/bin/bash',
    HOME: makeFolder(onEnd),
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: 'dummy',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  };
  const args = ['-p', 'Go.', '--permission-mode', 'acceptEdits', '--allowedTools', 'Bash'];
  const run = promisify(execFile)(claude, args, { cwd: workspace, env });
  run.child.stdin.end();
  await run;
  console.log(model.stepMs());
});
