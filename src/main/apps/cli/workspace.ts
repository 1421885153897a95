import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { shellWord } from '../../../shared/format.ts';
import { formatProblem } from '../../../shared/problems.ts';
import { describeStored, describeTakenAlong } from '../../../shared/workspaces.ts';
import { withEngine, type Invocation } from './invocation.ts';
import { confirm, hasTerminal, isInSeat, printProgress, printResult, whyNoTerminal } from './terminal.ts';

/** Shows what the workspace's own configuration allows, and trusts that exact content. */
export async function trustCommand({ engine, workspace, signal }: Invocation): Promise<number> {
  const { trust, problems } = await engine.invoke('workspaces.view', { workspace });
  for (const problem of problems) printProgress(formatProblem(problem));
  if (trust.state === 'none') {
    printResult('This workspace has no profiles or settings that need trust.');
    return 0;
  }
  printProgress(trust.allows.map(({ file, effect }) => `${file}: ${effect}`).join('\n'));
  if (trust.state === 'withheld') {
    if (isInSeat())
      throw new Refusal(
        `Nothing was trusted: ${whyNoTerminal()}. Do it in the window, or at your own terminal: quarterdeck trust`,
      );
    // In a script, the command is itself the person's word. No agent's shell or sandbox can reach it.
    if (hasTerminal() && !(await confirm('Trust this configuration?', signal))) {
      printProgress('Nothing was trusted.');
      return 1;
    }
    await engine.invoke('workspaces.trust', { workspace, fingerprint: trust.fingerprint });
  }
  printResult('Trusted, until any of it changes.');
  return 0;
}

interface Options {
  from?: string;
  leave?: boolean;
}

export function addMovedCommand(root: Command, folder: () => string): void {
  root
    .command('moved')
    .description('take along the sessions, changes and tasks of a folder that was renamed or moved')
    .option('--from <path>', 'the path that it had, if it is not recognised')
    .addOption(new Option('--leave', 'leave them where they are, and stop offering').conflicts('from'))
    .action((options: Options) =>
      withEngine(folder(), 'refuse', (invocation) => movedCommand(invocation, options), { offersMove: false }),
    );
}

async function movedCommand({ engine, workspace }: Invocation, { from, leave }: Options): Promise<number> {
  // Trust and standing approvals come along, and only a person may give those.
  if (isInSeat())
    throw new Refusal(
      'Nothing was changed, as this is a seat. Do it in the window, or at your own terminal: quarterdeck moved',
    );
  const move = await engine.invoke('workspaces.findMove', { workspace });
  const former = from === undefined ? move?.from : resolve(from);
  if (former === undefined)
    throw new Refusal('This folder is not known to have moved. If it has: quarterdeck moved --from OLD_PATH');
  if (leave && move) {
    await engine.invoke('workspaces.leaveBehind', { from: former });
    printResult(
      `Left ${describeStored(move)} under ${former}. To take them along later: quarterdeck moved --from ${shellWord(former)}`,
    );
  } else {
    printResult(describeTakenAlong(await engine.invoke('workspaces.takeAlong', { workspace, from: former })));
  }
  return 0;
}
