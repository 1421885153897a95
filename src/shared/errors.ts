/** A failure that a person or an agent can act on. Its message gives the cause, then the remedy. */
export class Refusal extends Error {}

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
