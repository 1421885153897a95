import { setTimeout as sleep } from 'node:timers/promises';
import { areaOf, AREAS, discovery } from '../e2e/scripted-team.ts';
import { admiral, handIn, isAdmiral } from '../support/team.ts';

export const REQUEST = 'Use the audit workflow on the link service. Explain its cost before running it.';
const SUBJECT = "--arg subject='the link service'";
const THINKING_MS = 2000;

const [OPEN_DELETE] = AREAS['Access control'].findings;
const LEAKED_ERROR = {
  ...OPEN_DELETE,
  id: 'leaked-error',
  title: 'Error text is sent to the caller',
  claim: 'Any thrown message becomes the response.',
  evidence: ['src/server.js:23, sends error.message'],
};

/** Each reviewer's replies, in order. One that hangs is still streaming when the picture is taken. */
export const REVIEWS = {
  'Access control': [
    { scripts: ['cat -n src/server.js'] },
    handIn({ findings: [OPEN_DELETE, LEAKED_ERROR], coverage_gaps: [] }),
  ],
  'Link expiry': [
    { scripts: ['rg -n ttlSeconds src docs', 'cat -n src/links.js', 'cat test/links.test.js'] },
    {
      text: 'Line 10 adds seconds to a clock that counts milliseconds, so a link meant to last an hour is gone in under four seconds. I am checking whether any caller',
      hang: true,
    },
  ],
  'API documentation': [
    { scripts: ['cat docs/api.md'] },
    { text: 'The docs call the field ttl.', scripts: ['rg -nw ttl .', 'cat CHANGELOG.md'] },
    { text: 'The server reads ttlSeconds, so a client that follows the docs gets a link that', hang: true },
  ],
  'Test coverage': [
    { scripts: ['ls test', 'cat test/links.test.js', 'rg -n request.method src'] },
    { text: 'The tests cover the store, and none of the three routes. The token check is', hang: true },
  ],
};

const stepOf = ({ messages }) => messages.filter(({ role }) => role === 'assistant').length;

function manager(request) {
  const { last } = request;
  if (last.text === REQUEST) return { scripts: [`workflow explain audit ${SUBJECT}`] };
  if (stepOf(request) > 1) return admiral(request);
  return {
    text: 'One leader maps the service, one reviews each area, then each finding gets a verifier that tries to reproduce it. Nothing is edited, and the run stops at the limits that you set.',
    scripts: [`workflow run audit ${SUBJECT}`],
  };
}

export async function auditInProgress(request) {
  if (isAdmiral(request)) return manager(request);
  // So that the leaders' clocks show some time.
  await sleep(THINKING_MS);
  const area = areaOf(request);
  return area ? REVIEWS[area][stepOf(request)] : discovery(Object.keys(REVIEWS));
}
