import { GitBranch } from 'lucide-react';
import { useEffect, useRef } from 'react';
import type { Terminal } from '@xterm/xterm';
import { MAX_PASTE_CHARACTERS, SEAT_SCROLLBACK_ROWS, type SeatView } from '../../shared/seats.ts';
import { Refusal } from '../../shared/errors.ts';
import { formatNumber } from '../../shared/format.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { useQuery } from '../engine/use-query.ts';
import { showTask, useRoute } from '../navigation/route.ts';
import { useDock } from '../terminals/dock-state.ts';
import { useDockFocus } from '../terminals/use-dock-focus.ts';
import { Button } from '../ui/button.tsx';
import { copy } from '../ui/copy.tsx';
import { Failure } from '../ui/notice.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { attempt } from '../ui/toasts.tsx';
import { onThemeChange } from '../terminals/colours.ts';
import { Surface } from '../terminals/surface.ts';
import { ESCAPE } from '../terminals/terminal-text.ts';
import { hasCommandKey } from '../ui/shortcut.tsx';
import { lookOf } from './look.ts';
import './seats.css';

const screens = new Map<string, SeatScreen>();

function screenOf(seatId: string): SeatScreen {
  const screen = screens.get(seatId) ?? new SeatScreen(seatId);
  screens.set(seatId, screen);
  return screen;
}

function dropClosedScreens(open: SeatView[]): void {
  for (const [seatId, screen] of screens) {
    if (open.some(({ id }) => id === seatId)) continue;
    screens.delete(seatId);
    screen.close();
  }
}

export function SeatPane({ seat: { id, workspace, folder, branch, taskId, ending } }: { seat: SeatView }) {
  const holder = useRef<HTMLDivElement>(null);
  const { run, busy, error } = useAction();
  const isHere = useRoute((place) => place.workspace === workspace);
  useEffect(() => (holder.current ? screenOf(id).showIn(holder.current) : undefined), [id]);
  useDockFocus(() => screenOf(id).focus());

  async function verify(task: { workspace: string; taskId: string }) {
    await call('tasks.verify', { ...task, worktree: folder });
    showTask(await call('tasks.view', task));
  }

  return (
    <>
      <div className="seat-facts row muted small">
        {branch && (
          <span className="row">
            <GitBranch /> {branch}
          </span>
        )}
        <button
          type="button"
          className="seat-folder clip"
          title={`Copy ${folder}`}
          onClick={() => copy({ what: 'the path', text: folder })}
        >
          <bdi>{folder}</bdi>
        </button>
        <span className="grow" />
        <span className="row" role="status">
          {ending && <StatusIcon status={ending.isClean ? 'completed' : 'failed'} />}
          {ending?.text}
        </span>
        {taskId && isHere && (
          <Button disabled={busy} onClick={() => run(() => verify({ workspace, taskId }))}>
            {busy ? 'Verifying…' : 'Verify'}
          </Button>
        )}
      </div>
      <Failure message={error} />
      <div ref={holder} className="terminal-holder" />
    </>
  );
}

/** Asks afresh, since a list from a moment ago also lacks a seat that has just opened. */
async function leaveIfClosed(seatId: string): Promise<void> {
  const open = await call('seats.list', {});
  if (open.some(({ id }) => id === seatId) || useDock.getState().seatId !== seatId) return;
  useDock.setState({ seatId: open.at(-1)?.id ?? null, wantsFocus: true });
}

/** The open seats, for the dock, which moves on from one that has closed. */
export function useSeats(): SeatView[] {
  const { data: seats } = useQuery('seats.list', {});
  const seatId = useDock((dock) => dock.seatId);
  useEffect(() => {
    if (!seats) return;
    dropClosedScreens(seats);
    if (seatId && !seats.some(({ id }) => id === seatId)) attempt(leaveIfClosed(seatId));
  }, [seats, seatId]);
  return seats ?? [];
}

const RESET = `${ESCAPE}c`;
/** These are the queries for the terminal's attributes, the cursor's position and the state of a mode. */
const QUERIES = [
  { final: 'c' },
  { prefix: '>', final: 'c' },
  { final: 'n' },
  { prefix: '?', final: 'n' },
  { intermediates: '$', final: 'p' },
  { prefix: '?', intermediates: '$', final: 'p' },
];
const COLOUR_QUERIES = [4, 10, 11, 12];

/** The keeper has answered them already, and a second answer would land at the prompt. */
function ignoreQueries({ parser }: Terminal): void {
  for (const query of QUERIES) parser.registerCsiHandler(query, () => true);
  for (const code of COLOUR_QUERIES) parser.registerOscHandler(code, (data) => data.includes('?'));
  parser.registerDcsHandler({ intermediates: '$', final: 'q' }, () => true);
}

/** Its tab says when a seat has stopped. */
function ignoreStopped(): void {}

/** The window's view of a seat. It asks for more output only while it is shown, and once it has drawn the last. */
class SeatScreen {
  readonly #surface = new Surface({
    scrollback: SEAT_SCROLLBACK_ROWS,
    // Box-drawing characters must touch.
    lineHeight: 1,
    linkHandler: {
      activate: (event, url) => (event.ctrlKey || event.metaKey) && attempt(call('desktop.openLink', { url })),
    },
  });
  readonly #terminal = this.#surface.terminal;
  readonly #seatId: string;
  #offset: number | null = null;
  #isReading = false;

  constructor(seatId: string) {
    this.#seatId = seatId;
    ignoreQueries(this.#terminal);
    this.#terminal.attachCustomKeyEventHandler((event) => this.#takes(event));
    this.#terminal.onData((text) => attempt(this.#type(text)));
    onThemeChange(() => this.#fit(), this.#surface.closed);
  }

  /** Returns its own undoing. */
  showIn(parent: HTMLElement): () => void {
    const hide = this.#surface.showIn(parent, () => this.#fit());
    if (!this.#isReading) this.#follow().catch(ignoreStopped);
    return hide;
  }

  focus(): void {
    this.#terminal.focus();
  }

  close(): void {
    this.#surface.close();
  }

  async #follow(): Promise<void> {
    this.#isReading = true;
    while (this.#surface.isShown) {
      const { text, offset, redraw } = await call('seats.read', { seatId: this.#seatId, offset: this.#offset });
      if (this.#surface.closed.aborted) return;
      this.#offset = offset;
      if (redraw) this.#terminal.resize(redraw.cols, redraw.rows);
      await new Promise<void>((drawn) => this.#terminal.write(redraw ? RESET + text : text, drawn));
      if (redraw) this.#fit();
    }
    this.#isReading = false;
  }

  async #type(text: string): Promise<void> {
    if (text.length > MAX_PASTE_CHARACTERS) {
      throw new Refusal(`A paste holds ${formatNumber(MAX_PASTE_CHARACTERS)} characters. Put longer text in a file.`);
    }
    await call('seats.write', { seatId: this.#seatId, text }).catch(ignoreStopped);
  }

  #fit(): void {
    this.#surface.fit();
    call('seats.fit', { seatId: this.#seatId, look: lookOf(this.#terminal) }).catch(ignoreStopped);
  }

  /** Every Ctrl key is the program's. With Shift, or with ⌘ on a Mac, it is the window's. */
  #takes(event: KeyboardEvent): boolean {
    const { key, shiftKey, metaKey, type } = event;
    if (!hasCommandKey(event)) return true;
    if (shiftKey && key.toLowerCase() === 'c' && type === 'keydown') {
      event.preventDefault();
      if (this.#terminal.hasSelection()) attempt(call('desktop.copy', { text: this.#terminal.getSelection() }));
    }
    return metaKey || !(shiftKey ? /^[a-z]$/i : /^\d$/).test(key);
  }
}
