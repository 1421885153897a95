import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { formatMinute, formatNumber, shorten } from '../../../shared/format.ts';
import {
  consequencesOf,
  EFFECT_LABELS,
  NO_RECORD,
  type OwnMessage,
  type RewindPreview,
} from '../../../shared/rewind.ts';
import { table } from '../../../shared/table.ts';
import { addTextCommand } from '../../tools/shell/program-arguments.ts';
import type { Invocation } from './invocation.ts';
import { ask, confirm, hasTerminal, printAnswer, printProgress, whyNoTerminal } from './terminal.ts';

const SHOWN_CHARACTERS = 80;

interface Options {
  keepFiles?: boolean;
  dryRun?: boolean;
  yes?: boolean;
  json?: boolean;
}

interface Target {
  sessionId: string;
  messageId: number;
  keepFiles: boolean;
}

/** `engage` is told of a session that has been sent the new text, so that the command drives it. */
export function addRewindVerbs(
  chat: Command,
  invocation: Invocation,
  engage: (session: { id: string; rootId: string }) => void,
): void {
  const { engine, workspace } = invocation;
  const find = (reference: string) => engine.read('sessions.find', { workspace, reference });

  chat
    .command('messages')
    .description('your own messages in a conversation, with the numbers that rewind and fork take')
    .argument('<id>')
    .option('--json', 'print JSON')
    .action((reference: string, { json }: Options) => {
      const messages = engine.read('rewind.messages', { sessionId: find(reference) });
      printAnswer(json, messages, messageTable(messages) || '(no messages)');
    });

  const verb = (
    name: string,
    description: string,
    act: (target: Target, preview: RewindPreview, options: Options) => Promise<{ sessionId: string; line: string }>,
  ) =>
    addTextCommand(chat, name)
      .description(description)
      .argument('<id>')
      .argument('[number]', 'of the message, from "chat messages"; a terminal asks if it is left out')
      .argument('[text...]', 'what to send in its place')
      .option('--keep-files', 'leave the staged files and the shell as they are now')
      .option('--dry-run', 'only show what cannot be taken back, and what a rewind would do')
      .option('--json', 'print JSON')
      .action(async (reference: string, number: string | undefined, words: string[], options: Options) => {
        const { keepFiles = false, json } = options;
        const sessionId = find(reference);
        const target = { sessionId, messageId: await chooseMessage(invocation, sessionId, number), keepFiles };
        const preview = engine.read('rewind.preview', target);
        if (options.dryRun) return printAnswer(json, preview, describeRewind(preview, keepFiles));
        if (!preview.message.hasFiles && !keepFiles) throw new Refusal(`${NO_RECORD} Add --keep-files for that.`);

        const { line, ...result } = await act(target, preview, options);
        printAnswer(json, { ...result, message: preview.message, effects: preview.effects }, line);
        const text = words.join(' ').trim();
        const id = result.sessionId;
        if (!text && invocation.handOver) return invocation.handOver(id, preview.message.text);
        if (!text)
          return printProgress(
            `Your message was:\n${preview.message.text}\n\nTo go on: quarterdeck chat send ${id} TEXT`,
          );
        await engine.invoke('sessions.send', { sessionId: id, text });
        engage({ id, rootId: id });
      });

  verb(
    'rewind',
    'go back to just before one of your messages, with the staged files as they were',
    async (target, preview, { yes }) => {
      printProgress(describeRewind(preview, target.keepFiles));
      if (!yes && !hasTerminal()) throw new Refusal(`Nothing was rewound, as ${whyNoTerminal()}. Add --yes.`);
      if (!yes && !(await confirm('Rewind?', invocation.signal))) throw new Refusal('Nothing was rewound.');
      const { sessionId } = target;
      const { keptId } = await engine.invoke('rewind.back', {
        ...target,
        seenEffects: yes ? undefined : preview.effectCount,
      });
      return { sessionId, keptId, line: `rewound ${sessionId}; what was cut is kept in ${keptId}` };
    },
  ).option('-y, --yes', 'do not ask');

  verb(
    'fork',
    'start a new session from just before one of your messages, and print its id',
    async (target, preview) => {
      if (preview.effectCount > 0) printProgress(describeEffects(preview));
      const { sessionId } = await engine.invoke('rewind.fork', target);
      return { sessionId, line: sessionId };
    },
  );
}

async function chooseMessage(
  { engine, signal }: Invocation,
  sessionId: string,
  given: string | undefined,
): Promise<number> {
  const messages = engine.read('rewind.messages', { sessionId });
  if (messages.length === 0)
    throw new Refusal(`You have sent no message to ${sessionId}, so there is none to go back to.`);
  if (given === undefined && hasTerminal()) {
    printProgress(messageTable(messages));
    given = await ask('Go back to just before which message? ', signal);
  }
  const chosen = messages.find(({ number }) => String(number) === given);
  if (chosen) return chosen.id;
  throw new Refusal(
    `Give a message's number, from 1 to ${messages.length}. "quarterdeck chat messages ${sessionId}" lists them.`,
  );
}

function messageTable(messages: OwnMessage[]): string {
  return table(
    messages.map(({ number, at, text, hasFiles }) => [
      String(number),
      formatMinute(at),
      excerpt(text) + (hasFiles ? '' : '  (no record of its files)'),
    ]),
  );
}

function excerpt(text: string): string {
  const line = text.replaceAll(/\s+/g, ' ');
  return shorten(line, SHOWN_CHARACTERS);
}

function describeEffects({ effects, effectCount }: RewindPreview): string {
  const rows = effects.map(({ kind, at, text }) => ['', formatMinute(at), EFFECT_LABELS[kind], text]);
  const more = effectCount - effects.length;
  return `These cannot be taken back:\n${table(rows)}${more > 0 ? `\n  and ${formatNumber(more)} more` : ''}`;
}

function describeRewind(preview: RewindPreview, keepFiles: boolean): string {
  const { number, text, hasFiles } = preview.message;
  return [
    ...(preview.effectCount > 0 ? [describeEffects(preview), ''] : []),
    ...(hasFiles ? [] : [NO_RECORD, '']),
    `Back to just before message ${number}: ${excerpt(text)}`,
    ...consequencesOf(preview, keepFiles || !hasFiles).map((line) => `  ${line}`),
  ].join('\n');
}
