import { Command, type ParseOptionsResult } from 'commander';

const OPTION = /^--?[A-Za-z][\w-]*(?:=|$)/;

class TextCommand extends Command {
  override parseOptions(argv: string[]): ParseOptionsResult {
    const { operands, unknown } = super.parseOptions(argv);
    const end = unknown.includes('--') ? unknown.indexOf('--') : unknown.length;
    const option = unknown.slice(0, end).findIndex((word) => OPTION.test(word));
    if (option !== -1) return { operands, unknown: unknown.slice(option) };
    return { operands: [...operands, ...unknown.toSpliced(end, 1)], unknown: [] };
  }
}

/** A verb whose arguments are prose. Text that only begins with a dash, such as "- item", is not taken for an option. */
export function addTextCommand(parent: Command, name: string): Command {
  const command = new TextCommand(name).copyInheritedSettings(parent);
  parent.addCommand(command);
  return command;
}
