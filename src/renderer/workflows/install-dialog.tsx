import { useState } from 'react';
import {
  installScopeSchema,
  type InstallPreview,
  type InstallScope,
  type WorkflowOutline,
} from '../../shared/workflows.ts';
import { spellOut } from '../../shared/unseen.ts';
import { call } from '../engine/bridge.ts';
import { rereadDisk, useQuery } from '../engine/use-query.ts';
import { closeOverlay, openOverlay, showWorkflow } from '../navigation/route.ts';
import { RoundsTable } from '../review/rounds-table.tsx';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { Problems } from '../ui/problems.tsx';
import { announce } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { SCOPE_LABELS } from './launch.ts';

const SCOPES = installScopeSchema.options.map((value) => ({ value, label: SCOPE_LABELS[value] }));

export async function pickWorkflowFolder(): Promise<void> {
  const folder = await call('desktop.pickFolder', { title: 'Choose a workflow folder' });
  if (folder) openOverlay({ kind: 'install', folder });
}

function InstallForm({ preview, outline }: { preview: InstallPreview; outline: WorkflowOutline }) {
  const { name, folder, problems, replaces } = preview;
  const workspace = useWorkspace().path;
  const [scope, setScope] = useState<InstallScope>('workspace');
  const replace = replaces.includes(scope);
  const effects = (preview.effects[scope] ?? []).map(spellOut);

  async function install() {
    await call('workflows.install', { workspace, folder, scope, replace });
    rereadDisk();
    showWorkflow(name);
    announce(effects.length > 0 && !replace ? `Installed ${name}. ${effects.join(' ')}` : `Installed ${name}`);
  }

  return (
    <Dialog wide title={`Install ${name}`} description={outline.description} onClose={closeOverlay}>
      <DialogForm
        action={replace ? 'Replace' : 'Install'}
        look={replace ? 'danger' : 'primary'}
        onSubmit={install}
        onClose={closeOverlay}
      >
        <Problems problems={problems} />
        <RoundsTable outline={outline} />
        <Choices legend="Install for" options={SCOPES} value={scope} onChange={setScope} />
        {effects.length > 0 && (
          <Notice tone="attention">
            {effects.map((effect) => (
              <p key={effect}>{effect}</p>
            ))}
          </Notice>
        )}
      </DialogForm>
    </Dialog>
  );
}

/** It keeps checking the folder, so that a problem goes away as soon as it is fixed. */
export function InstallDialog({ folder }: { folder: string }) {
  const { data: preview, error } = useQuery('workflows.preview', { workspace: useWorkspace().path, folder }, 'disk');
  if (preview?.outline) return <InstallForm preview={preview} outline={preview.outline} />;
  if (!preview && !error) return null;
  return (
    <Dialog wide title="This folder cannot be installed" description={folder} onClose={closeOverlay}>
      <div className="dialog-body">
        <Failure message={error} />
        <Problems problems={preview?.problems ?? []} />
      </div>
    </Dialog>
  );
}
