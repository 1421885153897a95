import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/real-agents/*.real.ts'],
    testTimeout: 300_000,
    fileParallelism: false,
    expect: { poll: { timeout: 20_000 } },
  },
});
