import { tmpdir } from 'node:os';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { outputOfProgram, runProgram, useStarter } from '../../src/main/platform/processes/run-program.ts';

const PLACE = { cwd: tmpdir(), env: {}, maxBuffer: 1_000_000 };
const node = (script, more = {}) => ({ ...PLACE, file: process.execPath, args: ['-e', script], ...more });
const parent = async () => Number(await outputOfProgram(node('console.log(String(process.ppid))')));

describe.each(['here', 'in the starter'])('a program that runs %s', (where) => {
  beforeEach(() => (where === 'here' ? useStarter()() : useStarter()));

  test('gets its input and only its own variables, and gives its bytes back', async () => {
    const input = Buffer.alloc(300_000, Buffer.from([0, 255, 10]));
    const script =
      'process.stdin.pipe(process.stdout); console.error(process.env.ONE, process.env.ELECTRON_RUN_AS_NODE)';
    const { stdout, stderr, failure } = await runProgram(node(script, { input, env: { ONE: 'é' } }));
    expect([stdout.equals(input), String(stderr), failure]).toEqual([true, 'é undefined\n', undefined]);
  });

  test.each([
    [3, node('process.exit(3)')],
    ['ENOENT', node('', { file: 'no-such-program' })],
    ['ERR_INVALID_ARG_VALUE', node('\0')],
    ['ERR_CHILD_PROCESS_STDIO_MAXBUFFER', node('console.log("long")', { maxBuffer: 2 })],
  ])('fails with the code %s', async (code, program) => {
    await expect(outputOfProgram(program)).rejects.toMatchObject({ code });
  });

  test('is killed on request', async () => {
    const { failure } = await runProgram(node('setInterval(() => {}, 1000)'), AbortSignal.timeout(50));
    expect(failure).toBeDefined();
  });
});

test('a starter that dies fails its programs, and the next program gets another', async () => {
  onTestFinished(useStarter());
  const first = await parent();
  expect(first).not.toBe(process.pid);
  await expect(outputOfProgram(node('process.kill(process.ppid, "SIGKILL")'))).rejects.toThrow('has ended');
  expect([first, process.pid]).not.toContain(await parent());
});
