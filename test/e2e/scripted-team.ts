import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { makeRepository } from '../support/folders.ts';
import { admiral, handIn, isAdmiral } from '../support/team.ts';

const root = join(import.meta.dirname, '../..');

export function releaseRepository(onEnd, files = {}) {
  const repository = makeRepository(onEnd, files);
  const folder = join(repository, '.clarvis/workflows/release-review');
  cpSync(join(root, 'test/fixtures/release-review'), folder, { recursive: true });
  return repository;
}

export function sampleRepository(onEnd) {
  const repository = makeRepository(onEnd, {});
  cpSync(join(root, 'resources/sample'), repository, { recursive: true });
  return repository;
}

const finding = (id, title, claim, evidence) => ({
  id,
  title,
  claim,
  evidence: [evidence],
  impact: 'Links vanish before their owners expect.',
  confidence: 'medium',
  needs_verification: true,
});

export const AREAS = {
  'Access control': {
    file: 'src/server.js',
    findings: [
      finding(
        'open-delete',
        'Anyone can delete a link',
        'DELETE checks no token.',
        'src/server.js:16, removes unasked',
      ),
    ],
  },
  'Link expiry': {
    file: 'src/links.js',
    findings: [finding('guessable', 'Codes can be guessed', 'Codes are sequential.', 'src/links.js:9, makes the code')],
  },
  'API documentation': { file: 'docs/api.md', findings: [] },
  'Test coverage': { file: 'test/links.test.js', findings: [] },
};

export const areaOf = ({ messages }) => Object.keys(AREAS).find((area) => messages[0].text.includes(`Check ${area}.`));

export function discovery(titles) {
  const work_items = titles.map((title, index) => ({
    id: `area-${index}`,
    title,
    goal: `Check ${title}.`,
    files: [],
    dependencies: [],
    mutation: false,
  }));
  return handIn({ scope: 'The whole service.', evidence: [], work_items, unknowns: [] });
}

/** The built-in audit of the sample project: four areas, one finding that is true and one that is not. */
export function auditTeam(request) {
  if (isAdmiral(request))
    return admiral(request, 'One finding stands: **anyone can delete a link** (`src/server.js:16`).');
  const brief = request.messages[0].text;
  if (brief.includes('"work_items"')) return discovery(Object.keys(AREAS));
  if (brief.startsWith('You are merging')) return handIn({ duplicates: [] });
  if (brief.includes('"finding_id"')) {
    const verdict = brief.includes('open-delete') ? 'confirmed' : 'refuted';
    return handIn({ finding_id: 'judged', verdict, evidence: [], reason: 'I followed the request through the code.' });
  }
  const { file, findings } = AREAS[areaOf(request)];
  if (request.last.role === 'user') return { scripts: [`cat ${file}`] };
  return handIn({ findings, coverage_gaps: [] });
}
