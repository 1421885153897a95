/** What a terminal and an agent need of a refusal. The window has controls and lists for that, and leaves it out. */
interface RefusalOptions extends ErrorOptions {
  /** Does what the last sentence advises. */
  command?: string | undefined;
  /** A further sentence that names a command or an option. */
  hint?: string;
  /** For the few refusals whose cause itself needs other words in the window. */
  inWindow?: string;
}

/** A failure that a person or an agent can act on. Its message gives the cause, then the remedy. */
export class Refusal extends Error {
  readonly inWindow: string;

  constructor(words: string, options: RefusalOptions = {}) {
    const { command, hint, inWindow = words } = options;
    super(withCommand(words, command) + (hint ? ` ${hint}` : ''), options);
    this.inWindow = inWindow;
  }
}

/** The command takes the place of the last full stop, so that it can be pasted. */
export function withCommand(words: string, command?: string | null): string {
  return command ? `${words.replace(/\.$/, '')}: ${command}` : words;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The code of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error ? String(error.code) : undefined;
}

/** Gives undefined if `work` throws, for where any failure means only that there is no value. */
export function unlessThrown<Value>(work: () => Value): Value | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The limits cannot pay for what was asked. Higher ones could. */
export class LimitsTooLow extends Refusal {}
