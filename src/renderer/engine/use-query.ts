import { useEffect, useEffectEvent, useState } from 'react';
import type { Command, InputOf, OutputOf } from '../../shared/commands.ts';
import { messageOf } from '../../shared/errors.ts';
import { Follower } from '../../shared/follower.ts';
import { paced } from '../../shared/paced.ts';
import { onEvent, read } from './bridge.ts';
import { keepUnchanged } from './keep-unchanged.ts';

const DISK_POLL_MS = 2000;
const diskReaders = new Set<() => void>();

/** What makes an answer stale. Each takes the refresh to call, and returns its own undoing. */
const WATCHERS = {
  store: (_refresh: () => void, follower: Follower) => onEvent((event) => follower.hear(event)),
  disk(refresh: () => void) {
    const timer = setInterval(() => !document.hidden && refresh(), DISK_POLL_MS);
    diskReaders.add(refresh);
    return () => {
      clearInterval(timer);
      diskReaders.delete(refresh);
    };
  },
  both(refresh: () => void, follower: Follower): () => void {
    const stops = [WATCHERS.store(refresh, follower), WATCHERS.disk(refresh)];
    return () => stops.forEach((stop) => stop());
  },
  nothing: () => () => {},
};

/** Call this after a command that wrote files, which the store does not hear of. */
export function rereadDisk(): void {
  for (const refresh of diskReaders) refresh();
}

interface Answered<Value> {
  data?: Value;
  error?: string;
}

/** The answer to a command, kept fresh. A null input asks nothing. */
export function useQuery<Name extends Command>(
  name: Name,
  input: InputOf<Name> | null,
  watch: keyof typeof WATCHERS = 'store',
): Answered<OutputOf<Name>> {
  const [answered, setAnswered] = useState<Answered<OutputOf<Name>> & { question?: string }>({});
  const question = input && JSON.stringify(input);
  const isAwaited = answered.question !== question;
  const ask = useEffectEvent(async () => (input ? read(name, input, { isAwaited }) : { value: undefined, tables: [] }));

  useEffect(() => {
    if (question === null) return undefined;
    let current = true;
    const refresh = paced(async () => {
      if (!current) return;
      const next = await follower
        .ask(() => ask())
        .then(
          (data) => ({ question, data }),
          (error: unknown) => ({ question, error: messageOf(error) }),
        );
      if (current) setAnswered((previous) => keepUnchanged(previous, next));
    });
    const follower = new Follower(refresh);
    const stopWatching = WATCHERS[watch](refresh, follower);
    refresh();
    return () => {
      current = false;
      stopWatching();
    };
  }, [name, question, watch]);

  return answered.question === question ? answered : {};
}
