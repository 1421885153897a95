import { messageOf } from '../../../../../shared/errors.ts';
import { command, type Call, type Command, type Printed } from '../commands/command.ts';
import { Unsupported } from '../interpreter/endings.ts';
import type { DiskView } from './disk-view.ts';
import { NativeLine, type SendNative } from './native-line.ts';

/** How `git`, `grep` and `rg` say that they differ from the real ones. */
const DIFFERENCE = /^\w+: .* here(?:\.| \().*$/m;

export interface NativeAccess {
  send: SendNative;
  viewDisk(): DiskView;
}

export interface NativeCall {
  line: NativeLine;
  /** Worked out on first use, which a command in a pipe never comes to. */
  disk: () => DiskView;
  context: Call;
}

export function nativeCommand(
  name: string,
  failureExitCode: number,
  access: NativeAccess,
  run: (args: string[], call: NativeCall) => Promise<Printed>,
): Command {
  return command(name, {}, async (context) => {
    const line = new NativeLine(access.send);
    const close = () => line.close();
    const { args, shell } = context;
    const { signal } = shell;
    let disk: DiskView | undefined;
    signal?.addEventListener('abort', close);
    const printed = await run(args, { line, disk: () => (disk ??= access.viewDisk()), context })
      .catch((error: unknown) => {
        if (error instanceof Unsupported) throw error;
        return { stdout: '', stderr: `${name}: ${messageOf(error)}\n`, exitCode: failureExitCode };
      })
      .finally(() => {
        signal?.removeEventListener('abort', close);
        close();
      });
    const difference = DIFFERENCE.exec(printed.stderr)?.[0];
    if (difference) shell.notice(difference);
    context.finish(printed);
  });
}
