import { execFile } from 'node:child_process';
import { accessSync, constants } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import Database from 'better-sqlite3';
import { z } from 'zod';
import { formatBytes } from '../../../shared/bytes.ts';
import { messageOf } from '../../../shared/errors.ts';
import { describeBackup } from '../../../shared/storage.ts';
import { problemsOf } from '../../core/conventions/conventions.ts';
import { loadConfiguration } from '../../platform/config/configuration.ts';
import { homeFolder, homePath } from '../../platform/config/home.ts';
import { hasKeychain } from '../../platform/config/keys.ts';
import { INSTALL_KIND, packageRoot, runtimeFolder, SET_UP } from '../../platform/config/package-root.ts';
import { accountOf, offeredAgents } from '../../tools/agents/agent-setup.ts';
import { sandboxStatus } from '../../tools/real-shell/sandbox.ts';
import { logFile } from '../../platform/log/log.ts';
import { listCatalog, resolveEndpoint } from '../../core/models/catalog.ts';
import { latestBackup } from '../disk-space/restore.ts';
import { freeBytes } from '../../platform/database/backups.ts';
import { FORMAT_VERSION } from '../../platform/database/format.ts';
import { checkIntegrity } from '../../platform/database/open.ts';
import { DATABASE_NAME } from '../../platform/database/store.ts';

interface Finding {
  /** A `warning` limits what can be done. A `fault` is something broken. */
  status: 'ok' | 'warning' | 'fault';
  detail: string;
  /** Null when the detail itself ends with it, or nothing is wrong. */
  remedy: string | null;
}

interface Installation {
  home: string;
  workspace: string;
  environment: NodeJS.ProcessEnv;
}

type Check = (installation: Installation) => Finding | Finding[] | Promise<Finding | Finding[]>;

const ok = (detail: string): Finding => ({ status: 'ok', detail, remedy: null });
const warning = (detail: string, remedy: string | null = null): Finding => ({
  status: 'warning',
  detail,
  remedy,
});
const fault = (detail: string, remedy: string | null = null): Finding => ({ status: 'fault', detail, remedy });

const OLDEST_NODE = '22.18';
const ANSWER_WITHIN_MS = 20_000;
const RUN_SET_UP = `Run ${SET_UP}.`;
const INSTALLS = { checkout: 'A checkout', npm: 'Installed with npm', app: 'The packaged app' };

const setupSchema = z.object({ findElectron: z.function({ output: z.string().optional() }) });
const namespacesSchema = z.object({
  probeNamespaces: z.function({ output: z.object({ stopsWindow: z.boolean(), message: z.string() }).optional() }),
});

const setUpStep = (name: string): unknown => createRequire(import.meta.url)(join(packageRoot, 'scripts/setup', name));

const checkInstall: Check = () =>
  ok(`${INSTALLS[INSTALL_KIND]}, in ${packageRoot}. What it fetches goes in ${runtimeFolder}`);

const checkNode: Check = () => {
  const { node } = process.versions;
  const isOld = node.localeCompare(OLDEST_NODE, 'en', { numeric: true }) < 0;
  return isOld ? fault(`Node ${node} is too old.`, `Install Node ${OLDEST_NODE} or newer.`) : ok(`Node ${node}`);
};

/** Run as Node, it loads all of its libraries and needs no display. */
const checkElectron: Check = async ({ environment }) => {
  const refusal = namespacesSchema.parse(setUpStep('namespaces.js')).probeNamespaces();
  if (refusal?.stopsWindow) return warning(refusal.message);
  if (process.versions.electron) return ok(`Electron ${process.versions.electron}`);
  const electron = setupSchema.parse(setUpStep('electron.js')).findElectron();
  if (!electron) return warning('Electron is not downloaded yet. Only the window needs it.', RUN_SET_UP);
  const variables = { ...environment, ELECTRON_RUN_AS_NODE: '1' };
  return firstLineOf(electron, ['-p', 'process.versions.electron'], variables).then(
    (version) => ok(`Electron ${version}`),
    (error: unknown) => warning(`Electron does not start, so the window cannot open: ${messageOf(error)}`, RUN_SET_UP),
  );
};

const checkDisplay: Check = ({ environment }) => {
  const display = process.platform === 'linux' ? environment.WAYLAND_DISPLAY || environment.DISPLAY : 'The desktop';
  if (display) return ok(display);
  return warning('There is no display, so only the terminal commands work.', 'For the window, use a desktop session.');
};

const checkGit: Check = ({ environment }) =>
  firstLineOf('git', ['--version'], environment).then(ok, (error: unknown) =>
    fault(`git cannot be run: ${messageOf(error)}`, 'Install git, and put it on the PATH.'),
  );

const checkRipgrep: Check = ({ environment }) =>
  firstLineOf(rgPath, ['--version'], environment).then(ok, (error: unknown) =>
    fault(`The bundled ripgrep cannot be run: ${messageOf(error)}`, 'Install Quarterdeck again on this machine.'),
  );

const checkSandbox: Check = async ({ home, environment }) => {
  const status = await sandboxStatus(home, environment);
  if (!status.usable) return warning(`Agents cannot run real commands, such as tests. ${status.reason}`);
  if (status.faults.length === 0) return ok(status.name);
  return warning(
    status.faults.join('\n'),
    'If it fails in your own terminal too, repair it there. If not, report this.',
  );
};

const checkPty: Check = async () => {
  // It brings a terminal emulator with it, which no other command should wait for.
  const { loadPty } = await import('../seats/keeper/pty-session.ts');
  return loadPty().then(
    () => ok('node-pty loads'),
    (error: unknown) => warning(messageOf(error)),
  );
};

const checkKeychain: Check = ({ home }) =>
  hasKeychain(home)
    ? ok('It answers')
    : warning(
        'There is no unlocked keychain, so a saved key goes in a file that only you can read.',
        'Unlock or start one, such as GNOME Keyring, or give keys in the environment.',
      );

async function firstLineOf(program: string, args: string[], env: NodeJS.ProcessEnv): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { env, timeout: ANSWER_WITHIN_MS });
  return stdout.split('\n', 1).join('');
}

const LOW_BYTES = 1024 ** 3;
const FULL_BYTES = 16 * 1024 ** 2;

const checkHome: Check = ({ environment }) => {
  const home = homeFolder(environment);
  try {
    accessSync(home, constants.W_OK);
  } catch {
    return fault(`${home} cannot be written.`, 'Correct its permissions, or set QUARTERDECK_HOME to another folder.');
  }
  const free = freeBytes(home);
  if (free >= LOW_BYTES) return ok(`${home}, ${formatBytes(free)} free. The log is ${logFile(home)}`);
  const remedy = 'Free some space. "quarterdeck storage" shows what Quarterdeck takes.';
  return (free < FULL_BYTES ? fault : warning)(`${home} has only ${formatBytes(free)} free.`, remedy);
};

const checkSqlite: Check = () => {
  try {
    const database = new Database(':memory:');
    const version = String(database.prepare('SELECT sqlite_version()').pluck().get());
    database.close();
    return ok(`SQLite ${version}`);
  } catch (error) {
    return fault(`SQLite does not load: ${messageOf(error)}`, 'Install Quarterdeck again on this machine.');
  }
};

const checkDatabase: Check = ({ home }) => {
  const file = join(home, DATABASE_NAME);
  const version = checkIntegrity(file);
  if (version === null) return ok('None yet. The first start makes it');
  const backup = latestBackup(file);
  const upgrade =
    version < FORMAT_VERSION ? `, to be backed up and upgraded to ${FORMAT_VERSION} at the next start` : '';
  return ok(`Sound, format ${version}${upgrade}. ${backup ? `Last backup: ${describeBackup(backup)}` : 'No backup'}`);
};

/** Finds each model's key as a call would, and calls nothing. */
const checkModels: Check = ({ workspace, environment }) => {
  const configuration = loadConfiguration(workspace, environment);
  const { models, defaultModel } = listCatalog(configuration);
  try {
    resolveEndpoint(configuration, null, { withKey: false });
  } catch (error) {
    // Rehearsals and the shell need no model, so having none is no fault.
    const isBroken = models.length > 0 || configuration.sources.some(({ modelFault }) => modelFault);
    return (isBroken ? fault : warning)(messageOf(error));
  }
  return models.map(({ id, apiType, baseUrl, priced, assumedRates }) => {
    const isDefault = id === defaultModel;
    try {
      const { key } = resolveEndpoint(configuration, id);
      const facts = [
        isDefault && 'default',
        key ? 'has a key' : apiType === 'acp' ? 'its own sign-in' : 'no key',
        !priced && 'price unknown',
        assumedRates && 'price assumed',
      ];
      const place = apiType === 'acp' ? 'as an outside agent' : `at ${URL.parse(baseUrl)?.host}`;
      return ok(`${id} ${place} (${facts.filter(Boolean).join(', ')})`);
    } catch (error) {
      return (isDefault ? fault : warning)(messageOf(error));
    }
  });
};

/** Starts each outside agent of the catalog, and calls no model. */
const checkAgents: Check = ({ home, workspace, environment }) => {
  const configuration = loadConfiguration(workspace, environment);
  const { models, defaultModel } = listCatalog(configuration);
  const entries = models.filter(({ apiType }) => apiType === 'acp');
  if (entries.length === 0) {
    const found = offeredAgents(home, environment).filter(({ isInstalled }) => isInstalled);
    const offers = found.map(({ agent, label }) => `"quarterdeck agents add ${agent}" adds ${label}`);
    return ok(['None is set up', ...offers].join('. '));
  }
  return Promise.all(
    entries.map(async ({ id }) => {
      const trouble = id === defaultModel ? fault : warning;
      try {
        const { isSignedOut, description } = await accountOf(configuration, id);
        return (isSignedOut ? trouble : ok)(`${id}: ${description}`);
      } catch (error) {
        return trouble(messageOf(error));
      }
    }),
  );
};

const checkSettings: Check = ({ workspace, environment }) => {
  const problems = problemsOf(loadConfiguration(workspace, environment));
  if (problems.length === 0) return ok('No problems');
  return problems.map(({ severity, file, line, message, suggestion }) =>
    (severity === 'error' ? fault : warning)(`${file}:${line}: ${message}`, suggestion),
  );
};

const checkTrust: Check = ({ workspace, environment }) => {
  const { state } = loadConfiguration(workspace, environment).trust;
  if (state !== 'withheld') return ok(`${workspace} ${state === 'trusted' ? 'is trusted' : 'needs none'}`);
  return warning(
    `The profiles and settings of ${workspace} are withheld.`,
    '"quarterdeck trust" shows what they allow, and trusts them.',
  );
};

const CHECKS: Record<string, Check> = {
  install: checkInstall,
  node: checkNode,
  electron: checkElectron,
  display: checkDisplay,
  home: checkHome,
  sqlite: checkSqlite,
  database: checkDatabase,
  git: checkGit,
  ripgrep: checkRipgrep,
  sandbox: checkSandbox,
  pty: checkPty,
  keychain: checkKeychain,
  models: checkModels,
  agents: checkAgents,
  settings: checkSettings,
  trust: checkTrust,
};

/** Opens no engine, and no failing check stops another. */
export async function examine(
  workspace: string,
  environment: NodeJS.ProcessEnv,
): Promise<({ check: string } & Finding)[]> {
  const installation = { home: homePath(environment), workspace, environment };
  const findings = Object.entries(CHECKS).map(async ([check, run]) => {
    try {
      return [await run(installation)].flat().map((finding) => ({ check, ...finding }));
    } catch (error) {
      return [{ check, ...fault(messageOf(error)) }];
    }
  });
  return (await Promise.all(findings)).flat();
}
