import { Refusal } from '../../shared/errors.ts';
import type { Outcome } from '../shell/program.ts';
import type { Store } from '../store/store.ts';
import { Flags } from './flags.ts';
import { USAGE } from './text.ts';
import { VERBS, type MailDefaults } from './verbs.ts';

/** `fleet-mail`, with no process around it. The store is asked for only once the arguments have passed. */
export function runMailCommand(argv: readonly string[], defaults: MailDefaults, openStore: () => Store): Outcome {
  if (asksForHelp(argv)) return { stdout: `${USAGE}\n`, stderr: '', exitCode: 0 };
  const [name = '', ...rest] = argv;
  try {
    const verb = VERBS.get(name);
    if (!verb) throw new Refusal(`unknown command: ${name}`);
    const flags = new Flags(rest);
    const { text, json, warnings = [] } = verb(flags, defaults, openStore);
    const stdout = flags.has('json') && json !== undefined ? JSON.stringify(json, null, 2) : text;
    return { stdout: `${stdout}\n`, stderr: warnings.map(complaint).join(''), exitCode: 0 };
  } catch (error) {
    if (error instanceof Refusal) return mailFailure(error.message);
    throw error;
  }
}

export function asksForHelp([name = 'help', next]: readonly string[]): boolean {
  return ['help', '--help', '-h'].includes(name) || next === '--help';
}

export function mailFailure(message: string): Outcome {
  return { stdout: '', stderr: complaint(message), exitCode: 1 };
}

function complaint(message: string): string {
  return `fleet-mail: ${message}\n`;
}
