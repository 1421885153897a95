import type { SessionSummary } from '../../shared/sessions.ts';

export interface Listed {
  session: SessionSummary;
  /** Its title, numbered if one beside it has the same. */
  label: string;
}

/** A round's leaders, or one session that belongs to no round, and then it has no heading. */
export interface Group {
  key: string;
  heading: string | null;
  members: Listed[];
}

/** Groups the sessions under one parent, in the order in which they began. */
export function groupByRound(sessions: SessionSummary[], titleOf: (session: SessionSummary) => string): Group[] {
  const runs = [...new Set(sessions.flatMap(({ round, runId }) => (round ? runId : [])))];
  const roundKey = ({ round, runId }: SessionSummary) => round && `${runId} ${round.label}`;
  const labels = new Map<SessionSummary, string>();
  for (const alike of Map.groupBy(sessions, (session) => `${roundKey(session)} ${titleOf(session)}`).values()) {
    for (const [index, session] of alike.entries())
      labels.set(session, alike.length > 1 ? `${index + 1}. ${titleOf(session)}` : titleOf(session));
  }
  return [...Map.groupBy(sessions, (session) => roundKey(session) ?? session.id)].map(([key, members]) => {
    const { round, runId = null } = members[0] ?? {};
    const run = runs.length > 1 ? `Run ${runs.indexOf(runId) + 1} · ` : '';
    return {
      key,
      heading: round ? run + round.label : null,
      members: members.map((session) => ({ session, label: labels.get(session) ?? '' })),
    };
  });
}
