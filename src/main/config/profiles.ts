import type { Problem } from '../../shared/problems.ts';
import type { Profile } from '../../shared/profiles.ts';
import type { ProfileDefinition } from './profile-file.ts';

/** Clarvis's agent for general work, which its users' workflows name and their files adjust. */
const CLARVIS_DEFAULT = 'marshall';

/** Finds by name in any letter case, since some file systems cannot tell two such names apart. */
export function named<Item extends { name: string }>(items: readonly Item[], name: string): Item | undefined {
  const wanted = name.normalize('NFC').toLowerCase();
  const find = (lowerCase: string) => items.find((item) => item.name.toLowerCase() === lowerCase);
  return find(wanted) ?? (wanted === CLARVIS_DEFAULT ? find('default') : undefined);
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
    model: own.model ?? builtIn?.model,
    effort: own.effort ?? builtIn?.effort,
    iterationLimit: own.iterationLimit ?? builtIn?.iterationLimit,
  };
}
