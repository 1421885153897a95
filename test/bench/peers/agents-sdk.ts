import { Agent, OpenAIChatCompletionsModel, run, setTracingDisabled, tool } from '@openai/agents';
import OpenAI from 'openai';
import { z } from 'zod';
import { MODEL, PROMPT, readNote, STEPS } from '../steps/job.ts';

// It would send its traces to OpenAI.
setTracingDisabled(true);

export function prepare({ url, workspace }) {
  const bash = tool({
    name: 'bash',
    description: 'Run a bash script.',
    parameters: z.object({ script: z.string() }),
    execute: ({ script }) => readNote(workspace, script),
  });
  const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: url, apiKey: 'none' }), MODEL);
  const agent = new Agent({ name: 'reader', model, tools: [bash] });
  return { run: async () => (await run(agent, PROMPT, { maxTurns: 2 * STEPS })).finalOutput };
}
