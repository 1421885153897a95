/** A pause this long is the end of the typing. */
const PAUSE_MS = 400;
/** Keys that come faster than this meet the frames that draw the news, and then wait for the screen's next refresh. */
const BURST_MS = 110;
/** So in a burst the news is drawn only this often. */
const BURST_INTERVAL_MS = 1000;
const ENDS_TYPING = new Set(['Enter', 'Escape', 'Tab', 'Control', 'Meta']);

let lastKeyAt = -Infinity;
let lastGapAt = 0;
let nextGap: PromiseWithResolvers<void> | undefined;
let pause: ReturnType<typeof setTimeout> | undefined;

function endTyping(): void {
  nextGap?.resolve();
  nextGap = undefined;
}

function letThrough(): void {
  nextGap?.resolve();
  nextGap &&= Promise.withResolvers();
}

function onKey({ timeStamp }: Event): void {
  nextGap ??= Promise.withResolvers();
  clearTimeout(pause);
  pause = setTimeout(endTyping, PAUSE_MS);
  const isInBurst = timeStamp - lastKeyAt < BURST_MS;
  lastKeyAt = timeStamp;
  if (isInBurst && timeStamp - lastGapAt < BURST_INTERVAL_MS) return;
  lastGapAt = timeStamp;
  requestAnimationFrame(() => setTimeout(letThrough));
}

// A checkbox or a list sends `input` too.
addEventListener('input', (event) => 'inputType' in event && onKey(event), { capture: true });
// What the person has asked for must not wait out the pause.
addEventListener('keydown', ({ key }) => ENDS_TYPING.has(key) && endTyping(), { capture: true });
addEventListener('pointerdown', endTyping, { capture: true });

/**
 * While the person types, this resolves just after a key has been drawn. What is drawn then is done before the next key,
 * which would otherwise wait behind it.
 */
export function betweenKeys(): Promise<void> {
  return nextGap?.promise ?? Promise.resolve();
}
