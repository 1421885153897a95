import { hash, randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { plural } from '../../../shared/format.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { replaceFile } from '../../platform/config/write-file.ts';
import { statOf } from '../../tools/real-shell/sandbox/disk.ts';
import type { Store } from '../../platform/database/store.ts';
import { wayOnDisk } from '../../core/files/disk-paths.ts';
import { foldersAbove } from '../../core/files/paths.ts';
import { FILE_MODE } from '../../core/files/version.ts';
import { isSourceOf, MAX_TASK_BYTES, taskText } from './format/task-file.ts';
import { countWithBody, findTask, insertTask, type TaskRecord } from './records.ts';
import { auditBrief, pipelineOf, stepTask, type PipelineStep } from './pipeline.ts';
import {
  CAPABILITY_CODES,
  hasCapability,
  hasTool,
  isKnownCapability,
  mayWrite,
  type CapabilityName,
  type Role,
} from './role.ts';
import { Roles } from './roles.ts';
import type { Task } from './task.ts';
import { currentCommit } from './worktree/checkout.ts';

interface SpawnOptions {
  /** Holds `_roles/` and `_capabilities/`. Only a person may name one. */
  kitRoot?: string | undefined;
  /** `tasks/<id>/` is written here. It defaults to Quarterdeck's home, so that the workspace stays untouched. */
  bundleRoot?: string | undefined;
  pipeline?: boolean | undefined;
  creatorId?: string | null;
}

export interface Spawned {
  record: TaskRecord;
  /** These are set only with `pipeline`. */
  steps: PipelineStep[] | undefined;
  warnings: string[];
}

/** Records a task and writes its bundle. A refusal leaves no row, and touches no other task's files. */
export function spawnTask(
  store: Store,
  configuration: Configuration,
  given: Task,
  options: SpawnOptions = {},
): Spawned {
  const { workspace, home } = configuration;
  const roles = new Roles(configuration, options.kitRoot);
  const role = spawnableRole(roles, given.role);
  const id =
    given.agentId ?? `ag-${role.name.slice(0, 32)}-${Date.now().toString(16)}-${randomBytes(2).toString('hex')}`;
  const task = { ...given, agentId: id };
  const steps = options.pipeline ? pipelineOf(roles, id, role) : undefined;
  const folder = join(options.bundleRoot ?? home, 'tasks');
  const startCommit = currentCommit(workspace);

  return store.transaction(() => {
    refuseDuplicate(store, task, join(folder, id));
    const audited = hasCapability(role, 'output::verdict') && task.parentAgent && findTask(store, task.parentAgent);
    const body = audited && audited.workspace === workspace ? `${task.body}\n\n${auditBrief(audited)}` : task.body;
    const bodySha = hash('sha256', task.body);
    const precedents = task.body.trim() ? countWithBody(store, workspace, bodySha) : 0;
    const record = insertTask(store, {
      id,
      workspace,
      task,
      role,
      prompt: composePrompt({ ...task, body }, role),
      dna: dnaOf(task, role),
      specSha: hash('sha256', taskText(task)),
      bodySha,
      bundle: join(folder, id),
      startCommit,
      creatorId: options.creatorId ?? null,
    });
    writeBundle(options.bundleRoot ?? home, record, steps);
    const warnings = [...roles.warnings, ...idleKeys(task, role)];
    if (precedents > 0) warnings.push(`warning: ${plural(precedents, 'earlier task')} here had the same body.`);
    return { record, steps, warnings };
  });
}

export function spawnableRole(roles: Roles, name: string): Role {
  const role = roles.resolve(name);
  if (role.spawnable) return role;
  throw new Refusal(
    `The role ${name} is not spawnable. Choose another: agents here never merge or commit, as you apply verified work yourself.`,
  );
}

function refuseDuplicate(store: Store, task: Task & { agentId: string }, bundle: string): void {
  const first = findTask(store, task.agentId);
  const remedy = 'It was left as it is. Choose another agent-id, or leave it out to get a new one.';
  if (first) throw new Refusal(`There is already a task ${first.id} (${first.status}). ${remedy}`);
  const source = join(bundle, 'task.toml');
  const isTaken = existsSync(source) && !isSourceOf(task, readTextFile(source, MAX_TASK_BYTES));
  if (isTaken || existsSync(join(bundle, 'prompt.md')))
    throw new Refusal(`${bundle} holds another task's bundle. ${remedy}`);
}

/** The prompt comes last, since it marks the folder as taken. */
function writeBundle(root: string, { id, task, prompt, bundle }: TaskRecord, steps: PipelineStep[] | undefined): void {
  function write(path: string, text: string): void {
    const file = join(bundle, path);
    // A repository may hold links with these names, which must not be written through.
    const way = [wayOnDisk(root, file), ...foldersAbove(wayOnDisk(root, file))].map((part) => join(root, part));
    const link = way.find((part) => statOf(part)?.isSymbolicLink());
    if (link) throw new Refusal(`A bundle is never written through a link, and ${link} is one. Remove it.`);
    replaceFile(file, text, FILE_MODE);
  }
  if (steps) write('pipeline.json', `${JSON.stringify({ steps }, null, 2)}\n`);
  for (const step of steps ?? []) write(`../${step.agent_id}/task.stub.toml`, taskText(stepTask(id, step)));
  // The person's own task.toml may be at this path, and writing it again would lose its comments.
  if (!existsSync(join(bundle, 'task.toml'))) write('task.toml', taskText(task));
  write('prompt.md', prompt);
}

function idleKeys(task: Task, role: Role): string[] {
  const keys: [string, string[], CapabilityName][] = [
    ['files-whitelist', mayWrite(role) ? task.whitelist : [], 'scope::files-whitelist'],
    ['files-denylist', mayWrite(role) ? task.denylist : [], 'scope::files-denylist'],
    ['cargo-check-crates', task.checkCrates, 'quality::cargo-check-green'],
    ['report-fields-required', task.reportFields, 'output::report-format'],
  ];
  return keys
    .filter(([, items, capability]) => items.length > 0 && !hasCapability(role, capability))
    .map(([key, , capability]) => `warning: nothing checks ${key}, since the role ${role.name} lacks ${capability}.`);
}

const ESCALATION: Record<Role['escalation'], string> = {
  'ask-via-return': 'If you are blocked or need a decision, stop and put the question in your report.',
  'orchestrator-notify':
    'Others depend on these files. If you are blocked, or a change affects them, say so at the top of your report.',
  'fail-fast': 'If you are blocked, stop at once and report why. You get no second try.',
};

function composePrompt(task: Task, role: Role): string {
  const parts = [...role.capabilities.map(({ text }) => text), scopeBlock(task, role), task.body.trim()];
  return parts.filter(Boolean).join('\n\n---\n\n');
}

function scopeBlock(task: Task, role: Role): string {
  const list = (label: string, items: string[] | null) =>
    items?.length ? `${label}:\n${items.map((item) => `- \`${item}\``).join('\n')}` : '';
  const sizes = `Size limits: ${task.maxFileLines} lines a file, ${task.maxFunctionLines} lines a function.`;
  return [
    '## This task',
    list('Files that you may change', task.whitelist),
    list('Files that you must leave alone', task.denylist),
    list('Crates that must compile', task.checkCrates),
    list('Crates whose tests must pass', task.testCrates),
    list('Commands that must succeed', task.commands),
    task.testCountMin > 0 && `Tests that must pass: at least ${task.testCountMin}.`,
    hasCapability(role, 'quality::constructor-pattern') && sizes,
    task.allowDepBump && 'This task may change dependencies.',
    list('Fields that your report must have', task.reportFields),
    hasTool(role, 'Bash') && list('A real command must match one of', role.commandPatterns),
    ESCALATION[role.escalation],
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** A task's DNA is its role, its capabilities, and hashes of its scope and body. A random ending tells two spawns apart. */
function dnaOf({ whitelist, denylist, body }: Task, role: Role): string {
  const short = (text: string) => hash('sha256', text).slice(0, 8).toUpperCase();
  const codes = role.capabilities.map(({ name }) => (isKnownCapability(name) ? CAPABILITY_CODES[name] : '??'));
  const scope = `wl=${whitelist.toSorted().join(',')}\ndl=${denylist.toSorted().join(',')}`;
  return `${role.name}::${codes.join('-')}::${short(scope)}::${short(body)}-${randomBytes(4).toString('hex')}`;
}
