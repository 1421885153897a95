import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { z } from 'zod';
import { codeOf, messageOf, Refusal } from '../../../shared/errors.ts';
import { withTimeLimit } from '../../platform/clock/awake-timer.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import type { LocalCommand } from '../../platform/config/named-entries.ts';
import type { ObeliskTarget } from '../../platform/config/obelisk-target.ts';
import type { ProgramEntry } from '../../platform/config/program-entries.ts';
import { networkVariables } from '../../platform/network/fetch-outward.ts';
import { bytesOfText, textOfBytes } from '../shell/lossless-text.ts';
import { TIMED_OUT_EXIT_CODE, type Outcome, type Program, type ProgramCall } from '../shell/program.ts';
import { exitCodeOf, startServerProcess } from '../shell/server-process.ts';
import { MEBIBYTE } from '../../core/files/limits.ts';
import { withLinesAdded } from '../../core/files/lines.ts';
import { callFunction } from './obelisk/client.ts';

const resultSchema = z.object({ stdout: z.string(), stderr: z.string(), exit_code: z.int().nonnegative() });

/** The operator's own programs. Registering one is the approval, so its calls ask for none. */
export function registryPrograms({ settings, environment }: Configuration): Program[] {
  return settings.programs.map((entry) => ({
    name: entry.name,
    summary: summaryOf(entry),
    readsInput: () => true,
    isGrantedTo: ({ grants }) => grants.includes('use_programs'),
    begin: (call) => ({
      effect: 'call',
      outside: (cancel) =>
        withTimeLimit(entry.timeoutSeconds * 1000, async (timeout) => {
          const signal = AbortSignal.any([cancel, timeout]);
          const outcome =
            'ffqn' in entry
              ? await runFunction(entry, call, signal)
              : await runCommand(
                  { ...entry, args: [...entry.args, ...call.argv], stdin: call.stdin, environment },
                  signal,
                );
          cancel.throwIfAborted();
          if (!timeout.aborted) return outcome;
          const fate = 'ffqn' in entry ? 'may still be running in Obelisk' : 'was stopped';
          return cutShort(
            outcome,
            TIMED_OUT_EXIT_CODE,
            `took over ${entry.timeoutSeconds} s (timeout_seconds), and ${fate}.`,
          );
        }),
    }),
  }));
}

function summaryOf(entry: ProgramEntry): string {
  const nature =
    'ffqn' in entry
      ? `Calls the Obelisk function ${entry.ffqn}.`
      : "A real command: it sees the person's files, not your staged edits or your /tmp, so pipe in what it should read.";
  return entry.description ? `${entry.description} (${nature})` : nature;
}

async function runFunction(
  { target, ffqn }: { target: ObeliskTarget; ffqn: string },
  { stdin, argv }: ProgramCall,
  signal: AbortSignal,
): Promise<Outcome> {
  let value;
  try {
    value = await callFunction(target, ffqn, [stdin, argv], signal);
  } catch (error) {
    if (signal.aborted) return { stdout: '', stderr: '', exitCode: 1 };
    throw error;
  }
  const { data } = resultSchema.safeParse(value);
  if (data) return { stdout: data.stdout, stderr: data.stderr, exitCode: Math.min(data.exit_code, 255) };
  throw new Refusal(`${ffqn} ran, but a program must return a record of stdout, stderr and exit-code.`);
}

const MAX_OUTPUT_BYTES = 16 * MEBIBYTE;

/** What a program needs in order to start. Anything else, keys above all, has to be named in its entry. */
const INHERITED = /^(?:PATH|HOME|USER|LOGNAME|SHELL|LANG|LC_\w+|TZ|TMPDIR)$/;

interface CommandRun extends LocalCommand {
  stdin: string;
  environment: NodeJS.ProcessEnv;
}

/** However it ends, by `signal` or by too much output too, all that it started ends with it and its output is kept. */
async function runCommand(run: CommandRun, signal: AbortSignal): Promise<Outcome> {
  signal.throwIfAborted();
  const started = await start(run);
  const { child } = started;
  const ended = Promise.withResolvers<void>();
  const end = () => ended.resolve();
  child.once('exit', end).on('error', end);
  signal.addEventListener('abort', end);
  if (signal.aborted) end();

  let size = 0;
  const collect = (stream: Readable) => {
    const chunks: Buffer[] = [];
    stream.on('data', (chunk: Buffer) => {
      if (size < MAX_OUTPUT_BYTES) chunks.push(chunk.subarray(0, MAX_OUTPUT_BYTES - size));
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) end();
    });
    return () => textOfBytes(Buffer.concat(chunks));
  };
  const [stdout, stderr] = [collect(child.stdout), collect(child.stderr)];
  // A command need not read its input.
  child.stdin.on('error', () => {}).end(bytesOfText(run.stdin));

  await ended.promise;
  signal.removeEventListener('abort', end);
  await started.stop();

  const outcome = { stdout: stdout(), stderr: stderr(), exitCode: exitCodeOf(child) };
  if (size <= MAX_OUTPUT_BYTES) return outcome;
  return cutShort(outcome, 1, `printed over ${MAX_OUTPUT_BYTES / MEBIBYTE} MiB, and was stopped. Ask it for less.`);
}

function cutShort({ stdout, stderr }: Outcome, exitCode: number, reason: string): Outcome {
  return { stdout, stderr: withLinesAdded(stderr, `quarterdeck: The program ${reason}\n`), exitCode };
}

async function start({ command, args, cwd, env, environment }: CommandRun) {
  if (!existsSync(cwd)) throw new Refusal(`Its folder ${cwd} does not exist. Correct its "cwd" in the settings.`);
  const inherited = Object.fromEntries(Object.entries(environment).filter(([name]) => INHERITED.test(name)));
  try {
    const started = startServerProcess(command, args, {
      cwd,
      env: { ...inherited, ...networkVariables(environment), ...env },
    });
    await once(started.child, 'spawn');
    return started;
  } catch (error) {
    // Node's own message can quote an argument, and so a secret.
    const cause = codeOf(error) ?? messageOf(error);
    if (cause === 'E2BIG') throw new Refusal('Its arguments are too long. Give long text on standard input.');
    if (cause === 'ERR_INVALID_ARG_VALUE') throw new Refusal('An argument holds a zero byte, which cannot be passed.');
    const remedy = 'In the settings, "command" must be one executable file, with any arguments in "args".';
    throw new Refusal(`${command} ${cause === 'ENOENT' ? 'was not found' : `cannot be run (${cause})`}. ${remedy}`);
  }
}
