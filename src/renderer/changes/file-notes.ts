import type { FileDiff } from '../../shared/changes.ts';

const OWNER_EXECUTES = 0o100;

function modeNote({ from, to }: { from: number; to: number }): string {
  const modes = [from, to].map((mode) => (mode & 0o7777).toString(8)).join(' to ');
  if ((from & OWNER_EXECUTES) === (to & OWNER_EXECUTES)) return `Its mode goes from ${modes}.`;
  return `${to & OWNER_EXECUTES ? 'It becomes' : 'It is no longer'} executable (${modes}).`;
}

function contentNote({ status, before, after, withheld }: FileDiff): string | null {
  if (withheld) return withheld;
  if (!before && !after && status !== 'modified') return 'The file is empty.';
  if (before === after) return 'Its content stays the same.';
  const isSameText = before?.replaceAll('\r\n', '\n') === after?.replaceAll('\r\n', '\n');
  return isSameText ? 'Only its line ends change.' : null;
}

/** What the lines of a diff cannot say. */
export function fileNotes(file: FileDiff): string[] {
  const link = file.kind === 'link' ? 'A symbolic link. The text is where it leads.' : null;
  return [link, file.mode && modeNote(file.mode), contentNote(file)].filter((note) => note !== null);
}

/** Files that do something once they are in the folder, with nobody running them. In any folder and any letter case. */
const POWERS: [RegExp, string][] = [
  [
    /(?:^|\/)\.(?:quarterdeck|clarvis)(?:$|\/(?!workflows\/))/i,
    "This is Quarterdeck's configuration. Applying it trusts nothing: what it allows is withheld until you trust it.",
  ],
  [
    /^\.(?:quarterdeck|clarvis)\/workflows\//i,
    'Once applied, this is a workflow of this workspace, and hides any global or built-in one of its name.',
  ],
  [/(?:^|\/)\.agents\/skills(?:$|\/)/i, 'Once applied, this is part of a skill that agents here may follow.'],
  [/(?:^|\/)(?:AGENTS|CLAUDE)\.md$/i, 'Once applied, this instructs every agent that works here.'],
  [
    /(?:^|\/)(?:\.(?:husky|githooks|vscode|devcontainer|claude|codex|cursor|github\/workflows)(?:$|\/)|\.(?:mcp\.json|envrc|gitlab-ci\.yml|pre-commit-config\.yaml)$)/i,
    'Git, your editor, your CI or another agent may run what this says, outside any sandbox.',
  ],
];

export function powerOf(path: string): string | undefined {
  return POWERS.find(([pattern]) => pattern.test(path))?.[1];
}
