/** A skill that the person can call as `/name`. */
export interface SkillView {
  name: string;
  description: string;
}

/** When each kind of thing reaches the agent, in the order of showing. */
const GIVEN_WHEN = {
  always: 'In every call',
  nested: 'When it works in that folder',
  skill: 'When it reads the skill, or you call it',
  server: 'MCP servers',
} as const;

export interface Given {
  when: keyof typeof GIVEN_WHEN;
  what: string;
  /** From the workspace, if it lies there. Empty for what no one file holds. */
  file: string;
  bytes: number | null;
}

/** What a session, a run's leaders or a new session are given. */
export interface ContextView {
  given: Given[];
  leftOut: { file: string; reason: string }[];
}

const SKILL_CALL = /^\/([\p{L}\p{N}][\p{L}\p{N}._-]*)(?:\s+(.*))?$/su;

/** The skill that a message calls, with the words after its name. */
export function skillCalled<Skill extends SkillView>(text: string, skills: readonly Skill[]) {
  const [, name, words = ''] = SKILL_CALL.exec(text) ?? [];
  const skill = skills.find((one) => one.name === name?.normalize().toLowerCase());
  return skill && { skill, words: words.trim() };
}

export function groupsOf({ given }: ContextView): { title: string; bytes: number; rows: Given[] }[] {
  return Object.entries(GIVEN_WHEN).flatMap(([when, title]) => {
    const rows = given.filter((row) => row.when === when);
    return rows.length > 0 ? { title, rows, bytes: rows.reduce((sum, { bytes }) => sum + (bytes ?? 0), 0) } : [];
  });
}
