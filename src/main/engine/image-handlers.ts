import type { CommandsOf, Handlers } from '../../shared/commands.ts';
import { unlessThrown } from '../../shared/errors.ts';
import { attachImage, holdForDrafts, imageBlocks } from '../core/models/images.ts';
import { resolveEndpoint } from '../core/models/catalog.ts';
import { canSee } from '../core/models/vision.ts';
import type { Using } from '../sessions/services.ts';
import { workspacePath } from './workspaces.ts';

export function imageHandlers(services: Using<'store' | 'configurationOf'>): Handlers<CommandsOf<'images'>> {
  const { store } = services;
  return {
    'images.attach': ({ data }) => attachImage(store, Buffer.from(data, 'base64')),
    'images.hold': ({ ids }) => holdForDrafts(store, ids),
    'images.read': (image) => imageBlocks(store, [image])[0] ?? null,

    'images.warning'({ workspace, models }) {
      const configuration = services.configurationOf(workspacePath(workspace));
      const blind = models.flatMap((id) => {
        const endpoint = unlessThrown(() => resolveEndpoint(configuration, id, { withKey: false }));
        return endpoint && !canSee(store, endpoint) ? endpoint.id : [];
      });
      if (blind.length === 0) return null;
      return `${blind.join(' and ')} cannot see images. Choose another model, or set "vision": true in the catalog if that is wrong.`;
    },
  };
}
