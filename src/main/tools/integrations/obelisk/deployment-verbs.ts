import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { Option, type Command } from 'commander';
import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import type { ObeliskTarget } from '../../../platform/config/obelisk-target.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { discardMountEdits } from '../../../core/files/mounts.ts';
import { printed, type Step } from '../../shell/program.ts';
import { describeRequest, jsonOf, Rejection, send, shown, urlOf, type Reply } from './client.ts';
import {
  activeDeployment,
  activeId,
  checkOut,
  checkoutOf,
  CURRENT,
  DEPLOYMENT_HOME,
  MANIFEST_NAME,
} from './deployment-mount.ts';
import { digestOf, readPackage, type OwnedFile, type Package } from './package.ts';
import { MANIFEST_TEMPLATE } from './template.ts';
import { acting, idArgument, reading, type VerbContext } from './verbs.ts';

interface Options {
  description?: string;
  allowUnavailableRuntimeConfig?: boolean;
}

const PATH_HELP = `a manifest or its folder; by default this folder if it has a ${MANIFEST_NAME}, else the mounted deployment`;
const DEPLOYMENT_ID = /^Dep_[0-9A-Z]{26}$/;

export function addDeploymentVerbs(obelisk: Command, context: VerbContext): void {
  const { finish } = context;
  const deployment = obelisk.command('deployment').description('what the target runs, and changing it');
  const verb = (name: string, description: string) => deployment.command(name).description(description);

  verb('current', "print the active deployment's id").action(() =>
    finish(reading(async (signal) => printed(await activeId(context.target(), signal)))),
  );
  verb('refresh', 'mount the active deployment, discarding your edits under the mount').action(() =>
    finish(reading((signal) => refresh(context, signal))),
  );
  verb('check', 'read a deployment as submit would, and list its changed files; sends nothing')
    .argument('[path]', PATH_HELP)
    .action((path?: string) => finish(reading(() => check(context, path))));
  tolerant(verb('submit', 'store a deployment on the target, inactive; needs approval'))
    .argument('[path]', PATH_HELP)
    .option('--description <text>', 'kept with the deployment')
    .action((path: string | undefined, options: Options) => finish(reading(() => submitStep(context, path, options))));
  tolerant(verb('switch', 'make a deployment active when the target next starts; needs approval'))
    .argument('<id>', 'of a submitted deployment', idArgument)
    .action((id: string, options: Options) => finish(switchStep(context, id, false, options)));
  verb('apply', 'make a deployment active now; needs approval')
    .argument('<id>', 'of a submitted deployment', idArgument)
    .action((id: string) => finish(switchStep(context, id, true, {})));

  obelisk
    .command('generate')
    .description('print a template')
    .command('deployment')
    .description(`print a ${MANIFEST_NAME} to start from`)
    .action(() => finish(printed(MANIFEST_TEMPLATE)));
}

function tolerant(command: Command): Command {
  return command
    .option('--allow-unavailable-runtime-config', 'accept it even if the target lacks its variables or secrets')
    .addOption(
      new Option('--allow-missing-runtime-config', 'the same').implies({ allowUnavailableRuntimeConfig: true }),
    );
}

async function refresh(context: VerbContext, signal: AbortSignal): Promise<Step> {
  const { store } = context;
  const target = context.target();
  const { sessionId, tmpLayerId } = context.call.caller;
  if (sessionId === null || tmpLayerId === undefined) throw new Refusal('Only a session has a mount to refresh.');
  const deployment = await activeDeployment(target, signal);
  store.transaction(() => {
    checkOut(store, sessionId, target, deployment);
    discardMountEdits(store, tmpLayerId, DEPLOYMENT_HOME);
  });
  return {
    ...printed(shown({ deployment_id: deployment.deployment_id, files: deployment.files.length })),
    changes: [{ path: DEPLOYMENT_HOME, version: null }],
  };
}

async function packageAt(context: VerbContext, path: string | undefined) {
  const { files, cwd, caller } = context.call;
  const target = context.target();
  const fallback = async () =>
    (await files.namesIn(cwd))?.includes(MANIFEST_NAME) ? cwd : `${DEPLOYMENT_HOME}/${CURRENT}`;
  const given = posix.resolve(cwd, path ?? (await fallback()));
  const found = await readPackage(files, (await files.namesIn(given)) ? posix.join(given, MANIFEST_NAME) : given);
  const mounted = checkoutOf(context.store, caller.sessionId, target);
  const digests = new Map(mounted?.files.map((file) => [file.path, file.digest]));
  const changed = found.files.filter((file) => digests.get(file.path) !== file.digest);
  return { target, found, changed, mountedId: mounted?.deployment_id };
}

async function check(context: VerbContext, path: string | undefined): Promise<Step> {
  const { found, changed } = await packageAt(context, path);
  const { directory, manifest } = found;
  return printed(
    shown({ directory, manifest_bytes: Buffer.byteLength(manifest), owned_sources: changed.map((file) => file.path) }),
  );
}

async function submitStep(context: VerbContext, path: string | undefined, options: Options): Promise<Step> {
  const { target, found, changed, mountedId } = await packageAt(context, path);
  const name = posix.basename(found.directory);
  const fields = {
    allow_unavailable_runtime_config: options.allowUnavailableRuntimeConfig ?? false,
    ...(options.description !== undefined && { description: options.description }),
    ...(DEPLOYMENT_ID.test(name) && name !== mountedId && { deployment_id: name }),
  };
  const submission = { ...found, fields };
  const detail = describeSubmission(target, submission, changed);
  // The files are read again after the approval. If any has changed, so has the subject, and the person is asked anew.
  const subject = `obelisk submit ${digestOf(detail)}`;
  if (!context.call.isAllowed(subject))
    return { approval: { subject, title: 'Submit a deployment to Obelisk', detail } };
  return acting(async (signal) => printed(shown({ deployment_id: await submit(target, submission, signal) })));
}

function switchStep(context: VerbContext, id: string, now: boolean, options: Options): Step {
  const target = context.target();
  const body = { apply: now, allow_unavailable_runtime_config: options.allowUnavailableRuntimeConfig ?? false };
  const request = { method: 'PUT', route: `/deployments/${id}/switch`, body, isSlow: true } as const;
  const detail = describeRequest(target, request);
  if (!context.call.isAllowed(detail)) {
    const title = `Make ${id} Obelisk's active deployment ${now ? 'now' : 'at its next start'}`;
    return { approval: { subject: detail, title, detail } };
  }
  return acting(async (signal) =>
    printed(jsonOf(z.object({ ok: z.string() }), await send(target, request, signal)).ok),
  );
}

interface Submission extends Package {
  /** The request's fields other than the manifest. */
  fields: { allow_unavailable_runtime_config: boolean; description?: string; deployment_id?: string };
}

const REQUEST = { method: 'POST', route: '/deployments', isSlow: true } as const;
const INCOMPLETE = 409;
const MAX_SHOWN_BYTES = MEBIBYTE;

const incompleteSchema = z.object({ missing_files: z.array(z.object({ digest: z.string().nullable() })) });
const acceptedSchema = z.object({ deployment_id: z.string() }).transform((body) => body.deployment_id);

/** Everything that would be sent. `changed` are the files that the target is not known to have. */
function describeSubmission(target: ObeliskTarget, submission: Submission, changed: OwnedFile[]): string {
  const { directory, manifest, fields, files } = submission;
  let room = MAX_SHOWN_BYTES;
  const textOf = ({ content }: OwnedFile) => {
    if (!content) return '(Named by its digest alone.)';
    const size = plural(content.length, 'byte');
    if (!isUtf8(content) || content.includes(0)) return `(Binary, ${size}.)`;
    if (content.length > room) return `(Text that is too long to show, ${size}. Read it in ${directory}.)`;
    room -= content.length;
    return Buffer.from(content).toString();
  };
  return [
    `POST ${urlOf(target, REQUEST)}\n${JSON.stringify(fields, null, 2)}`,
    `From ${directory}. It names ${plural(files.length, 'file')}; those that the mounted deployment lacks follow the manifest.`,
    `=== deployment_toml\n${manifest}`,
    ...changed.map((file) => `=== ${file.path} (${file.digest})\n${textOf(file)}`),
  ].join('\n\n');
}

/** Sends the manifest, and then once more with the files that Obelisk asks for. Gives the new deployment's id. */
async function submit(target: ObeliskTarget, submission: Submission, signal: AbortSignal): Promise<string> {
  const body = { deployment_toml: submission.manifest, ...submission.fields };
  const first = await send(target, { ...REQUEST, body, expects: INCOMPLETE }, signal);
  if (first.status !== INCOMPLETE) return jsonOf(acceptedSchema, first);

  const form = new FormData();
  // As blobs, since a form rewrites the line endings of a string.
  for (const [name, value] of Object.entries(body)) form.append(name, new Blob([String(value)]), '');
  for (const { path, digest, content } of missingFiles(submission, first)) {
    if (!content)
      throw new Refusal(`${path} is only a placeholder here, and Obelisk lacks the file. Put the file there.`);
    form.append(digest, new Blob([Buffer.from(content)]), path);
  }
  return jsonOf(acceptedSchema, await send(target, { ...REQUEST, body: form }, signal));
}

function missingFiles({ files }: Submission, reply: Reply): OwnedFile[] {
  const wanted = new Set(jsonOf(incompleteSchema, reply).missing_files.map(({ digest }) => digest));
  const missing = files.filter(({ digest }) => wanted.delete(digest));
  if (missing.length === 0) throw new Rejection(reply);
  return missing;
}
