import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { workspaceAccess, type Grant } from '../../../../shared/profiles.ts';
import { table } from '../../../../shared/table.ts';
import type { Configuration } from '../../../platform/config/configuration.ts';
import { packageRoot } from '../../../platform/config/package-root.ts';
import { listCatalog } from '../../../core/models/catalog.ts';

const LINK = /\[([^\]\n]+)\]\([^)\s]+\)/g;

function abilitiesOf(grants: readonly Grant[]): string {
  const access = { none: 'no files', read: 'reads', write: 'edits' }[workspaceAccess(grants)];
  return grants.includes('run_commands') || grants.includes('try_commands') ? `${access}, runs code` : access;
}

/** The manual's own page, so that the two cannot differ, and then what a round can name in this workspace. */
export function formatGuide(configuration: Configuration, isInSession: boolean): string {
  const page = readFileSync(join(packageRoot, 'docs', 'reference', 'workflow-format.md'), 'utf8');
  const profiles = [...configuration.profiles.values()]
    .filter(({ grants }) => !grants.includes('workflow'))
    .map(({ name, grants, description }) => [name, abilitiesOf(grants), description]);
  const models = listCatalog(configuration).models.map(({ id }) => id);
  return [
    page
      .replaceAll(LINK, '$1')
      .replaceAll(/^quarterdeck (?=workflow )/gm, isInSession ? '' : '$&')
      .trim(),
    '## Profiles and models in this workspace',
    table(profiles),
    'A round that names no profile gets explorer. A profile that only reads can run code only where the person allows the real shell.',
    `Models: ${models.join(', ') || 'none is set up'}`,
  ].join('\n\n');
}
