import type { Command } from 'commander';
import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { formatNumber } from '../../../../shared/format.ts';
import type { ObeliskTarget } from '../../../platform/config/obelisk-target.ts';
import type { Store } from '../../../platform/database/store.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { runWithArguments } from '../../shell/program-arguments.ts';
import { printed, type Caller, type Outcome, type Program, type Step } from '../../shell/program.ts';
import { askUser } from '../ask-user.ts';
import { addDeploymentVerbs } from './deployment-verbs.ts';
import {
  acting,
  ERROR_EXIT_CODE,
  ffqnArgument,
  idArgument,
  lengthArgument,
  reading,
  type VerbContext,
} from './verbs.ts';
import {
  addressOf,
  callRequest,
  describeRequest,
  exactValueOf,
  jsonOf,
  parseKeepingNumbers,
  Rejection,
  send,
  shown,
  withoutToken,
  type ObeliskRequest,
  type Reply,
} from './client.ts';

const ASK_USER_FUNCTION = 'obelisk-agent:stub/stub.ask-user';
const MAX_PARAMETER_BYTES = MEBIBYTE;

const functionSchema = z.object({
  ffqn: z.string(),
  parameter_types: z.array(z.object({ name: z.string(), wit_type: z.string() })),
  return_type: z.string(),
  extension: z.unknown().optional(),
});
const componentsSchema = z.array(z.object({ exports: z.array(functionSchema).default([]) }));

interface ListOptions {
  prefix?: string;
  length: number;
  json?: boolean;
}

function addFunctionVerbs(obelisk: Command, context: VerbContext): void {
  const functions = obelisk.command('functions').description('what the target can run');
  functions
    .command('list')
    .description('list the functions that can be called, with their types')
    .option('--prefix <text>', 'only names that start with this')
    .option('--length <count>', 'at most this many', lengthArgument, 100)
    .option('--json', 'as JSON')
    .action((options: ListOptions) => context.finish(reading((signal) => list(context.target(), options, signal))));
  functions
    .command('wit')
    .description("print a function's WIT interface")
    .argument('<function>', 'namespace:package/interface.function', ffqnArgument)
    .action((ffqn: string) =>
      context.finish(reading(async (signal) => printed(await witOf(context.target(), ffqn, signal)))),
    );
  obelisk
    .command('call')
    .description('run a function once, wait for it, and print its result; needs approval')
    .argument('<function>', 'namespace:package/interface.function', ffqnArgument)
    .argument('[parameters...]', 'one JSON array, or `--` and a word for each; else standard input')
    .action((ffqn: string, words: string[]) => context.finish(callStep(context, ffqn, words)));
}

async function list(
  target: ObeliskTarget,
  { prefix = '', length, json }: ListOptions,
  signal: AbortSignal,
): Promise<Outcome> {
  const reply = await send(target, { route: '/components?exports=true&submittable=true&extensions=true' }, signal);
  const all = jsonOf(componentsSchema, reply)
    .flatMap((component) => component.exports)
    .filter(({ ffqn, extension }) => !extension && ffqn.startsWith(prefix))
    .toSorted((one, other) => (one.ffqn < other.ffqn ? -1 : 1));
  const page = all.slice(0, length);
  return {
    stdout: json ? `${shown(page)}\n` : page.map(signatureLine).join(''),
    stderr:
      all.length > length ? `obelisk: ${formatNumber(all.length - length)} more. Use --length or --prefix.\n` : '',
    exitCode: 0,
  };
}

function signatureLine({ ffqn, parameter_types, return_type }: z.infer<typeof functionSchema>): string {
  const parameters = parameter_types.map(({ name, wit_type }) => `${name}: ${wit_type}`);
  return `${ffqn} : func(${parameters.join(', ')}) -> ${return_type}\n`;
}

async function witOf(target: ObeliskTarget, ffqn: string, signal: AbortSignal): Promise<string> {
  return (await send(target, { route: `/functions/wit?ffqn=${encodeURIComponent(ffqn)}` }, signal)).text.trimEnd();
}

function callStep(context: VerbContext, ffqn: string, words: string[]): Step {
  const { call } = context;
  const params = parametersOf(words, call.argv.includes('--'), call.stdin);
  if (ffqn === ASK_USER_FUNCTION) return askUser(call.caller, questionIn(params));

  const target = context.target();
  const request = callRequest(ffqn, params);
  const subject = `obelisk call ${addressOf(target)} ${ffqn}`;
  if (!call.isAllowed(subject)) {
    const detail = describeRequest(target, request);
    return { approval: { subject, title: `Call ${ffqn} on Obelisk`, detail, always: `calls to ${ffqn}` } };
  }
  return acting(async (signal) => {
    try {
      return printed(shown(exactValueOf(ffqn, await send(target, request, signal))));
    } catch (error) {
      if (!(error instanceof Rejection)) throw error;
      // The usual cause is a parameter of the wrong type, which the interface explains.
      const wit = await witOf(target, ffqn, signal).catch(() => '');
      throw new Refusal(`${error.message}\n${wit}`.trimEnd());
    }
  });
}

function parametersOf(words: string[], isOneEach: boolean, stdin: string): unknown[] {
  const given = isOneEach || words.length > 0 ? words.join(' ') : stdin.trim() || '[]';
  if (Buffer.byteLength(given) > MAX_PARAMETER_BYTES) {
    throw new Refusal(`The parameters are over ${MAX_PARAMETER_BYTES / MEBIBYTE} MiB. Send less.`);
  }
  if (isOneEach)
    return words.map((word) => (parseKeepingNumbers(word) === undefined ? word : parseKeepingNumbers(word)));
  const params = words.length > 1 ? undefined : parseKeepingNumbers(given);
  if (Array.isArray(params)) return params;
  throw new Refusal(`The parameters must be one JSON array, such as '["text", 2]', or follow \`--\` as a word each.`);
}

function questionIn(params: unknown[]): string {
  const question = z.tuple([z.string().trim().min(1)]).safeParse(params).data?.[0];
  if (question === undefined) throw new Refusal(`Give one question, as in '["Which deployment?"]'.`);
  return question;
}

interface ListOptions {
  ffqnPrefix?: string;
  idPrefix?: string;
  showDerived?: boolean;
  hideFinished?: boolean;
  length: number;
}

const logsSchema = z.array(z.looseObject({ payload: z.base64().optional() }));

function addExecutionVerbs(obelisk: Command, context: VerbContext): void {
  const print = (request: ObeliskRequest, valueOf: (reply: Reply, target: ObeliskTarget) => unknown = structureOf) => {
    const target = context.target();
    context.finish(reading(async (signal) => printed(shown(valueOf(await send(target, request, signal), target)))));
  };
  const executions = obelisk.command('executions').description('what the target has run');
  const withId = (name: string, description: string) =>
    executions.command(name).description(description).argument('<id>', 'of an execution', idArgument);

  executions
    .command('list')
    .description('list executions, newest first')
    .option('--ffqn-prefix <text>', 'only functions that start with this')
    .option('--id-prefix <text>', 'only ids that start with this')
    .option('--show-derived', 'with the children of workflows')
    .option('--hide-finished', 'without those that have ended')
    .option('--length <count>', 'at most this many', lengthArgument, 20)
    .action((options: ListOptions) => print({ route: `/executions?${queryOf(options)}` }));
  withId('get', "print an execution's status").action((id: string) => print({ route: `/executions/${id}/status` }));
  withId('logs', 'print the logs and output of an execution and its children')
    .option('--length <count>', 'at most this many entries', lengthArgument, 200)
    .action((id: string, { length }: { length: number }) =>
      print(
        { route: `/executions/${id}/logs?show_derived=true&show_logs=true&show_streams=true&length=${length}` },
        readableLogs,
      ),
    );
  withId('result', 'wait for an execution, and print its result').action((id: string) =>
    print({ route: `/executions/${id}?follow=true`, isSlow: true }, (reply) =>
      exactValueOf(decodeURIComponent(id), reply),
    ),
  );
}

function queryOf({ ffqnPrefix, idPrefix, showDerived, hideFinished, length }: ListOptions): string {
  return new URLSearchParams({
    ...(ffqnPrefix && { ffqn_prefix: ffqnPrefix }),
    ...(idPrefix && { execution_id_prefix: idPrefix }),
    ...(showDerived && { show_derived: 'true' }),
    ...(hideFinished && { hide_finished: 'true' }),
    length: String(length),
  }).toString();
}

function structureOf(reply: Reply): unknown {
  jsonOf(z.json(), reply);
  return parseKeepingNumbers(reply.text);
}

/** Obelisk sends what was written to stdout and stderr in base64. */
function readableLogs(reply: Reply, target: ObeliskTarget): unknown {
  return jsonOf(logsSchema, reply).map(({ payload, ...entry }) =>
    payload === undefined ? entry : { ...entry, text: withoutToken(target, Buffer.from(payload, 'base64').toString()) },
  );
}

const SUMMARY =
  'obelisk functions|executions|call|deployment|generate inspects, calls and deploys to an Obelisk server, given the use_programs grant. ' +
  'Its deployment is at /workspace/deployment/current: edit there, then `obelisk deployment submit` and `apply ID`.';
const SUMMARY_WITHOUT_TARGET = `obelisk call ${ASK_USER_FUNCTION} '["QUESTION"]' is another way to write ask-user.`;

export function obeliskProgram(store: Store, configured: ObeliskTarget | undefined): Program {
  function targetFor({ grants }: Caller): ObeliskTarget {
    if (!configured) {
      throw new Refusal(
        'No Obelisk target is set. A person can set TARGET_OBELISK_API_URL, or obelisk.api_url in settings.json.',
      );
    }
    if (!grants.includes('use_programs')) throw new Refusal('This session does not have the use_programs grant.');
    return configured;
  }

  return {
    name: 'obelisk',
    summary: configured ? SUMMARY : SUMMARY_WITHOUT_TARGET,
    isUnlisted: !configured,
    readsInput: (argv) => argv[0] === 'call' && argv.length === 2,
    isGrantedTo: ({ grants }) =>
      grants.includes('ask_user') || (configured !== undefined && grants.includes('use_programs')),
    begin(call) {
      const step = runWithArguments('obelisk', call.argv, (command, finish) => {
        const context: VerbContext = { store, call, finish, target: () => targetFor(call.caller) };
        command.description('Inspect, call and deploy to the target Obelisk server.');
        addFunctionVerbs(command, context);
        addExecutionVerbs(command, context);
        addDeploymentVerbs(command, context);
      });
      return 'exitCode' in step && step.exitCode !== 0 ? { ...step, exitCode: ERROR_EXIT_CODE } : step;
    },
  };
}
