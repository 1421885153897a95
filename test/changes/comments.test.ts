import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { lineFollower, partOf } from '../../src/main/features/changes/comment.ts';
import { attach, gate, makeWorld } from '../support/deck.ts';
import { writeFiles } from '../support/folders.ts';
import { CHECKED, taskFile, worker } from '../support/task-team.ts';
import { openTaskDeck } from '../tasks/driving.ts';
import { numbered } from './staging.ts';

async function reviewed(respond) {
  const world = await makeWorld(respond, { files: { 'a.txt': numbered() } });
  const deck = attach(world);
  const id = await deck.session({ profile: 'coder' });
  await deck.say(id, "$ sed -i 's/line 5/five/' a.txt; echo new > b.txt");
  const add = (line, text, more) =>
    deck.invoke('comments.add', { id, path: 'a.txt', side: 'after', line, text, ...more });
  return { ...deck, world, id, add, list: () => deck.invoke('comments.list', { id }) };
}

test('drafts outlive the process, go as one message, and each gets its part of the answer', async () => {
  const { world, invoke, settled, id, add } = await reviewed(() => 'Both done.\n\n**[1]** Renamed.\n\n[2] It is new.');
  const first = await add(5, 'Typo');
  await invoke('comments.delete', { id, commentId: await add(6, 'Never mind') });
  await add(1, 'Why?', { path: 'b.txt' });
  await invoke('comments.edit', { id, commentId: first, text: 'Rename it' });
  expect(world.server.requests).toEqual([]);

  const later = attach(world);
  expect(await later.invoke('comments.send', { id })).toMatchObject([{ sessionId: id, comments: 2 }]);
  await settled(id);
  expect(world.server.requests).toHaveLength(1);
  expect(world.server.requests[0].last.text).toMatch(
    /\[1\] Review comment on a\.txt, line 5:\n\n> five\n\nRename it\n\n\[2\] Review comment on b\.txt, line 1:\n\n> new\n\nWhy\?$/,
  );
  expect(await later.invoke('comments.list', { id })).toMatchObject([
    { status: 'answered', answer: 'Renamed.' },
    { status: 'answered', answer: 'It is new.' },
  ]);
  await expect(invoke('comments.edit', { id, commentId: first, text: 'Late' })).rejects.toThrow('was sent');
  await expect(invoke('comments.send', { id })).rejects.toThrow(`quarterdeck changes comment ${id}`);
});

test('a comment follows its line, and is outdated once the line changes or its file leaves', async () => {
  const { invoke, say, id, add, list } = await reviewed(() => 'Fine.');
  await add(5, 'Moves');
  await add(8, 'Changes');
  await add(1, 'Leaves', { path: 'b.txt' });
  await say(id, "$ sed -i -e '1i top' -e 's/line 8/eight/' a.txt; rm b.txt");
  await add(5, 'Written while it moved', { seen: 'five' });
  expect(await list()).toMatchObject([
    { line: 6, isOutdated: false },
    { line: 9, isOutdated: true, quote: 'line 8' },
    { line: 6, isOutdated: false, quote: 'five' },
    { line: null, isOutdated: true },
  ]);
  expect(await invoke('comments.send', { id })).toMatchObject([{ comments: 4 }]);
});

test('the reply to a later message is not taken for the answer to a comment whose turn was stopped', async () => {
  const held = gate();
  const { invoke, say, id, add, list } = await reviewed(({ last }) =>
    /Other/.test(last.text) ? 'Hello.' : held.pass('Late.'),
  );
  await add(5, 'Slow');
  await invoke('comments.send', { id });
  expect(await list()).toMatchObject([{ status: 'waiting' }]);
  await invoke('sessions.cancel', { sessionId: id });
  await say(id, 'Other');
  expect(await list()).toMatchObject([{ status: 'unanswered', answer: null }]);
});

test('each agent gets one message, with the comments on its own files', async () => {
  const deck = await openTaskDeck(worker('seq 2 > src/note.txt; echo 42 > src/answer.txt', 'true'));
  const { changes, agent } = await deck.drive(taskFile(CHECKED));
  const { id } = changes;
  await deck.say(id, '$ echo mine > own.txt');
  for (const path of ['src/answer.txt', 'own.txt', 'src/note.txt'])
    await deck.invoke('comments.add', { id, path, side: 'after', line: 1, text: 'Say why.' });
  expect(await deck.invoke('comments.send', { id })).toMatchObject([
    { sessionId: id, comments: 1 },
    { sessionId: agent.sessionId, comments: 2 },
  ]);
});

test('a reply without numbers is shown whole', () => {
  expect(partOf('All done, see items[1].\n', 1)).toBe('All done, see items[1].');
});

test('a line that is not outdated is found by its own text, and any other stays inside the file', async () => {
  const lines = fc.array(fc.constantFrom('a\n', 'b\n', '}\n', '\n', 'c\r\n'), { minLength: 1, maxLength: 12 });
  await fc.assert(
    fc.property(lines, lines, (earlier, now) => {
      const version = { kind: 'file', mode: 0o644, content: Buffer.from(now.join('')) };
      const follow = lineFollower(Buffer.from(earlier.join('')), version);
      for (const [index, text] of earlier.entries()) {
        const { line, isOutdated } = follow(index + 1);
        expect(now[line - 1]).toEqual(isOutdated ? expect.any(String) : text);
      }
    }),
    { seed: 15 },
  );
});

test('the line that a comment quotes reaches the model with its secrets masked, wherever it is cut', async () => {
  const { invoke, id, add, settled, world, workspace, say } = await reviewed(() => 'Yes.');
  const secret = 'k3Jq9ZxV7mPw2RtY8uLb';
  writeFiles(workspace, {
    '.env': `API_TOKEN=${secret}\n`,
    'c.txt': `const key = '${secret}';\n${' '.repeat(488)}${secret}\n`,
  });
  await say(id, '$ echo more >> c.txt');
  await add(2, 'And here', { path: 'c.txt' });
  await invoke('changes.comment', { id, path: 'c.txt', side: 'before', line: 1, text: 'Take this out' });
  await invoke('comments.send', { id });
  await settled(id);
  const sent = JSON.stringify(world.server.requests.at(-1).messages);
  expect(sent).toMatch(/const key = 'MASKED_SECRET_\w+';[^]*And here/);
  expect(sent).not.toContain(secret.slice(0, 8));
});
