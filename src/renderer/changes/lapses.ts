import { useEffect } from 'react';
import { create } from 'zustand';
import type { Lapse } from '../../shared/checks.ts';
import { useQuery } from '../engine/use-query.ts';
import type { Status } from '../ui/status.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { useFolderLooks } from './checks-notice.tsx';

/** By the id of a conversation, run or leader. */
export const useLapses = create<Record<string, Lapse | undefined>>(() => ({}));

/** The window calls this once, so that every tick can follow the checks without a query of its own. */
export function useFreshLapses(): void {
  const workspace = useWorkspace().path;
  const { data } = useQuery('checks.lapses', useFolderLooks(false) ? { workspace } : null);
  useEffect(() => useLapses.setState(data ?? {}, true), [data]);
}

export const withLapse = (status: Status, lapse: Lapse | undefined): Status =>
  (status === 'completed' && lapse) || status;
