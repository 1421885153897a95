import { CommanderError, type Command } from 'commander';
import { lapseOf } from '../../../shared/checks.ts';
import { codeOf, Refusal } from '../../../shared/errors.ts';
import { formatDuration, formatSpend, formatTokens, plural } from '../../../shared/format.ts';
import { effortSchema } from '../../../shared/models.ts';
import { formatRunSpend } from '../../../shared/runs.ts';
import { table } from '../../../shared/table.ts';
import { skillCalled, type SkillView } from '../../../shared/conventions.ts';
import { closest } from '../../platform/config/suggest.ts';
import { printStagedNotice } from './changes.ts';
import { dim, Editor } from './editor.ts';
import { followTree, stopTurn, takeUp, type Choices } from './follow.ts';
import { attachFiles } from './images.ts';
import { printConfigurationNotices, takeInterrupts, within, type Invocation } from './invocation.ts';
import { introduceShell } from './needs.ts';
import { printProgress, useScreen } from './terminal.ts';
import { brief, printMessage, Transcript } from './transcript.ts';

const KEYS = `Enter sends, also while the agent works. Alt-Enter, Ctrl-J or \\ then Enter starts a new line.
Ctrl-C stops the turn, Ctrl-D leaves, and Up recalls earlier messages. A line such as "$ ls" runs in the session's shell.`;

/** The commands that have no place on the command line, by their usage. */
const OWN_COMMANDS = {
  changes: 'list the staged files',
  context: 'what the agent is given, with its skills; "/NAME" calls one',
  cost: 'what this conversation and its runs have spent',
  'image FILE': 'put an image into the next message',
  'model ID': 'choose the model; /agent PROFILE and /effort LEVEL are alike',
  new: 'start a new conversation; "/chat ID" opens another',
  help: 'this list; "/diff --help" explains one',
  exit: 'leave',
};
/** As every verb of `changes` is, these are given the conversation's id. */
const CHAT_VERBS = ['rewind', 'fork', 'messages', 'rename', 'resume'];
/** These run as they are typed, so that any command in a message can be run with a slash for "quarterdeck". */
const WHOLE_COMMANDS = [
  'changes',
  'workflow',
  'chat',
  'task',
  'needs',
  'answer',
  'allowed',
  'trust',
  'search',
  'spend',
];
const CHOICES: Record<string, keyof Choices | undefined> = { model: 'model', agent: 'profile', effort: 'effort' };

/** `quarterdeck chat` with no verb. `commandLine` makes the parser that slash commands go through. */
export class Conversation {
  readonly #invocation: Invocation;
  readonly #commandLine: () => Command;
  readonly #chatVerbs: readonly Command[];
  readonly #changeVerbs: readonly Command[];
  readonly #editor: Editor;
  readonly #leaving = new AbortController();
  #choices: Choices;
  /** A new conversation is stored with its first message. */
  #open: { sessionId: string; rootId: string; transcript: Transcript } | undefined;
  /** Messages and commands are handled in the order of typing. */
  #handled: Promise<void> = Promise.resolve();
  #command: AbortController | undefined;
  #turn: { stop: AbortController; since: number; ended: Promise<void> } | undefined;
  /** What the person has been shown and left waiting is put to them again only after their next message. */
  #shownNeeds = new Set<number>();
  #fault: { error: unknown } | undefined;

  constructor(invocation: Invocation, choices: Choices, chat: Command, commandLine: () => Command) {
    const { engine, workspace, signal } = invocation;
    this.#invocation = { ...invocation, signal: AbortSignal.any([signal, this.#leaving.signal]) };
    this.#choices = choices;
    this.#commandLine = commandLine;
    this.#chatVerbs = chat.commands.filter((verb) => CHAT_VERBS.includes(verb.name()));
    const changes = commandLine().commands.find((command) => command.name() === 'changes');
    this.#changeVerbs = changes?.commands ?? [];
    const names = () =>
      [...new Set([...this.#names(), ...this.#skills().map(({ name }) => name)])].map((name) => `/${name}`);
    this.#editor = new Editor(engine.read('sessions.recent', { workspace }).messages, {
      onMessage: (text) => {
        this.#handled = this.#handled.then(() => this.#handle(text)).catch(this.#fail);
      },
      onInterrupt: () => this.#interrupt(),
      onLeave: () => this.#leaving.abort(),
      complete: (text) => (/^\/[^\s/]*$/.test(text) ? names().filter((name) => name.startsWith(text)) : []),
    });
  }

  async run(sessionId: string | undefined): Promise<void> {
    const { engine, signal } = this.#invocation;
    const { promise: left, resolve } = Promise.withResolvers();
    signal.addEventListener('abort', resolve);
    useScreen(this.#editor);
    takeInterrupts(() => this.#interrupt());
    const clock = setInterval(() => this.#refresh(), 1000);
    const unsubscribe = engine.subscribe((event) => {
      try {
        this.#open?.transcript.hear(event);
        if (event.kind === 'changed') this.#followIfNeeded();
        this.#refresh();
      } catch (error) {
        this.#fail(error);
      }
    });
    try {
      printConfigurationNotices(this.#invocation);
      printProgress('Your files stay as they are until you /apply. /help lists the commands.', dim);
      if (sessionId !== undefined) this.#show(await takeUp(this.#invocation, sessionId, this.#choices));
      this.#followIfNeeded();
      await left;
      await Promise.all([this.#handled, this.#turn?.ended]);
    } finally {
      clearInterval(clock);
      unsubscribe();
      this.#editor.close();
      useScreen(undefined);
    }
    if (this.#fault) throw this.#fault.error;
    this.#putAway();
  }

  readonly #fail = (error: unknown): void => {
    this.#fault ??= { error };
    this.#leaving.abort();
  };

  #show(sessionId: string): void {
    const { engine } = this.#invocation;
    this.#shownNeeds.clear();
    if (sessionId === this.#open?.sessionId) return;
    this.#putAway();
    const { rootId, title, profile, model } = engine.read('sessions.view', { sessionId });
    engine.driver.adopt(rootId);
    printProgress([sessionId, title, profile, model].filter(Boolean).join(' · '), dim);
    this.#open = { sessionId, rootId, transcript: new Transcript(engine, sessionId) };
  }

  /** Work that nobody here would watch is paused, and loses nothing. */
  #putAway(): void {
    if (!this.#open) return;
    const { engine } = this.#invocation;
    const { sessionId, rootId } = this.#open;
    this.#open = undefined;
    this.#turn?.stop.abort();
    engine.driver.pause(rootId);
    const { paused } = engine.read('sessions.view', { sessionId: rootId });
    printStagedNotice(engine, sessionId);
    printProgress(
      `${paused ? 'Paused. ' : ''}To go on: quarterdeck chat ${sessionId}${paused ? ', then /resume' : ''}`,
    );
  }

  #refresh(): void {
    const { streaming = '', activity = '', queued: [next, ...more] = [] } = this.#open?.transcript ?? {};
    const parts = this.#turn && [
      `Working ${formatDuration(Date.now() - this.#turn.since)}`,
      next === undefined ? activity || 'type to steer, Ctrl-C stops' : `queued: ${brief(next)}`,
      more.length > 0 && `and ${more.length} more`,
    ];
    this.#editor.show({ streaming, status: parts?.filter(Boolean).join(' · ') ?? '' });
  }

  #interrupt(): boolean {
    const running = this.#command ?? this.#turn?.stop;
    running?.abort();
    return running !== undefined;
  }

  #invocationUntil({ signal }: AbortController): Invocation {
    const shownId = this.#open?.sessionId;
    return { ...this.#invocation, shownId, signal: AbortSignal.any([this.#invocation.signal, signal]) };
  }

  #needs(): number[] {
    const needs = this.#invocation.engine.read('needs.list', {});
    return needs.filter(({ rootId }) => rootId === this.#open?.rootId).map(({ id }) => id);
  }

  /** Whoever gave the tree its work: a message from here, a comment in the window, or mail. */
  #followIfNeeded(): void {
    const { engine, signal } = this.#invocation;
    const open = this.#open;
    if (!open || this.#turn || this.#command || signal.aborted) return;
    if (!engine.driver.isLive(open.rootId) && this.#needs().every((id) => this.#shownNeeds.has(id))) return;
    const stop = new AbortController();
    const follow = async () => {
      const ranWorkflow = (await followTree(this.#invocationUntil(stop), open.rootId)) !== undefined;
      if (signal.aborted || open !== this.#open) return;
      if (stop.signal.aborted) await stopTurn(this.#invocation, open.sessionId, true);
      open.transcript.catchUp();
      this.#shownNeeds = new Set(this.#needs());
      await this.#printStanding(open.sessionId, ranWorkflow);
    };
    const ended = Promise.resolve()
      .then(follow)
      .then(() => {
        this.#turn = undefined;
        this.#followIfNeeded();
        this.#refresh();
      })
      .catch(this.#fail);
    this.#turn = { stop, since: Date.now(), ended };
    this.#refresh();
  }

  /** A run's own report has what was spent. */
  async #printStanding(sessionId: string, ranWorkflow: boolean): Promise<void> {
    const { engine, workspace } = this.#invocation;
    const { state, spend, isOutOfSteps } = engine.read('sessions.view', { sessionId });
    const files = engine.read('changes.count', { id: sessionId });
    const conflicts = files > 0 ? engine.read('changes.conflicts', { id: sessionId }).length : 0;
    if (files > 0) await engine.invoke('checks.look', { workspace });
    const lapse = files > 0 && conflicts === 0 && lapseOf(engine.read('checks.view', { id: sessionId }).checks);
    const parts = [
      state === 'failed' && (isOutOfSteps ? '/resume continues' : '/resume tries again'),
      files > 0 && `${plural(files, 'file')} staged: /diff, /apply`,
      conflicts > 0 && `${plural(conflicts, 'conflict')} with your folder: /conflicts`,
      lapse && `${lapse.replace('_', ' ')}: /check`,
      !ranWorkflow && spend.tokens > 0 && formatSpend(spend),
    ].filter(Boolean);
    if (parts.length > 0) printProgress(parts.join(' · '), dim);
  }

  /** What is refused comes back to the prompt, so nothing typed is lost. */
  async #handle(text: string): Promise<void> {
    if (this.#invocation.signal.aborted) return;
    const [, word, rest = ''] = /^\/([a-z][a-z\d-]*)(?:\s+(.*))?$/s.exec(text) ?? [];
    const name = word && !this.#names().includes(word) && skillCalled(text, this.#skills()) ? undefined : word;
    const command = (this.#command = new AbortController());
    try {
      if (name === undefined) await this.#send(text, this.#invocationUntil(command));
      else {
        printMessage(text);
        await this.#runCommand(name, wordsOf(rest), this.#invocationUntil(command));
      }
    } catch (error) {
      if (error instanceof Refusal) printProgress(error.message);
      else if (!(error instanceof CommanderError) && codeOf(error) !== 'ABORT_ERR') throw error;
      if (name === undefined) this.#editor.insert(text);
    } finally {
      this.#command = undefined;
    }
    this.#followIfNeeded();
  }

  async #send(text: string, invocation: Invocation): Promise<void> {
    const sessionId = this.#open?.sessionId ?? (await takeUp(invocation, undefined, this.#choices));
    const isFirst = !this.#open;
    this.#show(sessionId);
    if (isFirst) await introduceShell(invocation, sessionId);
    if (invocation.signal.aborted) throw new Refusal('Nothing was sent.');
    // A turn that is being stopped would take the message with it.
    if (this.#turn?.stop.signal.aborted) await this.#turn.ended;
    const { queued = [] } = this.#open?.transcript ?? {};
    queued.push(text);
    await invocation.engine.invoke('sessions.send', { sessionId, text }).catch((error: unknown) => {
      queued.pop();
      throw error;
    });
  }

  async #attach(files: string[], invocation: Invocation): Promise<void> {
    if (files.length === 0) throw new Refusal('Name a file, as in /image shot.png');
    this.#editor.insert(`${(await attachFiles(invocation, files)).join(' ')} `);
  }

  #skills(): SkillView[] {
    const { engine, workspace } = this.#invocation;
    return engine.read('context.skills', { workspace, sessionId: this.#open?.sessionId });
  }

  #names(): string[] {
    const own = Object.keys(OWN_COMMANDS).map((usage) => usage.replace(/ .*/, ''));
    const verbs = [...this.#changeVerbs, ...this.#chatVerbs].map((verb) => verb.name());
    return [...new Set([...own, ...Object.keys(CHOICES), ...verbs, ...WHOLE_COMMANDS])];
  }

  async #runCommand(name: string, words: string[], invocation: Invocation): Promise<void> {
    if (!this.#names().includes(name)) {
      const meant = closest(name, [...this.#names(), ...this.#skills().map((skill) => skill.name)]);
      const advice = meant ? `Did you mean /${meant}?` : '/help lists them.';
      throw new Refusal(`There is no command /${name}. ${advice} To send it as a message, start with a space.`);
    }
    const choice = CHOICES[name];
    if (choice) return this.#choose(choice, words[0]);
    if (name === 'exit') return this.#leaving.abort();
    if (name === 'new') return this.#putAway();
    if (name === 'help') return this.#printHelp();
    if (name === 'image') return this.#attach(words, invocation);
    if (name === 'cost') return this.#printCost();

    const isIn = (verbs: readonly Command[], word = name) => verbs.some((verb) => verb.name() === word);
    let argv = [name, ...words];
    if (name === 'changes' && !isIn(this.#changeVerbs, words[0])) argv = [name, 'list', this.#id(), ...words];
    else if (isIn(this.#changeVerbs)) argv = ['changes', name, this.#id(), ...words];
    else if (name === 'context' && words.length === 0)
      argv = this.#open ? [name, this.#id()] : [name, '--agent', this.#choices.profile ?? 'default'];
    else if (isIn(this.#chatVerbs)) argv = ['chat', name, this.#id(), ...words];
    const handOver = (sessionId: string, draft = '') => {
      this.#show(sessionId);
      this.#editor.insert(draft);
    };
    const run = () =>
      this.#editor.lend(async () => {
        await within({ ...invocation, handOver }, () => this.#commandLine().parseAsync(argv, { from: 'user' }));
      });
    await (argv[0] === 'changes' && this.#open ? this.#open.transcript.withoutNotices(run) : run());
  }

  #id(): string {
    if (!this.#open)
      throw new Refusal('This conversation has not begun. Send a message, or open another with "/chat ID".');
    return this.#open.sessionId;
  }

  async #choose(choice: keyof Choices, value: string | undefined): Promise<void> {
    if (value === undefined) throw new Refusal('Say which one, after the command. "/chat models" lists the models.');
    if (choice === 'effort' && !effortSchema.safeParse(value).success)
      throw new Refusal(`The effort is one of ${effortSchema.options.join(', ')}.`);
    if (this.#open) await takeUp(this.#invocation, this.#id(), { [choice]: value });
    this.#choices = { ...this.#choices, [choice]: value };
    printProgress(`The ${choice} is ${value}, from the next reply.`);
  }

  #printHelp(): void {
    const verbs = [...this.#changeVerbs.filter((verb) => verb.name() !== 'list'), ...this.#chatVerbs];
    const rows = [...verbs.map((verb) => [verb.name(), verb.description()]), ...Object.entries(OWN_COMMANDS)];
    printProgress(table(rows.map(([usage, description = '']) => [`/${usage}`, description])));
    printProgress(
      `\nThese take the words that follow them on the command line: /${WHOLE_COMMANDS.join(' /')}\n\n${KEYS}`,
    );
  }

  #printCost(): void {
    const { engine, workspace } = this.#invocation;
    const sessionId = this.#id();
    const { spend, context } = engine.read('sessions.view', { sessionId });
    const runs = engine.read('runs.list', { workspace, limit: 10_000 }).filter((run) => run.managerId === sessionId);
    const room = context.window === null ? '' : ` of ${formatTokens(context.window)}`;
    printProgress(
      table([
        ['This conversation', formatSpend(spend)],
        ...runs.toReversed().map((run) => [`${run.workflow} ${run.id}`, formatRunSpend(run)]),
        ['Context', `${formatTokens(context.tokens)}${room} tokens`],
      ]),
    );
  }
}

/** Quotes group words. An apostrophe inside a word is just that. */
function wordsOf(text: string): string[] {
  const quoted = /"([^"]*)"|(?<=^|[\s=])'([^']*)'/g;
  return (text.match(new RegExp(`(?:${quoted.source}|\\S)+`, 'g')) ?? []).map((word) =>
    word.replaceAll(quoted, '$1$2'),
  );
}
