/** What the command line and the desktop may both import from src/main. A name that ends in a slash is a whole folder. */
const OPEN_TO_BOTH = [
  'engine/engine.ts',
  'engine/workspaces.ts',
  'engine/stuck-exit.ts',
  // These are about the process and its errors, and hold no feature's data.
  'platform/log/',
  'platform/processes/',
  'platform/config/home.ts',
  'platform/config/package-root.ts',
  'platform/config/quick-loading.ts',
  'platform/config/search-path.ts',
  'platform/config/version.ts',
  'platform/database/errors.ts',
];

/** The other ways in, by the folder or file that may use each. */
const WAYS_IN = {
  // The command line reads its arguments and its input as the agents' programs do.
  'apps/cli/': [
    'platform/config/suggest.ts',
    'platform/config/text-file.ts',
    'tools/shell/program.ts',
    'tools/shell/program-arguments.ts',
    'core/files/limits.ts',
    'features/workflows/programs/options.ts',
  ],
  // fleet-mail starts quickly because it loads neither zod nor the engine.
  'apps/cli/mail.ts': ['tools/mail/command.ts', 'platform/database/store.ts'],
  // These must work when the engine cannot open, as on a full disk or with a damaged database.
  'apps/cli/maintenance.ts': [
    'features/doctor/',
    'features/disk-space/',
    'platform/database/',
    'tools/real-shell/sandbox.ts',
    'tools/real-shell/sandbox/cache-upkeep.ts',
  ],
  'apps/desktop/recovery.ts': [
    'features/disk-space/restore.ts',
    'platform/database/backups.ts',
    'platform/database/store.ts',
  ],
  // Seats are the desktop's own, and outlive a crash of the engine. It also reads a picked file, and saves its own size.
  'apps/desktop/': ['features/seats/', 'platform/config/text-file.ts', 'platform/config/write-file.ts'],
  'apps/desktop/seat-commands.ts': ['platform/database/store.ts'],
};

const MAIN = 'src/main/';
/** Every path that is named above, so that a test can tell when one has moved. */
export const NAMED_PATHS = [OPEN_TO_BOTH, ...Object.entries(WAYS_IN)].flat(2).map((name) => MAIN + name);
const covers = (name, path) => (name.endsWith('/') ? path.startsWith(MAIN + name) : path === MAIN + name);

/** The folder of the command line or the desktop, if the file is in one. Paths start at the project's root. */
export const frontEndOf = (file) => ['apps/cli/', 'apps/desktop/'].find((folder) => covers(folder, file));

/** Why `file` may not import `target`; null when it may. */
export function doorFault(file, target) {
  const own = frontEndOf(file);
  if (!own || !target.startsWith(MAIN)) return null;
  const ways = Object.entries(WAYS_IN).flatMap(([user, names]) => (covers(user, file) ? names : []));
  if ([own, ...OPEN_TO_BOTH, ...ways].some((name) => covers(name, target))) return null;
  return `${own} reaches features through the contract. Declare a command in shared/commands.ts.`;
}

/**
 * A feature's programs import only what is `shared`. The engine's handlers import that too, and what is for the
 * person alone.
 */
const FEATURES = {
  'features/workflows/': {
    shared: ['workflows.ts'],
    programs: ['programs/'],
    personOnly: ['runs/controls.ts', 'library/install.ts'],
  },
  'features/changes/': {
    shared: ['sets.ts', 'settling.ts'],
    programs: ['changes-program.ts'],
    personOnly: ['decisions.ts', 'hunks.ts', 'comment.ts', 'checks.ts', 'rewind.ts', 'shipping/shipping.ts'],
  },
  'features/tasks/': { shared: ['tasks.ts'], programs: ['task-program.ts'], personOnly: [] },
  'features/chat/': { shared: ['chat.ts'], programs: ['chat-program.ts', 'mail/'], personOnly: [] },
};

/** Why `file`, if it is a handler or a program, may not import `target`; null when it may. */
export function featureFault(file, target) {
  const folder = Object.keys(FEATURES).find((name) => covers(name, target));
  if (!folder) return null;
  const { shared, programs, personOnly } = FEATURES[folder];
  const isAmong = (names, path) => names.some((name) => covers(folder + name, path));
  const isHandler = /^src\/main\/engine\/\w+-(handlers|views)\.ts$/.test(file);
  if (!isHandler && !isAmong(programs, file)) return null;
  if (isAmong([...shared, ...(isHandler ? personOnly : programs)], target)) return null;
  return `Handlers and programs reach ${folder} through its ${shared[0]}. Add a function there.`;
}

const SESSION_TABLE =
  /\b(?:FROM|JOIN|UPDATE|INTO)\s+(sessions|events|inputs|journal|leases|shell_states|system_prompts)\b/;

/** Why `file` may not hold this SQL; null when it may. */
export function tableFault(file, sql) {
  if (covers('sessions/', file) || covers('platform/database/migrations/', file)) return null;
  const table = SESSION_TABLE.exec(sql)?.[1];
  return table ? `Only sessions/ queries "${table}". Call a function there, or join to sessions/published.ts.` : null;
}
