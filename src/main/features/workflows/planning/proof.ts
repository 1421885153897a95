import { z } from 'zod';
import { isJsonObject, type Json } from '../../../../shared/json.ts';
import { notRun, recipeSchema, type Recipe, type Reproduction, type Trial } from '../../../../shared/reproductions.ts';

// What "reproduced" means. A script that is merely broken fails with harmless input too, or fails in other words.

export const REPRODUCTION_INSTRUCTIONS = `\
With the verdict "confirmed", add the field "reproduction": {"script": <string>, "symptom": <string>} if a program can show the \
fault. \`result\` then runs the script in bash, from the workspace's root, with no network and an empty /tmp:

- With CONTROL=1 in its environment, it must run the same code on harmless input, exit 0 and not print the symptom. That \
must be the workspace's code, and not an installed copy: the control has to fail when the project's files are removed.
- Without, it must give that code the input that breaks it, print the symptom and exit non-zero. It exits 0 once the fault is fixed.

The script stands alone: it writes any file that it needs, and does not see what you made or built. The symptom is a few exact \
words of its output that come from running the project, such as the wrong value or the error, and are the same every time. \
They may not appear in the script. Wrap what may hang in \`timeout\`. If the script does not do all this, \`result\` shows you its \
output and you can try again, so there is no need to run it first. For example, with the symptom "-5 gave 5":

n=-5; [ -z "$CONTROL" ] || n=5
got=$(node cli.js add $n); echo "$n gave $got"; [ "$got" = "$n" ]`;

/** The verdict as it is kept before its script has run. Whatever a leader says of the outcome is dropped. */
export function withRecipe(result: Json): { value: Json } | { fault: string } {
  if (!isJsonObject(result)) return { value: result };
  const { reproduction = null, ...verdict } = result;
  if (reproduction === null || verdict.verdict !== 'confirmed') return { value: verdict };
  const { data: recipe, error } = recipeSchema.safeParse(reproduction);
  if (error)
    return { fault: `reproduction must have a script and a symptom, or be left out.\n${z.prettifyError(error)}` };
  if (recipe.script.includes(recipe.symptom)) {
    return {
      fault:
        'reproduction.symptom is written in the script, so printing it would prove nothing. Have the script print what the ' +
        'project really gave, and name that.',
    };
  }
  return {
    value: {
      ...verdict,
      reproduction: notRun(recipe, 'It came in a reply and not through `result`, so it was not run.'),
    },
  };
}

export const NOT_THE_PROJECT = {
  outcome: 'broken',
  reason:
    "The control passes even with the project's files removed, so the script may be running an installed copy, or none. " +
    "Have it fail unless the code comes from the workspace, as by checking a module's path.",
} as const;

/** Bash gives these for a program that cannot be started. */
const START_FAILURES = [null, 126, 127];

type Seen = Trial & { printed: string; timedOut: boolean };

export function judgeTrials({ script, symptom }: Recipe, control: Seen, trial: Seen): Reproduction {
  const judge = (): [Reproduction['outcome'], string] => {
    if (control.timedOut || trial.timedOut) return ['broken', 'The script ran out of time.'];
    if (control.exit_code !== 0)
      return ['broken', 'The script fails on harmless input too, so its failure shows nothing.'];
    if (control.printed.includes(symptom)) return ['broken', 'The script prints the symptom on harmless input too.'];
    if (trial.exit_code === 0) return ['not_reproduced', 'The script exits 0, so the fault does not show.'];
    if (START_FAILURES.includes(trial.exit_code)) return ['broken', 'The script could not start a program.'];
    if (!trial.printed.includes(symptom)) return ['broken', 'The script fails without printing the symptom.'];
    return ['reproduced', 'The script passes on harmless input, and fails with the symptom on the input in question.'];
  };
  const [outcome, reason] = judge();
  // Only the end of the output is kept, and the proof must be in it.
  const isCutOff = outcome === 'reproduced' && !trial.output.includes(symptom);
  const output = isCutOff ? `…${symptom}…\n${trial.output}` : trial.output;
  const { exit_code } = trial;
  return {
    script,
    symptom,
    outcome,
    reason,
    exit_code,
    output,
    control: { exit_code: control.exit_code, output: control.output },
  };
}
