import { readFileSync } from 'node:fs';
import { attach } from '../../support/deck.ts';
import { writeFiles } from '../../support/folders.ts';
import { MODEL, PROMPT, STEPS } from './job.ts';

export async function prepare({ url, workspace, folder }) {
  // The window holds the whole conversation, so that nothing is compacted away.
  const model = { id: MODEL, api_type: 'openai-chat-completions', context_window: 1_000_000 };
  const environment = {
    HOME: folder,
    QUARTERDECK_HOME: folder,
    AGENT_MODELS: JSON.stringify([{ ...model, prices: { input: 0.1, output: 0.4 } }]),
    LLM_BASE_URL: url,
  };
  const coder = readFileSync(new URL('../../../resources/agents/coder.md', import.meta.url), 'utf8');
  writeFiles(folder, { 'agents/coder.md': coder.replace(/iteration_limit: \d+/, `iteration_limit: ${2 * STEPS}`) });
  const deck = attach({ workspace, environment }, {}, () => {});
  // As in an open window, a shell worker has been started.
  await deck.say(await deck.session(), '$ true');
  return {
    run: async () => (await deck.say(await deck.session({ profile: 'coder' }), PROMPT)).reply?.text,
    close: deck.close,
  };
}
