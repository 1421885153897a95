import { Command, type ParseOptionsResult } from 'commander';

/** Leaves its words as they were typed, `--` included, for a program that reads them itself. Only `-C DIR` is taken out. */
class Relay extends Command {
  override parseOptions(argv: string[]): ParseOptionsResult {
    const at = argv.findIndex((word) => word === '-C' || word === '--');
    if (argv[at] !== '-C' || this.options.length === 0) return { operands: argv, unknown: [] };
    super.parseOptions(argv.slice(at, at + 2));
    return this.parseOptions(argv.toSpliced(at, 2));
  }
}

export function addRelay(root: Command, name: string): Command {
  const relay = new Relay(name).copyInheritedSettings(root).argument('[verb...]');
  root.addCommand(relay);
  return relay;
}
