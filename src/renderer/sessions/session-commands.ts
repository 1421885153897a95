import { effortSchema } from '../../shared/models.ts';
import type { WorkspaceView } from '../../shared/workspaces.ts';
import type { SlashCommand } from '../composer/slash-commands.ts';
import { showView } from '../navigation/place.ts';
import { choose, startNewSession } from './choices.ts';

/** Stands for no effort at all in the request. */
export const AUTO_EFFORT = 'auto';

export function sessionCommands({ profiles, models }: WorkspaceView): SlashCommand[] {
  return [
    {
      name: 'agent',
      detail: 'Choose who answers',
      options: profiles.map(({ name, description }) => ({ value: name, detail: description })),
      run: (profile) => choose({ profile }),
    },
    {
      name: 'model',
      detail: 'Choose the model',
      options: models.map(({ id, baseUrl }) => ({ value: id, detail: baseUrl })),
      run: (model) => choose({ model }),
    },
    {
      name: 'effort',
      detail: 'Choose how hard the model reasons',
      options: [
        { value: AUTO_EFFORT, detail: 'Left to the model' },
        ...effortSchema.options.map((value) => ({ value, detail: '' })),
      ],
      run: (effort) => choose({ effort: effort === AUTO_EFFORT ? null : effortSchema.parse(effort) }),
    },
    { name: 'workflow', detail: 'Browse runs and their leaders', run: () => showView('runs') },
    { name: 'new', detail: 'Start a new session', run: startNewSession },
  ];
}
