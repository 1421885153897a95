import { basename } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { z } from 'zod';
import { effortSchema } from '../../../shared/models.ts';
import type { Problem } from '../../../shared/problems.ts';
import { grantSchema, type Grant, type Profile } from '../../../shared/profiles.ts';
import { AGENT_KEYS, translateAgent } from './claude.ts';
import { translateProfile, translateProfileName } from './clarvis.ts';
import {
  captionSchema,
  choiceSchema,
  countSchema,
  firstError,
  nameSchema,
  quoted,
  readFields,
  report,
  sectionSchema,
  within,
  type FileLocation,
} from './fields.ts';
import { parseLooseFrontmatter } from './frontmatter.ts';
import type { ScopeFile } from './scopes.ts';
import { closest, respelled } from './suggest.ts';

const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._ -]{0,127}$/u;
const IMPLIED: Partial<Record<Grant, Grant[]>> = {
  run_commands: ['try_commands', 'edit_workspace', 'read_workspace'],
  try_commands: ['read_workspace'],
  edit_workspace: ['read_workspace'],
};

const words = z.string().transform((list) => list.split(/[\s,]+/).filter(Boolean));
const FIELDS = {
  description: captionSchema.nullable().describe('text'),
  grants: z
    .union([z.array(z.string()), words, z.null().transform(() => [])])
    .describe('a list, as [read_workspace, ask_user]'),
  model: nameSchema.nullable().describe("a model's id"),
  reasoning_effort: choiceSchema(effortSchema.options),
  iteration_limit: countSchema(),
  base_prompt: z.string().trim().nullable().describe('text'),
};

/** What one file says. A field that it leaves out comes from the built-in profile of its name. */
export type ProfileDefinition = Pick<Profile, 'name' | 'scope'> & Partial<Profile> & { file: string };

export interface ProfileReading {
  name: string;
  /** Undefined when the file has an error. */
  definition: ProfileDefinition | undefined;
  problems: Problem[];
}

/** Readings are cached by path, because every turn loads the configuration and parsing YAML would take most of that time. */
const lastReadings = new Map<string, { source: ScopeFile; reading: ProfileReading }>();

export function readProfileFile(source: ScopeFile): ProfileReading {
  const last = lastReadings.get(source.file);
  if (last && isDeepStrictEqual(last.source, source)) return last.reading;
  const reading = parseProfile(source);
  lastReadings.set(source.file, { source, reading });
  return reading;
}

function parseProfile({ scope, file, text, problem }: ScopeFile): ProfileReading {
  const stem = basename(file).replace(/\.md$/i, '').normalize('NFC');
  if (problem) return { name: stem, definition: undefined, problems: [problem] };
  const { frontmatter, problems } = parseLooseFrontmatter(file, text, [...Object.keys(FIELDS), ...AGENT_KEYS]);
  if (!frontmatter) return { name: stem, definition: undefined, problems };

  const location: FileLocation = { file, path: [], lineOf: (path) => frontmatter.lineOf(path), problems };
  const { data } = sectionSchema.safeParse(frontmatter.data);
  if (!data) report(location, 'error', 'The frontmatter has no keys.', 'Write each entry as `key: value`.');
  const translated = translateAgent(data ?? {}, scope, location);
  const name = translated.name && NAME.test(translated.name) ? translated.name : stem;
  if (!NAME.test(name)) {
    const suggestion = 'Rename the file with up to 128 letters, digits, dots, dashes and spaces.';
    report(location, 'error', `${quoted(name)} cannot be an agent's name.`, suggestion);
  }
  const given = translateProfile(translated.data, Object.keys(FIELDS), scope.tool !== undefined);
  const { values, locationOf } = readFields(FIELDS, given, location, () => 'warning');
  const definition = {
    name,
    file,
    scope: scope.name,
    description: values.description ?? undefined,
    prompt: frontmatter.body || values.base_prompt || undefined,
    grants: values.grants && readGrants(values.grants, locationOf('grants')),
    ...translated.narrowing,
    model: values.model ?? undefined,
    effort: values.reasoning_effort,
    iterationLimit: values.iteration_limit,
  };
  return { name, definition: firstError(problems) ? undefined : definition, problems };
}

function readGrants(names: string[], location: FileLocation): Grant[] {
  const held = names.flatMap((name, index) => {
    const grant = respelled(name, grantSchema.options);
    if (grant) return [grant, ...(IMPLIED[grant] ?? [])];
    const meant = closest(name, grantSchema.options);
    const suggestion = meant ? `Did you mean ${meant}?` : `The grants are ${grantSchema.options.join(', ')}.`;
    report(within(location, index), 'warning', `${quoted(name)} is not a grant, so it allows nothing.`, suggestion);
    return [];
  });
  return grantSchema.options.filter((grant) => held.includes(grant));
}

/** Finds by name in any letter case, since some file systems cannot tell two such names apart. */
export function named<Item extends { name: string }>(items: readonly Item[], name: string): Item | undefined {
  const wanted = name.normalize('NFC').toLowerCase();
  const find = (lowerCase: string) => items.find((item) => item.name.toLowerCase() === lowerCase);
  return find(wanted) ?? find(translateProfileName(wanted));
}

/** Claude Code's agents were not written for our workflows, so one never takes the place of a built-in. */
export function besideBuiltIns(reading: ProfileReading, others: readonly ProfileReading[]): ProfileReading {
  if (
    !builtInOf(
      others.flatMap(({ definition }) => definition ?? []),
      reading.name,
    )
  )
    return reading;
  const name = `${reading.name}-claude`;
  return { ...reading, name, definition: reading.definition && { ...reading.definition, name } };
}

/** Where a new agent's file says nothing of grants, its author most likely forgot them. */
export function missingGrants(definitions: readonly ProfileDefinition[]): Problem[] {
  return definitions
    .filter(({ name, grants }) => !grants && !builtInOf(definitions, name))
    .map(({ file }) => ({
      severity: 'warning',
      file,
      line: 1,
      message: 'This agent has no grants, so it cannot see the workspace.',
      suggestion:
        'Put `grants: [read_workspace]` between two `---` lines at the top, or `grants: []` if you mean that.',
    }));
}

/** `definitions` run from the highest scope to the lowest. The highest of a name is laid over the built-in one. */
export function mergeProfiles(definitions: readonly ProfileDefinition[]): Map<string, Profile> {
  const winners = new Map(definitions.toReversed().map((definition) => [definition.name.toLowerCase(), definition]));
  const profiles = [...winners]
    .toSorted(([one], [other]) => (one < other ? -1 : 1))
    .map(([, definition]) => completed(definition, definitions));
  return new Map(profiles.map((profile) => [profile.name, profile]));
}

function builtInOf(definitions: readonly ProfileDefinition[], name: string): ProfileDefinition | undefined {
  const builtIns = definitions.filter(({ scope }) => scope === 'built-in');
  return named(builtIns, name);
}

export function completed(own: ProfileDefinition, definitions: readonly ProfileDefinition[]): Profile {
  const builtIn = builtInOf(definitions, own.name);
  return {
    name: builtIn ? own.name.toLowerCase() : own.name,
    scope: own.scope,
    description: own.description ?? builtIn?.description ?? '',
    prompt: own.prompt ?? builtIn?.prompt ?? '',
    grants: own.grants ?? builtIn?.grants ?? [],
    ...(own.editPaths && { editPaths: own.editPaths }),
    ...(own.commands && { commands: own.commands }),
    ...(own.mcpTools && { mcpTools: own.mcpTools }),
    ...(own.unmetRules && { unmetRules: own.unmetRules }),
    model: own.model ?? builtIn?.model,
    effort: own.effort ?? builtIn?.effort,
    iterationLimit: own.iterationLimit ?? builtIn?.iterationLimit,
  };
}
