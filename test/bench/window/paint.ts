/** On the clock that all processes share. */
export const now = () => performance.timeOrigin + performance.now();

/** Runs in the page, and adds two functions to it. Each gives the time at which a frame reached the screen. */
export function watchPaints() {
  const waiting = new Map();
  const presented = [];
  new PerformanceObserver((list) => {
    for (const { element, renderTime } of list.getEntries()) {
      waiting.get(element)(performance.timeOrigin + renderTime);
      presented.push(element);
    }
  }).observe({ type: 'element' });

  // Chromium tells when a new element was first presented, so a dot is drawn in the same frame as the change.
  window.nextPaint = () => {
    for (const old of presented.splice(0)) old.remove();
    const dot = document.createElement('div');
    dot.textContent = '.';
    dot.style.cssText = 'position: fixed; top: 0; left: 0; font: 12px sans-serif';
    dot.setAttribute('elementtiming', 'dot');
    document.body.append(dot);
    return new Promise((resolve) => waiting.set(dot, resolve));
  };

  window.paintOf = (isShown) =>
    new Promise((resolve) => {
      const changes = new MutationObserver(look);
      function look() {
        if (!isShown()) return;
        changes.disconnect();
        resolve(window.nextPaint());
      }
      changes.observe(document, { childList: true, subtree: true, characterData: true });
      look();
    });
}
