import { hash } from 'node:crypto';
import { posix } from 'node:path';
import { OFFLINE_COMMAND } from '../../core/approvals/consent.ts';
import type { Approval } from '../shell/program.ts';
import { WORKSPACE_MOUNT } from '../../core/files/view.ts';

/** What a caller asks `host` to run: all that a person approves. */
export interface HostCommand {
  argv: string[];
  /** Relative to the workspace. */
  cwd: string;
  stdin: string;
  variables: Record<string, string>;
  network: boolean;
}

const NEEDS_NO_QUOTES = /^[\p{L}\p{N}_@%+=:,./-]+$/u;
/** What would not show, or would move other text. */
const UNSEEN = /[\p{C}\p{Zl}\p{Zp}]/u;
const ESCAPES: Record<string, string> = { '\n': '\\n', '\t': '\\t', '\r': '\\r', '\\': '\\\\', "'": "\\'" };

/** As one would type it into bash, on one line, with nothing hidden. */
export function commandLine(argv: readonly string[], variables: Record<string, string> = {}): string {
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${quote(value)}`);
  // A program whose name holds "=" must not read as a variable.
  const words = argv.map((word, index) => (index === 0 && word.includes('=') ? escaped(word) : quote(word)));
  return [...assignments, ...words].join(' ');
}

function quote(word: string): string {
  if (NEEDS_NO_QUOTES.test(word)) return word;
  if (UNSEEN.test(word)) return escaped(word);
  if (!word.includes("'")) return `'${word}'`;
  return /["$`\\!]/.test(word) ? escaped(word) : `"${word}"`;
}

function escaped(word: string): string {
  const codeOf = (character: string) => `\\U${character.codePointAt(0)?.toString(16).padStart(8, '0')}`;
  const text = word.replaceAll(
    /./gsu,
    (character) => ESCAPES[character] ?? (UNSEEN.test(character) ? codeOf(character) : character),
  );
  return `$'${text}'`;
}

/** Gives undefined if the command may run. What is allowed with the network is allowed without it, never the reverse. */
export function approvalStillNeeded(
  command: HostCommand,
  isAllowed: (subject: string) => boolean,
): Approval | undefined {
  const approval = approvalOf(command);
  const withNetwork = approvalOf({ ...command, network: true });
  const installs = installApprovalOf(command);
  if ([approval, withNetwork, installs].some((one) => one && isAllowed(one.subject))) return undefined;
  return (command.network && installs) || approval;
}

/** Adding a dependency takes several commands, in several agents, and one answer can cover them all. */
function installApprovalOf(command: HostCommand): Approval | undefined {
  const manager = installerOf(command);
  if (!manager) return undefined;
  // A virtual environment's PATH would bury the command, so the variables come last.
  const { detail } = approvalOf({ ...command, variables: {}, network: true });
  const variables = commandLine([], command.variables);
  return {
    subject: `host installs ${manager}`,
    title: 'Install packages, with network access',
    detail: `${detail}\nInstall and build scripts, the project's own too, run with the network.${variables && `\n\nIts variables: ${variables}`}`,
    always: `${manager}'s installs of any package, with the network`,
    canBeKept: true,
  };
}

function approvalOf(command: HostCommand): Approval {
  const { argv, cwd, stdin, variables, network } = command;
  const line = commandLine(argv, variables);
  const folder = commandLine([posix.join(WORKSPACE_MOUNT, cwd)]);
  const prefix = prefixOf(command);
  const key = prefix ?? hash('sha256', JSON.stringify([line, cwd, stdin]));
  const covered = prefix ? `${commandLine(prefix)} …` : `exactly ${line}${cwd ? ` in ${folder}` : ''}`;
  const detail = [
    line,
    '',
    network
      ? `In ${folder}, WITH THE NETWORK: it can send your code anywhere, and reach servers on this machine.`
      : `In ${folder}, with no network.`,
    ...(stdin ? ['', 'Its input:', ...stdin.split('\n').map(inputLine)] : []),
  ];
  return {
    subject: `${network ? 'host network ' : OFFLINE_COMMAND}${JSON.stringify(key)}`,
    title: network ? 'Run a command with network access' : 'Run a command in the sandbox',
    detail: detail.join('\n').trimEnd(),
    // Its input may be the whole program, which no label could show.
    ...(stdin === '' && { always: `${covered}${network ? ' with the network' : ''}`, canBeKept: true }),
  };
}

function inputLine(line: string): string {
  return `  ${line.replaceAll(/[^\P{C}\t]/gu, '\uFFFD')}`;
}

// What one approval covers for a test or a check. Whatever is not on these lists is allowed only word for word.

const words = (text: string) => text.trim().split(/\s+/);

/** Each does one job, whatever files it is given. */
const CHECKERS = words(`
  ava biome black ctest eslint flake8 gofmt jest mocha mypy oxlint phpunit prettier pylint pyright pytest rspec rubocop
  ruff shellcheck tsc unittest vitest`);
const LAUNCHERS = 'npx|bunx|(?:pnpm|yarn|bundle) exec|(?:uv|poetry) run|python3? -m';
const PACKAGE_MANAGERS = 'npm|pnpm|yarn|bun';

const PREFIX = new RegExp(
  `^(?:${[
    `(?:(?:${LAUNCHERS}) )?(?:${CHECKERS.join('|')})`,
    `(?:${PACKAGE_MANAGERS}) (?:test|run \\w[\\w:-]*)`,
    '(?:pnpm|yarn) (?:build|lint|typecheck)',
    'cargo (?:test|build|check|clippy|fmt|doc|bench)',
    'go (?:test|build|vet|fmt)',
    '(?:dotnet|swift) (?:test|build)',
    'deno (?:test|check|lint|fmt)',
    'mix (?:test|compile|format)',
    'node --test',
  ].join('|')})$`,
);
const LONGEST_PREFIX = 3;

/** They choose what is checked and how it is reported. Others, such as --config or -exec, can name code to run. */
const CHECK_OPTIONS = new Set(
  words(`
    -- -k -m -p -q -s -t -u -v -vv -x -race -run -count -short -cover --all --all-features --all-targets --bail --check
    --ci --coverage --doc --exact --features --filter --fix --grep --if-present --lf --lib --locked --maxfail --no-color
    --no-fail-fast --nocapture --noEmit --offline --package --quiet --release --run --runInBand --silent --tb --test
    --test-name-pattern --testNamePattern --tests --verbose --workspace --write`),
);
/** A path, a test's name or a filter. */
const CHECK_OPERAND = /^[\p{L}\p{N}_.,:/@*^+[\] -]*$/u;

/** Unlike NODE_OPTIONS, LD_PRELOAD or RUSTFLAGS, none of these can name code. */
const VARIABLES = new Set(words('CI FORCE_COLOR LANG LC_ALL NO_COLOR NODE_ENV RUST_BACKTRACE RUST_LOG TZ'));

export function isOrdinaryVariable(name: string, value: string): boolean {
  return VARIABLES.has(name) && CHECK_OPERAND.test(value);
}

/** The leading words that one approval may stand for, such as `npm test`, if the rest cannot change what they run. */
function prefixOf({ argv, stdin, variables }: HostCommand): string[] | undefined {
  const isOrdinary = Object.entries(variables).every(([name, value]) => isOrdinaryVariable(name, value));
  if (stdin !== '' || !isOrdinary) return undefined;
  for (let length = 1; length <= LONGEST_PREFIX; length++) {
    const prefix = argv.slice(0, length);
    if (prefix.some((word) => /\s/.test(word))) return undefined;
    if (PREFIX.test(prefix.join(' ')))
      return areOrdinary(argv.slice(length), CHECK_OPTIONS, CHECK_OPERAND) ? prefix : undefined;
  }
  return undefined;
}

function areOrdinary(args: string[], options: Set<string>, operand: RegExp): boolean {
  return args.every((word) => {
    if (!word.startsWith('-')) return operand.test(word);
    const [option = '', ...value] = word.split('=');
    return options.has(option) && operand.test(value.join('='));
  });
}

// What one network approval covers for a package manager. These lists name what is ordinary, so
// an address, another registry or a global install is allowed only word for word.

/** By manager, the words after its name that fetch packages. Bare `yarn` and `bundle` install. */
const VERBS: Record<string, string> = {
  npm: 'install|i|add|ci|update|up|uninstall|remove|rm|dedupe',
  pnpm: 'install|i|add|update|up|remove|rm|fetch|dedupe',
  yarn: '|install|add|upgrade|up|remove|dedupe',
  bun: 'install|i|add|update|remove',
  deno: 'install|add|remove',
  pip: 'install|download',
  uv: 'add|remove|sync|lock|venv|pip (?:install|sync|compile)',
  poetry: 'add|remove|install|sync|lock|update',
  pdm: 'add|remove|install|sync|lock|update',
  pipenv: 'install|sync|lock|update',
  cargo: 'add|remove|fetch|update|generate-lockfile|build|check',
  go: 'get|mod (?:download|tidy|vendor)',
  bundle: '|install|add|remove|update|lock',
  composer: 'install|require|remove|update',
  dotnet: 'restore|add(?: \\S+)? package',
  mix: 'deps\\.(?:get|update)',
  swift: 'package (?:resolve|update)',
};

/** A virtual environment's own tool is often named by its path. */
const PYTHON_TOOL = /^(?:.*\/bin\/)?(?:(pip|python)[\d.]*|(uv|poetry|pdm|pipenv))$/;

/** These choose a part of a monorepo, and may come before the verb. */
const PART_OPTIONS = words('--filter -F --workspace --dir -C --prefix --cwd --directory --project');
const INSTALL_OPTIONS = new Set([
  ...PART_OPTIONS,
  ...words(`
    -D -E -G -O -P -U -d -e -o -p -q -qq -r -t -u -v -w -W -x --all-extras --all-features --all-groups --all-packages
    --all-targets --build --default-features --dev --disable-pip-version-check --dry-run --editable --exact --extra --extras
    --features --fix-lockfile --force --force-reinstall --frozen --frozen-lockfile --group --ignore-scripts --immutable --include
    --legacy-peer-deps --lock --locked --lockfile-only --loglevel --manifest-path --no-audit --no-build-isolation --no-cache
    --no-cache-dir --no-default-features --no-deps --no-dev --no-frozen-lockfile --no-fund --no-input --no-interaction
    --no-progress --no-root --no-save --no-sync --non-interactive --offline --omit --only --only-binary --optional --package
    --package-lock-only --peer --pre --precise --prefer-offline --prod --production --progress-bar --python --quiet --recursive
    --release --reporter --requirement --requirements --save --save-dev --save-exact --save-optional --save-peer --save-prod
    --silent --tests --upgrade --upgrade-package --verbose --version --with --without --workspace-root --workspaces`),
]);
/** A package with its version and extras, or a path. With no colon it is no address. */
const INSTALL_OPERAND = /^[\p{L}\p{N}_.,/@*^~+=<>!|[\] -]*$/u;

/** What activating a virtual environment exports, besides PATH, and what else Python's users keep exported. */
const PYTHON_VARIABLES = words(`
  VIRTUAL_ENV VIRTUAL_ENV_PROMPT PS1 PYTHONPATH PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PIP_DISABLE_PIP_VERSION_CHECK`);

/** The package manager, if the command is one of its everyday installs. */
function installerOf({ argv, stdin, variables }: HostCommand): string | undefined {
  const [manager = '', ...rest] = withoutLauncher(argv);
  if (stdin !== '' || !Object.hasOwn(VERBS, manager) || !areInstallVariables(variables)) return undefined;
  if (!areOrdinary(rest, INSTALL_OPTIONS, INSTALL_OPERAND)) return undefined;
  const operands = rest.filter((word, index) => !word.startsWith('-') && !PART_OPTIONS.includes(rest[index - 1] ?? ''));
  const said = operands.slice(manager === 'yarn' && operands[0] === 'workspace' ? 2 : 0);
  const verb = new RegExp(`^(?:${VERBS[manager]})$`);
  const isInstall = [1, 2, 3].some((length) => verb.test(said.slice(0, length).join(' ')));
  return isInstall ? manager : undefined;
}

function withoutLauncher([program = '', ...rest]: string[]): string[] {
  if (program === 'corepack') return rest;
  const [, numbered, plain] = PYTHON_TOOL.exec(program) ?? [];
  if (numbered === 'python') return rest[0] === '-m' ? rest.slice(1) : [];
  return [numbered ?? plain ?? program, ...rest];
}

function areInstallVariables(variables: Record<string, string>): boolean {
  const { VIRTUAL_ENV } = variables;
  return Object.entries(variables).every(([name, value]) =>
    name === 'PATH'
      ? VIRTUAL_ENV !== undefined && value.startsWith(`${VIRTUAL_ENV}/bin:`)
      : PYTHON_VARIABLES.includes(name) || isOrdinaryVariable(name, value),
  );
}

const NAMES_FETCHER = new RegExp(
  String.raw`(?<![\w.-])(?:${Object.keys(VERBS).join('|')}|pip3|npx|uvx|corepack|gem|mvn|gradlew?)(?![\w./-])`,
);
const NO_NETWORK = new RegExp(
  [
    String.raw`\b(?:EAI_AGAIN|ENOTFOUND|ENETUNREACH|ERR_PNPM_META_FETCH_FAIL|NewConnectionError|UnknownHostException)\b`,
    "(?:could not|couldn't|failed to) resolve (?:host|proxy|address)",
    'temporary failure in name resolution|network is unreachable|dns error|nodename nor servname|dial tcp: lookup',
    // This is all that is left of pip's complaint after `tail`.
    'from versions: none',
    'spurious network error|could not (?:reach host|fetch specs)|cannot connect to proxy|ConnectionRefused downloading',
  ].join('|'),
  'i',
);

/** For an agent whose script had no network. The exit code says nothing, since `| tail` usually hides it. */
export function networkAdvice(script: string, output: string): string {
  if (script.includes('--network') || !NAMES_FETCHER.test(script) || !NO_NETWORK.test(output)) return '';
  return 'quarterdeck: Programs have no network here. If this must download something, run that one command as `host --network COMMAND`, and the person is asked.\n';
}
