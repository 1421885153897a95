/** No hand types a second key this soon after the first. */
const GAP_MS = 25;
/** A pause this long is the end of the typing. */
const PAUSE_MS = 150;

/** Drawing the news costs more than drawing a key, so a fast typist gets it only this often. */
const MIN_INTERVAL_MS = 250;

let lastGapAt = 0;
let nextGap: PromiseWithResolvers<void> | undefined;
let timers: ReturnType<typeof setTimeout>[] = [];

function open(): void {
  lastGapAt = performance.now();
  nextGap?.resolve();
  nextGap = undefined;
}

function close(): void {
  nextGap ??= Promise.withResolvers();
}

function onKey(): void {
  timers.forEach(clearTimeout);
  close();
  timers = [setTimeout(open, PAUSE_MS)];
  if (performance.now() - lastGapAt < MIN_INTERVAL_MS) return;
  requestAnimationFrame(() => timers.push(setTimeout(open), setTimeout(close, GAP_MS)));
}

addEventListener('input', onKey, { capture: true });

/**
 * While the person types, this resolves just after a key has been drawn. What is drawn then is done before the next key,
 * which would otherwise wait behind it.
 */
export function betweenKeys(): Promise<void> {
  return nextGap?.promise ?? Promise.resolve();
}
