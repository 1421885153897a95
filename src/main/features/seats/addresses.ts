import { basename } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { CONDUCTOR, LEAD_SUFFIX, roleOf } from '../../../shared/mail.ts';
import type { SeatView } from '../../../shared/seats.ts';
import { quoted } from '../../platform/config/fields.ts';
import { isLeadName, isMailboxName, leadOfProject, mailboxName } from '../../tools/mail/names.ts';

export interface Address {
  name: string;
  /** The lead that the seat reports to. A lead has its own name here. */
  lead: string;
}

function projectLead(workspace: string, { FLEET_LEAD_MAILBOX, FLEET_PROJECT_KEY = '' }: NodeJS.ProcessEnv): string {
  const folder = basename(workspace)
    .normalize('NFD')
    .replaceAll(/\p{M}|^[._]+/gu, '');
  const candidates = [FLEET_LEAD_MAILBOX?.trim(), leadOfProject(FLEET_PROJECT_KEY), leadOfProject(folder)];
  return candidates.find((name) => name && isLeadName(name)) ?? `workspace${LEAD_SUFFIX}`;
}

/** A workspace's first seat is its lead, which can write to the person. Later ones, and tasks, work for it. */
export function suggestAddress(
  { workspace, taskId }: { workspace: string; taskId?: string | undefined },
  open: SeatView[],
  environment: NodeJS.ProcessEnv,
  isFree: (name: string) => boolean,
): Address {
  const seated = open.find((seat) => seat.workspace === workspace && isLeadName(seat.name));
  const lead = seated?.name ?? projectLead(workspace, environment);
  if (taskId === undefined && isFree(lead)) return { name: lead, lead };
  for (let count = 1; ; count++) {
    const name = taskId === undefined ? `worker:${count}` : `worker:${taskId}${count === 1 ? '' : `-${count}`}`;
    if (isFree(name)) return { name, lead };
  }
}

export function checkAddress(typed: Address): Address {
  const trimmed = typed.name.trim();
  if (!isMailboxName(trimmed) || !roleOf(trimmed)) {
    throw new Refusal(
      `${quoted(trimmed)} cannot be a mailbox. Use worker:NAME, reviewer:NAME, ac-verifier:NAME, NAME${LEAD_SUFFIX} or conductor:NAME, with up to 128 letters, digits, ".", "_" and "-".`,
    );
  }
  const name = mailboxName(trimmed);
  if (name === CONDUCTOR)
    throw new Refusal(`${trimmed} is your own mailbox, so a seat cannot have it. Choose another name.`);
  const lead = isLeadName(name) ? name : typed.lead.trim();
  if (!isLeadName(lead)) throw new Refusal(`${quoted(lead)} is not a lead. Give a name that ends in ${LEAD_SUFFIX}.`);
  return { name, lead };
}

export function recipientOf({ name, lead }: Address): string {
  return name === lead ? CONDUCTOR : lead;
}

export function fleetVariables(address: Address): Record<string, string> {
  const { name, lead } = address;
  return {
    FLEET_MAIL_FROM: name,
    FLEET_MAIL_TO: recipientOf(address),
    FLEET_LEAD_MAILBOX: lead,
    FLEET_PROJECT_KEY: lead.replace(/^project-lead:|-project-lead$/, ''),
  };
}
