import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, TomlError } from 'smol-toml';
import { z } from 'zod';
import { messageOf, Refusal, unlessThrown } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import type { ScriptFiles } from '../../shell/script-files.ts';
import { HIDDEN_TOKEN } from './client.ts';

export interface OwnedFile {
  /** Relative to the manifest. */
  path: string;
  digest: string;
  /** Undefined when only the file's placeholder is here. */
  content: Uint8Array | undefined;
}

/** A manifest with its digests, and the files that they name. */
export interface Package {
  directory: string;
  manifest: string;
  files: OwnedFile[];
}

const MAX_MANIFEST_BYTES = MEBIBYTE;
const MAX_FILES = 5000;
const MAX_BYTES = 128 * MEBIBYTE;

export async function readPackage(files: ScriptFiles, manifestPath: string): Promise<Package> {
  const bytes = await files.read(manifestPath);
  if (bytes.length > MAX_MANIFEST_BYTES) {
    throw new Refusal(`${manifestPath} is over ${MAX_MANIFEST_BYTES / MEBIBYTE} MiB. Move inline code into files.`);
  }
  const text = new TextDecoder().decode(bytes);
  if (text.includes(HIDDEN_TOKEN)) {
    throw new Refusal(`${manifestPath} has ${HIDDEN_TOKEN} in place of the token. Name a secret of the target there.`);
  }
  const directory = posix.dirname(manifestPath);
  const collector = new Collector(files, directory);
  const manifest = await withDigests(text, (component) => collector.digestsOf(component));
  return { directory, manifest, files: [...collector.owned.values()] };
}

/** Finds a component's files by Obelisk's own rules: it refuses a package with a file too many or too few. */
class Collector {
  readonly owned = new Map<string, OwnedFile>();
  readonly #files: ScriptFiles;
  readonly #directory: string;
  #bytes = 0;

  constructor(files: ScriptFiles, directory: string) {
    this.#files = files;
    this.#directory = directory;
  }

  async digestsOf({ section, location, wit, backtrace }: Component): Promise<Digests> {
    const entry = location === undefined || isInRegistry(location) ? undefined : await this.#own(ownedPath(location));
    const modules = entry && section.endsWith('_js') ? await this.#modulesFrom(entry) : [];
    const paths = [
      ...(modules.length > 1 ? modules : []),
      ...(wit === undefined ? [] : await this.#witFiles(ownedPath(wit))),
      ...Object.values(backtrace?.sources ?? {})
        .filter((source) => !isInRegistry(source))
        .map(ownedPath),
    ];
    const digests = new Map<string, string>();
    for (const path of paths.toSorted()) digests.set(path, (await this.#own(path)).digest);
    return {
      ...(entry && { content_digest: entry.digest }),
      ...(digests.size > 0 && { component_files: Object.fromEntries(digests) }),
    };
  }

  async #own(path: string): Promise<OwnedFile> {
    const known = this.owned.get(path);
    if (known) return known;
    const content = await this.#files.read(posix.join(this.#directory, path));
    this.#bytes += content.length;
    if (this.owned.size >= MAX_FILES || this.#bytes > MAX_BYTES) {
      throw new Refusal(
        `A deployment can have ${formatNumber(MAX_FILES)} files and ${MAX_BYTES / MEBIBYTE} MiB here. Put large components in an OCI registry.`,
      );
    }
    const standsFor = digestInPlaceholder(content);
    const file = { path, digest: standsFor ?? digestOf(content), content: standsFor ? undefined : content };
    this.owned.set(path, file);
    return file;
  }

  async #modulesFrom(entry: OwnedFile): Promise<string[]> {
    const paths = new Set([entry.path]);
    for (const path of paths) {
      for (const specifier of await relativeImports(await this.#own(path))) {
        paths.add(ownedPath(posix.join(posix.dirname(path), specifier)));
      }
    }
    return [...paths];
  }

  /** A WIT package is its folder's files, and those of `deps` and of the folders directly in that. */
  async #witFiles(root: string): Promise<string[]> {
    const pathsIn = async (folder: string) =>
      (await this.#files.namesIn(posix.join(this.#directory, folder)))?.map((name) => `${folder}/${name}`) ?? [];
    const dependencies = await pathsIn(`${root}/deps`);
    const paths = [...(await pathsIn(root)), ...dependencies];
    for (const folder of dependencies) paths.push(...(await pathsIn(folder)));
    const found = paths.filter((path) => path.endsWith('.wit'));
    if (found.length === 0) throw new Refusal(`The manifest names the WIT folder ${root}, which has no .wit file.`);
    return found;
  }
}

async function relativeImports({ path, content }: OwnedFile): Promise<string[]> {
  const lexer = await import('es-module-lexer');
  await lexer.init;
  try {
    const [imports] = lexer.parse(new TextDecoder().decode(content), path);
    return imports.flatMap(({ n: name, t: type }) =>
      type === lexer.ImportType.Static && name !== undefined && /^\.\.?\//.test(name) ? name : [],
    );
  } catch (error) {
    throw new Refusal(`${path} is not valid JavaScript (${messageOf(error)}). Correct it, then try again.`);
  }
}

function isInRegistry(location: string): boolean {
  return location.startsWith('oci://');
}

function ownedPath(written: string): string {
  const relative = written.replace(/^\$\{DEPLOYMENT_DIR\}\/?/, '');
  const names = relative.split('/').filter((name) => name !== '' && name !== '.');
  if (relative.startsWith('/') || names.length === 0 || names.includes('..')) {
    throw new Refusal(
      `${written} is not inside the manifest's folder. Obelisk takes only relative paths without "..".`,
    );
  }
  return names.join('/');
}

const componentSchema = z.object({
  location: z.string().optional(),
  wit: z.string().optional(),
  backtrace: z.object({ sources: z.record(z.string(), z.string()).optional() }).optional(),
});

/** The parts of a `[[section]]` that name files. */
type Component = z.infer<typeof componentSchema> & { section: string };

/** What a submission adds to a component. */
interface Digests {
  content_digest?: string;
  component_files?: Record<string, string>;
}

const SECTION = /^(?:activity_(?:wasm|js|exec|stub|external)|(?:workflow|webhook_endpoint)_(?:wasm|js))$/;
const tablesSchema = z.array(z.custom<Record<string, unknown>>((value) => typeof value === 'object'));

/** The manifest with the digests of each component written in. Obelisk keeps the text, so its comments are kept too. */
async function withDigests(text: string, digestsOf: (component: Component) => Promise<Digests>): Promise<string> {
  const document = parseManifest(text);
  const added = new Map<string, Digests[]>();
  for (const [section, tables] of Object.entries(document).filter(([name]) => SECTION.test(name))) {
    const all: Digests[] = [];
    for (const table of checked(tablesSchema, tables, section)) {
      const digests = await digestsOf({ ...checked(componentSchema, table, section), section });
      delete table['component_files'];
      Object.assign(table, digests);
      all.push(digests);
    }
    added.set(section, all);
  }
  const rewritten = stringify(document, { numbersAsFloat: true });
  const edited = editInPlace(text, added);
  return meansTheSame(edited, rewritten) ? edited : rewritten;
}

function parseManifest(text: string) {
  try {
    return parse(text, { integersAsBigInt: true });
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw new Refusal(`The manifest has a mistake on line ${error.line}. ${error.message.trimEnd()}`);
  }
}

function checked<Value>(schema: z.ZodType<Value>, value: unknown, section: string): Value {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new Refusal(`The manifest has a mistake in [[${section}]]:\n${z.prettifyError(result.error)}`);
}

/** Strings and comments are matched too, so that nothing inside one is taken for a header or a key. */
const TOKENS = new RegExp(
  [
    /^[ \t]*\[\[[ \t]*(?<section>\w+)[ \t]*\]\][^\r\n]*/,
    /^[ \t]*(?<key>content_digest|component_files)[ \t]*=[^\n]*\n?/,
    /"""(?:\\[^]|[^\\])*?"{3,5}|'''[^]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gm',
);

function editInPlace(text: string, added: Map<string, Digests[]>): string {
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  let digests: Digests | undefined;
  return text.replaceAll(TOKENS, (token, section?: string, key?: string) => {
    if (key) return key === 'component_files' || digests?.content_digest ? '' : token;
    if (!section) return token;
    digests = added.get(section)?.shift();
    return [token, ...linesOf(digests ?? {})].join(newline);
  });
}

function linesOf({ content_digest, component_files = {} }: Digests): string[] {
  const files = Object.entries(component_files).map(([path, digest]) => `${JSON.stringify(path)} = "${digest}"`);
  return [
    ...(content_digest ? [`content_digest = "${content_digest}"`] : []),
    ...(files.length > 0 ? [`component_files = { ${files.join(', ')} }`] : []),
  ];
}

/** False where the manifest uses a form of TOML that the edit does not follow, such as a table for its digests. */
function meansTheSame(edited: string, rewritten: string): boolean {
  return unlessThrown(() => isDeepStrictEqual(parseManifest(edited), parseManifest(rewritten))) ?? false;
}

const PLACEHOLDER = /^<application\/[\w-]+, (sha256:[0-9a-f]{64}), [\d.]+ MB>\n$/;
const MAX_PLACEHOLDER_BYTES = 200;

export function digestOf(content: Uint8Array | string): string {
  return `sha256:${hash('sha256', content)}`;
}

/** What a large file reads as. It names the file's digest, so a copy of it can be submitted in the file's place. */
export function placeholderOf({ path, digest, size }: { path: string; digest: string; size: number }): Buffer {
  const type = path.endsWith('.wasm') ? 'application/wasm' : 'application/octet-stream';
  return Buffer.from(`<${type}, ${digest}, ${(size / MEBIBYTE).toFixed(1)} MB>\n`);
}

function digestInPlaceholder(content: Uint8Array): string | undefined {
  return content.length > MAX_PLACEHOLDER_BYTES ? undefined : PLACEHOLDER.exec(Buffer.from(content).toString())?.[1];
}
