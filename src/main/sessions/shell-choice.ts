import type { ShellChoice } from '../../shared/needs.ts';
import { mayRunPrograms } from '../../shared/profiles.ts';
import { literalPattern } from '../../shared/literal-pattern.ts';
import { hasConsent } from '../core/approvals/consent.ts';
import type { Configuration } from '../platform/config/configuration.ts';
import { nameOfFunction, type ShellState } from '../tools/shell/shell-state.ts';
import { MOUNTS_FOLDER, type MountPoint } from '../core/files/mounts.ts';
import { pathWithin } from '../core/files/paths.ts';
import { WORKSPACE_MOUNT } from '../core/files/view.ts';
import type { Session } from './session.ts';
import type { Using } from './services.ts';

export function shellOf(
  services: Using<'store' | 'sandbox' | 'hasCommandRules'>,
  session: Session,
  configuration: Configuration,
  { isOwnShell = false } = {},
): ShellChoice {
  if (!mayRunPrograms(session.grants) || session.rehearsal) return { kind: 'portable', cause: 'profile' };
  if (services.hasCommandRules(session)) return { kind: 'portable', cause: 'rules' };
  return shellIn(services, configuration, isOwnShell);
}

/** The shell of a workspace's sessions that may run any program. */
export function shellIn(
  services: Using<'store' | 'sandbox'>,
  { workspace, settings }: Configuration,
  isOwnShell = false,
): ShellChoice {
  if (settings.commands.realShell === 'never') return { kind: 'portable', cause: 'settings' };
  const fault = services.sandbox.faultIn(workspace);
  if (fault) return { kind: 'portable', cause: 'sandbox', fault };
  return isOwnShell || hasConsent(services.store, workspace, settings)
    ? { kind: 'real' }
    : { kind: 'portable', cause: 'consent' };
}

/** Call this before a session is told which shell it has. The real one is promised only where a sandbox has been seen to work. */
export async function checkShell(
  services: Using<'store' | 'sandbox' | 'hasCommandRules'>,
  session: Session,
  configuration: Configuration,
): Promise<void> {
  if (shellOf(services, session, configuration).kind === 'real') await services.sandbox.check(session.workspace);
}

/** A mount's files are fetched when they are read, which only the portable shell can do. A script gets there by naming it, or a function that does. */
export function usesMount(script: string, { cwd, functions }: ShellState, mounts: MountPoint[]): boolean {
  if (mounts.length === 0) return false;
  const places = [MOUNTS_FOLDER, ...mounts.map(({ path }) => path)];
  if (places.some((place) => pathWithin(place, cwd) !== undefined)) return true;
  const paths = mounts.map(({ path }) => path.slice(WORKSPACE_MOUNT.length + 1));
  const tops = [...new Set(paths.map((path) => literalPattern(path.split('/')[0] ?? '')))].join('|');
  const start = String.raw`(?<![\w./-])(?:\./|${WORKSPACE_MOUNT}/)?`;
  const end = String.raw`(?![\w.-])`;
  const signs = [
    `${start}(?:${MOUNTS_FOLDER}${end}|(?:${paths.map(literalPattern).join('|')})/)`,
    String.raw`\b(?:cd|ls|tree|find|du|rg|grep|cp|obelisk)\b[^\n;|&]*?${start}(?:${tops})${end}`,
    String.raw`(?:^|[;&|(\n])\s*mount${end}`,
  ];
  const sign = new RegExp(signs.join('|'));
  return withFunctionsUsed(script, functions).some((text) => sign.test(text));
}

function withFunctionsUsed(script: string, functions: string[]): string[] {
  const byName = new Map(functions.map((source) => [nameOfFunction(source), source]));
  const texts = new Set([script]);
  // The loop also visits what it adds.
  for (const text of byName.size > 0 ? texts : [])
    for (const word of text.split(/[\s;&|()`]+/)) texts.add(byName.get(word) ?? script);
  return [...texts];
}

/** These name the machine's folders in one shell and made-up ones in the other, so a script for a mount neither gets nor sets them. */
const SHELLS_OWN = new Set(['PATH', 'HOME']);

/** `state`, with the PATH and HOME of `source`, or with none. */
export function withOwnVariablesOf(source: ShellState | undefined, state: ShellState): ShellState {
  const isOwn = (name: string) => SHELLS_OWN.has(name);
  return {
    ...state,
    variables: [
      ...state.variables.filter(([name]) => !isOwn(name)),
      ...(source?.variables.filter(([name]) => isOwn(name)) ?? []),
    ],
    exported: [...state.exported.filter((name) => !isOwn(name)), ...(source?.exported.filter(isOwn) ?? [])],
  };
}
