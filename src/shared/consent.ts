import { plural } from './format.ts';
import type { PortableCause, ShellChoice } from './needs.ts';
import { spellOutLines } from './unseen.ts';

// The words of the consent to the real shell, which the window and the terminal share.

export interface Consent {
  /** What an agent that may run programs has in this workspace. */
  shell: ShellChoice;
  /** The person has said yes or no before, so they are not asked unprompted. */
  wasAsked: boolean;
}

export interface ConsentTerms {
  /** The secret-looking files that git holds. */
  secretFiles: { path: string; place: 'tracked' | 'history' | 'stash' }[];
  /** The settings give every command the network. */
  hasNetwork: boolean;
}

const MAX_NAMED_FILES = 20;
const PLACES = { tracked: 'tracked', history: 'in history', stash: 'in a stash' };

export const CONSENT_QUESTION = 'Allow the real shell in this workspace?';
export const CONSENT_PURPOSE =
  'Agents get your real bash and toolchains, in a sandbox, and stop asking before each command.';

/** Whether only the person's consent is missing. */
export function canConsent({ shell }: Consent): boolean {
  return shell.kind === 'portable' && shell.cause === 'consent';
}

export function describeTerms({ hasNetwork }: ConsentTerms): Record<string, string> {
  return {
    Run: "Any program on this machine, the repository's own code, and code that an agent writes.",
    Read:
      'This repository with all of its git history and stashes, and your installed tools. What a program prints goes to the ' +
      'model. Your other files and your keys stay hidden, and so does a secret-looking file that git never held, such as an ignored .env.',
    Write: 'Only a private copy. Your files change when you apply, and not before. No agent can commit.',
    Network: hasNetwork
      ? 'Every program has it, because shell.allow_network is on. It can send what it reads anywhere.'
      : 'None. A command that needs it still asks.',
  };
}

/** A sentence, and the lines of a list that may be empty. */
export function describeSecretFiles({ secretFiles }: ConsentTerms): { sentence: string; lines: string[] } {
  if (secretFiles.length === 0) return { sentence: 'Git holds no file here that looks like a secret.', lines: [] };
  const lines = secretFiles
    .slice(0, MAX_NAMED_FILES)
    .map(({ path, place }) => `${spellOutLines(path).replaceAll('\n', '\\n')} (${PLACES[place]})`);
  const more = secretFiles.length - lines.length;
  return {
    sentence:
      `Git holds ${plural(secretFiles.length, 'secret-looking file')}, which programs will be able to read. ` +
      'The values are masked in what a model is shown, but a program could print them in another form.',
    lines: more > 0 ? [...lines, `and ${plural(more, 'other')}`] : lines,
  };
}

const WHY_PORTABLE: Record<PortableCause, string> = {
  profile: 'this agent may run no programs',
  rules: 'this agent may run only certain commands',
  settings: 'shell.real_shell is "never" in the settings',
  consent: 'the real shell has not been allowed in this workspace',
  sandbox: 'no sandbox works here',
};

export function describeShell(shell: ShellChoice): string {
  if (shell.kind === 'real') return 'Scripts run in your real bash, in the sandbox.';
  return `Scripts run in the portable shell, because ${WHY_PORTABLE[shell.cause]}. ${shell.fault ?? ''}`.trimEnd();
}
