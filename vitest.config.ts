import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { runtimeFolder } from './scripts/runtime.js';

/** The other tests need Linux: its /proc, its namespaces, or the GNU tools that the shell is compared with. */
const ANY_SYSTEM = 'budget desktop limits mcp models obelisk renderer search shared vfs workflows'.split(' ');
const ANY_POSIX = 'agent-mail config curl registry store toolchain'.split(' ');
const FOLDERS = { win32: ANY_SYSTEM, darwin: [...ANY_SYSTEM, ...ANY_POSIX] }[process.platform as string];

// Without it, each shell worker and each helper process would strip and compile its sources again, for a second or more.
process.env.NODE_COMPILE_CACHE ??= join(runtimeFolder, 'compiled/tests');
// To start a program is to copy a worker's memory map, which is far shorter with huge pages.
process.env.GLIBC_TUNABLES ??= 'glibc.malloc.hugetlb=1';

export default defineConfig({
  test: {
    include: [FOLDERS ? `test/{${FOLDERS.join()}}/**/*.test.ts` : 'test/**/*.test.ts'],
    // One more than the cores, since a test spends some of its time waiting.
    maxWorkers: availableParallelism() + 1,
    // Loading the engine and a shell worker afresh would cost more than most files' tests.
    isolate: false,
    setupFiles: ['test/support/shared-process.ts'],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 5000 } },
  },
});
