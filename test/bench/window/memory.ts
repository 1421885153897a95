import { execFileSync } from 'node:child_process';

/**
 * MiB over a process and all below it. `resident` counts a shared page once in each process, and `proportional` once
 * in all.
 */
export function memoryUnder(rootId) {
  const list = (...argv) =>
    execFileSync('ps', argv, { encoding: 'utf8' })
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+/).map(Number));
  const children = Map.groupBy(list('-A', '-o', 'pid=,ppid='), ([, parentId]) => parentId);
  const treeOf = (id) => [id, ...(children.get(id) ?? []).flatMap(([childId]) => treeOf(childId))];
  const sizes = list('-p', treeOf(rootId).join(), '-o', 'rss=,pss=');
  const total = (column) => sizes.reduce((sum, size) => sum + size[column], 0) / 1024;
  return { resident: total(0), proportional: total(1) };
}
