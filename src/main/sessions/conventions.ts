import { posix } from 'node:path';
import { skillCalled } from '../../shared/conventions.ts';
import { Refusal } from '../../shared/errors.ts';
import { listFiles } from '../../shared/format.ts';
import type { Card } from '../../shared/sessions.ts';
import {
  allowedBy,
  allowsMcp,
  listSkills,
  LOST_SERVER,
  lostServers,
  quoteInstructions,
  skillFileContent,
  storedConventions,
  type Conventions,
  type StoredSkill,
} from '../core/conventions/conventions.ts';
import { filledSkill } from '../core/conventions/skills.ts';
import { foldersAbove, pathWithin } from '../core/files/paths.ts';
import { TMP_MOUNT, WORKSPACE_MOUNT } from '../core/files/view.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { countRow } from '../platform/database/columns.ts';
import type { Store } from '../platform/database/store.ts';
import { runWithArguments } from '../tools/shell/program-arguments.ts';
import { printed, type Program } from '../tools/shell/program.ts';
import { appendEvent, appendNote, lastCompactionId } from './events.ts';
import { getSession, type Session } from './session.ts';
import { inform } from './turns.ts';

// What is not in a session's prompt reaches it later, at the end of its history, so the cached start of its calls stays the same.

export function conventionsOf(store: Store, session: Pick<Session, 'conventions' | 'grants'>): Conventions {
  return allowedBy(storedConventions(store, session.conventions), session.grants);
}

function wasTold(store: Store, sessionId: string, { title }: Card, after: number): boolean {
  const sql = `SELECT count(*) AS count FROM history
    WHERE session_id = ? AND id > ? AND kind IN ('input', 'note') AND body ->> '$.card.title' = ?`;
  return store.one(countRow, sql, sessionId, after, title) > 0;
}

interface Work {
  script: string;
  /** Where the shell was, before and after. */
  folders: string[];
  changed: string[];
}

/** Tells a folder's instructions once, and again if a compaction has taken them out of the history. */
export function announceInstructions(store: Store, session: Session, work: Work): void {
  const nested = conventionsOf(store, session).instructions.filter(({ under }) => under !== '');
  if (nested.length === 0) return;
  const reached = foldersReached(session.workspace, work);
  for (const [under, instructions] of Map.groupBy(nested, (one) => one.under)) {
    const card: Card = { kind: 'notice', title: `Instructions for ${under}/` };
    if (!reached.has(under.normalize()) || wasTold(store, session.id, card, lastCompactionId(store, session.id)))
      continue;
    const text =
      `The repository has instructions for work under ${under}/. Follow them there, also in what you have just changed.` +
      `\n\n${quoteInstructions(instructions)}`;
    appendEvent(store, session.id, { kind: 'input', origin: 'system', text, card });
  }
}

const QUOTED = /"([^"\n]*)"|'([^'\n]*)'/g;
const BARE_WORD = /(?:\\ |[^\s;&|()<>'"=:`])+/g;
const CHANGE_OF_FOLDER = /\bcd\s+["']?([^\s;&|()"']+)/g;
const MAX_BASES = 8;
const MAX_PATH_CHARACTERS = 1024;

/** No shell reports what a script read, so any word of it that would be a path counts. */
function foldersReached(workspace: string, { script, folders, changed }: Work): Set<string> {
  const text = script
    .replaceAll(/\$\{?WORKSPACE\}?"?/g, WORKSPACE_MOUNT)
    .replaceAll(`${workspace}/`, `${WORKSPACE_MOUNT}/`);
  const entered = [...text.matchAll(CHANGE_OF_FOLDER)].map(([, to = '']) => posix.resolve(folders[0] ?? '/', to));
  const bases = [...new Set([...folders, ...entered])].slice(0, MAX_BASES);
  const words = new Set([
    ...[...text.matchAll(QUOTED)].map(([, double, single]) => double ?? single ?? ''),
    ...(text.match(BARE_WORD) ?? []).map((word) => word.replaceAll('\\ ', ' ')),
  ]);
  const named = [...words]
    .filter((word) => word.length <= MAX_PATH_CHARACTERS)
    .flatMap((word) => bases.map((base) => posix.resolve(base, word)));
  const paths = [...bases, ...named, ...changed].flatMap((path) => pathWithin(WORKSPACE_MOUNT, path.normalize()) ?? []);
  return new Set(paths.flatMap((path) => [path, ...foldersAbove(path)]));
}

const cardOf = ({ name }: StoredSkill): Card => ({ kind: 'notice', title: `The skill ${name}` });
const folderOf = ({ name }: StoredSkill) => `${TMP_MOUNT}/skills/${name}`;

export function callableSkills(conventions: Conventions): StoredSkill[] {
  return conventions.skills.filter(({ isForPeople }) => isForPeople);
}

/** If the person's message is `/name`, the skill follows it. */
export function tellOfSkill(store: Store, session: Session, message: string): void {
  if (!message.startsWith('/')) return;
  const { skill, words = '' } =
    skillCalled(message, callableSkills(storedConventions(store, session.conventions))) ?? {};
  if (!skill) return;
  if (!conventionsOf(store, session).skills.some(({ name }) => name === skill.name)) {
    const grants = skill.isOfRepository ? 'use_skills and read_workspace' : 'use_skills';
    throw new Refusal(`The agent ${session.profile} cannot use this skill. Choose one that has ${grants}.`);
  }
  const files =
    skill.files.length > 0 ? ` \`skill ${skill.name} --files\` puts its other files in ${folderOf(skill)}.` : '';
  const text = `The person called the skill ${skill.name}. Follow it now.${files}\n\n${filledSkill(skill, folderOf(skill), words)}`;
  inform(store, session.id, text, cardOf(skill));
}

export function skillProgram(store: Store): Program {
  return {
    name: 'skill',
    summary: 'skill NAME prints a skill, and puts its other files in /tmp/skills/NAME.',
    // The prompt tells of it beside the skills, if there are any.
    isUnlisted: true,
    isGrantedTo: ({ grants }) => grants.includes('use_skills'),
    begin: ({ argv, caller: { sessionId, grants, origin } }) =>
      runWithArguments('skill', argv, (command, finish) => {
        command
          .description('Print a skill, and put its other files in /tmp/skills/NAME. With no name, list the skills.')
          .argument('[name]')
          .argument('[words...]', 'what the skill is to work on')
          .option('--files', 'only put its files there')
          .allowUnknownOption()
          .action((name: string | undefined, words: string[], options: { files?: boolean }) => {
            const session = getSession(store, sessionId ?? '');
            const { skills } = conventionsOf(store, { ...session, grants: [...grants] });
            if (name === undefined) return finish(printed(listSkills(skills) || 'There are no skills.'));
            const skill = skills.find((one) => one.name === name.normalize().toLowerCase());
            if (!skill) throw new Refusal(`There is no skill ${name}. "skill" lists them.`);
            if (!skill.isForAgents && origin !== 'person' && !wasTold(store, session.id, cardOf(skill), 0))
              throw new Refusal(`Only the person can call this skill, with /${skill.name}.`);

            const changes = skill.files.map(({ path, mode, contentHash }) => ({
              path: `${folderOf(skill)}/${path}`,
              version: { kind: 'file' as const, mode, content: skillFileContent(store, contentHash) },
            }));
            const note = `The skill's paths start at ${folderOf(skill)}, which holds ${listFiles(skill.files.map(({ path }) => path))}.`;
            const parts = [
              changes.length > 0 && note,
              !options.files && filledSkill(skill, folderOf(skill), words.join(' '), words),
            ];
            finish({ ...printed(parts.filter(Boolean).join('\n\n')), changes });
          });
      }),
  };
}

/** Leaves out what the agent's file does not name and, under a run, a server that was added or changed since the review. */
export function withReviewedServers(store: Store, session: Session, configuration: Configuration): Configuration {
  const conventions = storedConventions(store, session.conventions);
  const reviewed = session.leaderId === null ? undefined : conventions.servers;
  if (!reviewed && !conventions.mcpLists) return configuration;
  const lost = lostServers(conventions, configuration);
  const { settings } = configuration;
  const mcpServers = settings.mcpServers.filter(
    ({ name }) =>
      allowsMcp(conventions, name) && (reviewed?.some((one) => one.name === name && !lost.includes(one)) ?? true),
  );
  const allowsMcpTool = (server: string, tool: string) => allowsMcp(conventions, server, tool);
  return { ...configuration, settings: { ...settings, mcpServers }, allowsMcpTool };
}

/** Gives the work of telling an agent under a run, and the person, of each reviewed server that it cannot have. */
export function findLostServers(store: Store, session: Session, configuration: Configuration): (() => void)[] {
  if (session.leaderId === null) return [];
  return lostServers(conventionsOf(store, session), configuration).flatMap(({ name }) => {
    const card: Card = { kind: 'notice', title: `The MCP server ${name} is left out of ${session.runId}` };
    if (wasTold(store, session.id, card, 0)) return [];
    return () => {
      const text = `The MCP server ${name} has changed since this run was reviewed, so you cannot use it. If your work needed it, say so in your result.`;
      appendEvent(store, session.id, { kind: 'input', origin: 'system', text, card });
      if (!wasTold(store, session.rootId, card, 0)) appendNote(store, session.rootId, { ...card, detail: LOST_SERVER });
    };
  });
}
