import { Refusal } from '../../../../shared/errors.ts';
import { claude } from './claude.ts';
import { codex } from './codex.ts';
import type { AgentKind } from './kind.ts';

export const KINDS = new Map(Object.entries({ claude, codex }));

export function kindOf(agent: string): AgentKind {
  return KINDS.get(agent) ?? otherAgent(agent);
}

function otherAgent(agent: string): AgentKind {
  return {
    label: agent,
    isContained: false,
    overheadTokens: 20_000,
    signIn: `Sign in to ${agent} in a terminal, or name its key in the entry's api_key_env.`,
    launch({ id, command, args }) {
      if (command !== undefined) return { command, args };
      throw new Refusal(`${id} does not say how to start ${agent}. Give its catalog entry a "command".`);
    },
  };
}
