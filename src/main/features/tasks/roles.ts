import { basename } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { formatProblem } from '../../../shared/problems.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { quoted } from '../../platform/config/fields.ts';
import { resourcePath } from '../../platform/config/package-root.ts';
import type { ScopeFile } from '../../platform/config/scopes.ts';
import { closest } from '../../platform/config/suggest.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { parseRole, ROLE_NAME } from './format/role-file.ts';
import { roleFilesInKit, textInKit, translateCapability } from './kit.ts';
import { CAPABILITY_CODES, isKnownCapability, type Role } from './role.ts';

const MAX_DEPTH = 16;
const MAX_TEXT_BYTES = 64 * 1024;
/** Merging is the person's Apply, so no role that does it can run, whatever its file says. */
const MERGING_ROLES = ['merger', 'git-ops'];
const MERGING_CAPABILITIES = ['policy::git-ops-scope', 'output::merge-result'];

type Definition = ReturnType<typeof parseRole>;
const nameOf = ({ file }: ScopeFile) =>
  basename(file)
    .replace(/\.toml$/i, '')
    .toLowerCase();

/** The roles in force: a kit's, the workspace's once it is trusted, the person's, and the built-in ones, in that order. */
export class Roles {
  readonly warnings = new Set<string>();
  readonly #files: ScopeFile[];
  readonly #withheld: ScopeFile[];
  readonly #kitRoot: string | undefined;

  constructor({ roleFiles, trust }: Configuration, kitRoot?: string) {
    const kit = kitRoot === undefined ? [] : roleFilesInKit(kitRoot);
    this.#withheld = trust.state === 'trusted' ? [] : roleFiles.filter(({ scope }) => scope.name === 'workspace');
    this.#files = [...kit, ...roleFiles.filter((file) => !this.#withheld.includes(file))];
    this.#kitRoot = kitRoot;
  }

  names(): string[] {
    return [...new Set(this.#files.map(nameOf))].filter((name) => ROLE_NAME.test(name)).sort();
  }

  resolve(name: string): Role {
    const line = this.#lineOf(name, []);
    const [own] = line;
    const names = line.reduceRight<string[]>((inherited, definition) => this.#amend(inherited, definition), []);
    const merges = MERGING_ROLES.includes(name) || names.some((one) => MERGING_CAPABILITIES.includes(one));
    const spawnable = !merges && own.spawnable !== false;
    // These are inherited, so that a role that extends another allows no more unless it says so.
    const nearest = <Key extends keyof Definition>(key: Key) => line.find((one) => one[key] !== undefined)?.[key];
    return {
      name,
      description: own.description ?? own['display-name'] ?? '',
      file: own.file,
      spawnable,
      subagentType: nearest('claude-subagent-type') ?? 'critic',
      capabilities: names.map((one) => ({ name: one, text: spawnable ? this.#textOf(one, own.file) : '' })),
      tools: nearest('allowed') ?? null,
      commandPatterns: nearest('bash-patterns-allowed') ?? null,
      escalation: nearest('policy') ?? 'ask-via-return',
      handoff: own.handoff ?? this.#replacedHandoff(name),
    };
  }

  /** A file that replaces a role and names no hand-off keeps the replaced role's, so that no review is lost. */
  #replacedHandoff(name: string): string[] {
    const [, ...replaced] = this.#files.filter((file) => nameOf(file) === name && !file.problem);
    return replaced.map(({ text, file }) => parseRole(name, text, file).handoff).find(Boolean) ?? [];
  }

  /** The role and its ancestors, nearest first. */
  #lineOf(name: string, heirs: string[]): [Definition, ...Definition[]] {
    const path = [...heirs, name];
    if (heirs.includes(name)) throw new Refusal(`Roles extend each other: ${path.join(' → ')}. Break the circle.`);
    if (heirs.length > MAX_DEPTH) {
      throw new Refusal(`The role ${path[0]} has more than ${MAX_DEPTH} ancestors. Shorten the chain of "extends".`);
    }
    const own = this.#read(name, heirs.at(-1));
    return [own, ...(own.extends === undefined ? [] : this.#lineOf(own.extends, path))];
  }

  #read(name: string, heir: string | undefined): Definition {
    const found = ROLE_NAME.test(name) ? this.#files.find((file) => nameOf(file) === name) : undefined;
    const withheld = this.#withheld.find((file) => nameOf(file) === name);
    const untilTrusted = `${withheld?.file} is withheld until you trust the workspace, in the window or with "quarterdeck trust".`;
    if (!found) {
      if (withheld) throw new Refusal(untilTrusted);
      const meant = closest(name, this.names());
      const remedy = meant ? `Did you mean ${meant}?` : `The roles are ${this.names().join(', ')}.`;
      throw new Refusal(`There is no role ${quoted(name)}${heir ? `, which ${heir} extends` : ''}. ${remedy}`);
    }
    if (found.problem) throw new Refusal(formatProblem(found.problem));
    if (withheld) this.warnings.add(`warning: ${untilTrusted}`);
    const definition = parseRole(name, found.text, found.file);
    for (const warning of definition.warnings) this.warnings.add(warning);
    return definition;
  }

  #amend(inherited: string[], { required = [], relaxes = [], file }: Definition): string[] {
    const names = new Set([...inherited, ...required.map(translateCapability)]);
    for (const name of relaxes) {
      if (!names.delete(translateCapability(name)))
        this.warnings.add(`warning: ${file} relaxes ${name}, which the role lacks.`);
    }
    return [...names];
  }

  #textOf(name: string, roleFile: string): string {
    const path = name.replace('::', '/');
    const inKit = this.#kitRoot && textInKit(this.#kitRoot, path);
    if (inKit) {
      if (!isKnownCapability(name))
        this.warnings.add(`warning: ${name} is only text in the prompt: nothing checks it.`);
      return readTextFile(inKit, MAX_TEXT_BYTES).trim();
    }
    if (isKnownCapability(name)) return readTextFile(resourcePath('capabilities', `${path}.md`), MAX_TEXT_BYTES).trim();
    const known = Object.keys(CAPABILITY_CODES);
    const meant = closest(name, known);
    const remedy = meant ? `Did you mean ${meant}?` : `The capabilities are ${known.join(', ')}.`;
    throw new Refusal(`${roleFile} requires ${name}, and there is no such capability. ${remedy}`);
  }
}
