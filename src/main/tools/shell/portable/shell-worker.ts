import { loadQuickly } from '../../../platform/config/quick-loading.ts';

loadQuickly('shell-thread');
void import('./serve-scripts.ts');
