import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { isMap, isSeq, parseDocument } from 'yaml';
import { messageOf, Refusal } from '../../../../shared/errors.ts';
import { formatProblem } from '../../../../shared/problems.ts';
import type { ScopeName } from '../../../../shared/profiles.ts';
import {
  installScopeSchema,
  type InstallScope,
  type RoundChoices,
  type SaveOffer,
} from '../../../../shared/workflows.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { writableScope } from '../../../platform/config/scopes.ts';
import type { Store } from '../../../platform/database/store.ts';
import { statIfPresent } from '../../../core/files/apply/disk.ts';
import { getSession } from '../../../sessions/session.ts';
import type { Workflow } from '../format/workflow.ts';
import { entryOf, withRoundChoices } from '../runs/crew.ts';
import { getRun, snapshotOf } from '../runs/run.ts';
import { DOCUMENT, documentIn, resolvesWithin } from './folder.ts';
import { foldersByName, loadFolder, namesakesOf, read, type Library } from './library.ts';

export function previewInstall(configuration: Configuration, folder: string) {
  const entry = entryOf(configuration, loadFolder(configuration, folder));
  const effects = writableScopes(configuration).map(
    (scope) => [scope, effectsOf(configuration, entry.name, scope)] as const,
  );
  return { ...entry, folder, replaces: installedIn(configuration, entry.name), effects: Object.fromEntries(effects) };
}

function writableScopes({ scopes }: Library): InstallScope[] {
  return installScopeSchema.options.filter((scope) => writableScope(scopes, scope));
}

/** A sentence for each workflow of this name that a new one in `scope` would replace, hide or be hidden by. */
function effectsOf(library: Library, name: string, scope: InstallScope, isThere = false): string[] {
  const rank = (one: ScopeName) => library.scopes.findIndex((other) => other.name === one);
  return namesakesOf(library, name).flatMap((other) => {
    const which = `the ${other.scope} workflow ${other.scope === 'built-in' ? name : `in ${other.folder}`}`;
    if (dirname(other.folder) === dirname(targetOf(library, scope, name)))
      return isThere ? [] : `It replaces ${which}, with all its files.`;
    if (rank(other.scope) >= rank(scope)) return `It hides ${which}.`;
    const isInForce = read(library, other, 'warning').workflow;
    return isInForce
      ? `Here it stays hidden by ${which}.`
      : `Here it will be hidden by ${which}, once that is repaired.`;
  });
}

export function installedIn(library: Library, name: string): InstallScope[] {
  const folders = foldersByName(library).get(name) ?? [];
  return installScopeSchema.options.filter((scope) => folders.some((candidate) => candidate.scope === scope));
}

/** Copies what was checked, WORKFLOW.md and its briefs, and nothing else. Returns the new folder. */
export function installWorkflow(library: Library, folder: string, scope: InstallScope, replace: boolean): string {
  const { name, workflow, problems } = loadFolder(library, folder);
  if (!workflow)
    throw new Refusal([`${name} was not installed. Repair this first:`, ...problems.map(formatProblem)].join('\n'));

  if (resolvesWithin(targetOf(library, scope, name), workflow.folder)) {
    throw new Refusal(
      `This folder is already in ${targetOf(library, scope, name)}, and installing would overwrite it. Edits there count at once.`,
    );
  }
  if (!replace && installedIn(library, name).includes(scope)) {
    throw new Refusal(`There is already a ${scope} workflow named ${name}. Choose to replace it, or rename yours.`);
  }
  const briefs = briefsOf(workflow).map(([file]) => [file, readFileSync(join(workflow.folder, file))] as const);
  return putInPlace(targetOf(library, scope, name), [[DOCUMENT, readFileSync(documentIn(workflow.folder))], ...briefs]);
}

interface Reviewed {
  runId: string;
  /** Those of a review that is still open. An approval stores its own. */
  choices?: RoundChoices | undefined;
}

/** The run's workflow, with the models, efforts and numbers of attempts of its review written into its document. */
function asReviewed(store: Store, configuration: Configuration, { runId, choices }: Reviewed): Workflow {
  const manager = getSession(store, getRun(store, runId).managerId);
  const { workflow, missingModels } = withRoundChoices(configuration, snapshotOf(store, runId), manager, choices);
  const document = workflow.document?.replace(/(?<=^---.*\r?\n)[^]*?(?=^---[ \t]*$)/m, (text) => {
    const yaml = parseDocument(text);
    const entries = yaml.get(keyIn(yaml.contents, 'rounds'));
    for (const [index, { id, models, effort, fanout, holds }] of workflow.rounds.entries()) {
      const entry = isSeq(entries) && entries.items[index];
      if (!isMap(entry)) continue;
      // A model that only stands in for one that this catalog lacks was not chosen.
      const model = Object.hasOwn(missingModels, id) ? undefined : new Set(models).size === 1 ? models?.[0] : models;
      for (const [name, value] of Object.entries({ model, effort, fanout: holds && fanout }))
        if (value) entry.set(keyIn(entry, name), yaml.createNode(value, { flow: true }));
    }
    return isDeepStrictEqual(yaml.toJS(), parseDocument(text).toJS()) ? text : yaml.toString({ lineWidth: 0 });
  });
  return { ...workflow, document };
}

/** Keys are read in any case. */
function keyIn(map: unknown, name: string): string {
  const keys = isMap(map) ? map.items.map(({ key }) => String(key)) : [];
  return keys.find((key) => key.toLowerCase() === name) ?? name;
}

/** What saving the run's workflow would do in each scope. Null unless Admiral wrote it. */
export function saveOfferOf(store: Store, library: Configuration, reviewed: Reviewed): SaveOffer | null {
  const workflow = asReviewed(store, library, reviewed);
  if (workflow.scope !== 'draft') return null;
  const { name } = workflow;
  const places = writableScopes(library).map((scope) => {
    const folder = targetOf(library, scope, name);
    const isSaved = filesOf(workflow).every(([file, text]) => holds(join(folder, file), text));
    return { scope, folder, isSaved, effects: effectsOf(library, name, scope, isSaved) };
  });
  return { name, places };
}

/** Writes the text that the run's review showed, whatever has happened to Admiral's files since. Returns the new folder. */
export function saveDraft(
  store: Store,
  library: Configuration,
  { scope, replace, ...reviewed }: Reviewed & { scope: InstallScope; replace: boolean },
): string {
  const { runId } = reviewed;
  const workflow = asReviewed(store, library, reviewed);
  const offer = saveOfferOf(store, library, reviewed);
  if (!offer)
    throw new Refusal(`${runId} uses the ${workflow.scope} workflow ${workflow.name}, which is saved already.`);
  const place = offer.places.find((candidate) => candidate.scope === scope);
  if (place?.isSaved) return place.folder;
  if (place && place.effects.length > 0 && !replace) {
    const command = `quarterdeck workflow save ${runId}${scope === 'global' ? ' --global' : ''} --replace`;
    throw new Refusal(`${workflow.name} was not saved. ${place.effects.join(' ')}`, {
      hint: `To save it all the same: ${command}`,
    });
  }
  return putInPlace(targetOf(library, scope, workflow.name), filesOf(workflow));
}

function holds(path: string, text: string): boolean {
  return statIfPresent(path)?.size === Buffer.byteLength(text) && readFileSync(path, 'utf8') === text;
}

function briefsOf({ rounds }: Workflow): [string, string][] {
  return rounds.filter(({ briefFile }) => briefFile !== '').map(({ briefFile, brief }) => [briefFile, `${brief}\n`]);
}

function filesOf(draft: Workflow): [string, string][] {
  return [...new Map([...briefsOf(draft), [DOCUMENT, draft.document ?? '']])];
}

function targetOf(library: Library, scope: InstallScope, name: string): string {
  const root = writableScope(library.scopes, scope);
  if (!root) throw new Refusal(`This workspace's .quarterdeck folder is the global one. Install ${name} globally.`);
  return join(root.folder, 'workflows', name);
}

type Files = (readonly [path: string, content: string | Buffer])[];

function putInPlace(target: string, files: Files): string {
  try {
    swapIn(target, files);
  } catch (error) {
    const root = dirname(dirname(target));
    throw new Refusal(
      `${basename(target)} could not be installed (${messageOf(error)}). Check that you can write to ${root}.`,
    );
  }
  return target;
}

/** The copy is made beside the target and renamed over it, so that a failure leaves the old workflow whole. */
function swapIn(target: string, files: Files): void {
  mkdirSync(dirname(target), { recursive: true });
  const staging = mkdtempSync(join(dirname(target), '.installing-'));
  const [fresh, old] = [join(staging, 'new'), join(staging, 'old')];
  try {
    for (const [name, content] of files) {
      mkdirSync(dirname(join(fresh, name)), { recursive: true });
      writeFileSync(join(fresh, name), content);
    }
    if (existsSync(target)) renameSync(target, old);
    renameSync(fresh, target);
  } finally {
    if (existsSync(old) && !existsSync(target)) renameSync(old, target);
    rmSync(staging, { recursive: true, force: true });
  }
}
