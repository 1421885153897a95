import { fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Command, InvalidArgumentError, Option, type ParseOptionsResult } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { MAX_SLUG_CHARACTERS } from '../../../shared/sessions.ts';
import { packageRoot } from '../../platform/config/package-root.ts';
import { closest } from '../../platform/config/suggest.ts';
import { VERSION } from '../../platform/config/version.ts';
import { workspacePath } from '../../engine/workspaces.ts';
import { addTextCommand, wholeNumber } from '../../tools/shell/program-arguments.ts';
import { addAgentsCommand } from './agents.ts';
import { addChangesCommand } from './changes.ts';
import { addSessionOptions, chatCommand, type SessionOptions } from './chat.ts';
import { addCommentVerbs } from './comments.ts';
import { addContextCommand } from './context.ts';
import { withEngine } from './invocation.ts';
import { mailCommand } from './mail.ts';
import { addCacheCommand, addStorageCommand, checkSandbox, doctorCommand, setupCommand } from './maintenance.ts';
import { addMcpCommand } from './mcp.ts';
import { allowedCommand, answerNeed, listNeeds } from './needs.ts';
import { imageOption } from './images.ts';
import { FROM_INPUT, printCommand } from './print.ts';
import { addSearchCommand, addSpendCommand } from './reports.ts';
import { resumeCommand } from './resume.ts';
import { shellCommand } from './shell.ts';
import { taskCommand } from './task.ts';
import { workflowCommand } from './workflow.ts';
import { addMovedCommand, trustCommand } from './workspace.ts';

interface RootOptions extends SessionOptions {
  C: string;
  print?: string;
  image?: string[];
  session?: string;
}

export function commandLine(): Command {
  const root = new Root('quarterdeck')
    .description('A control room for teams of coding agents. With no command, it opens the window.')
    .version(VERSION)
    .exitOverride()
    .argument('[dir]', 'the workspace to open')
    .option('-C <dir>', 'the workspace', '.')
    .option(
      '-p, --print <prompt>',
      'run one turn and print the reply; piped input is added to the prompt, or is it',
      notBlank,
    )
    .addOption(imageOption('--image <file>', 'for -p: attach an image'))
    .addOption(new Option('--session <id>', 'for -p: go on with the session of this id or name').conflicts('continue'));
  addSessionOptions(root, 'for -p: ');
  const folder = () => root.opts<RootOptions>().C;

  root.hook('preAction', (_, command) => {
    const { print, image, agent, model, effort, session, continue: continues } = root.opts<RootOptions>();
    if (print === undefined && (agent ?? model ?? effort))
      root.error('error: --agent, --model and --effort go with -p, or after "chat"');
    if (print === undefined && image) root.error('error: --image goes with -p, or after "workflow run"');
    if (print === undefined && (session ?? continues))
      root.error(`error: that goes with -p. For a conversation: quarterdeck chat ${session ?? '--continue'}`);
    if (print !== undefined && command !== root) root.error(`error: -p does not go with ${command.name()}`);
  });

  root.action((dir: string | undefined, { print, image, agent, model, effort, ...which }: RootOptions) => {
    const workspace = resolve(folder(), dir ?? '.');
    if (dir !== undefined && !existsSync(workspace))
      root.error(`error: '${dir}' is neither a command nor a folder. ${adviceOn(root, dir)}`);
    if (root.args.length > 1) root.error(`error: too many arguments: ${root.args.join(' ')}. See --help.`);
    if (print === undefined) return openWindow(workspacePath(workspace));
    return withEngine(workspace, 'queue', (invocation) =>
      printCommand(invocation, print, which, { profile: agent, model, effort }, image),
    );
  });

  const addProgram = (name: string, description: string, mode: typeof chatCommand) =>
    addRelay(root, name)
      .description(description)
      .action((argv: string[]) => withEngine(folder(), 'queue', (invocation) => mode(invocation, argv, commandLine)));
  addProgram('workflow', 'list, check, explain, rehearse, run and steer workflows', workflowCommand);
  addProgram('chat', 'talk to an agent here; its verbs list, read, message and manage sessions', chatCommand);
  addProgram('task', 'spawn, drive, verify and list tasks; kei-spawn is the same', taskCommand);
  const mail = addRelay(root, 'mail')
    .description('send, list, show and ack mail; fleet-mail is the same')
    .action((argv: string[]) => mailCommand(argv));

  root
    .command('sh')
    .description("a session's shell over a staged copy of the workspace; needs no model")
    .option('--session <name>', 'create or reopen the session of this name, or open one by its id', sessionName)
    .option('-c <script>', 'run this script and exit')
    .action(({ session, c: script }: { session?: string; c?: string }) =>
      withEngine(folder(), 'refuse', (invocation) => shellCommand(invocation, session, script)),
    );

  addChangesCommand(root, folder);
  for (const changes of root.commands.filter((command) => command.name() === 'changes'))
    addCommentVerbs(changes, folder);

  root
    .command('resume')
    .description('drive interrupted work until it ends or needs a person')
    .option('--switch-to <model>', 'go on with this model in place of one that cannot be used')
    .action(({ switchTo }: { switchTo?: string }) =>
      withEngine(folder(), 'queue', (invocation) => resumeCommand(invocation, switchTo)),
    );

  root
    .command('needs')
    .description('what waits for you in the workspace')
    .option('--json', 'print JSON')
    .action(({ json = false }: { json?: boolean }) =>
      withEngine(folder(), 'refuse', (invocation) => listNeeds(invocation, json)),
    );

  root
    .command('allowed')
    .description('the real commands that agents may always run in the workspace')
    .option('--real-shell', 'let agents run any program in the sandbox, offline, without asking')
    .option('--revoke <id>', 'ask about that one again', wholeNumber)
    .option('--json', 'print JSON')
    .action((options: { revoke?: number; realShell?: boolean; json?: boolean }) =>
      withEngine(folder(), 'refuse', (invocation) => allowedCommand(invocation, options)),
    );

  addTextCommand(root, 'answer')
    .description("answer an agent's question")
    .argument('<id>', 'as "needs" lists it', wholeNumber)
    .argument('<text...>')
    .action((needId: number, words: string[]) =>
      withEngine(folder(), 'refuse', (invocation) => answerNeed(invocation, needId, words.join(' '))),
    );

  addContextCommand(root, folder);
  addSearchCommand(root, folder);
  addMcpCommand(root, folder);
  addSpendCommand(root);
  addAgentsCommand(root, folder);
  addStorageCommand(root);
  addMovedCommand(root, folder);

  root.command('setup').description('fetch what the window and the sandbox lack').action(setupCommand);

  root
    .command('doctor')
    .description('check this machine, the database and the settings, and say how to repair what is wrong')
    .option('--json', 'print JSON')
    .action(({ json = false }: { json?: boolean }) => doctorCommand(folder(), json));

  root.command('sandbox').description('check that real commands can run on this machine').action(checkSandbox);

  addCacheCommand(root);

  root
    .command('trust')
    .description("show what the workspace's own profiles and settings allow, and trust them")
    .action(() => withEngine(folder(), 'refuse', trustCommand));

  root
    .command('help')
    .description('display help for a command')
    .argument('[command]')
    // No more words, or `chat send ID` would send the --help.
    .argument('[verb]')
    .action(async (name: string | undefined, _verb, _options, { args }: Command) => {
      if (name !== undefined && !root.commands.some((command) => command.name() === name))
        root.error(`error: there is no command '${name}'. ${adviceOn(root, name)}`);
      await commandLine().parseAsync([...args, '--help'], { from: 'user' });
    });

  for (const command of root.commands.filter((each) => each !== mail)) {
    command.option('-C <dir>', 'the workspace').on('option:C', (dir: string) => root.setOptionValue('C', dir));
  }
  // Set last, as each command would inherit them. The root's options stop at the command, which may have a --model of its own.
  return root.enablePositionalOptions().allowExcessArguments();
}

function adviceOn({ commands }: Command, word: string): string {
  const names = commands.map((command) => command.name());
  const meant = closest(word, names);
  return meant ? `Did you mean ${meant}?` : 'See --help.';
}

function sessionName(text: string): string {
  if (text.length > MAX_SLUG_CHARACTERS)
    throw new InvalidArgumentError(`Keep it to ${MAX_SLUG_CHARACTERS} characters.`);
  return notBlank(text);
}

function notBlank(text: string): string {
  if (!text.trim()) throw new InvalidArgumentError('It must not be blank.');
  return text;
}

/** Lets options stand between `-p` and its prompt, as in `-p --continue PROMPT`, and lets piped input take the prompt's place. */
class Root extends Command {
  override parseOptions(argv: string[]): ParseOptionsResult {
    let printAt: number | undefined;
    let at = 0;
    for (let word; (word = argv[at]) !== undefined;) {
      const flag = word.replace(/=.*/s, '');
      const option = this.options.find(({ short, long }) => flag === short || flag === long);
      if (!option) break;
      const takesNext = option.required && flag === word;
      if (takesNext && option.short === '-p') printAt = at++;
      else at += takesNext ? 2 : 1;
    }
    if (printAt === undefined || at > argv.length) return super.parseOptions(argv);
    const prompt = ['-p', argv[at] ?? FROM_INPUT];
    return super.parseOptions([...argv.slice(0, at).toSpliced(printAt, 1), ...prompt, ...argv.slice(at + 1)]);
  }
}

/** Leaves its words as they were typed, `--` included, for a program that reads them itself. Only `-C DIR` is taken out. */
class Relay extends Command {
  override parseOptions(argv: string[]): ParseOptionsResult {
    const at = argv.findIndex((word) => word === '-C' || word === '--');
    if (argv[at] !== '-C' || this.options.length === 0) return { operands: argv, unknown: [] };
    super.parseOptions(argv.slice(at, at + 2));
    return this.parseOptions(argv.toSpliced(at, 2));
  }
}

function addRelay(root: Command, name: string): Command {
  const relay = new Relay(name).copyInheritedSettings(root).argument('[verb...]');
  root.addCommand(relay);
  return relay;
}

/** Resolves when the app quits, or at once when one that is already open takes the folder. */
async function openWindow(workspace: string): Promise<void> {
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    throw new Refusal(
      'There is no display to open the window on. Run this in a desktop session, or see `quarterdeck --help` for what works in a terminal.',
    );
  }
  // The start task fetches Electron if need be, and ends it if this process ends first.
  const starter = fork(join(packageRoot, 'scripts/run.js'), ['start', workspace]);
  await once(starter, 'exit');
  if (starter.exitCode !== 0) {
    throw new Refusal(`The window ended with ${starter.signalCode ?? `code ${starter.exitCode}`}. The cause is above.`);
  }
}
