import type { ReactNode } from 'react';
import type { Need } from '../../shared/needs.ts';
import { call } from '../engine/bridge.ts';
import { showSettings } from '../settings/settings-place.ts';
import { Button } from '../ui/button.tsx';
import { Menu } from '../ui/menu.tsx';
import { attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { NeedFrame } from './need-frame.tsx';
import './needs.css';

/** A model that cannot be used, with the ways on: another model, another key, or another try. */
export function ModelNotice({ need, origin }: { need: Need; origin?: ReactNode }) {
  const { models } = useWorkspace();
  const items = [
    ...models.map(({ id, baseUrl }) => ({
      label: `Go on with ${id}`,
      detail: baseUrl,
      onSelect: () => attempt(call('needs.switchModel', { needId: need.id, model: id })),
    })),
    { label: 'Add a model or a key…', onSelect: () => showSettings('Models') },
  ];
  return (
    <NeedFrame title={need.title}>
      <p>{need.detail}</p>
      {origin}
      <div className="row request-verdicts">
        <Menu items={items}>
          <Button>Change model</Button>
        </Menu>
        <Button look="primary" onClick={() => attempt(call('sessions.resume', { sessionId: need.rootId }))}>
          Resume
        </Button>
      </div>
    </NeedFrame>
  );
}
