import { Refusal } from '../../../shared/errors.ts';
import { budgetOf } from '../../core/budget/ledger.ts';
import { keepConventions, storedConventions, withLists } from '../../core/conventions/conventions.ts';
import { profileNamed, type Configuration } from '../../platform/config/configuration.ts';
import { listCatalog, uncontainedAmong } from '../../core/models/catalog.ts';
import {
  handedDown,
  personaFor,
  withChoices,
  type Choices,
  type NewSession,
  type Persona,
} from '../../sessions/new-session.ts';
import {
  acceptsInput,
  ancestorsOf,
  childrenBelow,
  findSession,
  getSession,
  type Session,
} from '../../sessions/session.ts';
import { idRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import type { ChatContext } from './chat.ts';

/** Both count from a top-level session or a leader. */
const MAX_DEPTH = 3;
const MAX_CHILDREN = 64;

/** What a session passes on to one that it starts: no more than its grants, and the ledger that pays for it. */
export function inheritance(
  context: Pick<ChatContext, 'store' | 'configurationOf' | 'workflowLedgerOf' | 'caller'>,
  creator: Session,
  choices: Choices,
  asksModel: boolean,
): Omit<NewSession, 'title'> {
  const { store, caller } = context;
  if (!acceptsInput(store, creator)) throw new Refusal('A leader can start sessions only while it runs.');
  const configuration = context.configurationOf(creator.workspace);
  const { profiles, ...lists } = storedConventions(store, creator.conventions);
  // Whatever works under a leader is held to its run's agents, instructions and skills as they were at the review.
  const isUnderRun = creator.leaderId !== null;
  const reviewed =
    isUnderRun && profiles
      ? { ...configuration, profiles: new Map(profiles.map((one) => [one.name, one])) }
      : configuration;
  const chosen = withChoices(configuration, personaUnder(reviewed, creator, choices.profile), choices);
  const persona = {
    ...chosen,
    conventions: isUnderRun ? creator.conventions : withLists(store, keepConventions(store, configuration), lists),
    profile: { ...chosen.profile, grants: handedDown(chosen.profile.grants, caller.grants) },
  };

  const { models, defaultModel } = listCatalog(configuration);
  const entryOf = (model: string | null) => models.find(({ id }) => id === (model ?? defaultModel));
  const ledgerId = context.workflowLedgerOf(creator.id) ?? creator.ledgerId;
  // A session that a person put on an unpriced model has no cost limit to get past.
  const needsPrice = creator.needsPrice || ledgerId !== creator.ledgerId || entryOf(creator.model)?.priced === true;
  const entry = entryOf(persona.model);
  if (asksModel && needsPrice && entry?.priced === false && budgetOf(store, ledgerId).budgetUsd !== null) {
    throw new Refusal(
      `The price of ${entry.id} is unknown, so the cost limit could not be kept. Choose another --model, or give it "prices" in its catalog entry.`,
    );
  }
  const { workspace, mailSet, rehearsal, runId } = creator;
  return { workspace, mailSet, rehearsal, runId, persona, ledgerId, needsPrice };
}

/** A manager's own profile is about workflows, which nothing that it starts can run. */
function personaUnder(
  configuration: Configuration,
  creator: Session,
  chosen: string | undefined,
): Omit<Persona, 'conventions'> {
  if (chosen !== undefined) return personaFor(configuration, profileNamed(configuration, chosen), creator);
  const own = configuration.profiles.values().find(({ name }) => name === creator.profile);
  const profile = own && !own.grants.includes('workflow') ? own : profileNamed(configuration, 'default');
  return { profile, model: creator.model, effort: creator.effort };
}

/** Such an agent can act outside every grant, so only a person may bring one in. */
export function checkIsContained(configuration: Configuration, creator: Session, model: string | null): void {
  const [id] = uncontainedAmong(configuration, [model]);
  if (id !== undefined && !uncontainedAmong(configuration, [creator.model]).includes(id))
    throw new Refusal(
      `The own tools of ${id} are not contained, so only the person can choose it. Choose another --model.`,
    );
}

export function checkRoomForChild(store: Store, parent: Session): void {
  const headId = parent.leaderId ?? parent.rootId;
  const depth = [parent, ...ancestorsOf(store, parent)].findIndex(({ id }) => id === headId);
  if (depth >= MAX_DEPTH)
    throw new Refusal(
      `Children go at most ${MAX_DEPTH} levels deep, and this session is at the last. Do the work here.`,
    );
  const head = getSession(store, headId);
  if (childrenBelow(store, head).length >= MAX_CHILDREN) {
    throw new Refusal(
      `${head.id} already has ${MAX_CHILDREN} children under it, which is the limit. Give the work to one of them with "chat send".`,
    );
  }
}

/** The id of a deleted child is not used again while its calls are in the ledger. */
export function childId(store: Store, parent: Session, name = 'peers'): string {
  for (let number = 1; ; number++) {
    const id = `${parent.id}.n:${name}_${number}`;
    if (!findSession(store, id) && !store.get(idRow, 'SELECT session_id AS id FROM calls WHERE session_id = ?', id))
      return id;
  }
}
