import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { extname, join } from 'node:path';

// Starting a program copies this process's memory map, and any of its threads that writes to memory waits for that,
// the one that handles input too. So the window's engine has a small process, the starter, run its programs.

const STARTER_FILE = join(import.meta.dirname, `starter${extname(import.meta.filename)}`);

export interface Program {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: Uint8Array | string | undefined;
  /** The most bytes that each of its two streams may hold. */
  maxBuffer: number;
  timeout?: number;
}

export interface Ending {
  stdout: Buffer;
  stderr: Buffer;
  /** As `execFile` has it: `code` is the exit code, or the name of what went wrong. */
  failure?: { message: string; code?: number | string | null | undefined; signal?: string | null | undefined };
}

/** Without a program, it kills the one of that id. */
export interface Order {
  id: number;
  program?: Program;
}

let usesStarter = false;
let starter: { child: ChildProcess; waiting: Map<number, (ending: Ending) => void> } | undefined;
let lastId = 0;

/** Holds for the calling thread. Returns its own undoing. */
export function useStarter(): () => void {
  usesStarter = true;
  return () => {
    usesStarter = false;
    if (starter?.child.connected) starter.child.disconnect();
    starter = undefined;
  };
}

/** Resolves once the program has ended, however it did. `signal` kills it. */
export function runProgram(program: Program, signal?: AbortSignal): Promise<Ending> {
  const { ended, kill } = usesStarter ? startInStarter(program) : startHere(program);
  if (signal?.aborted) kill();
  signal?.addEventListener('abort', kill);
  return ended.finally(() => signal?.removeEventListener('abort', kill));
}

/** Gives what the program printed. A failure is thrown, with its `code`, `stdout` and `stderr`. */
export async function outputOfProgram(program: Program): Promise<Buffer> {
  const { failure, ...streams } = await runProgram(program);
  if (failure) throw Object.assign(new Error(failure.message), failure, streams);
  return streams.stdout;
}

export function startHere({ file, args, input, ...options }: Program): { ended: Promise<Ending>; kill: () => void } {
  let child: ChildProcess | undefined;
  const ended = new Promise<Ending>((resolve) => {
    child = execFile(file, args, { ...options, encoding: 'buffer', windowsHide: true }, (error, stdout, stderr) =>
      resolve({
        stdout,
        stderr,
        ...(error && { failure: { message: error.message, code: error.code, signal: error.signal } }),
      }),
    );
    // A program may finish without reading all of its input.
    child.stdin?.on('error', () => {}).end(input);
  });
  function kill() {
    child?.kill('SIGKILL');
    // A program that it started, such as git's ssh, may hold its output open.
    for (const stream of [child?.stdout, child?.stderr]) stream?.destroy();
  }
  return { ended: ended.catch(neverRan), kill };
}

function neverRan({ message, code }: NodeJS.ErrnoException): Ending {
  return { stdout: Buffer.alloc(0), stderr: Buffer.alloc(0), failure: { message, code } };
}

function startInStarter(program: Program): ReturnType<typeof startHere> {
  const { child, waiting } = (starter ??= openStarter());
  const id = ++lastId;
  // A starter that cannot be reached has ended, which answers all that wait.
  const send = (order: Order) => void child.send?.(order, () => {});
  const ended = new Promise<Ending>((resolve) => waiting.set(id, resolve));
  send({ id, program });
  return { ended, kill: () => send({ id }) };
}

function openStarter(): NonNullable<typeof starter> {
  const child = spawn(process.execPath, [STARTER_FILE], {
    env: { ELECTRON_RUN_AS_NODE: '1' },
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    serialization: 'advanced',
    windowsHide: true,
  });
  const waiting = new Map<number, (ending: Ending) => void>();
  child.on('message', ({ id, ending }: { id: number; ending: Ending }) => {
    waiting.get(id)?.(ending);
    waiting.delete(id);
  });
  const fail = (error: Error) => {
    if (starter?.child === child) starter = undefined;
    for (const resolve of waiting.values()) resolve(neverRan(error));
  };
  child.on('error', fail).on('exit', () => fail(new Error('the process that starts programs has ended')));
  return { child, waiting };
}
