import { MEBIBYTE } from '../../../core/files/limits.ts';

/** The most that a server may send for one answer, and for all the pages of one list. */
export const MAX_ANSWER_BYTES = 16 * MEBIBYTE;
export const MAX_ARGUMENT_BYTES = MEBIBYTE;
export const MAX_PAGES = 1000;
/** Lines in a row on a server's standard output that are not protocol messages. */
export const MAX_STRAY_LINES = 10_000;

/** Of the cause of a failure. */
export const SHOWN_CHARACTERS = 1000;

export const SIGN_IN_MS = 600_000;
export const SIGN_IN_REQUEST_MS = 30_000;
export const MAX_SIGN_IN_ANSWER_BYTES = MEBIBYTE;

export const TOO_LARGE = `sent more than ${MAX_ANSWER_BYTES / MEBIBYTE} MiB for one answer. Ask it for less.`;

/** The SDK's timer would count a sleep, so it gets the longest delay that Node has. */
export const NO_SDK_TIMEOUT = { timeout: 2 ** 31 - 1 };

/** In milliseconds. */
export interface Patience {
  /** Long enough for a launcher such as npx to download the server. */
  start: number;
  read: number;
  toolCall: number;
  idle: number;
}

export const PATIENCE: Patience = { start: 60_000, read: 60_000, toolCall: 300_000, idle: 600_000 };
