import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import react from '@vitejs/plugin-react';
import { defineConfig } from 'electron-vite';
import type { Plugin, Rolldown } from 'vite';
import { CHUNKS_FILE, pack } from './src/main/platform/config/quick-loading.ts';

/** Every start loads these, and one file loads much sooner than their hundreds. */
const BUNDLED = [
  'zod',
  'yaml',
  'jsonc-parser',
  'smol-toml',
  'picomatch',
  'ignore',
  'diff',
  'node-diff3',
  'commander',
  'fuzzysort',
  'fastest-levenshtein',
  'shell-env',
  'cross-spawn',
];

/** Each of our modules, and each package, is a chunk of its own, so that it can load when it is first used. */
const chunkOf: Rolldown.CodeSplittingNameFunction = (id, context) => {
  if (context.getModuleInfo(id)?.isEntry) return undefined;
  const name = /.*node_modules\/((?:@[^/]+\/)?[^/]+)/.exec(id)?.[1] ?? /.*\/src\/(?:main\/)?(.+)\.ts$/.exec(id)?.[1];
  return name?.replace(/migrations\/.*/, 'migrate').replaceAll('/', '.');
};

const packChunks: Plugin = {
  name: 'pack-chunks',
  writeBundle({ dir = '' }, bundle) {
    const chunks = Object.values(bundle).filter((chunk) => chunk.type === 'chunk');
    writeFileSync(join(dir, CHUNKS_FILE), pack(chunks.map(({ fileName, code }) => [fileName, Buffer.from(code)])));
  },
};

/** Chromium keeps only the code that is compiled before a module runs. This first line has V8 compile all of it then. */
const compileAtOnce: Plugin = {
  name: 'compile-at-once',
  generateBundle: {
    order: 'post',
    handler(_options, bundle) {
      for (const chunk of Object.values(bundle))
        if (chunk.type === 'chunk') chunk.code = `//# allFunctionsCalledOnLoad\n${chunk.code}`;
    },
  },
};

// The targets are the oldest runtimes in use: Node 22.18 for the command line, and Electron 41.
export default defineConfig({
  main: {
    // The rest of "dependencies" stays outside the bundle, just-bash and the native modules with it.
    build: {
      target: 'node22.18',
      externalizeDeps: { include: ['node-pty'], exclude: BUNDLED },
      rolldownOptions: {
        preserveEntrySignatures: 'allow-extension',
        input: {
          desktop: 'src/main/apps/desktop/main.ts',
          cli: 'src/main/apps/cli/main.ts',
          'engine-worker': 'src/main/apps/desktop/engine-worker.ts',
          starter: 'src/main/platform/processes/starter.ts',
          'seat-keeper': 'src/main/features/seats/seat-keeper.ts',
          'shell-worker': 'src/main/tools/shell/portable/shell-worker.ts',
        },
        // Shared chunks sit beside the entries, so that any module finds the worker in its own folder.
        // They are CommonJS, which is what platform/config/quick-loading.ts can load.
        output: {
          format: 'cjs',
          entryFileNames: '[name].cjs',
          chunkFileNames: '[name]-[hash].cjs',
          dynamicImportInCjs: false,
          codeSplitting: { groups: [{ name: chunkOf }], includeDependenciesRecursively: false },
          // V8 reads ASCII in half the time. Names and lines stay, for the traces in the log.
          comments: false,
          minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
          paths: { 'just-bash': './just-bash.mjs' },
        },
      },
    },
    plugins: [
      packChunks,
      {
        // Its CommonJS form is one large file. The other, which the tests run, loads each command on first use.
        name: 'just-bash-as-a-module',
        generateBundle() {
          this.emitFile({ type: 'asset', fileName: 'just-bash.mjs', source: "export * from 'just-bash';\n" });
        },
      },
    ],
  },
  preload: {
    // A sandboxed preload cannot be a module, nor load one.
    build: {
      target: 'node22.18',
      externalizeDeps: false,
      rolldownOptions: { input: 'src/preload/preload.ts', output: { format: 'cjs', entryFileNames: 'preload.cjs' } },
    },
  },
  renderer: {
    plugins: [react({ jsxImportSource: 'spelling' }), compileAtOnce],
    resolve: { alias: { spelling: resolve('src/renderer/jsx') } },
    // The highlighter's worker loads each grammar when it is first needed.
    worker: { format: 'es' },
    build: { target: 'chrome146', minify: true, chunkSizeWarningLimit: 1500 },
  },
});
