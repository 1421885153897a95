import { useEffect, useState } from 'react';
import { messageOf } from '../../shared/errors.ts';
import { Follower } from '../../shared/follower.ts';
import { paced } from '../../shared/paced.ts';
import type { SessionEvent } from '../../shared/sessions.ts';
import { call, onEvent, read } from '../engine/bridge.ts';
import { keepUnchanged } from '../engine/keep-unchanged.ts';
import { withPiece, type LiveDraft } from './live-draft.ts';

const PAGE_SIZE = 100;

interface Transcript {
  events: SessionEvent[];
  hasEarlier: boolean;
  draft: LiveDraft | null;
  error?: string;
}

/** Fetches the newest events, then only what follows them. With `tail`, it holds no more than that many. */
export function useTranscript(sessionId: string, tail?: number) {
  const [transcript, setTranscript] = useState<Transcript>({ events: [], hasEarlier: false, draft: null });

  useEffect(() => {
    let current = true;
    let newest: number | undefined;

    async function fetchNewer(): Promise<void> {
      const after = newest;
      const page = await follower.ask(() =>
        read('sessions.transcript', { sessionId, after, limit: tail ?? PAGE_SIZE }),
      );
      if (!current) return;
      if (page.isCut) {
        newest = undefined;
        return fetchNewer();
      }
      newest = page.events.at(-1)?.id ?? newest;
      setTranscript((old) => {
        const { events, hasEarlier } = old;
        if (after === undefined) return { events: page.events, hasEarlier: page.more, draft: page.draft };
        if (page.events.length === 0) {
          const draft = keepUnchanged(old.draft, page.draft);
          return draft === old.draft && !old.error ? old : { events, hasEarlier, draft };
        }
        return { events: [...events, ...page.events].slice(-(tail ?? Infinity)), hasEarlier, draft: page.draft };
      });
      if (after !== undefined && page.more) refresh();
    }

    const refresh = paced(() =>
      fetchNewer().catch((error: unknown) => setTranscript((old) => ({ ...old, error: messageOf(error) }))),
    );
    const follower = new Follower(refresh);
    const stopListening = onEvent((event) => {
      follower.hear(event);
      if (!('sessionId' in event) || event.sessionId !== sessionId) return;
      if (event.kind === 'draft') {
        setTranscript((old) => ({ ...old, draft: withPiece(old.draft, event) }));
      } else if (event.kind === 'draft_ended') {
        setTranscript((old) => ({ ...old, draft: old.draft && { ...old.draft, ended: true } }));
        refresh();
      }
    });
    refresh();
    return () => {
      current = false;
      stopListening();
    };
  }, [sessionId, tail]);

  async function fetchEarlier() {
    const before = transcript.events[0]?.id;
    const page = await call('sessions.transcript', { sessionId, before, limit: PAGE_SIZE });
    setTranscript((old) =>
      old.events[0]?.id === before ? { ...old, events: [...page.events, ...old.events], hasEarlier: page.more } : old,
    );
  }

  return { ...transcript, fetchEarlier };
}
