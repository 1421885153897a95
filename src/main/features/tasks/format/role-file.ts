import { z } from 'zod';
import {
  captionSchema,
  choiceSchema,
  nameSchema,
  readFields,
  report,
  sectionSchema,
  type Shape,
} from '../../../platform/config/fields.ts';
import { escalationSchema, toolSchema } from '../role.ts';
import { openToml, warningsOf } from './toml-file.ts';

export const ROLE_NAME = /^[a-z][a-z0-9-]{0,63}$/;

const roleName = z.string().trim().toLowerCase().regex(ROLE_NAME).describe('a role name, such as "edit-local"');
const capabilities = z
  .array(
    z
      .string()
      .trim()
      .toLowerCase()
      .regex(/^[a-z][a-z\d-]*::[a-z][a-z\d-]*$/),
  )
  .max(100)
  .describe('a list of capability names, such as ["scope::read-only"]');

const TABLES = {
  role: {
    name: roleName,
    'display-name': captionSchema,
    description: captionSchema,
    spawnable: z.boolean().describe('true or false'),
    'claude-subagent-type': nameSchema,
  },
  capabilities: { extends: roleName, required: capabilities, relaxes: capabilities },
  tools: {
    allowed: z
      .array(choiceSchema(toolSchema.options))
      .describe(`a list of the tools that Quarterdeck can grant: ${toolSchema.options.join(', ')}`),
    'bash-patterns-allowed': z
      .array(z.string().max(256).refine(isExpression))
      .max(100)
      .describe("a list of regular expressions, such as ['^cargo( |$)']"),
  },
  escalation: { policy: choiceSchema(escalationSchema.options) },
  pipeline: { handoff: z.array(roleName).max(16).describe('a list of role names, such as ["auditor"]') },
} satisfies Record<string, Shape>;

function isExpression(source: string): boolean {
  try {
    return Boolean(new RegExp(source));
  } catch {
    return false;
  }
}

/** One file, without what it inherits. A kit's descriptive tables, such as `[taxonomy]`, are passed over. */
export function parseRole(name: string, text: string, file: string) {
  const { data, location } = openToml(text, file);
  const tableShape = Object.fromEntries(Object.keys(TABLES).map((table) => [table, sectionSchema]));
  const tables = readFields(tableShape, data, location, (key, meant) =>
    meant || !sectionSchema.safeParse(data[key]).success ? 'error' : undefined,
  );
  const read = <Name extends keyof typeof TABLES>(table: Name) =>
    readFields(TABLES[table], tables.values[table] ?? {}, tables.locationOf(table), (_, meant) =>
      table === 'role' && !meant ? 'warning' : 'error',
    );

  const role = read('role');
  if (role.values.name !== undefined && role.values.name !== name) {
    report(role.locationOf('name'), 'warning', `The role is named ${name}, after its file.`, 'Make the two agree.');
  }
  const definition = {
    ...role.values,
    ...read('capabilities').values,
    // A role that is not spawnable may name tools that Quarterdeck cannot grant.
    ...(role.values.spawnable === false ? {} : read('tools').values),
    ...read('escalation').values,
    ...read('pipeline').values,
  };
  return { ...definition, file, warnings: warningsOf(location) };
}
