import { InvalidArgumentError, Option, type Command } from 'commander';
import { Refusal } from '../../../../shared/errors.ts';
import { MAX_FANOUT, roundChoicesSchema, roundEffortSchema, type RoundChoices } from '../../../../shared/workflows.ts';
import { wholeNumber } from '../../../tools/shell/program-arguments.ts';

const MAX_ARGS = 256;

export type Args = Record<string, string>;

export function argOption(): Option {
  return pairsOption('--arg <key=value>', 'an argument of the workflow; repeat for each');
}

export interface FixOptions {
  note?: string;
}

/** The verb without its action, which differs between a session and the command line. */
export function fixVerb(workflow: Command): Command {
  return workflow
    .command('fix')
    .description("ask for an implement run on another run's findings, with their reproductions")
    .argument('<run>')
    .argument(
      '[numbers...]',
      'as `workflow findings` lists them; without any, the confirmed ones',
      (text, earlier: number[]) => [...earlier, ...text.split(/[,+]/).map(wholeNumber)],
      [],
    )
    .option('--note <text>', 'what else the team should know');
}

function pairsOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser((pair, earlier: Args | undefined): Args => {
    const split = pair.indexOf('=');
    if (split < 1) throw new InvalidArgumentError(`Write it as ${flags.slice(flags.indexOf('<') + 1, -1)}.`);
    const key = pair.slice(0, split);
    if (earlier && Object.hasOwn(earlier, key)) throw new InvalidArgumentError(`${key} is given twice.`);
    if (earlier && Object.keys(earlier).length >= MAX_ARGS)
      throw new InvalidArgumentError(`At most ${MAX_ARGS} can be given.`);
    return { ...earlier, [key]: pair.slice(split + 1) };
  });
}

export type ChoiceOptions = Partial<Record<'model' | 'effort' | 'attempts', Args>>;

export function addChoiceOptions(command: Command): Command {
  return command
    .addOption(pairsOption('--model <round=model>', "a round's model; with commas, one for each replica or attempt"))
    .addOption(pairsOption('--effort <round=effort>', `a round's effort: ${roundEffortSchema.options.join(', ')}`))
    .addOption(pairsOption('--attempts <round=number>', 'how many attempts a round makes'));
}

export type ForkOptions = ChoiceOptions & { from: string; brief?: Args };

/** A person gives a new brief as a file, and an agent as text. */
export function addForkOptions(command: Command, brief: [flags: string, description: string]): Command {
  return addChoiceOptions(
    command
      .argument('<run>')
      .requiredOption('--from <round>', 'the first round to run again; ROUND:2 is its second repeat')
      .addOption(pairsOption(...brief)),
  );
}

/** Lays the options over `earlier` choices. */
export function choicesIn(
  { model = {}, effort = {}, attempts = {} }: ChoiceOptions,
  earlier: RoundChoices = {},
): RoundChoices {
  const choices = new Map<string, object>(Object.entries(earlier));
  const set = (given: Args, read: (text: string) => object) => {
    for (const [round, text] of Object.entries(given)) choices.set(round, { ...choices.get(round), ...read(text) });
  };
  set(model, (text) => ({
    models: text
      .split(',')
      .map((name) => name.trim())
      .filter(Boolean),
  }));
  set(effort, (text) => ({ effort: text.trim().toLowerCase() }));
  set(attempts, (text) => ({ attempts: Number(text) }));
  const { data, error } = roundChoicesSchema.safeParse(Object.fromEntries(choices));
  if (data) return data;
  const [round, key] = error.issues[0]?.path ?? [];
  throw new Refusal(
    key === 'effort'
      ? `The effort of ${String(round)} must be one of ${roundEffortSchema.options.join(', ')}.`
      : `The round ${String(round)} takes from 1 to ${MAX_FANOUT} ${String(key)}.`,
  );
}
