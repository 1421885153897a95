export interface Suggestion {
  /** The whole line that choosing it gives. */
  line: string;
  detail: string;
}

export interface SlashCommand {
  name: string;
  detail: string;
  /** Present when it takes one of a list of values. */
  options?: { value: string; detail: string }[];
  /** A skill has none: its line is sent as a message. */
  run?: (value: string) => void;
}

export type Reading =
  | { kind: 'message' }
  | { kind: 'command'; command: SlashCommand; value: string }
  | { kind: 'incomplete'; line: string }
  | { kind: 'mistake'; message: string };

/** A path such as /usr/bin does not match, and stays a message. */
const SLASH_LINE = /^\/([\p{L}\p{N}][\p{L}\p{N}._-]*|)(?:(\s+)(.*))?$/su;

export function readLine(text: string, commands: SlashCommand[]): Reading {
  const [, name, , rest = ''] = SLASH_LINE.exec(text) ?? [];
  if (name === undefined) return { kind: 'message' };
  const command = commands.find((candidate) => candidate.name === name.toLowerCase());
  // A file's name, such as /notes.md, stays a message too.
  if (command ? !command.run : name.includes('.')) return { kind: 'message' };
  if (!command) {
    const known = commands.map((candidate) => `/${candidate.name}`).join(', ');
    return {
      kind: 'mistake',
      message: `There is no /${name}. Use ${known}, or start with a space to send it as a message.`,
    };
  }
  const typed = rest.trim();
  if (!command.options) {
    if (typed) return { kind: 'mistake', message: `/${command.name} takes nothing after it. Send it alone.` };
    return { kind: 'command', command, value: '' };
  }
  if (command.options.length === 0) return { kind: 'mistake', message: `No ${command.name} is set up. Add one first.` };
  if (!typed) return { kind: 'incomplete', line: `/${command.name} ` };
  const option = command.options.find(({ value }) => value.toLowerCase() === typed.toLowerCase());
  if (option) return { kind: 'command', command, value: option.value };
  const values = command.options.map(({ value }) => value).join(', ');
  return { kind: 'mistake', message: `There is no ${command.name} "${typed}". Choose one of: ${values}.` };
}

/** An exact match comes first, so that Enter never picks a longer name over the one that was typed. */
export function suggestionsFor(text: string, commands: SlashCommand[]): Suggestion[] {
  const [, name, space, rest = ''] = SLASH_LINE.exec(text.toLowerCase()) ?? [];
  if (name === undefined) return [];
  if (!space) {
    return commands
      .filter((command) => command.name.startsWith(name))
      .toSorted((first, second) => Number(second.name === name) - Number(first.name === name))
      .map((command) => ({ line: `/${command.name}`, detail: command.detail }));
  }
  const typed = rest.trim();
  const isExact = (value: string) => Number(value.toLowerCase() === typed);
  return (commands.find((command) => command.name === name)?.options ?? [])
    .filter(({ value }) => value.toLowerCase().includes(typed))
    .toSorted((first, second) => isExact(second.value) - isExact(first.value))
    .map(({ value, detail }) => ({ line: `/${name} ${value}`, detail }));
}
