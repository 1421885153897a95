import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { isConfirmed, isFixable } from '../../../shared/findings.ts';
import { plural } from '../../../shared/format.ts';
import type { RunSummary } from '../../../shared/runs.ts';
import { fixVerb, type FixOptions } from '../../features/workflows/programs/options.ts';
import type { Door, Invocation } from './invocation.ts';
import { hasTerminal, printProgress, printResult, whyNoTerminal } from './terminal.ts';

/** The verbs that take something further from a run: its findings, or the workflow that Admiral wrote for it. */
export function addReuseVerbs(
  workflow: Command,
  { engine }: Invocation,
  review: (runId: string, hold: boolean) => Promise<void>,
): void {
  fixVerb(workflow)
    .option('--hold', "decide each checkpoint yourself, in Admiral's place")
    .action(async (runId: string, numbers: number[], { note = '', hold = false }: FixOptions & { hold?: boolean }) => {
      if (!hasTerminal()) {
        throw new Refusal(
          `Nothing was started: a run needs a person's review, and ${whyNoTerminal()}. ` +
            `Press Fix these in the window, or at a terminal: quarterdeck workflow fix ${[runId, ...numbers].join(' ')}`,
        );
      }
      await review((await engine.invoke('runs.fix', { runId, numbers, note })).runId, hold);
    });

  workflow
    .command('save')
    .description('save the workflow that Admiral wrote for a run, in this workspace')
    .argument('<run>')
    .option('--global', 'for every workspace instead')
    .option('--replace', 'even if it replaces or hides another of its name')
    .action(async (runId: string, { global = false, replace = false }: { global?: boolean; replace?: boolean }) => {
      const scope = global ? 'global' : 'workspace';
      const place = engine.read('workflows.saveOffer', { runId })?.places.find((one) => one.scope === scope);
      const folder = await engine.invoke('workflows.save', { runId, scope, replace });
      for (const effect of place?.effects ?? []) printProgress(effect);
      printResult(`Saved in ${folder}`);
    });
}

export function saveHint(engine: Door, runId: string): string | false {
  const offer = engine.read('workflows.saveOffer', { runId });
  if (!offer || offer.places.some(({ isSaved }) => isSaved)) return false;
  return `To save ${offer.name}, now or later: quarterdeck workflow save ${runId}`;
}

export function fixHint(engine: Door, run: RunSummary): string | false {
  const findings = isFixable(run) ? engine.read('runs.findings', { runId: run.id }) : [];
  const confirmed = findings.filter(isConfirmed).length;
  const open = findings.find(({ outcome }) => outcome !== 'refuted');
  if (!open) return false;
  const fix =
    confirmed > 0
      ? `To fix the ${plural(confirmed, 'confirmed finding')}: quarterdeck workflow fix ${run.id}`
      : `To fix a finding, give its number: quarterdeck workflow fix ${run.id} ${open.number}`;
  return `To list the findings: quarterdeck workflow findings ${run.id}\n${fix}`;
}
