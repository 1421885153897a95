import { Refusal } from '../../../shared/errors.ts';

export type ModelErrorKind =
  | 'auth'
  | 'quota'
  | 'missing'
  | 'rate_limit'
  | 'unreachable'
  | 'server'
  | 'overflow'
  | 'request';

const PASSING_KINDS = new Set<ModelErrorKind>(['rate_limit', 'unreachable', 'server']);

interface Circumstances {
  accepted?: boolean;
  declined?: boolean;
  retryAfterMs?: number | undefined;
  status?: number | undefined;
  said?: string;
}

export class ModelError extends Refusal {
  readonly kind: ModelErrorKind;
  readonly retryable: boolean;
  /** How long the provider asked us to wait. */
  readonly retryAfterMs: number | undefined;
  /** The provider may have begun the work, and so may bill it. */
  readonly accepted: boolean;
  /** The provider chose not to serve the request, as when it is overloaded. Nothing broke. */
  readonly declined: boolean;
  /** The HTTP status, if that was an error. */
  readonly status: number | undefined;
  /** The provider's own words, without secrets. */
  readonly said: string;

  constructor(kind: ModelErrorKind, message: string, circumstances: Circumstances = {}) {
    super(message);
    this.kind = kind;
    this.retryable = PASSING_KINDS.has(kind);
    this.retryAfterMs = circumstances.retryAfterMs;
    this.accepted = circumstances.accepted ?? false;
    this.declined = circumstances.declined ?? false;
    this.status = circumstances.status;
    this.said = circumstances.said ?? '';
  }

  /** The same failure, known to have come before any work. */
  unaccepted(): ModelError {
    const { kind, message, declined, retryAfterMs, status, said } = this;
    return new ModelError(kind, message, { declined, retryAfterMs, status, said });
  }
}

/** A subscription's allowance is used up until a known time. */
export class QuotaReached extends ModelError {
  readonly resetsAt: number;

  constructor(message: string, resetsAt: number) {
    super('quota', message);
    this.resetsAt = resetsAt;
  }
}
