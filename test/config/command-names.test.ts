import { expect, test } from 'vitest';
import { BUILT_IN_NAMES, COMMAND_NAME } from '../../src/main/platform/config/named-entries.ts';
import { openDeck } from '../support/deck.ts';

test('no command of the shell can be hidden by a registered name: a new one belongs in command-names.ts', async () => {
  const deck = await openDeck(() => '');
  const sessionId = await deck.session({ profile: 'admiral' });
  const { output } = await deck.say(sessionId, '$ ls /bin; compgen -A command');
  const names = new Set(output.stdout.split('\n').filter((name) => COMMAND_NAME.test(name)));
  expect([...names]).toEqual(expect.arrayContaining(['cat', 'cd', 'workflow']));
  expect([...names.difference(BUILT_IN_NAMES)]).toEqual([]);
});
