export const VIEW_ID = 'view';
export const COMPOSER_ID = 'composer';

/** Puts the keyboard in the view on screen, past a sidebar that may list hundreds of leaders. */
export function focusView(): void {
  (document.getElementById(VIEW_ID) ?? document.getElementById(COMPOSER_ID))?.focus();
}

/** For a dialog whose action takes away the button that opened it. */
export function focusViewAfterDialog(): void {
  requestAnimationFrame(focusView);
}

export function focusComposer(): void {
  // After the frame in which a closing menu or dialog hands the focus back.
  requestAnimationFrame(() => document.getElementById(COMPOSER_ID)?.focus());
}
