import { InvalidArgumentError } from 'commander';
import { Refusal } from '../../../../shared/errors.ts';
import type { ObeliskTarget } from '../../../platform/config/obelisk-target.ts';
import { failed, type ProgramCall, type Step } from '../../shell/program.ts';
import type { Store } from '../../../platform/database/store.ts';

/** What every subcommand is given. */
export interface VerbContext {
  store: Store;
  call: ProgramCall;
  /** Refuses when there is no target, or the caller may not use it. */
  target(): ObeliskTarget;
  finish: (step: Step) => void;
}

type Work = (signal: AbortSignal) => Promise<Step>;

export const ERROR_EXIT_CODE = 2;
/** Obelisk counts a page in 16 bits. */
const MAX_LENGTH = 65_535;

/** Work that changes the target, and so is tried at most once. */
export function acting(work: Work): Step {
  return {
    effect: 'call',
    async outside(signal) {
      try {
        return await work(signal);
      } catch (error) {
        if (!(error instanceof Refusal)) throw error;
        return { ...failed(`obelisk: ${error.message}`), exitCode: ERROR_EXIT_CODE };
      }
    },
  };
}

export function reading(work: Work): Step {
  return { ...acting(work), repeatable: true, effect: undefined };
}

export function lengthArgument(text: string): number {
  const length = Number(text);
  if (/^\d+$/.test(text) && length >= 1 && length <= MAX_LENGTH) return length;
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MAX_LENGTH}.`);
}

/** An id as one segment of a route, which it must not be able to leave. */
export function idArgument(text: string): string {
  if (/^[A-Za-z]+_\S+$/.test(text)) return encodeURIComponent(text);
  throw new InvalidArgumentError('An id looks like E_01J… for an execution, and Dep_01J… for a deployment.');
}

export function ffqnArgument(text: string): string {
  if (/^[\w%-]+:[\w%-]+\/[\w%@.+-]+\.[\w%-]+$/.test(text)) return text;
  throw new InvalidArgumentError('A function is named namespace:package/interface.function.');
}
