import { posix } from 'node:path';
import { z } from 'zod';
import { unlessThrown } from '../../src/shared/errors.ts';
import { spanOf } from './cases.ts';

// With these limits, a list that guesses at every line, or in every word, runs out of room.
export const MAX_FINDINGS = 8;
const MAX_CLAIM_CHARACTERS = 300;

/** Both sides are asked in these words once their audit is over, so neither is scored on the style of its report. */
export const ASK_FOR_LIST = `\
List the defects that your audit stands behind, surest first, and at most ${MAX_FINDINGS}. Leave out any that was refuted. You may \
look up results and line numbers, but investigate nothing new. A false finding counts against you. Reply with one JSON object and nothing else:

{"findings": [{"file": "src/example.js", "line": 12, "claim": "…"}]}

"line" is the one line that most needs to change. "claim" gives the cause and the wrong outcome, in English, in at most \
${MAX_CLAIM_CHARACTERS} characters. Give each defect once. With none, the list is empty.`;

const listSchema = z.object({ findings: z.array(z.unknown()) });
const findingSchema = z.object({
  file: z.string(),
  line: z.union([z.number(), z.string()]).transform((line) => Number.parseInt(String(line), 10)),
  claim: z.string(),
});

/** The list may be bare, fenced, or have a sentence around it. Undefined if the reply has none. */
export function findingsIn(reply) {
  return reply
    .split(/^```\w*\s*$/m)
    .map((part) => unlessThrown(() => JSON.parse(part.slice(part.indexOf('{'), part.lastIndexOf('}') + 1))))
    .map((value) => listSchema.safeParse(value).data?.findings)
    .findLast(Boolean);
}

/** A finding is true if it points into a fault's code and says what is wrong there. It can earn one fault, and a fault is earned once. */
export function scoreFindings({ planted, faults, decoys }, findings) {
  const read = findings.map((entry, index) => (index < MAX_FINDINGS ? findingSchema.safeParse(entry).data : undefined));
  const fitting = read.map((finding) =>
    faults.filter(
      (fault) =>
        finding && pointsAt(planted, fault, finding) && fault.words.test(finding.claim.slice(0, MAX_CLAIM_CHARACTERS)),
    ),
  );

  // A claim may fit two faults of one function. It gives way to a later claim that fits only one, so order costs nothing.
  const finders = new Map();
  const assign = (index, tried) =>
    fitting[index].some(
      (fault) =>
        !tried.has(fault) &&
        tried.add(fault) &&
        (!finders.has(fault) || assign(finders.get(fault), tried)) &&
        finders.set(fault, index),
    );
  for (const index of findings.keys()) assign(index, new Set());

  const judged = findings.map((finding, index) => {
    const fault = faults.find((one) => finders.get(one) === index);
    if (fault) return { finding, verdict: 'true', fault: fault.id };
    if (fitting[index].length > 0) return { finding, verdict: 'repeat', fault: fitting[index][0].id };
    const decoy = read[index] && decoys.find((one) => pointsAt(planted, one, read[index]));
    return { finding, verdict: 'false', decoy: decoy?.id };
  });
  return {
    faults: faults.length,
    trueFindings: finders.size,
    falseFindings: judged.filter(({ verdict }) => verdict === 'false').length,
    missed: faults.filter((fault) => !finders.has(fault)).map(({ id }) => id),
    findings: judged,
  };
}

function pointsAt(files, { places }, { file, line }) {
  const path = posix.normalize(`/${file.trim().replace(/:[\d:-]+$/, '')}`);
  return places
    .map((place) => spanOf(files, place))
    .some((span) => path.endsWith(`/${span.file}`) && line >= span.first && line <= span.last);
}
