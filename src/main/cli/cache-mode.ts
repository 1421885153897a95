import type { Command } from 'commander';
import { formatBytes } from '../../shared/bytes.ts';
import { formatMinute, plural } from '../../shared/format.ts';
import { table } from '../../shared/table.ts';
import { homeFolder } from '../config/home.ts';
import { measureCache, pruneCache, type CacheUse } from '../host/sandbox/cache-upkeep.ts';
import { printAnswer } from './terminal.ts';

/** It opens no database, so it can make the room that an upgrade needs. */
export function addCacheCommand(root: Command): void {
  const cache = root
    .command('cache')
    .description('show the size of the build output that real commands left')
    .option('--json', 'print JSON')
    .action(showCache);
  cache
    .command('prune')
    .description('remove all of it that no command is using')
    .action(() => emptyCache(cache.opts()));
}

async function showCache({ json }: { json?: boolean }): Promise<void> {
  const uses = await measureCache(homeFolder(process.env));
  const workspaces = [...Map.groupBy(uses, ({ folder }) => folder)].map(([workspace, own]) => ({
    workspace,
    bytes: bytesOf(own),
    usedAt: Math.round(own[0]?.usedAt ?? 0),
  }));
  const rows = workspaces.map(({ workspace, bytes, usedAt }) => [formatBytes(bytes), formatMinute(usedAt), workspace]);
  const text =
    `${table([['SIZE', 'LAST USED', 'WORKSPACE'], ...rows])}\n` +
    `${formatBytes(bytesOf(uses))} in all. "quarterdeck cache prune" removes it; no staged change is lost.`;
  printAnswer(json, workspaces, uses.length > 0 ? text : 'The cache is empty.');
}

async function emptyCache({ json }: { json?: boolean }): Promise<void> {
  const { removed, inUse } = await pruneCache(homeFolder(process.env));
  const freedBytes = bytesOf(removed);
  const kept =
    inUse.length > 0
      ? [`Kept ${formatBytes(bytesOf(inUse))}, in use by ${plural(inUse.length, 'running command')}.`]
      : [];
  printAnswer(json, { freedBytes, kept }, [`Freed ${formatBytes(freedBytes)}.`, ...kept].join('\n'));
}

function bytesOf(uses: CacheUse[]): number {
  return uses.reduce((sum, { bytes }) => sum + bytes, 0);
}
