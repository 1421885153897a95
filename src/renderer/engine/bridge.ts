import type { Bridge, WindowEvent } from '../../shared/bridge.ts';
import type { Command, InputOf, OutputOf } from '../../shared/commands.ts';
import { Refusal } from '../../shared/errors.ts';
import { betweenKeys } from './between-keys.ts';
import { idsIn, inWindowWords } from './window-words.ts';

declare global {
  interface Window {
    quarterdeck: Bridge;
  }
}

async function nameOf(id: string): Promise<string | undefined> {
  if (id.startsWith('run-')) {
    const run = await window.quarterdeck.invoke('runs.view', { runId: id });
    return run.ok ? `the ${run.value.workflow} run` : undefined;
  }
  const session = await window.quarterdeck.invoke('sessions.status', { sessionId: id });
  return session.ok && session.value.title ? `“${session.value.title}”` : undefined;
}

async function refusalOf(message: string): Promise<Refusal> {
  const names = await Promise.all(idsIn(message).map(async (id) => [id, await nameOf(id)] as const));
  return new Refusal(inWindowWords(message, new Map(names)));
}

/** As `call`, with the tables that the command read. */
export async function read<Name extends Command>(name: Name, input: InputOf<Name>) {
  const answer = await window.quarterdeck.invoke(name, input);
  await betweenKeys();
  if (!answer.ok) throw await refusalOf(answer.message);
  return answer;
}

export async function call<Name extends Command>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> {
  return (await read(name, input)).value;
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
