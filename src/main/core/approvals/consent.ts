import type { Settings } from '../../platform/config/settings.ts';
import { countRow, idRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';

// The one consent to the real shell. It is a standing approval of the workspace, and it covers all that runs offline.

const REAL_SHELL = 'real shell';
const LABEL = 'The real shell: any program, in the sandbox';
/** How the subject of an approval begins if the consent covers it. */
export const OFFLINE_COMMAND = 'host offline ';

/** Whether programs may run in the sandbox without asking, and see the tracked files that look like secrets. */
export function hasConsent(store: Store, workspace: string, { commands }: Settings): boolean {
  if (commands.realShell !== 'ask') return commands.realShell === 'always';
  const sql = 'SELECT count(*) AS count FROM standing_approvals WHERE workspace = ? AND subject = ?';
  return store.one(countRow, sql, workspace, REAL_SHELL) > 0;
}

export function giveConsent(store: Store, workspace: string): void {
  store.transaction(() => {
    store.run(
      `INSERT OR IGNORE INTO standing_approvals (workspace, subject, label, created_at)
       VALUES (:workspace, :subject, :label, :now)`,
      { workspace, subject: REAL_SHELL, label: LABEL, now: Date.now() },
    );
    allowWaitingCommands(store, workspace);
    noteConsentAsked(store, workspace);
  });
}

/** Call this after a change of the settings, which can stand for the consent in any workspace. */
export function allowConsentedCommands(store: Store, settingsOf: (workspace: string) => Settings): void {
  const sql = `SELECT DISTINCT workspace AS id FROM needs INDEXED BY needs_open
     WHERE closed_at IS NULL AND kind = 'approval' AND instr(subject, ?) = 1`;
  for (const workspace of store.all(idRow, sql, OFFLINE_COMMAND))
    if (hasConsent(store, workspace, settingsOf(workspace))) allowWaitingCommands(store, workspace);
}

/** The offline commands that are waiting for an approval go ahead. */
function allowWaitingCommands(store: Store, workspace: string): void {
  store.run(
    `UPDATE needs INDEXED BY needs_open SET answer = 'once', closed_at = :now
     WHERE closed_at IS NULL AND workspace = :workspace AND kind = 'approval' AND instr(subject, :start) = 1`,
    { workspace, start: OFFLINE_COMMAND, now: Date.now() },
  );
}

/** The person has answered, either way, so opening the workspace does not ask again, even after they revoke it. */
export function noteConsentAsked(store: Store, workspace: string): void {
  store.run('INSERT OR IGNORE INTO consents_asked (workspace) VALUES (?)', workspace);
}

export function wasConsentAsked(store: Store, workspace: string): boolean {
  return store.get(idRow, 'SELECT workspace AS id FROM consents_asked WHERE workspace = ?', workspace) !== undefined;
}
