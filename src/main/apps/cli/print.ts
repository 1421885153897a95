import { scriptOf, shownWords } from '../../../shared/conversation.ts';
import { Refusal } from '../../../shared/errors.ts';
import { formatSpend } from '../../../shared/format.ts';
import { attach } from '../../../shared/images.ts';
import { describeCard, type SessionEvent } from '../../../shared/sessions.ts';
import { MEBIBYTE } from '../../core/files/limits.ts';
import { printStagedNotice } from './changes.ts';
import { chosenSession, followTree, stopTurn, takeUp, type Choices } from './follow.ts';
import { attachFiles } from './images.ts';
import { eventReader, INTERRUPTED_EXIT_CODE, printConfigurationNotices, type Invocation } from './invocation.ts';
import { introduceShell } from './needs.ts';
import { hasTerminal, pipedInput, printProgress, printResult, readStandardInput } from './terminal.ts';
import { isOwnNote } from './transcript.ts';

/** About 250,000 tokens, which is more than most models can read. */
const MAX_PIPED_BYTES = MEBIBYTE;

/** As the prompt, it stands for the standard input. */
export const FROM_INPUT = '-';

/** One headless turn. The reply goes to stdout, and what led to it to stderr. */
export async function printCommand(
  invocation: Invocation,
  prompt: string,
  which: Parameters<typeof chosenSession>[1],
  choices: Choices,
  images: string[] = [],
): Promise<number> {
  const { engine, workspace, signal } = invocation;
  printConfigurationNotices(invocation);
  const earlier = chosenSession(invocation, which);
  const text = attach(await withInput(prompt, signal), await attachFiles(invocation, images));
  const sessionId = await takeUp(invocation, earlier, choices);
  if (images.length > 0) {
    const { model } = engine.read('sessions.view', { sessionId });
    const warning = engine.read('images.warning', { workspace, models: [model] });
    if (warning) throw new Refusal(`Nothing was sent. ${warning}`);
  }
  if (hasTerminal()) await introduceShell(invocation, sessionId);

  const unseen = eventReader(engine);
  // What was said before is not news.
  unseen(sessionId);
  const printNews = () => unseen(sessionId).forEach(printEvent);
  engine.onChange(printNews);
  await engine.invoke('sessions.prompt', { sessionId, text });
  const { rootId } = engine.read('sessions.status', { sessionId });
  const runCode = await followTree({ ...invocation, shownId: sessionId }, rootId);
  if (signal.aborted) await stopTurn(invocation, sessionId);

  printNews();
  const { state, failure, isOutOfSteps } = engine.read('sessions.status', { sessionId });
  if (runCode === undefined) {
    if (state === 'completed') printProgress(formatSpend(engine.read('sessions.budget', { sessionId }).spend));
    printStagedNotice(engine, sessionId);
    const retry =
      state === 'failed' ? ` To ${isOutOfSteps ? 'continue' : 'try again'}: quarterdeck chat resume ${sessionId}` : '';
    if (failure !== null) printProgress(`quarterdeck: ${failure}${retry}`);
  }
  if (signal.aborted) return INTERRUPTED_EXIT_CODE;
  return state === 'completed' ? (runCode ?? 0) : 1;
}

async function withInput(prompt: string, signal: AbortSignal): Promise<string> {
  const isAll = prompt === FROM_INPUT;
  if (isAll && process.stdin.isTTY)
    throw new Refusal('Give -p a prompt, or pipe one in. For a conversation: quarterdeck chat');
  const input = await (isAll
    ? readStandardInput(signal, process.stdin, MAX_PIPED_BYTES)
    : pipedInput(signal, MAX_PIPED_BYTES));
  if (input.includes('\0')) throw new Refusal('The standard input is not UTF-8 text, so nothing was sent.');
  if (isAll && !input.trim()) throw new Refusal('The standard input is empty, and -p has no prompt.');
  if (isAll) return input;
  return input.trim() ? `${prompt}\n\n<stdin>\n${input.trimEnd()}\n</stdin>` : prompt;
}

function printEvent(event: SessionEvent): void {
  if (event.kind === 'note' && isOwnNote(event.card)) printProgress(describeCard(event.card));
  if (event.kind !== 'reply') return;
  const { toolCalls, stop } = event.reply;
  const { text } = shownWords(event.reply);
  const print = toolCalls.length === 0 && stop === 'end' ? printResult : printProgress;
  if (text.trim()) print(text.trimEnd());
  for (const call of toolCalls) printProgress(`$ ${scriptOf(call)}`);
}
