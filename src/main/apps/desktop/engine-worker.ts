import { getPriority, setPriority } from 'node:os';
import { loadQuickly } from '../../platform/config/quick-loading.ts';

const BACKGROUND_PRIORITY = 15;

loadQuickly('engine-thread');
// Agents' work gives way to the person's typing, but the window waits for this loading. Only Linux keeps a priority for
// each thread, and passes it on to the shells and programs that this one starts.
void import('./engine-calls.ts').then(
  () => process.platform === 'linux' && setPriority(Math.max(getPriority(), BACKGROUND_PRIORITY)),
);
