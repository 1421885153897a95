import { defineConfig } from 'vite';

// Agents run fleet-mail many times a minute, and one CommonJS file is what Node starts soonest.
export default defineConfig({
  ssr: { noExternal: ['fastest-levenshtein'] },
  build: {
    ssr: 'src/main/apps/cli/fleet-mail.ts',
    target: 'node22.18',
    outDir: 'out/mail',
    // A running agent must not find the file missing.
    emptyOutDir: false,
    rolldownOptions: {
      treeshake: { moduleSideEffects: false },
      output: { format: 'cjs', entryFileNames: 'fleet-mail.cjs' },
    },
  },
});
