export const isAdmiral = ({ system }) => system.includes('You are Admiral');
export const roundOf = ({ messages }) => /^ROUND (\S+)/m.exec(messages[0].text)?.[1];
export const itemOf = ({ messages }) => /ITEM (\S+)/.exec(messages[0].text)?.[1];
export const leaderRequests = (server) => server.requests.filter((request) => !isAdmiral(request));
export const handIn = (result) => ({ scripts: [`result <<'JSON'\n${JSON.stringify(result)}\nJSON`] });
export const items = (count) => ({ items: Array.from({ length: count }, (_, index) => ({ id: `i${index}` })) });

/** Runs what it is told as a script, and reports what that printed. */
export const obedient = ({ last }) => (last.role === 'user' ? { scripts: [last.text] } : `Saw: ${last.text}`);

/** Continues at every checkpoint that is its own to decide, and then writes the synthesis. */
export function admiral({ last }, synthesis = 'That is the report.') {
  const offer = /workflow continue \S+ --revision \d+/.exec(last.text);
  if (offer) return { scripts: [`${offer[0]} --reason 'The results so far hold up.'`] };
  return last.text.includes('Write the synthesis') ? synthesis : 'Noted.';
}

/** Scripts a team by round. A leader of any other round says "Done.". */
export function team({ manager = admiral, ...rounds } = {}) {
  return (request) => (isAdmiral(request) ? manager(request) : (rounds[roundOf(request)]?.(request) ?? 'Done.'));
}
