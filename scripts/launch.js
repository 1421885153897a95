// Every command starts here, so this file imports nothing: to import even node:fs loads parts of Node that few commands use.

/** Runs a built command. */
export async function launch(builtFile = 'out/main/cli.cjs') {
  const entry = `${import.meta.dirname}/../${builtFile}`;
  // Node has this feature from the version that Quarterdeck needs. A channel leads to a launcher on an older one.
  const isReady =
    process.features.typescript && !process.channel && process.getBuiltinModule('node:fs').existsSync(entry);
  if (isReady || (await (await import('./prepare-launch.js')).prepareLaunch(builtFile)))
    process.getBuiltinModule('node:module').createRequire(import.meta.url)(entry);
}
