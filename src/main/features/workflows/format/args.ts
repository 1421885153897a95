import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { RESULT_REFERENCE } from '../../../../shared/run-text.ts';
import { didYouMean } from '../../../platform/config/mistake.ts';
import { fill } from './expressions.ts';
import type { Workflow } from './workflow.ts';

const MAX_ARG_CHARACTERS = 100_000;

export type Args = Readonly<Record<string, string>>;

/** A blank value counts as none. */
export function argOf(args: Args, name: string): string | undefined {
  return Object.hasOwn(args, name) && args[name]?.trim() ? args[name] : undefined;
}

/** The args as briefs show them, where an optional one may have been left out. */
export function shownArgs({ optionalArgs }: Workflow, args: Args): Args {
  return { ...args, ...Object.fromEntries(optionalArgs.map((name) => [name, argOf(args, name) ?? '(not given)'])) };
}

/** An arg as leaders get it. Everywhere else it keeps its references, which are short. */
export function withResults({ passed = {} }: Workflow, value: string | undefined): string | undefined {
  return value?.replaceAll(RESULT_REFERENCE, (reference) => passed[reference] ?? reference);
}

export function fillArgs(template: string, args: Args): string {
  return fill(template, (name) => (name.startsWith('args.') ? argOf(args, name.slice('args.'.length)) : undefined));
}

/** A `partial` set may lack some, as when a workflow is only explained. */
export function checkArgs(
  { name: workflow, args: declared, optionalArgs }: Workflow,
  args: Args,
  { partial = false } = {},
): void {
  const faults: string[] = [];
  const missing = declared.filter((name) => argOf(args, name) === undefined && !optionalArgs.includes(name));
  if (missing.length > 0 && !partial) {
    const flags = missing.map((name) => `--arg ${name}=VALUE`).join(' ');
    faults.push(`The ${workflow} workflow needs a value for ${missing.join(', ')}. Give it as ${flags}.`);
  }
  for (const [name, value] of Object.entries(args)) {
    if (!declared.includes(name)) {
      const takes = declared.length > 0 ? `It takes: ${declared.join(', ')}.` : 'It takes none.';
      faults.push(`The ${workflow} workflow has no arg "${name}". ${didYouMean(name, declared, takes)}`);
    } else if (value.length > MAX_ARG_CHARACTERS) {
      const limit = formatNumber(MAX_ARG_CHARACTERS);
      faults.push(`The arg ${name} is over ${limit} characters. Put the text in a workspace file and name that file.`);
    }
  }
  if (faults.length > 0) throw new Refusal(faults.join('\n'));
}
