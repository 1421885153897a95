import { expect, test } from 'vitest';
import { attach } from '../support/deck.ts';
import { png, widthsIn } from '../support/images.ts';
import { bashCall, makeRealWorld } from './world.ts';

test.each(['claude', 'codex'])("%s shows its model a person's image and a script's", async (agent) => {
  const replies = [{ calls: [bashCall(agent, 'view-image shot.png')] }];
  const deck = attach(await makeRealWorld(() => replies.shift() ?? 'Seen.', { files: { 'shot.png': png(300, 200) } }));
  const reference = await deck.invoke('images.attach', { data: png(200, 100).toString('base64') });
  const sessionId = await deck.session({ model: agent });
  expect(await deck.say(sessionId, `What is this?\n${reference}`)).toMatchObject({ reply: { text: 'Seen.' } });
  expect(deck.server.requests.map(widthsIn)).toContainEqual([200, 300]);
});
