import { create } from 'zustand';
import { showLeader } from '../navigation/route.ts';

export const RUN_TABS = ['Parallel work', 'Timeline', 'Outcome', 'Tree', 'Decisions'] as const;
export type RunTab = (typeof RUN_TABS)[number] | 'Attempts';

/** What the person picked for the run that is open. */
export const usePickedTab = create<{ tab?: RunTab }>(() => ({}));

export function pickTab(tab: RunTab | undefined): void {
  usePickedTab.setState({ tab });
}

/** This also works while one of the run's leaders is open. */
export function showTab(tab: RunTab): void {
  pickTab(tab);
  showLeader(null);
}
