import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { spellOutLines } from '../../../shared/unseen.ts';
import { INTERRUPTED_EXIT_CODE, withEngine, type Door, type Invocation } from './invocation.ts';
import { confirm, hasTerminal, printAnswer, printProgress } from './terminal.ts';

export function addCheckVerb(changes: Command, folder: () => string): void {
  changes
    .command('check')
    .description('run the checks again, on the files as they would be applied now; exits 1 unless all pass')
    .argument('<id>', "a session's id or name, or a run's id")
    .argument('[command...]', 'checks of your own, each in quotes; they are kept for the next time')
    .option('--json', 'print JSON')
    .action((name: string, commands: string[], { json = false }: { json?: boolean }) =>
      withEngine(folder(), 'refuse', (invocation) => check(invocation, name, commands, json)),
    );
}

async function check(
  { engine, workspace, signal }: Invocation,
  name: string,
  commands: string[],
  json: boolean,
): Promise<number> {
  const { id } = engine.read('changes.find', { workspace, name, paths: [] });
  if (commands.some((command) => !command.trim()))
    throw new Refusal("A check is empty. Give each in quotes, as in 'npm test'.");
  const known = engine.read('checks.view', { id }).checks?.results ?? [];
  const allowed: string[] = [];
  for (const { command, exit_code } of known) {
    if (exit_code !== null || commands.includes(command) || json || !hasTerminal()) continue;
    printProgress(`This check has never run:\n  ${spellOutLines(command)}`);
    if (!(await confirm('Run it in the sandbox?', signal))) throw new Refusal('Nothing was checked.');
    allowed.push(command);
  }

  if (known.length + commands.length > 0) printProgress('Running the checks in the sandbox…');
  signal.addEventListener('abort', () => void engine.invoke('checks.stop', { id }).catch(() => {}));
  if (!signal.aborted) await engine.invoke('checks.run', { id, allowed, ...(commands.length > 0 && { commands }) });
  if (signal.aborted) return INTERRUPTED_EXIT_CODE;

  const { checks } = engine.read('checks.view', { id });
  const failures = checks?.results.filter(({ outcome }) => outcome !== 'passed') ?? [];
  const outputs = failures.map(({ command, output }) => `$ ${command}\n${output}`.trimEnd());
  printAnswer(
    json,
    checks,
    [...outputs, checks?.summary ?? 'It has no command to run, and it merges with your folder.'].join('\n\n'),
  );
  return !checks || checks.outcome === 'passed' ? 0 : 1;
}

/** How a set's checks stand on today's files, and the way to run them again. */
export async function describeChecks(engine: Door, workspace: string, id: string): Promise<string[]> {
  await engine.invoke('checks.look', { workspace });
  const { checks } = engine.read('checks.view', { id });
  if (!checks) return [];
  const isSettled = checks.outcome === 'passed' || checks.outcome === 'none';
  return isSettled || engine.read('changes.conflicts', { id }).length > 0
    ? [checks.summary]
    : [checks.summary, `To run the checks again: quarterdeck changes check ${id}`];
}
