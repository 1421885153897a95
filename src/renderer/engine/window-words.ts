// The engine words a refusal once, for the terminal and for agents, who need its ids and the command to type next.
// A person at the window sees neither ids nor commands anywhere else, and has a control for each of these commands.

const COMMAND = String.raw`quarterdeck (?:workflow|chat|changes) [^\n]*`;
const SENTENCE_START = String.raw`(?<=^|[.?] )`;
/** As a word of its own, so that a path, a branch or a reference that holds one stays whole. */
const ID = /(?<=^|\s)(run|s|step)-[\da-f]{12}(?=$|[.,:]?(?:\s|$))/g;
const NOUNS: Record<string, string> = { run: 'run', s: 'session', step: 'step' };

const STATES: Record<string, string> = {
  awaiting_review: 'waiting for its review',
  awaiting_manager: 'at a checkpoint',
  running_round: 'running',
  budget_exhausted: 'out of budget',
};

/** In order: an earlier one takes what a later one would only cut short. */
const REWORDINGS: [RegExp, string][] = [
  [
    /^There is no (session or run|session|run|leader) (?:run|s)-[\da-f]{12}\..*/,
    'That $1 is gone. It may have been deleted.',
  ],
  [/^There is no open (\w+) \S+\. It may/, 'That $1 is closed. It may'],
  [/^Nothing changed: revision \d+ is not open\..*/s, 'Nothing changed: the run has moved on from that checkpoint.'],
  [new RegExp(`${SENTENCE_START}(To [^.,:]+): quarterdeck workflow fork .*`), '$1, fork the run.'],
  [new RegExp(`${SENTENCE_START}(To [^.,:]+): quarterdeck workflow pick .*`), '$1, open the run’s Attempts.'],
  [new RegExp(`${SENTENCE_START}(?:To [^.,:]+|A person can[^.,:]*): ${COMMAND}`, 'g'), ''],
  [new RegExp(String.raw`(?:,? or (?:with|at a terminal))?:(?:\s${COMMAND})+`, 'g'), '.'],
  [/ "(?:quarterdeck|workflow|chat|changes|task) [^"]+" (?:lists|shows|names) [^.]+\./g, ''],
  [/(?<=managing run-[\da-f]{12}) \([^)]+\)/, ''],
  [/^\w+\.\w+ was refused:\n✖ Too small: expected string .*\n.*?(\w+)$/, 'The $1 is empty. Fill it in.'],
  [/^\w+\.\w+ was refused:\n✖ (.*?)\.?\n +→ at .*?(\w+)(?:\n[^]*)?$/, 'Check the $2. $1.'],
  [/, or stop it with "chat cancel [^"]+"/, ', or stop it'],
];

function withoutCommands(message: string): string {
  return REWORDINGS.reduce((text, [pattern, words]) => text.replace(pattern, words), message)
    .replaceAll(/(?<=\bis )[a-z]+_[a-z]+/g, (state) => STATES[state] ?? state)
    .trimEnd();
}

/** The sessions and runs that the window would name in this message. */
export function idsIn(message: string): string[] {
  return [...new Set(withoutCommands(message).match(ID))];
}

/** `names` has what to call each id. One that it lacks is called by its kind. */
export function inWindowWords(message: string, names = new Map<string, string | undefined>()): string {
  return withoutCommands(message).replaceAll(ID, (id, kind: string, at: number, text: string) => {
    const before = text.slice(0, at);
    // A command that only the terminal has must still work when it is pasted.
    if (/quarterdeck [a-z][^\n"]*$/.test(before)) return id;
    const name = names.get(id) ?? `that ${NOUNS[kind]}`;
    return /(?:^|[.?]\s)$/.test(before) ? name.charAt(0).toUpperCase() + name.slice(1) : name;
  });
}
