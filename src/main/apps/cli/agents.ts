import type { Command } from 'commander';
import { messageOf } from '../../../shared/errors.ts';
import { describeFetch, describeTest } from '../../../shared/models.ts';
import { INTERRUPTED_EXIT_CODE, takeInterrupts, withEngine, type Invocation } from './invocation.ts';
import { printProgress, printResult } from './terminal.ts';

export function addAgentsCommand(root: Command, folder: () => string): void {
  const agents = root
    .command('agents')
    .description('outside agents, such as Claude Code and Codex, and the account that each reports')
    .action(() => withEngine(folder(), 'refuse', listAgents));
  agents
    .command('add')
    .description("fetch an agent's adapter with npm, and add the agent to your models")
    .argument('<agent>', 'claude or codex')
    .action((agent: string) => withEngine(folder(), 'refuse', (invocation) => addAgent(invocation, agent)));
  agents
    .command('test')
    .description('have an agent make one small model call')
    .argument('<id>', 'its id among your models')
    .action((id: string) =>
      withEngine(folder(), 'refuse', async ({ engine, workspace }) => {
        const test = await engine.invoke('models.testAgent', { workspace, id });
        printResult(describeTest(test));
        return test.calledTool ? 0 : 1;
      }),
    );
}

async function listAgents(invocation: Invocation): Promise<number> {
  const { engine, workspace } = invocation;
  const entries = (await engine.invoke('workspaces.view', { workspace })).models.filter(
    ({ apiType }) => apiType === 'acp',
  );
  const offers = engine
    .read('models.agents', {})
    .filter(({ agent }) => entries.every(({ baseUrl }) => baseUrl !== `acp:${agent}`))
    .map(
      ({ agent, label, isInstalled }) =>
        `${label} ${isInstalled ? 'is installed' : 'was not found'}. "quarterdeck agents add ${agent}" adds it.`,
    );
  printResult([...(await Promise.all(entries.map(({ id }) => accountLine(invocation, id)))), ...offers].join('\n'));
  return 0;
}

async function addAgent(invocation: Invocation, agent: string): Promise<number> {
  const { engine } = invocation;
  const offer = engine.read('models.agents', {}).find((each) => each.agent === agent);
  if (offer && !offer.isFetched) printProgress(describeFetch(offer));
  // npm ends with this process, and what it leaves is never used.
  takeInterrupts(() => process.exit(INTERRUPTED_EXIT_CODE));
  const { id } = await engine.invoke('models.addAgent', { agent });
  printResult(`${await accountLine(invocation, id)}\nChoose it as you would a model: quarterdeck chat --model ${id}`);
  return 0;
}

async function accountLine({ engine, workspace }: Invocation, id: string): Promise<string> {
  const asked = engine.invoke('models.account', { workspace, id });
  return `${id}: ${await asked.then(({ description }) => description, messageOf)}`;
}
