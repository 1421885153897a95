import { stringify } from 'yaml';

/** The files of a workspace's workflow. Each brief starts with "ROUND <id>", so that a script can tell leaders apart. */
export function workflowFiles(name, rounds, rest = {}) {
  const folder = `.quarterdeck/workflows/${name}`;
  const frontmatter = {
    name,
    description: 'A workflow under test.',
    ...rest,
    rounds: rounds.map((round) => ({
      type: 'free',
      over: 'once',
      title: round.id,
      ...round,
      brief: ['checks', 'diff'].includes(round.type) ? undefined : `briefs/${round.id}.md`,
    })),
  };
  return Object.fromEntries([
    [`${folder}/WORKFLOW.md`, `---\n${stringify(frontmatter)}---\nLead with what matters.\n`],
    ...rounds.map(({ id, brief = '' }) => [`${folder}/briefs/${id}.md`, `ROUND ${id} ${brief}\n`]),
  ]);
}

/** `scan` lists items, `work` takes one leader for each, and `wrap` follows. */
export function fanOut(work = {}) {
  return workflowFiles('fan', [
    { id: 'scan' },
    { id: 'work', over: 'each(scan.items)', title: 'Work {{item.id}}', brief: 'ITEM {{item.id}}', ...work },
    { id: 'wrap' },
  ]);
}
