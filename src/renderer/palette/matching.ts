import { withoutCaseOrAccents } from '../../shared/format.ts';

const MAX_IN_GROUP = 15;

interface Named {
  label: string;
  detail?: string;
}

/** Every word must be in an action's label, its detail or its heading. A group that fits by its heading alone comes last. */
export function matchingGroups<Action extends Named>(groups: Record<string, Action[]>, query: string) {
  const words = withoutCaseOrAccents(query).split(/\s+/);
  const fits = ({ label, detail = '' }: Named, heading = '') => {
    const text = withoutCaseOrAccents(`${label} ${detail} ${heading}`);
    return words.every((word) => text.includes(word));
  };
  return Object.entries(groups)
    .map(([heading, all]) => {
      const named = all.filter((action) => fits(action));
      const actions = new Set([...named, ...all.filter((action) => fits(action, heading))]);
      return { heading, actions: [...actions].slice(0, MAX_IN_GROUP), isNamed: named.length > 0 };
    })
    .filter(({ actions }) => actions.length > 0)
    .toSorted((first, second) => Number(second.isNamed) - Number(first.isNamed))
    .map(({ heading, actions }) => ({ heading, actions }));
}
