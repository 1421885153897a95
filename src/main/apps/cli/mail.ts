import { join } from 'node:path';
import { messageOf } from '../../../shared/errors.ts';
import { inert } from '../../../shared/unseen.ts';
import { homeFolder } from '../../platform/config/home.ts';
import { mailFailure, runMailCommand } from '../../tools/mail/command.ts';
import type { Outcome } from '../../tools/shell/program.ts';
import { DATABASE_NAME, isBusy, Store } from '../../platform/database/store.ts';
import { printDirectly } from './direct-output.ts';

/** `fleet-mail`, and `quarterdeck mail`. It opens the database and no engine. */
export function mailCommand(argv: string[]): void {
  const { stdout, stderr, exitCode } = outcomeOf(argv);
  process.exitCode = exitCode;
  if (stdout) printDirectly('fleet-mail', stdout);
  if (stderr) console.error('%s', inert(stderr.trimEnd()));
}

function outcomeOf(argv: string[]): Outcome {
  const environment = process.env;
  let store: Store | undefined;
  const openStore = () => (store ??= new Store(join(homeFolder(environment), DATABASE_NAME)));
  try {
    return runMailCommand(argv, { environment }, openStore);
  } catch (error) {
    return mailFailure(isBusy(error) ? 'mail lock timeout' : messageOf(error));
  } finally {
    store?.close();
  }
}
