import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { makeAgentWorld } from '../support/agent-world.ts';
import { attach } from '../support/deck.ts';

const openAgent = async (respond, options) => attach(await makeAgentWorld(respond, options));

describe.each(['', 'plain'])('an agent with the traits "%s"', (traits) => {
  test('works through our shell, in an empty folder and with no key, and its edit is staged', async () => {
    const script = 'echo new > a.txt; cat a.txt';
    const deck = await openAgent(
      ({ last }) => (last.role === 'tool' ? `It says ${last.text}` : { text: 'On it.', scripts: [script] }),
      { traits, files: { 'a.txt': 'old\n' }, env: { ANTHROPIC_API_KEY: 'sk-ant-not-for-the-agent' } },
    );
    const sessionId = await deck.session();

    expect(await deck.say(sessionId, 'Change it')).toMatchObject({ reply: { text: 'It says new' }, model: 'outside' });
    expect((await deck.events(sessionId)).slice(1, 3)).toMatchObject([
      { reply: { text: 'On it.', toolCalls: [{ name: 'bash', arguments: JSON.stringify({ script }) }] } },
      { kind: 'tool_result', output: { stdout: 'new\n' } },
    ]);
    expect(readFileSync(join(deck.workspace, 'a.txt'), 'utf8')).toBe('old\n');
    const [opened] = deck.agentLog();
    expect(opened.files).toEqual([]);
    expect(JSON.stringify(opened)).not.toMatch(new RegExp(`sk-ant|${deck.workspace}`));
  });
});
