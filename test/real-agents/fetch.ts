// Fetches both adapters as the product does, and starts neither.
import { join } from 'node:path';
import { addAgent, offeredAgents } from '../../src/main/tools/agents/agent-setup.ts';
import { describeFetch } from '../../src/shared/models.ts';

const home = join(import.meta.dirname, '../../.runtime/real-agents');
for (const offer of offeredAgents(home, {}).filter(({ isFetched }) => !isFetched)) {
  console.log(describeFetch(offer));
  await addAgent(home, process.env, offer.agent);
}
