import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { z } from 'zod';
import { formatBytes } from '../../../shared/bytes.ts';
import { Refusal, unlessThrown } from '../../../shared/errors.ts';
import { captionSchema, sectionSchema } from '../../platform/config/fields.ts';
import { parseLooseFrontmatter } from '../../platform/config/frontmatter.ts';
import { filesUnder, pathIn, realPathOf, type Scope } from '../../platform/config/scopes.ts';
import { respelled } from '../../platform/config/suggest.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { looksSecret } from '../files/secret-files.ts';
import { pathFrom, type Repository } from './repository.ts';

export const skillSchema = z.object({
  name: z.string(),
  description: z.string(),
  file: z.string(),
  text: z.string(),
  /** It is the repository's, so only an agent that can read the workspace has it. */
  isOfRepository: z.boolean(),
  isForAgents: z.boolean(),
  isForPeople: z.boolean(),
  /** Only a skill that was written for Claude Code has these. In any other, `$1` is more likely a line of shell. */
  argumentNames: z.array(z.string()).optional(),
});
type Skill = z.infer<typeof skillSchema>;
type FoundSkill = Skill & { folder: string };

const MAX_SKILLS = 256;
const MAX_SKILL_BYTES = 256 * 1024;
const MAX_DESCRIPTION_CHARACTERS = 1536;
const MAX_SKILL_FILES = 1000;
/** For the other files of all skills together, since they are read whenever a session starts. */
const MAX_SKILL_FILE_BYTES = 32 * 1024 * 1024;

const SHARED_FOLDERS = ['.agents', '.claude'];
const NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,63}$/u;
const KEYS = (
  'name description when_to_use disable-model-invocation user-invocable argument-hint arguments allowed-tools license ' +
  'compatibility metadata version model effort context agent hooks paths'
).split(' ');

const namesSchema = z
  .union([z.array(z.string()), z.string().transform((names) => names.trim().split(/[\s,]+/))])
  .catch([]);

/** Of two with one name the nearest counts: the workspace's, then those above it, then the person's. */
export function readSkills(repository: Repository, scopes: readonly Scope[]): FoundSkill[] {
  const foldersOf = (name: Scope['name']) => scopes.filter((scope) => scope.name === name).map(({ folder }) => folder);
  const shared = (folder: string) => SHARED_FOLDERS.map((name) => join(folder, name));
  const own = [...foldersOf('global'), ...shared(repository.userFolder)];
  const places = new Set([...foldersOf('workspace'), ...repository.folders.toReversed().flatMap(shared), ...own]);
  const skills = new Map<string, FoundSkill>();
  for (const place of places) {
    const folder = pathIn(place, 'skills');
    for (const entry of unlessThrown(() => readdirSync(folder).toSorted()) ?? []) {
      const file = pathIn(join(folder, entry), 'SKILL.md');
      if (entry.startsWith('.') || !existsSync(file)) continue;
      const [skill] = repository.unlessLeftOut(file, () => {
        if (skills.size >= MAX_SKILLS) throw new Refusal(`There may be ${MAX_SKILLS} skills. Remove some.`);
        return [readSkill(repository, file, !own.includes(place))];
      });
      if (skill && !skills.has(skill.name)) skills.set(skill.name, skill);
    }
  }
  return [...skills.values()];
}

function readSkill(repository: Repository, file: string, isOfRepository: boolean): FoundSkill {
  const real = isOfRepository ? repository.admit(file) : realPathOf(file);
  if (!/\.md$/i.test(real)) throw new Refusal('It is a link, and may lead only to a Markdown file.');
  const folder = realPathOf(dirname(file));
  if (isOfRepository && pathFrom(repository.admit(folder), repository.workspace) !== undefined)
    throw new Refusal('It is a link to the whole workspace. Give the skill a folder of its own.');
  const { frontmatter, problems } = parseLooseFrontmatter(file, readTextFile(real, MAX_SKILL_BYTES), KEYS);
  if (!frontmatter)
    throw new Refusal(problems.map((one) => `Line ${one.line}: ${one.message} ${one.suggestion}`)[0] ?? '');

  const fields = Object.entries(sectionSchema.safeParse(frontmatter.data).data ?? {});
  const valueOf = (name: string) => fields.find(([key]) => respelled(key, [name]))?.[1];
  const textOf = (name: string) => {
    const value = valueOf(name);
    return typeof value === 'boolean' ? String(value) : (captionSchema.safeParse(value).data ?? '');
  };
  const name = [textOf('name'), basename(dirname(file)).replaceAll(' ', '-')]
    .map((written) => written.normalize().toLowerCase())
    .find((written) => NAME.test(written));
  if (!name) throw new Refusal('Give it a name of up to 64 letters, digits and dashes.');
  const opening = captionSchema.parse(frontmatter.body.split('\n\n', 1)[0]);
  const description = `${textOf('description') || opening} ${textOf('when_to_use')}`.trim();
  const isClaudes =
    basename(join(file, '../../..')) === '.claude' || (valueOf('arguments') ?? valueOf('argument-hint')) != null;
  return {
    name,
    description: description.slice(0, MAX_DESCRIPTION_CHARACTERS).toWellFormed(),
    file: repository.nameOf(file),
    text: frontmatter.body,
    isOfRepository,
    isForAgents: !/^(?:true|yes|on)$/i.test(textOf('disable-model-invocation')),
    isForPeople: !/^(?:false|no|off)$/i.test(textOf('user-invocable')),
    argumentNames: isClaudes ? namesSchema.parse(valueOf('arguments')) : undefined,
    folder,
  };
}

const PLACEHOLDER = /\$\{CLAUDE_SKILL_DIR\}|\$ARGUMENTS(?:\[(\d+)\])?|\\?\$(\w+)/g;
const WORD = /"([^"]*)"|'([^']*)'(?!\S)|\S+/g;

/** Its text, with its folder and the words that it was called with. A placeholder that has no word stays as it is. */
export function filledSkill(
  { text, argumentNames }: Skill,
  folder: string,
  words: string,
  each = wordsIn(words),
): string {
  return text.replaceAll(PLACEHOLDER, (found, place?: string, name?: string) => {
    if (found.startsWith('${')) return folder;
    if (name === undefined) return (place === undefined ? words || undefined : each[Number(place)]) ?? found;
    const at = /^\d+$/.test(name) ? Number(name) : (argumentNames?.indexOf(name) ?? -1);
    if (!argumentNames || at < 0) return found;
    return found.startsWith('\\') ? found.slice(1) : (each[at] ?? found);
  });
}

function wordsIn(text: string): string[] {
  return Array.from(text.matchAll(WORD), ([bare, double, single]) => double ?? single ?? bare);
}

/** Gives a reader of what lies beside each SKILL.md. The skills share one allowance of bytes. */
export function skillFileReader(repository: Repository) {
  let room = MAX_SKILL_FILE_BYTES;
  return ({ folder, isOfRepository }: FoundSkill) =>
    [...filesUnder(folder).take(MAX_SKILL_FILES + 1)].flatMap((path, index) =>
      repository.unlessLeftOut(join(folder, path), () => {
        if (index === MAX_SKILL_FILES) throw new Refusal(`A skill may have ${MAX_SKILL_FILES} files. Remove some.`);
        if (/^skill\.md$/i.test(path)) return [];
        const real = isOfRepository ? repository.admit(join(folder, path)) : realPathOf(join(folder, path));
        if (looksSecret(path) || looksSecret(basename(real))) throw new Refusal('It looks like a secret.');
        if (pathFrom(folder, real) === undefined && !(isOfRepository && repository.isInWorkspace(real)))
          throw new Refusal("It is a link that leaves the skill's folder. Put a copy in its place.");
        const stats = statSync(real);
        if (!stats.isFile()) throw new Refusal('It is not a regular file. Put a copy in its place.');
        if (stats.size > room)
          throw new Refusal(`With it the skills' files pass ${formatBytes(MAX_SKILL_FILE_BYTES)}. Remove some.`);
        room -= stats.size;
        return [{ path, mode: stats.mode & 0o100 ? 0o755 : 0o644, content: readFileSync(real) }];
      }),
    );
}
