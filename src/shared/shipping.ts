import { z } from 'zod';
import { seenSchema, shownPath, type Seen } from './changes.ts';
import { listFiles, plural } from './format.ts';

/** GitHub takes no longer a title or body. */
export const MAX_PULL_TITLE_CHARACTERS = 256;
const MAX_MESSAGE_CHARACTERS = 65_536;

const name = z.string().trim().min(1).max(256);
const text = (most: number) => z.string().trim().max(most).optional();

/** What the person may choose about a commit and its pull request. Whatever is left out gets its default. */
export const shippingChoicesSchema = z.object({
  branch: name.optional(),
  /** With it, a plan is refused if any of the set's files is not as it was shown. */
  seen: seenSchema.optional(),
  /** Where the work cannot be parted from the person's uncommitted edits to a file, the commit takes those too. */
  withEdits: z.boolean().default(false),
  /** Without it, nothing is pushed. `remote` is pushed to, and `into` has the `base` branch. */
  pullRequest: z.object({ remote: name, into: name, base: name }).partial().optional(),
});
export type ShippingChoices = z.input<typeof shippingChoicesSchema>;

export const shippingOrderSchema = shippingChoicesSchema.extend({
  /** That of the plan which the person was shown. Nothing is done if the plan has changed. */
  stamp: z.string(),
  message: text(MAX_MESSAGE_CHARACTERS),
  title: text(MAX_PULL_TITLE_CHARACTERS),
  body: text(MAX_MESSAGE_CHARACTERS),
  isDraft: z.boolean().default(false),
  /** The person is at this process's terminal, so git and ssh may ask for a password there. */
  canPrompt: z.boolean().default(false),
});

interface CommitPlan {
  isNewBranch: boolean;
  /** What it goes on top of, such as "main (1a2b3c4)". It is null for a repository's first commit. */
  parent: string | null;
  files: string[];
  author: string;
  isSigned: boolean;
  message: string;
}

export interface PullRequestPlan {
  remotes: string[];
  remote: string;
  /** It never holds a login. */
  url: string;
  into: string;
  base: string;
  usesGh: boolean;
  /** False for a remote that is a folder, where no pull request can be opened. */
  hasSite: boolean;
  title: string;
  body: string;
}

export interface ShippingPlan {
  branch: string;
  /** Null when the branch already has all of the work. */
  commit: CommitPlan | null;
  pullRequest: PullRequestPlan | null;
  /** How the work's checks stand, in a sentence. */
  checks: string;
  /** The files in which the work cannot be parted from uncommitted edits. */
  entangled: string[];
  /** Why it cannot go ahead as chosen, with the remedy. */
  obstacle: string | null;
  /** The person must agree to these. */
  warnings: string[];
  notes: string[];
  /** The set whose apply must be undone for the commit to have all of the work. */
  appliedIn: string | null;
  /** The conversation, where this is one step of it and later ones are left out. */
  wholeIn: string | null;
  stamp: string;
  /** What to give as `seen` from here on, since planning merges the folder's edits into the staged files. */
  seen?: Seen;
}

/** Where a conversation's work has got to in git. */
export interface Shipment {
  branch: string;
  commit: string;
  at: number;
  /** The staged work is not what was committed. */
  hasChanged: boolean;
  /** Later work went to the person's folder, and is not in the commit. */
  lacksApplied: boolean;
  /** The remote that has this commit. */
  pushedTo: string | null;
  /** The pull request's address, or else that of the page which opens one. */
  url: string | null;
  isOpened: boolean;
}

export interface Shipped extends Shipment {
  /** What was done, a sentence for each step. */
  done: string[];
  /** Why it stopped after the commit or the push. Trying again takes up the rest. */
  failure: string | null;
}

/** What will happen, by name, as the terminal and the window both show it. */
export function factsOf({ branch, commit, pullRequest, checks }: ShippingPlan): Record<string, string> {
  const start = commit?.parent ? `from ${commit.parent}` : 'as the first commit';
  return {
    Commit: commit
      ? `${plural(commit.files.length, 'file')} on ${commit.isNewBranch ? `the new branch ${branch}, ${start}` : `${branch}, as a further commit`}`
      : `None, since ${branch} has all of the work`,
    ...(commit && { Files: listFiles(commit.files.map(shownPath)) }),
    Checks: checks,
    ...(commit && { Author: `${commit.author}${commit.isSigned ? ', signed' : ''}` }),
    ...(pullRequest && {
      Push: `${branch} to ${pullRequest.remote} (${pullRequest.url})`,
      'Pull request': pullRequest.hasSite
        ? `Into ${pullRequest.base} of ${pullRequest.into}, ${pullRequest.usesGh ? 'opened with gh' : 'which you open in your browser'}`
        : `None, since ${pullRequest.into} is a folder`,
    }),
  };
}

export function describeShipment({ branch, commit, hasChanged, lacksApplied, pushedTo }: Shipment): string {
  const pushed = pushedTo ? ` and pushed to ${pushedTo}` : '';
  return [
    `Committed on ${branch} as ${commit.slice(0, 7)}${pushed}.`,
    hasChanged && 'The work has changed since.',
    lacksApplied && 'The commit lacks work that you have applied since. To add that, undo the apply first.',
  ]
    .filter(Boolean)
    .join(' ');
}
