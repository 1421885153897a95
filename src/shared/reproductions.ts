import { z } from 'zod';
import { isJsonObject, type Json } from './json.ts';

const MAX_SCRIPT_CHARACTERS = 20_000;
const MAX_SYMPTOM_CHARACTERS = 500;
const MIN_SYMPTOM_CHARACTERS = 4;

/** What a verifier hands in to prove a finding. */
export const recipeSchema = z.object({
  script: z
    .string()
    .trim()
    .min(1)
    .max(MAX_SCRIPT_CHARACTERS)
    .refine((script) => !script.includes('\0'), 'It holds a zero byte'),
  /** Words that the script prints only when the fault shows. */
  symptom: z.string().trim().min(MIN_SYMPTOM_CHARACTERS).max(MAX_SYMPTOM_CHARACTERS),
});
export type Recipe = z.infer<typeof recipeSchema>;

const trialSchema = z.object({ exit_code: z.number().nullable(), output: z.string() });
export type Trial = z.infer<typeof trialSchema>;

/** A recipe, and what Quarterdeck saw when it ran it. `control` is the run with CONTROL=1. */
export const reproductionSchema = z.object({
  ...recipeSchema.shape,
  outcome: z.enum(['reproduced', 'not_reproduced', 'broken', 'not_run']),
  reason: z.string(),
  ...trialSchema.shape,
  control: trialSchema.nullable(),
});
export type Reproduction = z.infer<typeof reproductionSchema>;

export function notRun({ script, symptom }: Recipe, reason: string): Reproduction {
  return { script, symptom, outcome: 'not_run', reason, exit_code: null, output: '', control: null };
}

/** Trust it only in the result of a round with `reproduce`. Anywhere else a model wrote it. */
export function reproductionIn(result: Json | undefined): Reproduction | undefined {
  return reproductionSchema.safeParse(isJsonObject(result) ? result.reproduction : undefined).data;
}

export function outcomeWords({ outcome }: Reproduction): string {
  return outcome === 'broken' ? 'broken script' : outcome.replace('_', ' ');
}

/** The control's output matters only where it is what went wrong. */
export function describeTrials({ outcome, reason, exit_code, output, control }: Reproduction): string {
  const shown = (label: string, trial: Trial) =>
    `${label}, ${trial.exit_code === null ? 'not started' : `exit ${trial.exit_code}`}:\n${indented(trial.output || '(no output)')}`;
  return [
    reason,
    outcome === 'broken' && control && shown('With CONTROL=1', control),
    outcome !== 'not_run' && shown('Output', { exit_code, output }),
  ]
    .filter(Boolean)
    .join('\n');
}

export function indented(text: string): string {
  return text.replaceAll(/^/gm, '  │ ');
}
