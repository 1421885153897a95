import { join } from 'node:path';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { ChatOpenAI } from '@langchain/openai';
import { createAgent, tool } from 'langchain';
import { z } from 'zod';
import { MODEL, PROMPT, readNote, STEPS } from '../steps/job.ts';

export function prepare({ url, workspace, folder }) {
  const bash = tool(({ script }) => readNote(workspace, script), {
    name: 'bash',
    description: 'Run a bash script.',
    schema: z.object({ script: z.string() }),
  });
  // Streaming would have it download a tokenizer.
  const model = new ChatOpenAI({ model: MODEL, apiKey: 'none', streaming: false, configuration: { baseURL: url } });
  const checkpointer = SqliteSaver.fromConnString(join(folder, 'checkpoints.db'));
  const agent = createAgent({ model, tools: [bash], checkpointer });
  const options = { configurable: { thread_id: 'reader' }, recursionLimit: 4 * STEPS };
  return {
    run: async () => (await agent.invoke({ messages: [PROMPT] }, options)).messages.at(-1).content,
    close: () => checkpointer.db.close(),
  };
}
