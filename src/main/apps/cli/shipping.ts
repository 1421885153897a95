import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { shellWord } from '../../../shared/format.ts';
import { describeShipment, factsOf, type Shipment, type ShippingPlan } from '../../../shared/shipping.ts';
import { withEngine, type Invocation } from './invocation.ts';
import { ask, hasTerminal, isInSeat, isYes, printAnswer, printProgress, whyNoTerminal } from './terminal.ts';

type Options = Partial<
  Record<'branch' | 'message' | 'title' | 'body' | 'remote' | 'into' | 'base', string> &
    Record<'withEdits' | 'draft' | 'yes' | 'dryRun' | 'json', boolean>
>;
type Texts = Pick<Options, 'message' | 'title' | 'body'>;

export function addShippingVerbs(changes: Command, folder: () => string): void {
  const verb = (name: 'commit' | 'pr', description: string) =>
    changes
      .command(`${name} <id>`)
      .description(description)
      .option('-b, --branch <name>', 'a new branch, or one that Quarterdeck made')
      .option('-m, --message <text>', "the commit's message; without it, one is drafted from the work")
      .option('--with-edits', 'include your uncommitted edits to files where the work cannot be parted from them')
      .option('-y, --yes', 'do not ask')
      .option('--dry-run', 'only show what would happen')
      .option('--json', 'print JSON')
      .action((id: string, options: Options) =>
        withEngine(folder(), 'refuse', (invocation) => ship(invocation, name, id, options)),
      );
  verb('commit', 'commit the changes on a branch of their own, and leave your folder as it is');
  verb('pr', 'commit what the branch lacks, push it, and open a pull request')
    .option('--title <text>', "the pull request's title")
    .option('--body <text>', 'its body')
    .option('--draft', 'open it as a draft')
    .option('--remote <name>', 'the remote to push to')
    .option('--into <name>', 'the remote whose repository gets the pull request')
    .option('--base <branch>', 'the branch that it asks to join');
}

function howToInclude({ appliedIn, wholeIn }: ShippingPlan, verb: string): string[] {
  return [
    ...(appliedIn ? [`To undo the apply: quarterdeck changes undo ${appliedIn}`] : []),
    ...(wholeIn ? [`To take the conversation's later work too: quarterdeck changes ${verb} ${wholeIn}`] : []),
  ];
}

async function ship({ engine, workspace, signal }: Invocation, verb: string, name: string, options: Options) {
  const { branch, withEdits, remote, into, base, json, yes } = options;
  if (isInSeat())
    throw new Refusal(`Nothing was done: ${whyNoTerminal()}. Do it in the window or at your own terminal.`);
  const { id } = engine.read('changes.find', { workspace, name, paths: [] });
  const choices = { id, branch, withEdits, pullRequest: verb === 'pr' ? { remote, into, base } : undefined };
  const plan = await engine.invoke('shipping.plan', choices);
  const { commit, pullRequest, obstacle, stamp } = plan;
  if (obstacle) {
    const ways = [
      ...howToInclude(plan, verb),
      plan.entangled.length > 0 && !withEdits ? 'To include your edits, add --with-edits.' : '',
      engine.read('changes.conflicts', { id }).length > 0
        ? `To see the conflicts: quarterdeck changes conflicts ${id}`
        : '',
    ].filter(Boolean);
    if (commit && ways.length === 0) ways.push('To choose the branch, add --branch NAME.');
    throw new Refusal([obstacle, ...ways].join('\n'));
  }
  let texts: Texts = {
    message: commit ? (options.message ?? commit.message) : undefined,
    title: pullRequest?.hasSite ? (options.title ?? options.message?.split('\n')[0] ?? pullRequest.title) : undefined,
    body: pullRequest?.hasSite ? (options.body ?? pullRequest.body) : undefined,
  };
  if (options.dryRun) {
    printAnswer(json, plan, [describe(plan, texts), ...howToInclude(plan, verb)].join('\n'));
    return 0;
  }

  printProgress([describe(plan, texts), ...howToInclude(plan, verb)].join('\n'));
  const needsConsent = pullRequest !== null || plan.warnings.length > 0;
  if (needsConsent && !yes && !hasTerminal()) throw new Refusal(`Nothing was done, as ${whyNoTerminal()}. Add --yes.`);
  const isAsked = !yes && hasTerminal() && (needsConsent || (options.message === undefined && !json));
  let edits: string | undefined;
  while (isAsked) {
    const answer = await ask(
      `${pullRequest?.hasSite ? 'Push and open the pull request' : pullRequest ? 'Push' : 'Commit'}? [y/N, or e to edit] `,
      signal,
    );
    if (isYes(answer ?? '')) break;
    if (!/^e(?:dit)?$/i.test(answer ?? '')) {
      printProgress(`Nothing was done.${edits ? ` What you wrote is in ${edits}.` : ''}`);
      return 1;
    }
    texts = edited(texts, (edits ??= mkdtempSync(join(tmpdir(), 'quarterdeck-message-'))));
    printProgress(describe(plan, texts));
  }

  // What is typed next may be a password, which is for git to read.
  if (isAsked) process.stdin.pause();
  const order = { ...choices, ...texts, stamp, isDraft: options.draft, canPrompt: hasTerminal() };
  let isFinished = false;
  const stop = () => void engine.invoke('shipping.stop', { id }).catch(() => {});
  signal.addEventListener('abort', stop);
  try {
    const shipped = await engine.invoke('shipping.ship', order);
    printAnswer(json, shipped, [...shipped.done, ...addressOf(shipped)].join('\n'));
    const next = `quarterdeck changes pr ${id} --branch ${shellWord(shipped.branch)}`;
    if (shipped.failure) printProgress(`${shipped.failure}\nTo do the rest: ${next}`);
    else if (!pullRequest && !json) printProgress(`The changes stay staged. To push them as a pull request: ${next}`);
    else if (pullRequest?.hasSite && !shipped.url)
      printProgress(`Open the pull request on the site of ${pullRequest.into}.`);
    isFinished = !shipped.failure;
    return isFinished ? 0 : 1;
  } finally {
    signal.removeEventListener('abort', stop);
    if (edits && isFinished) rmSync(edits, { recursive: true });
    else if (edits) printProgress(`What you wrote is in ${edits}.`);
  }
}

function addressOf({ url, isOpened }: Shipment): string[] {
  return url ? [`${isOpened ? 'Pull request' : 'To open the pull request'}: ${url}`] : [];
}

export function shipmentLines(shipment: Shipment | null): string[] {
  return shipment ? [describeShipment(shipment), ...addressOf(shipment)] : [];
}

function describe(plan: ShippingPlan, { message, title, body }: Texts): string {
  const facts = Object.entries(factsOf(plan)).map(([name, text]) => `${name}: ${text}`);
  const texts = Object.entries({ Message: message, Title: title, Body: body }).flatMap(([name, text]) =>
    text === undefined ? [] : `${name}:\n${text.replaceAll(/^(?=.)/gm, '    ')}`,
  );
  const remarks = [...plan.notes, ...plan.warnings.map((warning) => `Warning: ${warning}`)];
  return [facts.join('\n'), ...texts, remarks.join('\n')].filter(Boolean).join('\n\n');
}

/** Opens each text in the editor that git uses. A pull request's first line is its title. */
function edited({ message, title, body }: Texts, folder: string): Texts {
  const editor = spawnSync('git', ['var', 'GIT_EDITOR'], { cwd: folder, encoding: 'utf8' }).stdout.trim() || 'vi';
  const edit = (name: string, text: string) => {
    writeFileSync(join(folder, name), `${text}\n`);
    spawnSync(`${editor} ${name}`, { cwd: folder, shell: true, stdio: 'inherit' });
    return new TextDecoder()
      .decode(readFileSync(join(folder, name)))
      .replaceAll('\r\n', '\n')
      .trim();
  };
  const texts = { message: message === undefined ? undefined : edit('COMMIT_EDITMSG', message) };
  if (title === undefined) return texts;
  const [first, ...rest] = edit('PULL_REQUEST.md', `${title}\n\n${body}`).split('\n');
  return { ...texts, title: first, body: rest.join('\n').trim() };
}
