import type { Command } from 'commander';
import { awaitsConsent, describeSet, describeSets, shownPath, type ApplyOutcome } from '../../../shared/changes.ts';
import { describeConflicts } from '../../../shared/conflicts.ts';
import { plural } from '../../../shared/format.ts';
import { inert } from '../../../shared/unseen.ts';
import { printedJson } from '../../tools/shell/program.ts';
import { addCheckVerb, describeChecks } from './checks.ts';
import { addSettlingVerbs, chosenHunks, hunkOption, settlingAdvice, type Request, type Verb } from './conflicts.ts';
import { withEngine, type Door } from './invocation.ts';
import { addShippingVerbs, shipmentLines } from './shipping.ts';
import { confirm, hasTerminal, printAnswer, printOutcome, printProgress } from './terminal.ts';

const ID = "a session's id or name, or the id of a run or another step";
const PATHS = 'files or folders, from the top of the workspace; without any, every file';

export function addChangesCommand(root: Command, folder: () => string): void {
  const changes = root.command('changes').description('review, apply, commit, discard and undo staged changes');
  const verb: Verb = (usage, description, act) => {
    const command = changes.command(usage).description(description).option('--json', 'print JSON');
    return command
      .addHelpText('after', `\nid: ${ID}${usage.includes('path...') ? `\npath: ${PATHS}` : ''}`)
      .action(() =>
        withEngine(folder(), 'refuse', async (invocation) => {
          const [name, ...paths] = command.args;
          const { json = false } = command.opts<{ json?: boolean }>();
          const { engine, workspace } = invocation;
          if (name !== undefined)
            return act({ ...invocation, command, json, ...engine.read('changes.find', { workspace, name, paths }) });
          const sets = engine
            .read('changes.list', { workspace })
            .map((set) => ({ ...set, conflicts: engine.read('changes.conflicts', { id: set.id }) }));
          const notes = sets.flatMap(({ id, partOf, conflicts }) =>
            conflicts.length > 0 && partOf === null
              ? `${plural(conflicts.length, 'conflict')} with your folder: quarterdeck changes conflicts ${id}`
              : [],
          );
          printAnswer(json, sets, [describeSets(sets), ...notes].join('\n'));
          return 0;
        }),
      );
  };
  verb('list [id] [path...]', "the workspace's sets of changes, or the files of one", list);
  verb('diff <id> [path...]', 'print a patch that "git apply" takes', diff).option(
    '--round <round>',
    'only what that round of a run changed',
  );
  verb('apply <id> [path...]', 'write the changes to your folder, merged with your own edits', apply).addOption(
    hunkOption(),
  );
  verb('discard <id> [path...]', 'drop the changes; "restore" brings them back', discard).addOption(hunkOption());
  verb('undo <id>', 'take the last apply back out of your folder, and stage it again', undo);
  addCheckVerb(changes, folder);
  addSettlingVerbs(verb);
  addShippingVerbs(changes, folder);
}

/** For the end of a command that may have left changes staged. */
export function printStagedNotice(engine: Door, id: string): void {
  const files = engine.read('changes.count', { id });
  if (files === 0) return;
  printProgress(`${plural(files, 'file')} staged, not applied. To review: quarterdeck changes diff ${id}`);
}

async function list({ engine, workspace, id, paths, json }: Request): Promise<number> {
  const set = engine.read('changes.view', { id, paths });
  const conflicts = engine.read('changes.conflicts', { id, paths });
  const checksText = await describeChecks(engine, workspace, id);
  const lines = [describeSet(set), ...(set.files.length > 0 || set.applied ? checksText : [])];
  if (conflicts.length > 0)
    lines.push(
      `${plural(conflicts.length, 'conflict')} with your folder:`,
      ...describeConflicts(conflicts),
      settlingAdvice(id, conflicts),
    );
  const { checks } = engine.read('checks.view', { id });
  const shipment = await engine.invoke('shipping.status', { id });
  printAnswer(json, { ...set, conflicts, checks, shipment }, [...lines, ...shipmentLines(shipment)].join('\n'));
  return 0;
}

function diff({ engine, id, paths, json, command }: Request): number {
  const { round } = command.opts<{ round?: string }>();
  const ofRound = round === undefined ? undefined : { of: { runId: id, round }, paths };
  if (json)
    return printOutcome(
      printedJson(ofRound ? engine.read('forks.diffs', ofRound) : engine.read('changes.diffs', { id, paths })),
    );
  const { isTTY } = process.stdout;
  const patch = ofRound
    ? engine.read('forks.patch', { ...ofRound, binary: !isTTY })
    : engine.read('changes.patch', { id, paths, binary: !isTTY });
  // On a terminal, a change of line ends alone would otherwise look like no change.
  process.stdout.write(isTTY ? inert(Buffer.from(patch).toString().replaceAll('\r', '␍')) : patch);
  return 0;
}

async function apply(request: Request): Promise<number> {
  const { engine, id, paths, json } = request;
  const part = chosenHunks(request);
  const outcome = await withConsent(request, 'Apply', (accepted) =>
    engine.invoke('changes.apply', { id, paths, accepted, ...part }),
  );
  if (!outcome) return 1;
  const exitCode = report(outcome, json, part.hunks ? 'Applied a part of' : 'Applied');
  const set = engine.read('changes.view', { id, paths: [] });
  for (const { command, folder } of outcome.files.length > 0 ? set.installs : [])
    printProgress(`The dependencies changed. To install them, run${folder && ` in ${shownPath(folder)}`}: ${command}`);
  if (json) return exitCode;
  const lower = set.buildsOn.map((under) => `It builds on changes that are still staged in ${under.id}.`);
  const left = set.partOf !== null && exitCode === 0 ? engine.read('changes.count', { id: set.partOf }) : 0;
  if (left > 0)
    lower.push(`Its conversation still has ${plural(left, 'file')} staged: quarterdeck changes list ${set.partOf}`);
  const next =
    exitCode === 0 ? `To take it back: quarterdeck changes undo ${id}` : settlingAdvice(id, outcome.conflicts);
  printProgress([...lower, ...(await describeChecks(engine, request.workspace, id)), next].join('\n'));
  return exitCode;
}

async function discard(request: Request): Promise<number> {
  const { engine, id, paths, json } = request;
  const part = chosenHunks(request);
  const { steps } = engine.read('changes.view', { id, paths: [] });
  const later = steps.slice(steps.findIndex((step) => step.id === id) + 1 || steps.length);
  const files = await engine.invoke('changes.discard', { id, paths, ...part });
  const exitCode = report({ files, merged: [], conflicts: [] }, json, part.hunks ? 'Discarded a part of' : 'Discarded');
  for (const step of later) printProgress(`"${step.title}" (${step.id}) was made on top of it, and stays staged.`);
  if (!json) printProgress(`To take it back: quarterdeck changes restore ${id}`);
  return exitCode;
}

async function undo(request: Request): Promise<number> {
  const { engine, id, json } = request;
  const outcome = await withConsent(request, 'Undo', (accepted) => engine.invoke('changes.undo', { id, accepted }));
  return outcome ? report(outcome, json, 'Took back and staged again') : 1;
}

/** A person at a terminal is asked about warnings first, and may decline. A script goes ahead, and is told of them. */
async function withConsent(
  { json, signal }: Request,
  verb: string,
  act: (accepted: string[] | undefined) => Promise<ApplyOutcome>,
): Promise<ApplyOutcome | undefined> {
  let accepted: string[] | undefined = hasTerminal() && !json ? [] : undefined;
  for (;;) {
    const outcome = await act(accepted);
    for (const warning of outcome.warnings ?? []) if (!accepted?.includes(warning)) printProgress(warning);
    if (!awaitsConsent(outcome)) return outcome;
    if (!(await confirm(`${verb} anyway?`, signal))) break;
    accepted = outcome.warnings;
  }
  printProgress('Nothing was changed.');
  return undefined;
}

function report(outcome: ApplyOutcome, json: boolean, done: string): number {
  const { files, conflicts } = outcome;
  if (conflicts.length > 0 && !json) {
    const lines = describeConflicts(conflicts);
    printProgress([`Nothing was changed, because of ${plural(conflicts.length, 'conflict')}:`, ...lines].join('\n'));
    return 1;
  }
  const merged = new Set(outcome.merged);
  const lines = files.map((path) => `  ${shownPath(path)}${merged.has(path) ? ' (merged with your edits)' : ''}`);
  printAnswer(json, outcome, [`${done} ${plural(files.length, 'file')}:`, ...lines].join('\n'));
  return conflicts.length > 0 ? 1 : 0;
}
