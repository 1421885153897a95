import { dialog, type BrowserWindow, type MessageBoxOptions } from 'electron';
import { describeBackup } from '../../shared/storage.ts';
import { latestBackup, restoreBackup } from '../storage/restore.ts';
import { setAside, setAsideFolder } from '../store/set-aside.ts';
import { UnusableDatabase } from '../store/unusable.ts';

const [QUIT, AFRESH, RESTORE] = ['Quit', 'Set it aside and start afresh', 'Restore the backup'];
const HEADINGS: Record<UnusableDatabase['kind'], string> = {
  newer: 'Your data is from a newer Quarterdeck',
  foreign: 'Another program’s file is in the place of your data',
  damaged: 'Quarterdeck’s database is damaged',
};

/** Calls `start`, and offers a way on while the database cannot be used. Undefined if the person quits. */
export async function withRecovery<Started>(
  window: BrowserWindow,
  file: string,
  start: () => Started,
): Promise<Started | undefined> {
  for (;;) {
    try {
      return start();
    } catch (error) {
      if (!(error instanceof UnusableDatabase)) throw error;
      if (!(await recover(window, file, error))) return undefined;
    }
  }
}

/** On Linux the answer is heard only when something else wakes the event loop, and before the start nothing does. */
function ask(window: BrowserWindow, question: MessageBoxOptions) {
  const waking = setInterval(() => {}, 100);
  return dialog.showMessageBox(window, question).finally(() => clearInterval(waking));
}

async function recover(window: BrowserWindow, file: string, { kind, finding }: UnusableDatabase): Promise<boolean> {
  const backup = latestBackup(file);
  const buttons = backup ? [QUIT, AFRESH, RESTORE] : [QUIT, AFRESH];
  const { response } = await ask(window, {
    type: 'error',
    title: 'Quarterdeck',
    message: HEADINGS[kind],
    detail: [
      finding,
      backup
        ? `The latest backup is from ${describeBackup(backup)}.`
        : 'There is no backup that this version can read.',
      `If you go on, the file moves to ${setAsideFolder(file)}. Nothing is deleted, and your settings, keys and own files stay as they are.`,
    ].join('\n\n'),
    buttons,
    defaultId: 0,
    cancelId: 0,
  });
  if (buttons[response] === AFRESH) setAside(file);
  else if (buttons[response] === RESTORE && backup) restoreBackup(file, backup);
  else return false;
  return true;
}
