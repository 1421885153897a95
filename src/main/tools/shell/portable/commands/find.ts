import { posix } from 'node:path';
import type { FsStat } from 'just-bash';
import { Refusal } from '../../../../../shared/errors.ts';
import { Unsupported } from '../interpreter/endings.ts';
import { withoutEscapes } from '../interpreter/escapes.ts';
import { command, type Call } from './command.ts';
import { bitsOf } from './files.ts';
import { readCount } from './options.ts';
import { compile, compileGlob, sourceOfPosix } from './patterns.ts';

const WORDS =
  '-name -iname -path -ipath -regex -iregex -regextype -type -empty -size -mtime -mmin -newer -newermt -perm -executable ' +
  '-maxdepth -mindepth -depth -prune -print -print0 -printf -exec -execdir -delete -quit';

/** just-bash's acts only after its search, so `-exec grep -q … \; -delete` deletes every file. */
export const find = command('find', { usage: `[-L] [PATH...] [EXPRESSION]\nIt knows ${WORDS}` }, (call) =>
  new Search(call).run(),
);

class Search {
  readonly #call: Call;
  readonly #words: string[];
  /** The commands of `-exec … +`, which gather paths as the search goes. */
  readonly #batches: { argv: string[]; paths: string[] }[] = [];
  #test: Test<Found> = () => true;
  #depths = { min: 0, max: Infinity };
  #followsLinks = false;
  #contentsFirst = false;
  #hasAction = false;
  #hasQuit = false;

  constructor(call: Call) {
    this.#call = call;
    this.#words = [...call.args];
  }

  async run(): Promise<void> {
    const call = this.#call;
    const words = this.#words;
    if (/^-[LP]$/.test(words[0] ?? '')) this.#followsLinks = words.shift() === '-L';
    const expressionStart = words.findIndex((word) => /^(?:-.+|[(!])$/.test(word));
    const roots = words.splice(0, expressionStart < 0 ? words.length : expressionStart);
    if (words.length > 0) this.#test = await readExpression(words, (word) => this.#readPrimary(word));
    if (call.args.includes('-delete') && call.args.includes('-prune')) {
      throw new Refusal('-prune does not protect a folder from -delete. Use -not -path.');
    }

    for (const root of roots.length > 0 ? roots : ['.']) {
      await call.attempt(root, async () => {
        const type = typeOf(await call.fs[root.endsWith('/') ? 'stat' : 'lstat'](call.pathOf(root)));
        if (!this.#hasQuit) await this.#visit({ path: root, name: posix.basename(root), root, depth: 0, type }, []);
      });
    }
    for (const { argv, paths } of this.#batches) {
      if (paths.length > 0 && (await call.run([...argv, ...paths])) !== 0) call.exitCode = 1;
    }
  }

  async #visit(found: Found, above: string[]): Promise<void> {
    const call = this.#call;
    const { path, root } = found;
    const followed = this.#followsLinks && found.type === 'l' && (await call.stat(path));
    if (followed) found.type = typeOf(followed);
    const isFolder = found.type === 'd';
    const place = isFolder && this.#followsLinks ? await call.fs.realpath(call.pathOf(path)) : path;
    if (above.includes(place)) return call.fail(`${path} is a link to a folder above it, and was left out.`);

    if (!this.#contentsFirst) await this.#apply(found);
    if (isFolder && !found.pruned && found.depth < this.#depths.max) {
      const entries = await call.attempt(path, async () => call.fs.readdirWithFileTypes?.(call.pathOf(path)));
      const parents = [...above, place];
      const start = path.replace(/\/?$/, '/');
      for (const entry of entries ?? []) {
        if (this.#hasQuit) return;
        const inner = { path: start + entry.name, name: entry.name, root, depth: parents.length, type: typeOf(entry) };
        const pending = inner.type === 'f' ? this.#apply(inner) : this.#visit(inner, parents);
        if (pending) await pending;
      }
    }
    if (this.#contentsFirst) await this.#apply(found);
  }

  #apply(found: Found): void | Promise<void> {
    if (this.#hasQuit || found.depth < this.#depths.min) return;
    return after(this.#test(found), (fits) => {
      if (fits && !this.#hasAction && !this.#hasQuit) this.#call.print(`${found.path}\n`);
    });
  }

  async #readPrimary(word: string): Promise<Test<Found>> {
    const call = this.#call;
    const value = () => {
      const next = this.#words.shift();
      if (next === undefined) throw new Refusal(`${word} lacks its value or its end.`);
      return next;
    };
    const always = (act: (found: Found) => unknown) => (found: Found) => after(act(found), () => true);
    this.#hasAction ||= /^-(?:print|exec(?:dir)?$|delete)/.test(word);
    this.#contentsFirst ||= word === '-depth' || word === '-delete';

    switch (word) {
      case '-maxdepth':
      case '-mindepth':
        this.#depths[word === '-maxdepth' ? 'max' : 'min'] = readCount(value());
        return () => true;
      case '-regextype':
        value();
        return () => true;
      case '-depth':
        return () => true;
      case '-prune':
        return always((found) => (found.pruned = true));
      case '-quit':
        return always(() => (this.#hasQuit = true));
      case '-print':
      case '-print0':
        return always(({ path }) => call.print(path + (word === '-print' ? '\n' : '\0')));
      case '-printf': {
        const format = value();
        return always(async (found) => call.print(formatFound(format, found, await statOf(call, found))));
      }
      case '-delete':
        return async ({ path }) =>
          path === '.' || !!(await call.attempt(path, () => call.fs.rm(call.pathOf(path)).then(() => true)));
      case '-exec':
      case '-execdir':
        return this.#readCommand(value, word === '-execdir');
      default: {
        const test = await readTest(call, word, value);
        if (test) return test;
        if (word.startsWith('-')) throw new Unsupported(word, `These are: ${WORDS}`);
        throw new Refusal(`paths must come before the expression: '${word}'. Is a pattern missing its quotes?`);
      }
    }
  }

  #readCommand(next: () => string, inFolder: boolean): Test<Found> {
    const argv: string[] = [];
    let word = next();
    for (; word !== ';' && !(word === '+' && argv.at(-1) === '{}'); word = next()) argv.push(word);
    if (word === '+' && !inFolder) {
      const paths: string[] = [];
      this.#batches.push({ argv: argv.slice(0, -1), paths });
      return ({ path }) => paths.push(path) > 0;
    }
    return async ({ path }) => {
      const name = inFolder ? `./${posix.basename(path)}` : path;
      const cwd = this.#call.pathOf(inFolder ? posix.dirname(path) : '.');
      return (
        (await this.#call.run(
          argv.map((arg) => arg.split('{}').join(name)),
          { cwd },
        )) === 0
      );
    };
  }
}

type Test<Subject> = (subject: Subject) => boolean | Promise<boolean>;

/** Waits only for a promise. Most tests answer at once, and a wait for each file would take longer than the search. */
function after<Value, Next>(value: Value | Promise<Value>, next: (value: Value) => Next | Promise<Next>) {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** Reads find's operators and brackets, taking words from the front of `words`. `readPrimary` reads what lies between. */
function readExpression<Subject>(
  words: string[],
  readPrimary: (word: string) => Promise<Test<Subject>>,
): Promise<Test<Subject>> {
  const take = (...choices: string[]) => choices.includes(words[0] ?? '') && words.shift() !== undefined;

  async function either(): Promise<Test<Subject>> {
    const left = await both();
    if (!take('-o', '-or')) return left;
    const right = await either();
    return (subject) => after(left(subject), (fits) => fits || right(subject));
  }

  async function both(): Promise<Test<Subject>> {
    const left = await single();
    if (!take('-a', '-and') && [undefined, ')', '-o', '-or'].includes(words[0])) return left;
    const right = await both();
    return (subject) => after(left(subject), (fits) => fits && right(subject));
  }

  async function single(): Promise<Test<Subject>> {
    if (take('!', '-not')) {
      const negated = await single();
      return (subject) => after(negated(subject), (fits) => !fits);
    }
    if (take('(')) {
      const inner = await either();
      if (!take(')')) throw new Refusal('a ( has no ).');
      return inner;
    }
    const word = words.shift();
    if (word === undefined) throw new Refusal('the expression ends too soon.');
    return readPrimary(word);
  }

  return either().then((test) => {
    if (words.length > 0) throw new Refusal('a ) has no (.');
    return test;
  });
}

interface Found {
  /** The path as it is printed. */
  path: string;
  name: string;
  root: string;
  depth: number;
  type: 'f' | 'd' | 'l';
  pruned?: boolean;
}

function typeOf({ isDirectory, isSymbolicLink }: Pick<FsStat, 'isDirectory' | 'isSymbolicLink'>): Found['type'] {
  return isDirectory ? 'd' : isSymbolicLink ? 'l' : 'f';
}

function statOf(call: Call, { path, type }: Found): Promise<FsStat> {
  return call.fs[type === 'l' ? 'lstat' : 'stat'](call.pathOf(path));
}

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;
const SIZE_UNITS: Record<string, number> = { c: 1, k: 1024, M: 1024 ** 2, G: 1024 ** 3 };

/** The words that only look at a file. Undefined for any other. */
async function readTest(call: Call, word: string, value: () => string): Promise<Test<Found> | undefined> {
  const flags = word.startsWith('-i') ? 'i' : '';
  switch (word) {
    case '-name':
    case '-iname': {
      const pattern = compileGlob(value(), flags);
      return ({ name }) => pattern.test(name);
    }
    case '-path':
    case '-ipath':
    case '-wholename': {
      const pattern = compileGlob(value(), flags);
      return ({ path }) => pattern.test(path);
    }
    case '-regex':
    case '-iregex': {
      const extended = call.args.some((arg) => /^(?:posix-extended|(?:posix-)?egrep)$/.test(arg));
      // By default the syntax is that of Emacs: basic, but with a bare + and ?.
      const swapped = (text: string) =>
        text.replaceAll(/\\?[+?]/g, (one) => (one.length > 1 ? one.slice(1) : `\\${one}`));
      const text = call.args.includes('-regextype') ? value() : swapped(value());
      const pattern = compile(`^(?:${sourceOfPosix(text, { extended })})$`, flags);
      return ({ path }) => pattern.test(path);
    }
    case '-type': {
      const types = value().split(',');
      if (types.some((type) => !/^[bcdflps]$/.test(type))) throw new Refusal('-type takes f, d or l.');
      return ({ type }) => types.includes(type);
    }
    case '-empty':
      return async (found) =>
        found.type === 'd'
          ? (await call.fs.readdir(call.pathOf(found.path))).length === 0
          : (await statOf(call, found)).size === 0;
    case '-size': {
      const text = value();
      const fits = comparison(text.replace(/[bckMG]$/, ''));
      return async (found) => fits(Math.ceil((await statOf(call, found)).size / (SIZE_UNITS[text.slice(-1)] ?? 512)));
    }
    case '-mtime':
    case '-mmin': {
      const fits = comparison(value());
      return async (found) =>
        fits(
          Math.floor(
            (Date.now() - Number((await statOf(call, found)).mtime)) / (word === '-mmin' ? MINUTE_MS : DAY_MS),
          ),
        );
    }
    case '-newer':
    case '-newermt': {
      const text = value();
      const since = word === '-newer' ? Number((await call.stat(text))?.mtime) : Date.parse(text);
      if (Number.isNaN(since)) throw new Refusal(`${word} cannot read '${text}'.`);
      return async (found) => Number((await statOf(call, found)).mtime) > since;
    }
    case '-executable':
      return permission(call, '/111');
    case '-perm':
      return permission(call, value());
    case '-true':
    case '-false':
      return () => word === '-true';
    default:
      return undefined;
  }
}

function comparison(text: string): (amount: number) => boolean {
  if (!/^[-+]?\d+$/.test(text)) throw new Refusal(`invalid number: '${text}'`);
  const direction = { '+': 1, '-': -1 }[text.charAt(0)] ?? 0;
  return (amount) => Math.sign(amount - Math.abs(Number(text))) === direction;
}

function permission(call: Call, text: string): Test<Found> {
  const [, how, octal, who = '', what] = /^([-/]?)(?:([0-7]+)|([ugoa]*)[+=]([rwx]+))$/.exec(text) ?? [];
  if (how === undefined) throw new Refusal(`invalid mode: '${text}'`);
  const wanted = octal ? parseInt(octal, 8) : bitsOf(who || 'a') & bitsOf(what ?? '');
  return async (found) => {
    const mode = (await statOf(call, found)).mode & 0o777;
    return how === '/' ? (mode & wanted) !== 0 : (how ? mode & wanted : mode) === wanted;
  };
}

/** Fills in the format of -printf. */
function formatFound(format: string, found: Found, { size, mode, mtime }: FsStat): string {
  const { path, root, depth, type } = found;
  const [day, time] = mtime.toISOString().slice(0, -1).split('T');
  const fields: Record<string, string | number | undefined> = {
    '%': '%',
    p: path,
    P: path.slice(root.length).replace(/^\//, ''),
    f: found.name,
    h: posix.dirname(path),
    d: depth,
    y: type,
    s: size,
    m: (mode & 0o777).toString(8),
    'T@': (Number(mtime) / 1000).toFixed(10),
    'T+': `${day}+${time}`,
  };
  return withoutEscapes(format).replaceAll(/%(-?\d*)(T?.)/g, (whole, width: string, name: string) => {
    const text = fields[name]?.toString();
    if (text === undefined) throw new Unsupported(whole, `These are: %${Object.keys(fields).join(' %')}`);
    return width.startsWith('-') ? text.padEnd(-Number(width)) : text.padStart(Number(width));
  });
}
