import { execFileSync } from 'node:child_process';
import { git } from '../../support/folders.ts';

/** Twenty files share a folder, three levels down. */
export function pathOf(index) {
  const folder = Math.floor(index / 20);
  return `packages/p${Math.floor(folder / 50)}/m${folder % 50}/file${index}.${index % 20 === 0 ? 'md' : 'ts'}`;
}

/** Fills an empty folder as a clone would, with one pack. That is many times quicker than `git add`. */
export function fillRepository(folder, files) {
  const entries = Array.from({ length: files }, (_, index) => {
    const content = `export const value${index} = compute(${index});\n`.repeat(10);
    return `M 644 inline ${pathOf(index)}\ndata ${content.length}\n${content}`;
  });
  const input = `commit refs/heads/main\ncommitter Test <test@example.com> 0 +0000\ndata 6\nStart\n${entries.join('')}`;
  git(folder, 'init', '--quiet', '--initial-branch=main');
  git(folder, 'config', 'user.name', 'Test');
  git(folder, 'config', 'user.email', 'test@example.com');
  execFileSync('git', ['fast-import', '--quiet'], { cwd: folder, input });
  git(folder, 'reset', '--quiet', '--hard');
  return folder;
}
