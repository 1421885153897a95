import { useState } from 'react';
import { PROVIDERS, providerSchema, type Provider } from '../../shared/models.ts';
import { rereadDisk } from '../engine/use-query.ts';
import { showView } from '../navigation/place.ts';
import { Choices } from '../ui/choices.tsx';
import { announce } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { ModelForm } from './model-form.tsx';
import { ModelList } from './model-list.tsx';
import './models.css';

const PROVIDER_OPTIONS = providerSchema.options.map((value) => ({ value, label: PROVIDERS[value].label }));

export function ModelsPanel() {
  const { models } = useWorkspace();
  const [provider, setProvider] = useState<Provider>('anthropic');
  const isFirst = models.length === 0;

  function onAdded(model: string) {
    rereadDisk();
    if (isFirst) showView('conversation');
    else announce(`Saved ${model}.`);
  }

  return (
    <div className="models stack">
      {!isFirst && <ModelList />}
      <div>
        <h2>{isFirst ? 'Set up a model' : 'Add a model'}</h2>
        <p className="muted">What you set up here works in the terminal too. Agents never see your key.</p>
      </div>
      <div className="card stack">
        <Choices legend="Provider" options={PROVIDER_OPTIONS} value={provider} onChange={setProvider} />
        <ModelForm key={provider} provider={provider} onAdded={onAdded} />
      </div>
      {isFirst && (
        <p className="muted">
          No key at hand?{' '}
          <button type="button" className="link" onClick={() => showView('workflows')}>
            Rehearse a workflow
          </button>{' '}
          against an offline stand-in, for nothing.
        </p>
      )}
    </div>
  );
}
