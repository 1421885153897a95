import { admiral, handIn, isAdmiral } from './team.ts';

// Scripted agents for measuring cost. They read, think and report at the lengths that a real model does, and what they say is filler.

/** A model whose provider caches at marks, at that provider's usual ratios of price. */
export const CACHING_MODEL = {
  id: 'claude-sonnet-4-6',
  api_type: 'anthropic-messages',
  max_tokens: 8000,
  prices: { input: 3, output: 15, cache_read: 0.3, cache_write: 3.75 },
};

const AREAS = ['sessions', 'payments', 'storage', 'exports'];
const FILES_AN_AREA = 4;
const FILLER =
  'the caller passes the count on unchecked, so the total is divided by it and stored for the next request. ';
const prose = (characters) => FILLER.repeat(Math.ceil(characters / FILLER.length)).slice(0, characters);
const filesOf = (area) => Array.from({ length: FILES_AN_AREA }, (_, index) => `src/${area}/part${index}.js`);
const SOURCE = `export const share = (total, count) => total / count;\n${`// ${prose(76)}\n`.repeat(75)}`;

/** Sixteen files of 6 kB. */
export const PROJECT = {
  'package.json': JSON.stringify({ name: 'shop', type: 'module', scripts: { test: 'sh check.sh' } }),
  'check.sh':
    'for n in $(seq 60); do echo "ok $n - a basket keeps its total when an item is added"; done\n! grep -rq FIXME src\n',
  ...Object.fromEntries(AREAS.flatMap(filesOf).map((file) => [file, SOURCE])),
};

export const inputOf = ({ usage: { input, cacheRead, cacheWrite } }) => input + cacheRead + cacheWrite;
export const cachedShareOf = (request) => request.usage.cacheRead / inputOf(request);

/** One script for each step, with a few sentences of thought before it, and then the results in turn. */
function work({ messages }, scripts, ...results) {
  const step = messages.filter(({ role }) => role === 'assistant').length;
  const move =
    step < scripts.length ? { scripts: [scripts[step]] } : handIn(results[step - scripts.length] ?? results.at(-1));
  return { text: prose(400), ...move };
}

/** Admiral explains the workflow, asks for it, gives a reason at each checkpoint and writes a page at the end. */
function manage(request, name, arg) {
  const { messages, last } = request;
  if (messages.length === 1) return { scripts: [`workflow explain ${name} --arg '${arg}'`] };
  if (messages.length === 3 && last.role === 'tool')
    return { text: prose(500), scripts: [`workflow run ${name} --arg '${arg}'`] };
  return admiral(request, prose(3500));
}

/** Has the person ask Admiral, approves the review, and gives the run once it has ended. */
export async function askAdmiral(deck, limits) {
  await deck.say(await deck.session({ profile: 'admiral' }), 'Run the workflow, and tell me its cost first.');
  const { runId } = (await deck.invoke('needs.list')).find(({ kind }) => kind === 'review');
  await deck.approve(runId, limits);
  return deck.rest(runId);
}

function discovery(areas, mutation) {
  return {
    scope: prose(450),
    evidence: areas.flatMap((area) => filesOf(area).slice(0, 2)).map((path) => ({ path, observation: prose(160) })),
    work_items: areas.map((area) => {
      return {
        id: area,
        title: `The ${area}`,
        goal: `AREA ${area}: ${prose(520)}`,
        files: filesOf(area),
        dependencies: [],
        mutation,
      };
    }),
    unknowns: [prose(120)],
  };
}

function finding(area, index, extra = {}) {
  const file = filesOf(area)[index];
  return {
    id: `${area}-${index}`,
    title: `A count of zero in ${area} ${index}`,
    claim: `In ${file}, ${prose(170)}`,
    evidence: [1, 20].map((line) => `${file}:${line} ${prose(90)}`),
    impact: prose(170),
    confidence: 'high',
    needs_verification: true,
    ...extra,
  };
}

const report = (findings, coverage_gaps = []) => ({ findings, coverage_gaps });
const look = (file) => `sed -n 1,40p ${file}`;

/** Fourteen reports of twelve defects: the last two areas each begin with one that another area has reported. */
const REPORTS = AREAS.map((area, place) => [
  ...(place < 2
    ? []
    : [finding(AREAS[place - 2], 0, { id: `${area}-again`, claim: `Seen from ${area}, ${prose(170)}` })]),
  ...[0, 1, 2].map((index) => finding(area, index)),
]);
export const defectOf = ({ evidence }) => evidence[0].split(':')[0];

/** `flags(area, index)` says which reports ask to be verified, for a workflow that goes by that. */
export function auditTeam(flags = () => true) {
  return (request) => {
    if (isAdmiral(request)) return manage(request, 'audit', 'subject=the shop');
    const brief = request.messages[0].text;
    if (brief.startsWith('You are planning'))
      return work(request, ['ls -R src', ...AREAS.map((area) => look(filesOf(area)[0]))], discovery(AREAS, false));
    if (brief.startsWith('You are closing'))
      return work(
        request,
        AREAS.slice(0, 3).map((area) => `cat ${filesOf(area)[3]}`),
        report([]),
      );
    if (brief.startsWith('You are merging'))
      return work(request, [], {
        duplicates: [
          [1, 7],
          [4, 11],
        ],
      });
    if (!brief.startsWith('You are one of')) return verify(request, brief);

    const place = AREAS.indexOf(/AREA (\w+)/.exec(brief)[1]);
    const findings = REPORTS[place].map((entry, index) => ({ ...entry, needs_verification: flags(place, index) }));
    const result = brief.includes('This is a further pass')
      ? report([])
      : report(findings, place === 0 ? [prose(100)] : []);
    return work(
      request,
      filesOf(AREAS[place]).map((file) => `cat ${file}`),
      result,
    );
  };
}

/** Every verifier reads the same. One that is asked for a reproduction writes it too, and a third of them need a second try. */
function verify(request, brief) {
  const [file, area, index] = /src\/(\w+)\/part(\d)\.js(?=:1 )/.exec(brief);
  const isInDoubt = file === filesOf(AREAS[3])[1] && !brief.includes('giving a second opinion');
  const verdict = {
    finding_id: `${area}-${index}`,
    verdict: isInDoubt ? 'inconclusive' : 'confirmed',
    evidence: [1, 20].map((line) => `${file}:${line} ${prose(90)}`),
    reason: prose(400),
  };
  const reading = [`cat ${file}`, look(filesOf(area)[3])];
  if (isInDoubt || !brief.includes('CONTROL=1')) return work(request, reading, verdict);
  const script = `# ${prose(200)}
node -e 'import("./${file}").then(({ share }) => {
  const result = share(100, process.env.CONTROL ? 4 : 0);
  console.log("share gave", result);
  process.exit(Number.isFinite(result) ? 0 : 1);
})'`;
  const symptoms = [...(index === '2' ? ['gave NaN'] : []), 'gave Infinity'];
  return work(request, reading, ...symptoms.map((symptom) => ({ ...verdict, reproduction: { script, symptom } })));
}

/** A small change, with every round in use: two builders, of which one leaves a fault that a check and the review find. */
export function implementTeam(request) {
  if (isAdmiral(request)) return manage(request, 'implement', 'goal=Refuse a count of zero');
  const brief = request.messages[0].text;
  const parts = AREAS.slice(0, 2);
  const [first, second] = parts.map((area) => filesOf(area)[0]);
  const test = 'sh check.sh | tail -n 20';
  const edit = (file, note = '') => `cat >> ${file} <<'EOF'\n// ${note} ${prose(900)}\nEOF`;
  if (brief.startsWith('You are planning')) {
    const scripts = ['ls -R src; cat package.json', `cat ${first}`, `cat ${second}`, test];
    return work(request, scripts, { ...discovery(parts, true), checks: ['sh check.sh'] });
  }
  if (brief.startsWith('You are reviewing the last')) return work(request, [`cat ${first}`, test], report([]));
  if (brief.startsWith('You are reviewing'))
    return work(request, ['changes diff', `cat ${first}`, `cat ${second}`, test], report([finding(parts[0], 0)]));
  if (!request.messages[0].text.includes('## Your work item'))
    return work(request, [`cat ${first}`, `sed -i s/FIXME// ${first}`, test], report([]));
  const [own, neighbour, tests] = filesOf(/AREA (\w+)/.exec(brief.slice(brief.lastIndexOf('AREA ')))[1]);
  const scripts = [
    `cat ${own}`,
    `cat ${neighbour}`,
    edit(own, own === first ? 'FIXME' : ''),
    look(tests),
    edit(tests),
    test,
  ];
  return work(request, scripts, report([]));
}
