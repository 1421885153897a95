import { z } from 'zod';
import { Refusal } from './errors.ts';
import { formatNumber } from './format.ts';

/** A person can paste too much, or leave a field empty. Any other misfit is told in the schema's own words. */
export function inputRefusal(command: string, error: z.ZodError): Refusal {
  for (const issue of error.issues) {
    if (issue.code !== 'too_big' || issue.origin !== 'string') continue;
    const limit = formatNumber(Number(issue.maximum));
    return new Refusal(`The ${String(issue.path.at(-1))} is over ${limit} characters. Shorten it.`);
  }
  return new Refusal(`${command} was refused:\n${z.prettifyError(error)}`, {
    inWindow: error.issues.slice(0, 1).map(aboutField).join(''),
  });
}

function aboutField(issue: z.core.$ZodIssue): string {
  const field = String(issue.path.findLast((key) => typeof key === 'string') ?? 'input')
    .replaceAll(/\B[A-Z]/g, ' $&')
    .toLowerCase();
  const isEmpty = issue.code === 'too_small' && issue.origin === 'string' && issue.minimum === 1;
  return isEmpty ? `The ${field} is empty. Fill it in.` : `Check the ${field}. ${issue.message.replace(/\.?$/, '.')}`;
}
