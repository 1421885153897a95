import { hash } from 'node:crypto';
import { roleOf } from '../../shared/mail.ts';
import type { Effort } from '../../shared/models.ts';
import type { Profile } from '../../shared/profiles.ts';
import type { Store } from '../store/store.ts';
import { giveAddress, mailRoleOf } from './address.ts';
import { getSession } from './session.ts';
import { composeSystemPrompt } from './system-prompt.ts';

/** Who a session is. Stored whole, so that editing a file never changes an agent under way. */
export interface Persona {
  profile: Profile;
  /** The workspace's AGENTS.md. */
  guidance: string;
  /** Null stands for whichever model is the default. */
  model: string | null;
  effort: Effort | null;
}

/** Of a top-level session. Becoming a manager, or ceasing to be one, gives it a new address. */
export function setPersona(store: Store, id: string, persona: Persona): void {
  store.run(
    `UPDATE sessions SET profile = :profile, grants = :grants, prompt_hash = :promptHash, model = :model, effort = :effort,
       step_limit = :stepLimit
     WHERE id = :id`,
    { ...personaColumns(store, persona), id },
  );
  const session = getSession(store, id);
  const role = mailRoleOf(session.grants, undefined);
  if (role !== roleOf(session.address)) giveAddress(store, session, undefined, role);
}

export function personaColumns(store: Store, { profile, guidance, model, effort }: Persona) {
  const prompt = composeSystemPrompt(profile, guidance);
  const promptHash = hash('sha256', prompt);
  store.run('INSERT OR IGNORE INTO system_prompts (hash, text) VALUES (?, ?)', promptHash, prompt);
  const stepLimit = profile.iterationLimit ?? null;
  return { profile: profile.name, grants: JSON.stringify(profile.grants), promptHash, model, effort, stepLimit };
}
