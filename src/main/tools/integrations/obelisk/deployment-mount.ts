import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import type { ObeliskTarget } from '../../../platform/config/obelisk-target.ts';
import { jsonColumn } from '../../../platform/database/columns.ts';
import type { Store } from '../../../platform/database/store.ts';
import { MEBIBYTE } from '../../../core/files/limits.ts';
import { homeOf } from '../../../core/files/mounts.ts';
import type { Mount, MountedFile } from '../../shell/mounts.ts';
import type { Caller } from '../../shell/program.ts';
import { addressOf, jsonOf, send } from './client.ts';
import { digestOf, placeholderOf } from './package.ts';

const PATH = '/workspace/deployment';
const MAX_FETCHED_BYTES = MEBIBYTE;

export const DEPLOYMENT_HOME = homeOf({ path: PATH });
export const CURRENT = 'current';
export const MANIFEST_NAME = 'deployment.toml';

export function deploymentMounts(
  store: Store,
  target: ObeliskTarget | undefined,
  { sessionId, grants }: Caller,
): Mount[] {
  if (!target || sessionId === null || !grants.includes('use_programs')) return [];
  const webhooks = target.webhookUrl ? ` (webhooks at ${addressOf({ apiUrl: target.webhookUrl })})` : '';
  const list = async (signal: AbortSignal) => {
    const earlier = checkoutOf(store, sessionId, target);
    if (earlier) return filesOf(target, earlier);
    const active = await activeDeployment(target, signal);
    // Another script of this session may have checked one out meanwhile.
    const deployment = checkoutOf(store, sessionId, target) ?? active;
    checkOut(store, sessionId, target, deployment);
    return filesOf(target, deployment);
  };
  return [{ path: PATH, source: `Obelisk at ${addressOf(target)}${webhooks}`, editable: true, list }];
}

function filesOf(target: ObeliskTarget, { deployment_id: id, deployment_toml, files }: Deployment): MountedFile[] {
  const manifest = Buffer.from(deployment_toml);
  return [
    { path: CURRENT, size: id.length, linkTarget: id, read: async () => Buffer.from(id) },
    { path: `${id}/${MANIFEST_NAME}`, size: manifest.length, read: async () => manifest },
    ...files.map((file): MountedFile => {
      const listed = { path: `${id}/${file.path}`, size: file.size };
      if (file.size <= MAX_FETCHED_BYTES)
        return { ...listed, read: (signal) => contentOf(target, file.digest, signal) };
      return {
        ...listed,
        notice: `${file.path} is over ${MAX_FETCHED_BYTES / MEBIBYTE} MiB, so it reads as a placeholder. Its digest is ${file.digest}.`,
        read: async () => placeholderOf(file),
      };
    }),
  ];
}

async function contentOf(target: ObeliskTarget, digest: string, signal: AbortSignal): Promise<Uint8Array> {
  const { bytes, text } = await send(target, { route: `/files/${digest}` }, signal);
  if (digestOf(bytes) !== digest) throw new Refusal('What Obelisk sent does not match its digest. Try again.');
  if (text !== bytes.toString()) throw new Refusal('It holds the Obelisk token. Move that to a secret on the target.');
  return bytes;
}

const idSchema = z.string().regex(/^Dep_\w+$/);
const deploymentSchema = z.object({
  deployment_id: idSchema,
  deployment_toml: z.string(),
  files: z.array(z.object({ path: z.string(), digest: z.string().regex(/^sha256:[0-9a-f]{64}$/), size: z.number() })),
});
type Deployment = z.infer<typeof deploymentSchema>;

export async function activeId(target: ObeliskTarget, signal: AbortSignal): Promise<string> {
  return jsonOf(idSchema, await send(target, { route: '/deployment-id' }, signal));
}

/** Its manifest comes as its author wrote it, without the digests that a submission adds. */
export async function activeDeployment(target: ObeliskTarget, signal: AbortSignal): Promise<Deployment> {
  const route = `/deployments/${await activeId(target, signal)}?include_generated_metadata=false`;
  return jsonOf(deploymentSchema, await send(target, { route }, signal));
}

/** What a session's mount shows. It stays put, so that nobody else's deployment slides in under the session's edits. */
export function checkoutOf(store: Store, sessionId: string | null, target: ObeliskTarget): Deployment | undefined {
  return store.get(
    z.object({ deployment: jsonColumn(deploymentSchema) }),
    'SELECT deployment FROM obelisk_checkouts WHERE session_id = ? AND address = ?',
    sessionId,
    addressOf(target),
  )?.deployment;
}

export function checkOut(store: Store, sessionId: string, target: ObeliskTarget, deployment: Deployment): void {
  store.run(
    'INSERT OR REPLACE INTO obelisk_checkouts (session_id, address, deployment) VALUES (?, ?, ?)',
    sessionId,
    addressOf(target),
    JSON.stringify(deployment),
  );
}
