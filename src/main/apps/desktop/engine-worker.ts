import { enableCompileCache } from 'node:module';
import { getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { runtimeFolder } from '../../platform/config/package-root.ts';

const BACKGROUND_PRIORITY = 15;

// Agents' work gives way to the person's typing. Only Linux keeps a priority for each thread, and passes it on to the
// shells and programs that this one starts.
if (process.platform === 'linux') setPriority(Math.max(getPriority(), BACKGROUND_PRIORITY));
// Each thread turns the cache on for itself, and it serves only what is loaded afterwards.
enableCompileCache(join(runtimeFolder, 'compiled'));
await import('./engine-calls.ts');
