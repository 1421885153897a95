import { VERSION } from '../../platform/config/version.ts';
import { loadQuickly } from '../../platform/config/quick-loading.ts';
import { printDirectly } from './direct-output.ts';

const words = process.argv.slice(2);

/** A guess is enough, as it only chooses among the kept code. */
function commandName(): string {
  if (words.includes('--help')) return 'help';
  return words.find((word, at) => /^(?:-p|[a-z]{2,12})$/.test(word) && words[at - 1] !== '-C') ?? 'other';
}

// Scripts and installers ask this, and it needs none of the commands.
if (words[0] === '--version') {
  printDirectly('quarterdeck', `${VERSION}\n`);
} else {
  loadQuickly(commandName());
  // Node would call it a success if a command were left waiting for something that can never happen.
  const fail = () => (process.exitCode = 1);
  process.once('beforeExit', fail);
  void import('./run.ts').then(({ run }) => run()).finally(() => process.off('beforeExit', fail));
}
