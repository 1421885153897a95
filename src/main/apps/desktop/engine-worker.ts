import { enableCompileCache } from 'node:module';
import { getPriority, setPriority } from 'node:os';
import { join } from 'node:path';
import { runtimeFolder } from '../../platform/config/package-root.ts';

// Agents' work gives way to the person's typing. Only Linux keeps a priority for each thread, and passes it on to the
// shells and programs that this one starts.
if (process.platform === 'linux') setPriority(Math.min(getPriority() + 10, 19));
// Each thread turns the cache on for itself, and it serves only what is loaded afterwards.
enableCompileCache(join(runtimeFolder, 'compiled'));
await import('./engine-calls.ts');
