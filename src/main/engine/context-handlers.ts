import { isAbsolute } from 'node:path';
import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import type { ContextView, Given } from '../../shared/conventions.ts';
import { plural } from '../../shared/format.ts';
import { describeUnmet, type Profile } from '../../shared/profiles.ts';
import {
  allowedBy,
  describeConventions,
  listAgents,
  listSkills,
  LOST_SERVER,
  lostServers,
  readConventions,
  serversOf,
  storedConventions,
  type Conventions,
} from '../core/conventions/conventions.ts';
import { Repository } from '../core/conventions/repository.ts';
import { readSkills } from '../core/conventions/skills.ts';
import { givenToLeaders } from '../features/workflows/workflows.ts';
import { profileNamed, type Configuration } from '../platform/config/configuration.ts';
import { named } from '../platform/config/profiles.ts';
import { callableSkills, conventionsOf } from '../sessions/conventions.ts';
import { getSession, systemPromptOf } from '../sessions/session.ts';
import type { Services } from './services.ts';

export function contextHandlers(
  services: Pick<Services, 'store' | 'configurationOf' | 'peers'>,
): Handlers<CommandsOf<'context'>> {
  const { store } = services;
  return {
    'context.view'({ workspace, sessionId, runId, profile }) {
      if (runId) {
        const { profiles, conventions } = givenToLeaders(store, runId);
        return viewOf(services.configurationOf(workspace), profiles, storedConventions(store, conventions));
      }
      if (!sessionId) {
        const configuration = services.configurationOf(workspace);
        const { conventions } = readConventions(configuration);
        const view = viewOf(configuration, [profileNamed(configuration, profile ?? 'default')], conventions);
        const withheld = configuration.trust.state === 'withheld' ? configuration.trust.allows : [];
        const files = [...new Set(withheld.map(({ file }) => file))];
        const reason = 'It waits until you trust the workspace.';
        return { ...view, leftOut: [...files.map((file) => ({ file, reason })), ...view.leftOut] };
      }
      const session = getSession(store, sessionId);
      const conventions = conventionsOf(store, session);
      const stored = systemPromptOf(store, session);
      const prompt = stored.replace(describeConventions(conventions), '').trimEnd();
      const configuration = services.configurationOf(session.workspace);
      const { unmetRules } = configuration.profiles.get(session.profile) ?? {};
      const agent = { name: session.profile, grants: session.grants, prompt, unmetRules };
      // Outside a run, servers follow the settings from turn to turn.
      const servers = session.leaderId === null ? serversOf(configuration) : conventions.servers;
      const view = viewOf(configuration, [agent], { ...conventions, servers });
      const bytes = sizeOf(services.peers.sentPromptOf(session)) - sizeOf(stored);
      return { ...view, given: [...view.given, { when: 'always', what: 'Its shell and programs', file: '', bytes }] };
    },

    'context.skills'({ workspace, sessionId }) {
      const fromDisk = ({ environment, scopes }: Configuration) =>
        readSkills(new Repository(workspace, environment), scopes).filter(({ isForPeople }) => isForPeople);
      const skills = sessionId
        ? callableSkills(storedConventions(store, getSession(store, sessionId).conventions))
        : fromDisk(services.configurationOf(workspace));
      return skills.map(({ name, description }) => ({ name, description }));
    },
  };
}

const sizeOf = (text: string) => Buffer.byteLength(text);

function viewOf(
  configuration: Configuration,
  profiles: Pick<Profile, 'name' | 'grants' | 'prompt' | 'unmetRules'>[],
  conventions: Conventions,
): ContextView {
  const { workspace, environment, profileFiles, profiles: inForce, settings, problems } = configuration;
  const repository = new Repository(workspace, environment);
  const fileOf = (name: string) => {
    const scope = inForce.get(name)?.scope;
    const definitions = profileFiles.flatMap(({ definition }) => (definition?.scope === scope && definition) || []);
    const file = named(definitions, name)?.file;
    return scope === 'built-in' ? 'built in' : file ? repository.nameOf(file) : '';
  };
  const grants = profiles.flatMap((profile) => profile.grants);
  const allowed = allowedBy(conventions, grants);
  const { instructions, skills, servers = [], leftOut } = allowed;
  const [list, agents] = [listSkills(skills), listAgents(allowed)];
  const row = (when: Given['when'], what: string, file: string, bytes: number | null) => ({ when, what, file, bytes });
  const lost = lostServers({ ...conventions, servers }, configuration);
  const kept = servers.filter((server) => !lost.includes(server));
  const unusable = kept.filter(({ name }) => !settings.mcpServers.some((server) => server.name === name));
  const whyUnusable = (name: string) => problems.find(({ message }) => message.startsWith(`${name} `))?.message ?? '';
  return {
    leftOut: [
      ...profiles.flatMap(({ name, unmetRules }) =>
        unmetRules ? { file: `part of ${fileOf(name) || name}`, reason: describeUnmet(unmetRules) } : [],
      ),
      ...lost.map(({ name }) => ({ file: `the MCP server ${name}`, reason: LOST_SERVER })),
      ...unusable.map(({ name }) => ({ file: `the MCP server ${name}`, reason: whyUnusable(name) })),
      ...leftOut,
    ],
    given: [
      ...profiles.map(({ name, prompt }) => row('always', `The agent ${name}`, fileOf(name), sizeOf(prompt))),
      ...instructions.map(({ under, file, text }) =>
        under ? row('nested', `${under}/`, file, sizeOf(text)) : row('always', 'Instructions', file, sizeOf(text)),
      ),
      ...(list ? [row('always', 'The list of skills', '', sizeOf(list))] : []),
      ...(agents ? [row('always', 'The list of agents', '', sizeOf(agents))] : []),
      ...skills.map(({ name, file, text, files }) =>
        row('skill', files.length > 0 ? `${name}, with ${plural(files.length, 'file')}` : name, file, sizeOf(text)),
      ),
      ...kept
        .filter((server) => !unusable.includes(server))
        .map(({ name, file }) => row('server', name, isAbsolute(file) ? repository.nameOf(file) : file, null)),
    ],
  };
}
