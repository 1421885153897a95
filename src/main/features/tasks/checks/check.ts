import type { TaskCheck } from '../../../../shared/task-checks.ts';
import { asBuffer, type Version } from '../../../core/files/version.ts';

const MAX_LISTED = 50;

export type Finding = Omit<TaskCheck, 'capability'>;

export const passed = (reason: string): Finding => ({ status: 'passed', reason, detail: null });
export const skipped = (reason: string): Finding => ({ status: 'skipped', reason, detail: null });
export const failed = (reason: string, detail: string | null = null): Finding => ({ status: 'failed', reason, detail });

/** Fails on any fault: the first is in the reason, and the list is the detail. */
export function judged(faults: string[], complaint: string, otherwise: string): Finding {
  const [first] = faults;
  if (first === undefined) return passed(otherwise);
  const more = (shown: number) => (faults.length > shown ? [`and ${faults.length - shown} more`] : []);
  const reason = [`${complaint}: ${first.replaceAll('\n', ' ')}`, ...more(1)].join(', ');
  return failed(reason, [...faults.slice(0, MAX_LISTED), ...more(MAX_LISTED)].join('\n'));
}

/** Gives a file's text with LF line ends and no byte-order mark, and an empty text for anything else. */
export function textIn(version: Version | null | undefined): string {
  if (version?.kind !== 'file') return '';
  return new TextDecoder().decode(asBuffer(version.content)).replaceAll('\r\n', '\n');
}
