// One agent loop in a process of its own, so that none pays for another's garbage. Only the loop is timed.
const { prepare } = await import(process.argv[2]);

process.on('message', async (world) => {
  const { run, close } = await prepare(world);
  const start = performance.now();
  const answer = await run();
  const ms = performance.now() - start;
  await close?.();
  process.send({ ms, answer });
});
process.send('ready');
