// An outside agent's plan is stored as a card, with one marked line for each of its entries.

export const PLAN_TITLE = 'Plan';
const MARKS = { pending: '☐', in_progress: '◩', completed: '☑' };

export function planText(entries: { status: keyof typeof MARKS; content: string }[]): string {
  return entries.map(({ status, content }) => `${MARKS[status]} ${content.replaceAll(/\s+/g, ' ')}`).join('\n');
}

/** `current` is the entry in progress, or else the next. */
export function progressOf(plan: string): { done: number; total: number; current: string | undefined } {
  const lines = plan.split('\n');
  const marked = (mark: string) => lines.filter((line) => line.startsWith(mark));
  const [current] = [...marked(MARKS.in_progress), ...marked(MARKS.pending)];
  return { done: marked(MARKS.completed).length, total: lines.length, current: current?.slice(2) };
}
