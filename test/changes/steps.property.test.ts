import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyChanges, discardChanges } from '../../src/main/core/files/apply/apply.ts';
import { conflictsOf } from '../../src/main/core/files/conflicts.ts';
import { copyDiscards, restoreDiscard, rewindDiscards, watchDiscard } from '../../src/main/core/files/discards.ts';
import { followFolder } from '../../src/main/core/files/follow.ts';
import { createLayer, createRunLayer } from '../../src/main/core/files/layers.ts';
import { copyStaged, rewindFiles } from '../../src/main/core/files/restage.ts';
import { stagedFile } from '../../src/main/core/files/staged-files.ts';
import { beginStep, stagedSteps } from '../../src/main/core/files/steps.ts';
import { discardHunks, splitAt } from '../../src/main/features/changes/hunks.ts';
import { settleFile } from '../../src/main/features/changes/settling.ts';
import { lineChanges } from '../../src/main/tools/shell/patch.ts';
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
    { weight: 5, arbitrary: move('apply', choice) },
    { weight: 2, arbitrary: move('undo') },
    { weight: 2, arbitrary: move('discard', { ...choice, restores: fc.boolean() }) },
    move('hand', { edit, follows: fc.boolean() }),
    {
      weight: 2,
      arbitrary: move('settle', { hunk: fc.nat(9), take: fc.constantFrom('mine', 'theirs'), restores: fc.boolean() }),
    },
    { weight: 2, arbitrary: move('hunk', { hunk: fc.nat(9), applies: fc.boolean(), restores: fc.boolean() }) },
    move('restore', { overwrite: fc.boolean() }),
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

  /** One of the changes in the files that are edited, and not made or deleted. */
  function chosenHunk(index) {
    const files = conversation.staged().map((path) => stagedFile(store, place.layerId, path));
    const hunks = files.flatMap((file) =>
      file.base && file.version ? lineChanges(file.base, file.version).changes.map((hunk) => ({ file, hunk })) : [],
    );
    return hunks[index % hunks.length];
  }

  /** `drop` calls its argument with the files, before it changes them. */
  function recorded(drop) {
    let record;
    return store.transaction(() => {
      const files = drop((paths) => (record = watchDiscard(place, paths)));
      record();
      return files;
    });
  }

  const restore = (overwrite) => store.transaction(() => restoreDiscard(place, undefined, overwrite));

  /** Words whose own step has gone come back in a new one. */
  function creditRestored(before) {
    const step = stagedSteps(place).at(-1);
    if (step?.title !== 'Restored edits' || before.steps.some(({ name }) => name === step.name)) return;
    const words = agentsWords(step.files.map((path) => conversation.contents()[path]));
    for (const word of words.difference(wordsIn(staging.disk()))) writers.set(word, step.name);
  }

  function restoresTo(before) {
    expect(restore(false).collisions).toEqual([]);
    expect(Object.keys(conversation.contents()).toSorted()).toEqual(Object.keys(before.view).toSorted());
    expect(agentsWords(conversation.contents())).toEqual(agentsWords(before.view));
    tally.restored++;
  }

  const actions = {
    settle({ hunk: index, take, restores }) {
      const {
        file: { path },
        hunk,
      } = chosenHunk(index) ?? { file: {} };
      if (!hunk) return;
      actions.hand({ edit: { path, slot: hunk.beforeStart / 3 } });
      const isInConflict = () => conflictsOf(place).some((conflict) => conflict.path === path);
      if (!isInConflict()) return;
      const before = state();
      marks.push({ mark: beginStep(store, place.layerId, 'A turn'), view: before.view });
      store.transaction(() => settleFile(place, path, { take }));
      expect([staging.disk(), isInConflict()]).toEqual([before.disk, false]);
      const words = wordsIn([conversation.contents()[path]]);
      const kept =
        take === 'mine'
          ? wordsIn([before.disk[path]]).difference(agentsWords(before.disk))
          : agentsWords([before.view[path]]).difference(wordsIn(before.disk));
      expect(
        [...kept].filter((word) => !words.has(word) && (take === 'theirs' || word === `hand${count - 1}`)),
      ).toEqual([]);
      tally.settled++;
      if (!restores) return;
      restoresTo(before);
      expect(isInConflict()).toBe(true);
    },

    hunk({ hunk: index, applies, restores }, before) {
      const { file, hunk } = chosenHunk(index) ?? {};
      if (!hunk) return;
      const own = wordsIn([lineChanges(file.base, file.version).after[hunk.afterStart]]);
      const whole = result();
      marks = [];
      if (applies) {
        const outcome = applyChanges(place, { paths: [file.path], upTo: () => splitAt(file, [hunk], 'only') }, unheard);
        if (outcome.conflicts.length > 0) return expect(state()).toEqual(before);
        expect(wordsIn(staging.disk()).difference(wordsIn(before.disk)).isSubsetOf(own)).toBe(true);
        expect(result()).toEqual(whole);
      } else {
        recorded((vet) => discardHunks(place, file, [hunk], vet));
        expect(staging.disk()).toEqual(before.disk);
        expect(whole.words.difference(result().words).isSubsetOf(own)).toBe(true);
        if (restores) restoresTo(before);
      }
      tally.hunks++;
    },

    restore({ overwrite }, before) {
      const { files } = restore(overwrite);
      if (files.length === 0) return expect(state()).toEqual(before);
      marks = [];
      creditRestored(before);
      const others = (view) => Object.fromEntries(Object.entries(view).filter(([path]) => !files.includes(path)));
      expect([staging.disk(), others(conversation.contents())]).toEqual([before.disk, others(before.view)]);
    },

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
      creditRestored(before);
      tally.undone++;
    },

    discard(asked, before) {
      const which = chosen(asked, before.steps);
      const files = recorded((vet) => discardChanges(place, { ...which, vet }, unheard));
      const after = conversation.contents();
      expect(staging.disk()).toEqual(before.disk);
      const isNamed = (path) => files.some((file) => `${path}/`.startsWith(`${file}/`));
      const others = (view) => new Map(Object.entries(view).filter(([path]) => !isNamed(path)));
      expect(others(after)).toEqual(others(before.view));
      if (asked.restores) restoresTo(before);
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
      copyDiscards(store, place.layerId, fork.layerId);
      for (const layer of [fork, place]) {
        rewindDiscards(layer, mark);
        rewindFiles(layer, mark);
      }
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
      if (!(error instanceof Refusal) || !['apply', 'undo', 'discard', 'restore', 'settle'].includes(next.kind))
        throw error;
      if (next.kind !== 'settle') expect(state()).toEqual(before);
    }
    // Whatever is staged belongs to a step, so Changes can show it and an apply can announce it.
    const inSteps = new Set(stagedSteps(place).flatMap(({ files }) => files));
    expect(conversation.staged().filter((path) => !inSteps.has(path))).toEqual([]);
  }
  store.close();
}

test('undoing the swap of a file for a folder keeps what was staged in that folder since', () => {
  const [inner, outer] = ['swap/inner', 'swap'].map((path) => [{ path, slot: 0, deletes: false }]);
  const tally = { partial: 0, undone: 0 };
  const turns = [inner, outer].map((list) => ({ kind: 'turn', edits: list }));
  play([...turns, { kind: 'apply', step: 0 }, turns[0], { kind: 'undo' }], tally);
  expect(tally.undone).toBe(1);
});

test.each([
  ['undone after its step was discarded', true, [{ kind: 'discard', step: 0 }, { kind: 'undo' }]],
  ['restored after its step was applied', false, [{ kind: 'apply' }, { kind: 'restore' }]],
])('a hunk that is %s comes back as a step', (_, applies, later) => {
  const tally = { partial: 0, undone: 0, discarded: 0, hunks: 0 };
  const turn = { kind: 'turn', edits: [0, 2].map((slot) => ({ path: 'a', slot })) };
  play([turn, { kind: 'hunk', hunk: 0, applies }, ...later, { kind: 'apply', step: 0 }], tally);
  expect(tally.hunks).toBe(1);
});

test('a restore does not put a file over a folder that has been staged since', () => {
  const tally = { hunks: 0 };
  const [outer, inner] = ['swap', 'swap/inner'].map((path) => ({ kind: 'turn', edits: [{ path, slot: 1 }] }));
  play([outer, { kind: 'hunk', hunk: 0 }, inner, { kind: 'restore', overwrite: true }], tally);
  expect(tally.hunks).toBe(1);
});

test('no order of turns, runs, hand edits, applies, undos, discards, settlings, restores and rewinds loses an edit or applies one unannounced', async () => {
  const tally = { partial: 0, undone: 0, discarded: 0, rewound: 0, settled: 0, hunks: 0, restored: 0 };
  await fc.assert(
    fc.property(moves, (script) => play(script, tally)),
    { seed: 15, numRuns: 60 },
  );
  expect(Math.min(...Object.values(tally))).toBeGreaterThan(4);
}, 120_000);
