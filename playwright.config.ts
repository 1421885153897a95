import { availableParallelism } from 'node:os';
import { defineConfig } from '@playwright/test';
import { takeOwnDisplay } from './test/support/display.ts';

// Each worker loads this file before its first test.
takeOwnDisplay();

export default defineConfig({
  testDir: 'test/e2e',
  testMatch: '*.spec.ts',
  globalSetup: './test/support/display.ts',
  forbidOnly: Boolean(process.env.CI),
  // Elsewhere the windows share the person's screen, and would take the focus from each other.
  workers: process.platform === 'linux' ? Math.min(availableParallelism() + 1, 4) : 1,
  timeout: 90_000,
  expect: { timeout: 20_000 },
  reporter: 'list',
});
