import { getPriority, setPriority } from 'node:os';
import { loadQuickly } from '../../platform/config/quick-loading.ts';

const BACKGROUND_PRIORITY = 15;

// Agents' work gives way to the person's typing, and the engine's start to the page's. Only Linux keeps a priority for each
// thread, and passes it on to the shells and programs that this one starts.
if (process.platform === 'linux') setPriority(Math.max(getPriority(), BACKGROUND_PRIORITY));
loadQuickly('engine-thread');
void import('./engine-calls.ts');
