import { z } from 'zod';
import { effortSchema } from './models.ts';

export const scopeNameSchema = z.enum(['workspace', 'global', 'built-in']);
export type ScopeName = z.infer<typeof scopeNameSchema>;

export const grantSchema = z.enum([
  'read_workspace',
  'edit_workspace',
  'try_commands',
  'run_commands',
  'ask_user',
  'use_skills',
  'chat',
  'use_web',
  'use_mcp',
  'use_programs',
  'workflow',
]);
export type Grant = z.infer<typeof grantSchema>;

export const profileSchema = z.object({
  name: z.string(),
  scope: scopeNameSchema,
  description: z.string(),
  prompt: z.string(),
  /** Complete: a grant comes with every grant that it implies. */
  grants: z.array(grantSchema),
  /** The only paths that it may edit, where its file names some. */
  editPaths: z.array(z.string()).optional(),
  /** All that `use_mcp` gives, where its file names some: a server as `notes`, or a tool as `notes__find`. */
  mcpTools: z.array(z.string()).optional(),
  /** The only real commands that it may run, where its file names some, such as `npm test *`. */
  commands: z.array(z.string()).optional(),
  /** Its file's rules that nothing here can hold it to, such as `Read(src/**)`. */
  unmetRules: z.array(z.string()).optional(),
  model: z.string().optional(),
  effort: effortSchema.optional(),
  iterationLimit: z.number().int().positive().optional(),
});
export type Profile = z.infer<typeof profileSchema>;

/** What follows a grant's words, where the agent's file narrows it. */
export function describeNarrowing({ editPaths, commands, mcpTools }: Profile, grant: Grant): string {
  const lists: Partial<Record<Grant, string[]>> = {
    edit_workspace: editPaths,
    try_commands: commands,
    run_commands: commands,
    use_mcp: mcpTools,
  };
  return lists[grant] ? ` (only ${lists[grant].join(', ')})` : '';
}

export function describeUnmet(rules: string[]): string {
  return `Quarterdeck cannot hold an agent to ${rules.join(', ')}, so it withholds what such a rule is about.`;
}

export type ProfileView = Pick<Profile, 'name' | 'scope' | 'description' | 'grants'>;

/** With `try_commands` alone, only once the person has consented to the real shell. */
export function mayRunPrograms(grants: readonly Grant[]): boolean {
  return grants.includes('run_commands') || grants.includes('try_commands');
}

export type Access = 'none' | 'read' | 'write';

export function workspaceAccess(grants: readonly Grant[]): Access {
  if (grants.includes('edit_workspace')) return 'write';
  return grants.includes('read_workspace') ? 'read' : 'none';
}
