import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyChanges, discardChanges } from '../../src/main/core/files/apply/apply.ts';
import { followFolder } from '../../src/main/core/files/follow.ts';
import { createLayer, createRunLayer } from '../../src/main/core/files/layers.ts';
import { copyStaged, rewindFiles } from '../../src/main/core/files/restage.ts';
import { beginStep, stagedSteps } from '../../src/main/core/files/steps.ts';
import { Refusal } from '../../src/shared/errors.ts';
import { makeStaging } from './staging.ts';

// Every edit puts a word of its own into one of a file's slots, so the test can say where each edit is without merging.

const PATHS = ['a', 'b', 'dir/c', 'swap', 'swap/inner'];
const BLANK = [0, 1, 2].map((slot) => `slot ${slot}: -\nafter ${slot}\nand more after ${slot}\n`).join('');
const withWord = (text, slot, word) => text.replace(new RegExp(`slot ${slot}: .*`), `slot ${slot}: ${word}`);
const wordsIn = (files) =>
  new Set(
    Object.values(files)
      .join()
      .match(/\b(?:agent|hand)\d+/g),
  );
const unheard = () => {};

const edit = fc.record({
  path: fc.constantFrom(...PATHS),
  slot: fc.nat(2),
  deletes: fc.nat(4).map((roll) => roll === 0),
});
const edits = fc.array(edit, { minLength: 1, maxLength: 3 });
/** Numbers choose among the steps and files that there are by then. Undefined is the whole set, or every file. */
const choice = {
  step: fc.option(fc.nat(9), { nil: undefined, freq: 4 }),
  file: fc.oneof(fc.constant(undefined), fc.nat(9)),
};
const move = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields });
const moves = fc.array(
  fc.oneof(
    { weight: 3, arbitrary: move('turn', { edits }) },
    { weight: 3, arbitrary: move('run', { edits, goesOn: fc.boolean() }) },
    { weight: 3, arbitrary: move('apply', choice) },
    { weight: 2, arbitrary: move('undo') },
    { weight: 2, arbitrary: move('discard', choice) },
    move('hand', { edit, follows: fc.boolean() }),
    move('rewind', { step: fc.nat(9) }),
  ),
  { minLength: 6, maxLength: 16 },
);

function play(script, tally) {
  const staging = makeStaging({ a: BLANK, 'dir/c': BLANK, swap: BLANK });
  const { store, workspace } = staging;
  const conversation = staging.layer();
  const { place } = conversation;
  /** By word, the step that wrote it. */
  const writers = new Map();
  /** The agents' words that the person has typed over. */
  const overwritten = new Set();
  let [count, run, marks] = [0, undefined, []];

  const agentsWords = (files) =>
    new Set([...wordsIn(files)].filter((word) => writers.has(word) && !overwritten.has(word)));
  const result = () => ({
    files: Object.keys(conversation.contents()).toSorted(),
    words: agentsWords(conversation.contents()),
  });
  const state = () => ({ disk: staging.disk(), view: conversation.contents(), steps: stagedSteps(place) });

  function write(session, list) {
    return list.map(({ path, slot, deletes }) => {
      const files = session.contents();
      const word = `agent${count++}`;
      if (deletes && files[path]) return void session.remove(path);
      if (path === 'swap' && files.swap === undefined)
        session.script(
          (opened) => opened.list('/workspace').has('swap') && opened.remove('/workspace/swap', { recursive: true }),
        );
      if (path === 'swap/inner' && files.swap) session.remove('swap');
      session.write(path, withWord(files[path] ?? BLANK, slot, word));
      return word;
    });
  }

  function chosen({ step, file }, steps) {
    const own = step === undefined ? undefined : steps[step % steps.length];
    const files = own?.files ?? conversation.staged();
    return {
      step: own?.name,
      paths: file === undefined || files.length === 0 ? undefined : [files[file % files.length]],
    };
  }

  const actions = {
    turn({ edits: list }) {
      marks.push({ mark: beginStep(store, place.layerId, 'A turn'), view: conversation.contents() });
      const words = write(conversation, list);
      for (const word of words) writers.set(word, stagedSteps(place).find(({ to }) => to === marks.at(-1).mark)?.name);
    },

    run({ edits: list, goesOn }) {
      if (!run || !goesOn) {
        const name = `run-${count}`;
        run = { name, view: { layerId: createRunLayer(store, place.layerId, name, 'A run') } };
      }
      const leader = staging.layer(run);
      for (const word of write(leader, list)) writers.set(word, run.name);
      const made = leader.contents();
      expect(leader.merge()).toEqual([]);
      expect(conversation.contents()).toEqual(made);
    },

    hand({ edit: { path, slot }, follows }) {
      const file = join(workspace, path);
      if (!existsSync(file) || !statSync(file).isFile()) return;
      const text = readFileSync(file, 'utf8');
      overwritten.add(new RegExp(`slot ${slot}: (.*)`).exec(text)[1]);
      writeFileSync(file, withWord(text, slot, `hand${count++}`));
      if (follows) followFolder(store, place);
      marks = [];
    },

    apply(asked, before) {
      const which = chosen(asked, before.steps);
      const whole = result();
      const asking = applyChanges(place, which, unheard, []);
      if (asking.files.length === 0) expect(state()).toEqual(before);
      const outcome = asking.warnings ? applyChanges(place, which, unheard, asking.warnings) : asking;
      if (outcome.conflicts.length > 0) return expect(state()).toEqual(before);
      marks = [];
      expect(result()).toEqual(whole);
      const [was, onDisk] = [wordsIn(before.disk), wordsIn(staging.disk())];

      const isAnnounced = (name) =>
        !which.step || name === which.step || outcome.warnings?.some((text) => text.includes(`(${name})`));
      const arrived = [...agentsWords(staging.disk()).difference(was)];
      expect(arrived.filter((word) => !isAnnounced(writers.get(word)))).toEqual([]);
      if (which.paths) return;
      // Each step is applied whole or not at all, and so is every step before the one that was named.
      const left = stagedSteps(place);
      const missing = [...whole.words].filter((word) => !onDisk.has(word));
      expect(missing.filter((word) => isAnnounced(writers.get(word)))).toEqual([]);
      expect(left.filter(({ name }) => isAnnounced(name))).toEqual([]);
      const earlier = before.steps.slice(
        0,
        Math.max(
          0,
          before.steps.findIndex(({ name }) => name === which.step),
        ),
      );
      expect(earlier.filter(({ name }) => !isAnnounced(name))).toEqual([]);
      if (which.step && left.length > 0) tally.partial++;
    },

    undo(_, before) {
      const whole = result();
      if (conversation.undo().conflicts.length > 0) return expect(state()).toEqual(before);
      marks = [];
      expect(result()).toEqual(whole);
      tally.undone++;
    },

    discard(asked, before) {
      const which = chosen(asked, before.steps);
      const files = discardChanges(place, which, unheard);
      const after = conversation.contents();
      expect(staging.disk()).toEqual(before.disk);
      const isNamed = (path) => files.some((file) => `${path}/`.startsWith(`${file}/`));
      const others = (view) => new Map(Object.entries(view).filter(([path]) => !isNamed(path)));
      expect(others(after)).toEqual(others(before.view));
      if (!which.step) return;
      const lost = [...agentsWords(before.view).difference(wordsIn(after))];
      expect(lost.filter((word) => writers.get(word) !== which.step)).toEqual([]);
      const left = [...wordsIn(files.map((path) => after[path])).difference(wordsIn(before.disk))];
      expect(left.filter((word) => writers.get(word) === which.step && !overwritten.has(word))).toEqual([]);
      tally.discarded++;
    },

    rewind({ step }, before) {
      if (marks.length === 0) return;
      const [{ mark, view }] = marks.splice(step % marks.length);
      const fork = { ...place, layerId: createLayer(store, null) };
      copyStaged(place, fork.layerId);
      for (const layer of [fork, place]) rewindFiles(layer, mark);
      expect(staging.layer({ view: fork }).contents()).toEqual(conversation.contents());
      expect(Object.keys(conversation.contents()).toSorted()).toEqual(Object.keys(view).toSorted());
      expect(agentsWords(conversation.contents())).toEqual(agentsWords(view));
      expect(staging.disk()).toEqual(before.disk);
      tally.rewound++;
    },
  };

  for (const next of script) {
    const before = state();
    try {
      actions[next.kind](next, before);
    } catch (error) {
      if (!(error instanceof Refusal) || !['apply', 'undo', 'discard'].includes(next.kind)) throw error;
      expect(state()).toEqual(before);
    }
    // Whatever is staged belongs to a step, so Changes can show it and an apply can announce it.
    const inSteps = new Set(stagedSteps(place).flatMap(({ files }) => files));
    expect(conversation.staged().filter((path) => !inSteps.has(path))).toEqual([]);
  }
  store.close();
}

test('no order of turns, runs, hand edits, applies, undos, discards and rewinds loses an edit or applies one unannounced', async () => {
  const tally = { partial: 0, undone: 0, discarded: 0, rewound: 0 };
  await fc.assert(
    fc.property(moves, (script) => play(script, tally)),
    { seed: 15, numRuns: 60 },
  );
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(4);
}, 120_000);
