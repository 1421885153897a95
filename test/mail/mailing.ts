import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { runMailCommand } from '../../src/main/tools/mail/command.ts';
import { DATABASE_NAME, Store } from '../../src/main/platform/database/store.ts';
import { withDatabase } from '../support/database.ts';
import { makeFolder } from '../support/folders.ts';

export const LEAD = 'app-project-lead';
export const UP = `--from worker:a --to ${LEAD}`;

/** A home with no database yet. A `line` is split at its spaces, and `more` is added to it word for word. */
export function mailWorld() {
  const home = makeFolder(onTestFinished);
  const fleet = join(home, '.pi-fleet');
  const environment = { HOME: home, QUARTERDECK_HOME: home };
  let opened;
  onTestFinished(() => opened?.close());
  const store = () => (opened ??= new Store(withDatabase(join(home, DATABASE_NAME))));

  function withVariables(variables, identity) {
    const defaults = { environment: { ...environment, ...variables }, identity };
    const run = (line, ...more) => runMailCommand([...line.split(' '), ...more], defaults, store);
    function json(line, ...more) {
      const { stdout, stderr, exitCode } = run(`${line} --json`, ...more);
      if (exitCode !== 0) throw new Error(stderr);
      return JSON.parse(stdout);
    }
    const inbox = (...flags) => json(`inbox --mailbox ${LEAD}`, ...flags);
    const send = (line, ...more) => json(`send ${line}`, ...more).message;
    return { run, json, inbox, send, ids: (...flags) => inbox(...flags).map(({ id }) => id) };
  }
  return { home, fleet, environment, store, withVariables, ...withVariables({}) };
}

export function refusal(message) {
  return { stdout: '', stderr: `fleet-mail: ${message}\n`, exitCode: 1 };
}

/** A message as pi-fleet stores it. */
export function stored(id, changes = {}) {
  const ts = '2020-01-01T00:00:00.000Z';
  return { id, from: 'worker:a', to: LEAD, type: 'done', body: `Café ${id}`, ts, acked: false, ...changes };
}

export function inboxFile(messages, mailbox = LEAD) {
  return { [`mail/${mailbox}/inbox.json`]: `${JSON.stringify({ version: 1, messages }, null, 2)}\n` };
}
