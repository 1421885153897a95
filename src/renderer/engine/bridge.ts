import type { Bridge, WindowEvent } from '../../shared/bridge.ts';
import type { Command, InputOf, OutputOf } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { betweenKeys } from './between-keys.ts';

declare global {
  interface Window {
    quarterdeck: Bridge;
  }
}

/** As `call`, with the tables that the command read. An answer that the person is not waiting for gives way to their typing. */
export async function read<Name extends Command>(name: Name, input: InputOf<Name>, { isAwaited = false } = {}) {
  const answer = await window.quarterdeck.invoke(name, input);
  if (!isAwaited) await betweenKeys();
  if (!answer.ok) throw new Refusal(answer.message);
  return answer;
}

export async function call<Name extends Command>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  return (await read(name, input, { isAwaited: true })).value;
}

const listeners = new Set<(event: WindowEvent) => void>();

async function deliver(events: WindowEvent[]): Promise<void> {
  await betweenKeys();
  for (const event of events) for (const listener of listeners) listener(event);
}

// One subscription for the whole window: every batch that crosses the context bridge is copied.
window.quarterdeck.subscribe((events) => void deliver(events));

/** Returns its own undoing. */
export function onEvent(listener: (event: WindowEvent) => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}
