import { create } from 'zustand';
import { focusView } from '../navigation/focus.ts';
import { useRoute, type Route } from '../navigation/route.ts';

/** A session's id, or null for the session that the first line will create. */
export type TabId = string | null;

interface Dock {
  isOpen: boolean;
  /** Tabs that stay when the window shows another session. */
  kept: string[];
  active: TabId;
  /** The seat that is shown in place of that tab. */
  seatId: string | null;
  /** Set until the terminal, which may still be loading, has taken the keyboard. */
  wantsFocus: boolean;
}

export const TERMINAL_LETTER = 't';
export const DOCK_ID = 'dock';
const SEAT_KEY = 'shown-seat';
const OPEN_KEY = 'dock-open';

// A seat outlives the page, so a page that loads again goes back to it.
export const useDock = create<Dock>(() => {
  const seatId = sessionStorage.getItem(SEAT_KEY) || null;
  return {
    isOpen: seatId !== null || localStorage.getItem(OPEN_KEY) === 'true',
    kept: [],
    active: null,
    seatId,
    wantsFocus: false,
  };
});
useDock.subscribe(({ isOpen, seatId }) => {
  sessionStorage.setItem(SEAT_KEY, (isOpen && seatId) || '');
  localStorage.setItem(OPEN_KEY, String(isOpen));
});

export function shownSession({ view, leaderId, filesOf, sessionId }: Route): TabId {
  return (view === 'files' ? filesOf : leaderId) ?? sessionId;
}

useRoute.subscribe((route, previous) => {
  if (route.workspace !== previous.workspace) useDock.setState({ kept: [] });
  if (shownSession(route) !== shownSession(previous)) useDock.setState({ active: shownSession(route) });
});

export function keepTab(id: string): void {
  const { kept } = useDock.getState();
  if (!kept.includes(id)) useDock.setState({ kept: [...kept, id] });
}

export function openTab(id: string): void {
  keepTab(id);
  useDock.setState({ active: id, seatId: null, wantsFocus: true });
}

export function showSeat(seatId: string): void {
  useDock.setState({ isOpen: true, seatId, wantsFocus: true });
}

export function closeTab(id: TabId): void {
  const kept = useDock.getState().kept.filter((other) => other !== id);
  useDock.setState({ kept, active: shownSession(useRoute.getState()), wantsFocus: true });
}

/** Always shows the sandboxed shell of the session on screen. A seat changes real files, so it is shown only by name. */
export function showDock(): void {
  useDock.setState({ isOpen: true, active: shownSession(useRoute.getState()), seatId: null, wantsFocus: true });
}

export function hideDock(): void {
  useDock.setState({ isOpen: false });
  focusView();
}

/** Goes to the terminal, or hides it when the keyboard is there already. */
export function toggleDock(): void {
  if (document.activeElement?.closest(`#${DOCK_ID}`)) hideDock();
  else showDock();
}
