/** A ref for the one row of a list that is chosen. */
export function keepInView(row: HTMLElement | null): void {
  row?.scrollIntoView({ block: 'nearest' });
}
