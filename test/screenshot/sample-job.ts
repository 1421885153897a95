import { setTimeout as sleep } from 'node:timers/promises';
import { discovery } from '../e2e/scripted-team.ts';
import { handIn, isAdmiral } from '../support/team.ts';

const THINKING_MS = 1200;

const OPEN_DELETE = {
  id: 'open-delete',
  title: 'Anyone can delete a link',
  claim: 'DELETE /links/:code never checks the token.',
  evidence: ['src/server.js:16, removes the link without calling isAllowed'],
  impact: 'Whoever has seen a short link can destroy it.',
};
const EARLY_EXPIRY = {
  id: 'early-expiry',
  title: 'Links expire a thousand times too soon',
  claim: 'ttlSeconds is added to a clock that counts milliseconds.',
  evidence: ['src/links.js:10, now() + ttlSeconds'],
  impact: 'A link meant for an hour lasts under four seconds.',
};
const GUESSABLE = {
  id: 'guessable',
  title: 'Short codes may be guessable',
  claim: 'A code has only eight characters.',
  evidence: ['src/links.js:9, makes the code'],
  impact: 'A stranger could list private links.',
};

const report = (...found) =>
  handIn({
    findings: found.map((finding) => ({ ...finding, confidence: 'high', needs_verification: true })),
    coverage_gaps: [],
  });

/** Each reviewer's replies, in order. The picture is taken while those with `lingers` are still streaming. */
export const REVIEWS = {
  'Access control': [{ scripts: ['cat -n src/server.js'] }, report(OPEN_DELETE)],
  'Link expiry': [
    { scripts: ['rg -n ttlSeconds src docs', 'cat -n src/links.js', 'cat test/links.test.js'] },
    {
      text: 'Line 10 adds seconds to a clock that counts milliseconds, so a link meant to last an hour is gone in under four seconds. The test only looks after the hour has passed.',
      ...report(EARLY_EXPIRY, GUESSABLE),
      lingers: true,
    },
  ],
  'Input handling': [
    { scripts: ['rg -n "new URL|json\\(" src'] },
    { text: 'Only http and https should pass.', scripts: ['cat -n src/links.js', 'npm test'] },
    { text: 'A malformed body is caught and answered with 400, and so is a bad address.', ...report(), lingers: true },
  ],
  'Start-up': [
    { scripts: ['cat src/main.js', 'rg -n SHORTLINK_TOKEN .'] },
    { text: 'The server refuses to start without a token, and listens only on localhost.', ...report(), lingers: true },
  ],
};

const node = (code) => `node --input-type=module <<'JS'\nimport { createLinks } from './src/links.js';\n${code}\nJS`;

const VERDICTS = {
  'open-delete': {
    verdict: 'confirmed',
    reason: 'Only the POST route calls isAllowed, though the docs say that every write needs the token.',
    reproduction: {
      symptom: 'DELETE gave 204',
      script: node(`import { createApp } from './src/server.js';
const links = createLinks();
const app = createApp(links, 'secret').listen(8080);
const headers = process.env.CONTROL ? { authorization: 'Bearer secret' } : {};
const { status } = await fetch('http://localhost:8080/links/' + links.add('https://example.com'), { method: 'DELETE', headers });
if (!process.env.CONTROL) console.log('DELETE gave', status);
process.exit(process.env.CONTROL || status === 401 ? 0 : 1);`),
    },
  },
  'early-expiry': {
    verdict: 'confirmed',
    reason: 'With a life of 60 seconds, the link is gone after one.',
    reproduction: {
      symptom: 'found undefined',
      script: node(`let time = 0;
const links = createLinks(() => time);
const code = links.add('https://example.com', 60);
time = process.env.CONTROL ? 0 : 1000;
console.log('found', links.find(code));
process.exit(links.find(code) ? 0 : 1);`),
    },
  },
  guessable: { verdict: 'refuted', reason: 'The eight characters hold 48 bits from randomBytes.' },
};

const PARTS = {
  'Require the token to delete': {
    files: ['src/server.js', 'test/server.test.js'],
    script: `sed -i "/request.method === 'DELETE'/a\\\\      if (!isAllowed(request)) return response.writeHead(401).end();" src/server.js
cat > test/server.test.js <<'JS'
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createLinks } from '../src/links.js';
import { createApp } from '../src/server.js';

test('deleting needs the token', async (t) => {
  const app = createApp(createLinks(), 'secret').listen(0);
  t.after(() => app.close());
  const url = \`http://localhost:\${app.address().port}/links/any\`;
  assert.equal((await fetch(url, { method: 'DELETE' })).status, 401);
});
JS`,
  },
  'Count a link’s life in seconds': {
    files: ['src/links.js', 'test/links.test.js'],
    script: `edit src/links.js '+ ttlSeconds' '+ ttlSeconds * 1000'
sed -i "/time = 61_000/i\\\\  time = 59_000;\\\\n  assert.ok(links.find(code));" test/links.test.js`,
  },
};

const AUDIT = `Two faults should be fixed before this release, and both were **reproduced**.

1. **Anyone can delete a link** (\`src/server.js:16\`). Check the token, as the POST route does.
2. **Links expire a thousand times too soon** (\`src/links.js:10\`). Multiply \`ttlSeconds\` by 1,000.

The worry about guessable codes was refuted.`;

const FIXED = `Both faults are fixed, and \`npm test\` passes.

Deleting a link needs the token, and a link lasts for the seconds that it was given. Each fix has a test.`;

const REASONS = {
  review: 'The four areas cover the service.',
  merge: 'Every area was read in full.',
  verify: 'Three findings need proof.',
  baseline: 'The plan covers both faults.',
  build: 'The two parts share no file.',
  check: 'Both parts are built.',
};

function manager({ last, messages }) {
  const isFixing = messages.some(({ text }) => text.includes(Object.keys(PARTS)[0]));
  const [decision] = /workflow continue \S+ --revision \d+/.exec(last.text) ?? [];
  if (!decision)
    return last.text.includes('Write the synthesis') ? (isFixing ? FIXED : AUDIT) : 'The round has started.';
  const order = isFixing ? ['baseline', 'build', 'check'] : ['review', 'merge', 'verify'];
  const reason = REASONS[order[Number(decision.split(' ').at(-1)) - 1]] ?? 'The tests pass.';
  return { scripts: [`${decision} --reason '${reason}'`] };
}

function leader(request) {
  const brief = request.messages[0].text;
  const step = request.messages.filter(({ role }) => role === 'assistant').length;
  if (brief.startsWith('You are planning an audit')) return discovery(Object.keys(REVIEWS));
  if (brief.startsWith('You are one of several'))
    return Object.entries(REVIEWS).find(([area]) => brief.includes(`Check ${area}.`))[1][step];
  if (brief.startsWith('You are merging')) return handIn({ duplicates: [] });
  if (brief.startsWith('You are verifying')) {
    const id = Object.keys(VERDICTS).find((key) => brief.includes(`"${key}"`));
    return handIn({ finding_id: id, evidence: [], ...VERDICTS[id] });
  }
  if (brief.startsWith('You are planning')) {
    const work_items = Object.entries(PARTS).map(([title, { files }], index) => {
      return { id: `part-${index}`, title, goal: `${title}.`, files, dependencies: [], mutation: true };
    });
    return handIn({ scope: 'Two small fixes.', evidence: [], work_items, unknowns: [], checks: ['npm test'] });
  }
  const part = PARTS[/Your part is \*\*(.*)\*\*/.exec(brief)?.[1]];
  return part && step === 0 ? { scripts: [part.script] } : report();
}

/** An audit of the sample project, and the run that fixes what it finds. The scripts and the checks really run. */
export async function sampleJob(request) {
  if (isAdmiral(request)) return manager(request);
  // So that the leaders' clocks show some time.
  await sleep(THINKING_MS);
  const { lingers, ...reply } = leader(request);
  return { ...reply, lingerMs: lingers ? 12_000 : 0 };
}
