import { isDeepStrictEqual } from 'node:util';
import type { Check } from '../../../shared/checks.ts';
import type { Json } from '../../../shared/json.ts';
import { hostCommandsOf } from '../../host/command-log.ts';
import { commandLine } from '../../host/host-command.ts';
import { eventsAfter } from '../../sessions/events.ts';
import { OUTCOME_UNKNOWN } from '../../sessions/journal.ts';
import type { Model } from '../../sessions/model.ts';
import type { Session } from '../../sessions/session.ts';
import type { Store } from '../../store/store.ts';
import { textOf } from '../planning/values.ts';
import { leadsChecks } from './checks.ts';
import { unitOf } from './leaders.ts';
import { offlineModel } from './offline-model.ts';

const KEPT_OUTPUT_CHARACTERS = 4000;
const PLAIN_WORDS = /^[\w./][\w./-]*(?: +[\w@%+=:,./-]+)*$/;

/** Quarterdeck itself leads a checks round, so that no model stands between an exit code and the result. */
export function checkerModel(store: Store, session: Session): Model | undefined {
  if (!leadsChecks(store, session)) return undefined;
  const commands = commandsIn(unitOf(store, session.id).item);

  return offlineModel('Quarterdeck', async () => {
    const { outputs, owed } = progressOf(commands, outputsOf(store, session.id));
    if (owed.length > 0)
      return { text: '', calls: owed.map((command) => ({ script: `host ${commandLine(argvOf(command))}` })) };
    const ran = hostCommandsOf(store, session.id);
    const results = commands.map((command): Check => {
      const record = ran.findLast(({ argv }) => isDeepStrictEqual(argv, argvOf(command)));
      const output = (outputs.get(command) ?? '').trim().slice(-KEPT_OUTPUT_CHARACTERS).toWellFormed();
      if (!record) return { command, outcome: 'not_run', exit_code: null, output };
      return { command, outcome: record.exitCode === 0 ? 'passed' : 'failed', exit_code: record.exitCode, output };
    });
    const failed = results.filter(({ outcome }) => outcome === 'failed');
    return { text: '', calls: [{ script: 'result', stdin: JSON.stringify({ results, failed }) }] };
  });
}

/** What a check writes is thrown away, so one that a crash cut off can safely go to the back of the queue. */
function progressOf(commands: string[], inOrder: string[]): { outputs: Map<string, string>; owed: string[] } {
  const owed = [...commands];
  const outputs = new Map<string, string>();
  for (const output of inOrder) {
    const command = owed.shift();
    if (command === undefined) break;
    if (output === `host: ${OUTCOME_UNKNOWN}\n`) owed.push(command);
    else outputs.set(command, output);
  }
  return { outputs, owed };
}

function commandsIn(item: Json): string[] {
  const given = Array.isArray(item) ? item : [item];
  return [
    ...new Set(
      given.map((entry) =>
        textOf(entry)
          .trim()
          .replace(/^host +/, ''),
      ),
    ),
  ].filter(Boolean);
}

/** Plain words go as they are, so that a prefix which the person has allowed covers them. */
function argvOf(command: string): string[] {
  return PLAIN_WORDS.test(command) ? command.split(/ +/) : ['bash', '-o', 'pipefail', '-c', command];
}

function outputsOf(store: Store, sessionId: string): string[] {
  return eventsAfter(store, sessionId, 0).flatMap((event) => {
    if (event.kind === 'tool_result') return event.output.stdout + event.output.stderr;
    return event.kind === 'tool_error' ? event.message : [];
  });
}
