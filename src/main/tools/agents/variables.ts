import { userPath } from '../../platform/config/home.ts';
import { readTextFile } from '../../platform/config/text-file.ts';
import { MAX_FILE_BYTES } from '../../platform/config/scopes.ts';
import { unlessThrown } from '../../../shared/errors.ts';
import { networkVariables, PROXY_VARIABLE } from '../../platform/network/fetch-outward.ts';

const PLAIN =
  /^(HOME|PATH|PATHEXT|SHELL|USER|USERNAME|LOGNAME|LANG|LC_\w+|TZ|TMPDIR|TE?MP|XDG_\w+|DBUS_SESSION_BUS_ADDRESS|(LOCAL)?APPDATA|USERPROFILE|HOME(DRIVE|PATH)|SYSTEM(DRIVE|ROOT)|PROGRAMFILES|COMSPEC)$/i;
/** npm's settings, and what the launchers of Node's version managers find it by. */
const NPMS = /^(npm_config_.+|(ASDF|FNM|MISE|NODENV|NVM|PROTO|VOLTA)_(\w+_)?(DIR|HOME|ROOT|VERSION))$/i;

const those = (environment: NodeJS.ProcessEnv, isPassed: (name: string) => boolean) =>
  Object.fromEntries(Object.entries(environment).filter(([name]) => isPassed(name)));

/** What a program needs to run and to find its own sign-in. No key is among them. */
export function plainVariables(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  return { ...those(environment, (name) => PLAIN.test(name)), ...networkVariables(environment) };
}

/** Also what npm needs to reach the person's registry: their proxy's password, and a token that their .npmrc names. */
export function npmVariables(environment: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const file = environment.npm_config_userconfig ?? environment.NPM_CONFIG_USERCONFIG ?? '~/.npmrc';
  const settings = unlessThrown(() => readTextFile(userPath(file, environment), MAX_FILE_BYTES)) ?? '';
  const named: string[] = settings.match(/(?<=\$\{)\w+/g) ?? [];
  const isNeeded = (name: string) => NPMS.test(name) || PROXY_VARIABLE.test(name) || named.includes(name);
  return { ...plainVariables(environment), ...those(environment, isNeeded) };
}
