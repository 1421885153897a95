import { resolve } from 'node:path';
import { InvalidArgumentError, type Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import type { Limits } from '../../../shared/spend.ts';
import { MEBIBYTE } from '../../core/files/limits.ts';
import { addForkOptions, choicesIn, type ForkOptions } from '../../features/workflows/programs/options.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { printConfigurationNotices, type Invocation } from './invocation.ts';
import { hasTerminal, printProgress, whyNoTerminal } from './terminal.ts';

function positive(text: string): number {
  if (!(Number(text) > 0)) throw new InvalidArgumentError('It must be a number above zero.');
  return Number(text);
}

/** `follow` takes the fork through its review, and on to its end. */
export function addForkCommand<Options>(
  workflow: Command,
  invocation: Invocation,
  follow: (runId: string, options: Options) => Promise<void>,
): Command {
  return addForkOptions(workflow.command('fork'), [
    '--brief <round=file>',
    "a file with a round's new brief, in which {{brief}} stands for the old",
  ])
    .option('--max-total-leaders <count>', "the leader cap, in place of the original's", positive)
    .option('--max-concurrency <count>', 'how many leaders work at once', positive)
    .option('--budget-usd <dollars>', 'the cost limit', positive)
    .option('--budget-tokens <count>', 'the token limit', positive)
    .description('review and drive a new run that repeats a run from one round on, and inherits the earlier ones')
    .action(async (runId: string, options: ForkOptions & Partial<Limits> & Options) => {
      printConfigurationNotices(invocation);
      const files = Object.entries(options.brief ?? {});
      const briefs = Object.fromEntries(files.map(([round, file]) => [round, readTextFile(resolve(file), MEBIBYTE)]));
      const { from, maxTotalLeaders, maxConcurrency, budgetUsd, budgetTokens } = options;
      const limits = { maxTotalLeaders, maxConcurrency, budgetUsd, budgetTokens };
      const request = { runId, from, briefs, limits, choices: choicesIn(options) };
      if (!hasTerminal()) {
        throw new Refusal(
          `Nothing was started: a fork needs a person's review, and ${whyNoTerminal()}. Fork it in the window, or run this command at a terminal.`,
        );
      }
      const fork = await invocation.engine.invoke('forks.request', request);
      await follow(fork.runId, options);
      if (invocation.engine.read('runs.status', fork).status !== 'cancelled')
        printProgress(`To compare it with the original: quarterdeck workflow compare ${runId} ${fork.runId}`);
    });
}
