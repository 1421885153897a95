import { Refusal } from '../../shared/errors.ts';
import { storedConventions } from '../core/conventions/conventions.ts';
import { Glob } from '../core/files/scope.ts';
import type { Store } from '../platform/database/store.ts';
import { commandLine, isOrdinaryVariable } from '../tools/real-shell/host-approval.ts';
import { getSession, type Session } from './session.ts';

// An agent's file may name its only real commands, as in `Bash(npm test:*)`. The agents that it starts are held to them too.

export function commandListsOf(store: Store, { conventions }: Session): string[][] {
  return storedConventions(store, conventions).commandLists ?? [];
}

export function describeCommands(list: string[]): string {
  return `The only real commands that you may run are ${list.map((rule) => `\`${rule}\``).join(', ')}.`;
}

/** A star stands for any text, and one after the last word also for no more words. */
function fits(rule: string, line: string): boolean {
  // A glob's star stops at a slash, and a command line holds no NUL.
  const flat = (text: string) => text.replaceAll('/', '\0');
  return [rule, rule.replace(/ \*$/, '')].some((pattern) => new Glob(flat(pattern)).matches(flat(line)));
}

/** A variable such as PATH or NODE_OPTIONS changes what a command runs, so it counts as part of the command. */
export function checkAgentCommand(
  store: Store,
  sessionId: string | null,
  { argv, variables = {} }: { argv: string[]; variables?: Record<string, string> },
): void {
  if (sessionId === null) return;
  const unusual = Object.entries(variables).filter(([name, value]) => !isOrdinaryVariable(name, value));
  const line = commandLine(argv, Object.fromEntries(unusual));
  // Otherwise `npm*` would fit `npm_x=1 sh`.
  const allows = (rule: string) => (unusual.length === 0 || /^\w+=/.test(rule)) && fits(rule, line);
  const list = commandListsOf(store, getSession(store, sessionId)).find((rules) => !rules.some(allows));
  if (!list) return;
  const names = unusual.map(([name]) => name).join(', ');
  const advice = names && ` A variable counts as part of the command, so unset ${names}.`;
  throw new Refusal(`${line} is not allowed. ${describeCommands(list)}${advice}`);
}
