import { isBuiltin } from 'node:module';
import { posix } from 'node:path';

/** The folders of src/main, highest first. A folder imports only from the lines below its own. */
const MAIN_LAYERS = [
  ['apps/desktop'],
  ['apps/cli'],
  ['engine', 'features/doctor'],
  ['features/search', 'features/seats', 'features/disk-space'],
  ['features/changes'],
  ['features/workflows'],
  ['features/tasks'],
  ['features/chat'],
  ['sessions'],
  ['tools/mail', 'tools/real-shell', 'tools/integrations', 'tools/agents'],
  ['tools/shell'],
  ['core/secrets', 'core/conventions'],
  ['core/models', 'core/budget', 'core/approvals', 'core/files'],
  ['platform/config'],
  ['platform/database'],
  ['platform/log', 'platform/clock', 'platform/network', 'platform/processes'],
];

/** It imports nothing, so any layer may join its own tables to what it offers. */
const PUBLISHED_QUERIES = 'src/main/sessions/published.ts';

function locate(path) {
  const [top, side, ...inner] = path.split('/');
  const folder = MAIN_LAYERS.flat().find((one) => path.startsWith(`src/main/${one}/`)) ?? inner.slice(0, -1).join('/');
  return { path, top, side, folder, depth: MAIN_LAYERS.findIndex((line) => line.includes(folder)) };
}

function packageFault({ side, folder }, name) {
  const mayUseElectron = side === 'preload' || (side === 'main' && folder === 'apps/desktop');
  if (name.split('/')[0] === 'electron' && !mayUseElectron)
    return 'Only main/apps/desktop and preload may import electron.';
  if (side !== 'main' && isBuiltin(name)) return `${side} runs without Node, so it cannot import ${name}.`;
  return null;
}

function moduleFault(from, to) {
  if (to.top !== 'src') return 'The product imports nothing from outside src.';
  if (to.side === 'shared') return null;
  if (to.side !== from.side) return `${from.side} may not import ${to.side}. What both need belongs in shared.`;
  if (from.side !== 'main' || from.folder === to.folder) return null;
  if (to.path === PUBLISHED_QUERIES) return null;
  const unplaced = [from, to].find(({ depth }) => depth === -1);
  if (unplaced) return `main/${unplaced.folder} has no layer. Give it one in scripts/lint/layers.js.`;
  return to.depth > from.depth ? null : `main/${from.folder} may not import main/${to.folder}, which is not below it.`;
}

/** Why `file`, a path from the project's root, may not import `specifier`; null when it may. */
export function layeringFault(file, specifier) {
  if (!specifier.startsWith('.')) return packageFault(locate(file), specifier);
  return moduleFault(locate(file), locate(posix.join(posix.dirname(file), specifier)));
}
