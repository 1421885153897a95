import { InvalidArgumentError, type Command } from 'commander';
import { placeOfComment, type ReviewComment } from '../../../shared/comments.ts';
import { plural } from '../../../shared/format.ts';
import { addTextCommand, wholeNumber } from '../../tools/shell/program-arguments.ts';
import { followTree, takeUp } from './follow.ts';
import { INTERRUPTED_EXIT_CODE, withEngine, type Invocation } from './invocation.ts';
import { printAnswer, printProgress, printResult } from './terminal.ts';

interface Options {
  json?: boolean;
  old?: boolean;
  edit?: number;
  delete?: number;
}

/** The verbs of `changes` that are about review comments. */
export function addCommentVerbs(changes: Command, folder: () => string): void {
  const inSet = (name: string, act: (invocation: Invocation, id: string) => number | Promise<number>) =>
    withEngine(folder(), 'queue', async (invocation) => {
      const { engine, workspace } = invocation;
      return act(invocation, engine.read('changes.find', { workspace, name, paths: [] }).id);
    });

  addTextCommand(changes, 'comment')
    .description('draft a review comment on a line')
    .argument('<id>')
    .argument('<path:line>', 'from the top of the workspace, such as src/app.ts:12', pathAndLine)
    .argument('<text...>')
    .option('--old', 'the line is numbered as it was before the change')
    .action((name: string, { path: typed, line }: ReturnType<typeof pathAndLine>, words: string[], { old }: Options) =>
      inSet(name, async ({ engine, workspace }, id) => {
        const [path = typed] = engine.read('changes.find', { workspace, name, paths: [typed] }).paths ?? [];
        const side = old ? 'before' : 'after';
        printResult(
          `drafted comment ${await engine.invoke('comments.add', { id, path, side, line, text: words.join(' ') })}`,
        );
        printProgress(howToSend(id));
        return 0;
      }),
    );

  addTextCommand(changes, 'comments')
    .description('list the review comments with their answers, or edit or delete one')
    .argument('<id>')
    .argument('[text...]', 'for --edit')
    .option('--edit <comment>', 'give that draft this text', wholeNumber)
    .option('--delete <comment>', 'remove that comment', wholeNumber)
    .option('--json', 'print JSON')
    .action((name: string, words: string[], { edit, delete: removed, json }: Options, command: Command) => {
      if ((edit === undefined) !== (words.length === 0)) command.error('error: --edit and a text go together');
      return inSet(name, async ({ engine }, id) => {
        if (edit !== undefined) await engine.invoke('comments.edit', { id, commentId: edit, text: words.join(' ') });
        if (removed !== undefined) await engine.invoke('comments.delete', { id, commentId: removed });
        const comments = engine.read('comments.list', { id });
        printAnswer(json, comments, comments.map(describeComment).join('\n') || 'There are no comments.');
        if (!json && comments.some(({ status }) => status === 'draft')) printProgress(howToSend(id));
        return 0;
      });
    });

  changes
    .command('send <id>')
    .description('send the drafted comments, as one message for each agent, and print the answers')
    .action((name: string) => inSet(name, send));
}

async function send(invocation: Invocation, id: string): Promise<number> {
  const { engine, signal, handOver } = invocation;
  const sessionId = await takeUp(invocation, engine.read('changes.view', { id, paths: [] }).sessionId, {});
  const { rootId } = engine.read('sessions.status', { sessionId });
  const comments = () => engine.read('comments.list', { id });
  const drafts = new Set(comments().flatMap((comment) => (comment.status === 'draft' ? comment.id : [])));
  const batches = await engine.invoke('comments.send', { id });
  for (const batch of batches) printProgress(`Sent ${plural(batch.comments, 'comment')} to “${batch.title}”.`);
  // A conversation that is on screen shows its own answer as it streams.
  if (handOver && batches.every((batch) => batch.sessionId === invocation.shownId)) return 0;

  await followTree(invocation, rootId);
  if (signal.aborted) engine.driver.pause(rootId);
  const sent = comments().filter((comment) => drafts.has(comment.id));
  printResult(sent.map(describeComment).join('\n'));
  const unanswered = new Set(
    sent.flatMap(({ status, to }) => (status === 'answered' ? [] : (to?.sessionId ?? rootId))),
  );
  for (const agent of unanswered) printProgress(`Not answered. To go on: quarterdeck chat resume ${agent}`);
  return signal.aborted ? INTERRUPTED_EXIT_CODE : Number(unanswered.size > 0);
}

const howToSend = (id: string) => `To send the drafts: quarterdeck changes send ${id}`;

function pathAndLine(text: string): { path: string; line: number } {
  const [, path, line] = /^(.+):([1-9]\d{0,8})$/s.exec(text) ?? [];
  if (path === undefined) throw new InvalidArgumentError('Write it as PATH:LINE.');
  return { path, line: Number(line) };
}

function describeComment(comment: ReviewComment): string {
  const { id, status, isOutdated, quote, text, to, answer } = comment;
  const body = [`> ${quote.trim()}`, text, ...(answer === null ? [] : [`${to?.title ?? 'Answer'}: ${answer}`])];
  const heading = `${id}  ${placeOfComment(comment)}  ${status}${isOutdated ? ', outdated' : ''}`;
  return `${heading}\n${body.join('\n').replaceAll(/^/gm, '    ')}`;
}
