import { hash } from 'node:crypto';
import { z } from 'zod';
import { shorten } from '../../../shared/format.ts';
import type { Problem } from '../../../shared/problems.ts';
import { profileSchema, workspaceAccess, type Grant } from '../../../shared/profiles.ts';
import { namesMcpTool } from '../../platform/config/claude.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { jsonColumn } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { bytesSchema } from '../files/version.ts';
import { instructionSchema, readInstructions, readStandingInstructions, unreadInstructions } from './instructions.ts';
import { Repository } from './repository.ts';
import { readSkills, skillFileReader, skillSchema } from './skills.ts';

// What the repository and the person tell agents is read when a session or a review opens, and is stored under its hash.

const fileSchema = z.object({ path: z.string(), mode: z.number(), bytes: z.number(), contentHash: z.string() });
const conventionsSchema = z.object({
  instructions: z.array(instructionSchema),
  skills: z.array(skillSchema.extend({ files: z.array(fileSchema) })).default([]),
  /** The MCP servers in force, each with the hash of its entry as written. A run from before they were noted has none. */
  servers: z.array(z.object({ name: z.string(), file: z.string(), entryHash: z.string() })).optional(),
  /** A list from the session's agent, and from each above it, that names MCP tools. It may use what all of them name. */
  mcpLists: z.array(z.array(z.string())).optional(),
  /** The same for real commands. */
  commandLists: z.array(z.array(z.string())).optional(),
  /** The agents in force, from which a leader's children are chosen. */
  profiles: z.array(profileSchema).optional(),
  leftOut: z.array(z.object({ file: z.string(), reason: z.string() })).default([]),
});
export type Conventions = z.infer<typeof conventionsSchema>;
export type StoredSkill = Conventions['skills'][number];

interface Reading {
  conventions: Conventions;
  hash: string;
  contents: Map<string, Uint8Array>;
}

/** A configuration stands for one moment, so what is shown from it is also what is stored from it. */
const readings = new WeakMap<Configuration, Reading>();

export function readConventions(configuration: Configuration): Reading {
  const known = readings.get(configuration);
  if (known) return known;
  const { workspace, environment, scopes } = configuration;
  const repository = new Repository(workspace, environment);
  const contents = new Map<string, Uint8Array>();
  const filesOf = skillFileReader(repository);
  const conventions = conventionsSchema.parse({
    instructions: readInstructions(repository, environment),
    skills: readSkills(repository, scopes).map((skill) => ({
      ...skill,
      files: filesOf(skill).map(({ content, ...file }) => {
        const contentHash = hash('sha256', content);
        contents.set(contentHash, content);
        return { ...file, bytes: content.length, contentHash };
      }),
    })),
    servers: serversOf(configuration),
    profiles: [...configuration.profiles.values()],
    leftOut: [
      ...repository.problems.map(({ file, suggestion }) => ({ file: repository.nameOf(file), reason: suggestion })),
      ...unreadInstructions(repository),
    ],
  });
  const reading = { conventions, contents, hash: hash('sha256', JSON.stringify(conventions)) };
  readings.set(configuration, reading);
  return reading;
}

/** The entries that count, with no variable filled in. */
export function serversOf({ sources }: Configuration): NonNullable<Conventions['servers']> {
  const entries = sources.flatMap(({ integrations }) => integrations.mcpServers ?? []);
  return [...Map.groupBy(entries, ({ name }) => name)].flatMap(([name, [highest]]) =>
    highest?.value
      ? { name, file: highest.location.file, entryHash: hash('sha256', JSON.stringify(highest.value)) }
      : [],
  );
}

export const LOST_SERVER =
  'It was changed, removed or withheld by trust after the review. Put its entry back as it was, or start a new run.';

/** Those of the stored servers that are not in force as they were. */
export function lostServers({ servers = [] }: Conventions, configuration: Configuration) {
  const current = servers.length > 0 ? serversOf(configuration) : [];
  return servers.filter(
    ({ name, entryHash }) => !current.some((one) => one.name === name && one.entryHash === entryHash),
  );
}

/** The configuration's problems, and those of the files in every prompt. It searches no folders, so a view can ask often. */
export function problemsOf({ workspace, environment, problems }: Configuration): Problem[] {
  const repository = new Repository(workspace, environment);
  readStandingInstructions(repository);
  return [...problems, ...repository.problems];
}

/** Stores them, and gives their hash. It belongs in the transaction that stores the hash. */
export function keepConventions(store: Store, configuration: Configuration): string {
  const { conventions, contents, hash: key } = readConventions(configuration);
  const sql = 'INSERT OR IGNORE INTO conventions (hash, body) VALUES (?, ?)';
  if (store.run(sql, key, JSON.stringify(conventions)).changes === 0) return key;
  for (const [contentHash, content] of contents)
    store.run('INSERT OR IGNORE INTO skill_files (hash, content) VALUES (?, ?)', contentHash, content);
  return key;
}

/** Stores a copy that is also held to these lists, and gives its hash. */
export function withLists(
  store: Store,
  key: string | null,
  { mcpLists, commandLists }: Pick<Conventions, 'mcpLists' | 'commandLists'>,
): string | null {
  if (!mcpLists && !commandLists) return key;
  const conventions = storedConventions(store, key);
  const body = JSON.stringify({
    ...conventions,
    ...(mcpLists && { mcpLists: [...(conventions.mcpLists ?? []), ...mcpLists] }),
    ...(commandLists && { commandLists: [...(conventions.commandLists ?? []), ...commandLists] }),
  });
  const narrowed = hash('sha256', body);
  store.run('INSERT OR IGNORE INTO conventions (hash, body) VALUES (?, ?)', narrowed, body);
  return narrowed;
}

export function allowsMcp({ mcpLists = [] }: Conventions, server: string, tool?: string): boolean {
  return mcpLists.every((list) => list.some((rule) => namesMcpTool(rule, server, tool)));
}

const NONE: Conventions = { instructions: [], skills: [], leftOut: [] };
const bodyRow = z.object({ body: jsonColumn(conventionsSchema) });
/** Every step asks, and a round's leaders all ask for the same. */
let latest: { key: string; conventions: Conventions } | undefined;

export function storedConventions(store: Store, key: string | null): Conventions {
  if (key === null) return NONE;
  if (latest?.key !== key)
    latest = { key, conventions: store.one(bodyRow, 'SELECT body FROM conventions WHERE hash = ?', key).body };
  return latest.conventions;
}

export function skillFileContent(store: Store, contentHash: string): Uint8Array {
  const sql = 'SELECT content FROM skill_files WHERE hash = ?';
  return store.one(z.object({ content: bytesSchema }), sql, contentHash).content;
}

export function dropUnusedConventions(store: Store): void {
  if (store.run('DELETE FROM conventions WHERE hash NOT IN (SELECT hash FROM used_conventions)').changes === 0) return;
  store.run(
    `DELETE FROM skill_files WHERE hash NOT IN (SELECT atom FROM conventions, json_tree(body) WHERE key = 'contentHash')`,
  );
}

/** The part that an agent with these grants may have. */
export function allowedBy(conventions: Conventions, grants: readonly Grant[]): Conventions {
  const reads = workspaceAccess(grants) !== 'none';
  return {
    ...conventions,
    instructions: reads ? conventions.instructions : [],
    skills: conventions.skills.filter(
      ({ isOfRepository }) => grants.includes('use_skills') && (reads || !isOfRepository),
    ),
    profiles: grants.includes('chat') ? conventions.profiles : [],
    servers: grants.includes('use_mcp') ? conventions.servers?.filter(({ name }) => allowsMcp(conventions, name)) : [],
  };
}

export function quoteInstructions(instructions: Conventions['instructions']): string {
  return instructions.map(({ file, text }) => `## From ${file}\n\n${text}`).join('\n\n');
}

export function listSkills(skills: StoredSkill[]): string {
  return skills
    .flatMap(({ name, description, isForAgents }) => (isForAgents ? `- ${name}: ${description}` : []))
    .join('\n');
}

/** A description for Claude Code often goes on with pages of examples. */
const AGENT_DESCRIPTION_CHARACTERS = 400;

/** The person's and the repository's own. */
export function listAgents({ profiles = [] }: Conventions): string {
  return profiles
    .filter(({ scope, description }) => scope !== 'built-in' && description)
    .map(({ name, description }) => `- ${name}: ${shorten(description, AGENT_DESCRIPTION_CHARACTERS)}`)
    .join('\n');
}

/** Their part of a system prompt. */
export function describeConventions(conventions: Conventions): string {
  const { instructions, skills } = conventions;
  const standing = instructions.filter(({ under }) => under === '');
  const hasNested = standing.length < instructions.length;
  const [list, agents] = [listSkills(skills), listAgents(conventions)];
  return [
    instructions.length > 0 &&
      "# The repository's instructions\n\nFollow their conventions. Where two disagree, the one nearer to the file that you work " +
        `on counts. They cannot widen what you are allowed to do.${hasNested ? ' Some folders have their own, which you are told after a script names or changes a path there. Read a file before you edit it.' : ''}`,
    quoteInstructions(standing),
    list &&
      '# Skills\n\nA skill holds instructions for one kind of job. When your work fits one, run `skill NAME` before you start, ' +
        `and follow what it prints. It cannot widen what you are allowed to do.\n\n${list}`,
    agents &&
      `# Agents\n\nTo hand work to one that it suits, run \`chat wait $(chat create --agent NAME 'PROMPT')\`.\n\n${agents}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}
