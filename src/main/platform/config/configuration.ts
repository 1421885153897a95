import { parse } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { formatProblem, type Problem } from '../../../shared/problems.ts';
import type { Profile } from '../../../shared/profiles.ts';
import type { TrustView } from '../../../shared/workspaces.ts';
import { claudeFilesOf, readMcpFile } from './claude.ts';
import { firstError, quoted } from './fields.ts';
import { homePath } from './home.ts';
import { mergeIntegrations } from './integrations.ts';
import {
  besideBuiltIns,
  mergeProfiles,
  missingGrants,
  named,
  readProfileFile,
  type ProfileDefinition,
  type ProfileReading,
} from './profiles.ts';
import { profileFilesOf, roleFilesOf, scopesOf, settingsFileOf, type Scope, type ScopeFile } from './scopes.ts';
import {
  mergeSettings,
  readEnvironment,
  readSettingsFile,
  untrustedPart,
  type Settings,
  type SettingsSource,
} from './settings.ts';
import { closest } from './suggest.ts';
import { profileEffect, settingsEffects, trustOf } from './trust.ts';

/** What is in force in one workspace, as the disk and the environment stood when it was loaded. */
export interface Configuration {
  workspace: string;
  home: string;
  environment: NodeJS.ProcessEnv;
  scopes: Scope[];
  /** Reading this throws a Refusal while a limit is unreadable, so that nothing can run under a looser one. */
  readonly settings: Settings;
  /** Highest first, without what trust withholds. */
  sources: SettingsSource[];
  /** The workspace's sources in full, while trust withholds them. */
  offered: SettingsSource[];
  profiles: Map<string, Profile>;
  /** Every profile file, in force or not. */
  profileFiles: ProfileReading[];
  /** Every task role's file, highest first. A workspace's own count only while it is trusted. */
  roleFiles: ScopeFile[];
  /** The workspace's own files, which its trust covers. */
  workspaceFiles: ScopeFile[];
  trust: TrustView;
  /** Set for a session whose agent names its MCP tools. The tool `*` stands for the whole server. */
  allowsMcpTool?: (server: string, tool: string) => boolean;
  problems: Problem[];
}

export function loadConfiguration(workspace: string, environment: NodeJS.ProcessEnv): Configuration {
  const home = homePath(environment);
  const scopes = scopesOf(workspace, environment);
  const files = { settings: scopes.flatMap(settingsFileOf), profiles: scopes.flatMap(profileFilesOf) };
  const roleFiles = scopes.flatMap((scope) => roleFilesOf(scope));
  const claude = claudeFilesOf(workspace, environment);
  const allSources = [
    readEnvironment(environment),
    ...afterWorkspace(files.settings, files.settings.map(readSettingsFile), claude.servers.map(readMcpFile)),
  ];
  const ours = files.profiles.map(readProfileFile);
  const theirs = claude.agents.map((file) => besideBuiltIns(readProfileFile(file), ours));
  const profileFiles = afterWorkspace(files.profiles, ours, theirs);
  const definitions = profileFiles.flatMap(({ definition }) => definition ?? []);

  const ownSources = allSources.filter(({ origin }) => origin !== 'workspace');
  const ownDefinitions = definitions.filter(({ scope }) => scope !== 'workspace');
  const workspaceFiles = [
    ...files.settings,
    ...files.profiles,
    ...roleFiles,
    ...claude.servers,
    ...claude.agents,
  ].filter(({ scope }) => scope.name === 'workspace');
  const trust = trustOf({ workspace, home }, workspaceFiles, [
    ...allSources.flatMap((source) => effectsOfSource(source, ownSources)),
    ...definitions.flatMap((definition) => effectsOfProfile(definition, ownDefinitions)),
    ...roleFiles.flatMap(effectsOfRole),
  ]);

  const withheld = trust.state !== 'trusted';
  const sources = allSources.map((source) =>
    withheld && source.origin === 'workspace' ? untrustedPart(source, ownSources) : source,
  );
  const merged = mergeIntegrations(sources, workspace, environment);
  let settings: Settings | undefined;
  return {
    workspace,
    home,
    environment,
    scopes,
    get settings() {
      return (settings ??= mergeSettings(sources, merged.integrations));
    },
    sources,
    offered: allSources.filter(({ origin }) => withheld && origin === 'workspace'),
    profiles: mergeProfiles(withheld ? ownDefinitions : definitions),
    profileFiles,
    roleFiles,
    workspaceFiles,
    trust,
    problems: [...allSources, merged, ...profileFiles]
      .flatMap(({ problems }) => problems)
      .concat(missingGrants(definitions)),
  };
}

export function profileNamed({ profiles, profileFiles }: Configuration, name: string): Profile {
  const profile = named([...profiles.values()], name);
  if (profile) return profile;

  const reading = named(profileFiles, name);
  const error = reading && firstError(reading.problems);
  if (error) throw new Refusal(`The agent ${quoted(name)} cannot be used. ${formatProblem(error)}`);
  if (reading) {
    throw new Refusal(
      `The agent ${quoted(name)} is this workspace's own, and is withheld until you trust the workspace. ` +
        'Do that in the window, or with "quarterdeck trust".',
    );
  }
  const names = [...profiles.keys()];
  const meant = closest(name, names);
  const remedy = meant ? `Did you mean ${meant}?` : `The agents are ${names.join(', ')}.`;
  throw new Refusal(`There is no agent ${quoted(name)}. ${remedy}`);
}

function effectsOfSource(source: SettingsSource, own: SettingsSource[]): TrustView['allows'] {
  if (source.origin !== 'workspace') return [];
  return settingsEffects(source, own).map((effect) => ({ file: source.file, effect }));
}

function effectsOfProfile(definition: ProfileDefinition, own: ProfileDefinition[]): TrustView['allows'] {
  return definition.scope === 'workspace' ? [{ file: definition.file, effect: profileEffect(definition, own) }] : [];
}

function effectsOfRole({ scope, file }: ScopeFile): TrustView['allows'] {
  const effect = `Defines the task role ${parse(file).name}: what its agents may do, and which checks their work must pass.`;
  return scope.name === 'workspace' ? [{ file, effect }] : [];
}

/** Claude Code's files rank below the workspace's own, and above the person's. `read` has one item for each file. */
function afterWorkspace<Item>(files: ScopeFile[], read: Item[], added: Item[]): Item[] {
  return read.toSpliced(files.filter(({ scope }) => scope.name === 'workspace').length, 0, ...added);
}
