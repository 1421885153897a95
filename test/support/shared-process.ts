import { afterAll, vi } from 'vitest';
import { useStarter } from '../../src/main/platform/processes/run-program.ts';

// It is meant for this process, and not for the small ones that it starts.
delete process.env.GLIBC_TUNABLES;
// This process grows large, and copying it for each git would take longer than git does. The window's engine does the same.
useStarter();

// Test files take turns in one process, so each leaves its clock and its globals as it found them.
afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
});
