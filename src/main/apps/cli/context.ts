import type { Command } from 'commander';
import { formatBytes } from '../../../shared/bytes.ts';
import { groupsOf } from '../../../shared/conventions.ts';
import { table } from '../../../shared/table.ts';
import { withEngine } from './invocation.ts';
import { printResult } from './terminal.ts';

export function addContextCommand(root: Command, folder: () => string): void {
  root
    .command('context')
    .description('what an agent is given: instructions, skills and MCP servers, with their files and sizes')
    .argument('[id]', 'a session or a run; without it, what a new session would get')
    .option('--agent <profile>', "the new session's profile")
    .option('--json', 'print JSON')
    .action((id: string | undefined, { agent, json }: { agent?: string; json?: boolean }) =>
      withEngine(folder(), 'refuse', async ({ engine, workspace }) => {
        const runId = id && /^run-[\da-f]{12}$/.test(id) ? id : undefined;
        const sessionId = id && !runId ? engine.read('sessions.find', { workspace, reference: id }) : undefined;
        const view = engine.read('context.view', { workspace, sessionId, runId, profile: agent });
        const size = (bytes: number | null) => (bytes ? formatBytes(bytes).padStart(8) : '');
        const rows = groupsOf(view).flatMap(({ title, bytes, rows: given }) => [
          [title, size(bytes), ''],
          ...given.map((row) => [`  ${row.what}`, size(row.bytes), row.file]),
        ]);
        const leftOut = view.leftOut.map(({ file, reason }) => `\nLeft out: ${file}. ${reason}`);
        printResult(json ? JSON.stringify(view, null, 2) : table(rows) + leftOut.join(''));
        return 0;
      }),
    );
}
