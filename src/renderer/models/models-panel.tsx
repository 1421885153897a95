import { KeyRound, Trash2 } from 'lucide-react';
import { useState } from 'react';
import { formatRates } from '../../shared/format.ts';
import {
  apiTypeSchema,
  describeTest,
  PROVIDERS,
  providerSchema,
  type Connection,
  type ConnectionTest,
  type Provider,
} from '../../shared/models.ts';
import { Refusal } from '../../shared/errors.ts';
import type { Rates } from '../../shared/spend.ts';
import { call } from '../engine/bridge.ts';
import { rereadDisk } from '../engine/use-query.ts';
import { showView, useRoute } from '../navigation/route.ts';
import { startNewSession } from '../sessions/choices.ts';
import { Button, IconButton } from '../ui/button.tsx';
import { Choices } from '../ui/choices.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { announce, attempt } from '../ui/toasts.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { useAction } from '../engine/use-action.ts';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { Page } from '../ui/page.tsx';
import { FirstSteps } from '../workspaces/first-steps.tsx';
import { AccountLine, AgentOffers } from './agents.tsx';
import { KeyDialog, KeyStorageChoice, useKeyStorage } from './key-dialog.tsx';
import { PricesDialog, SetPricesButton } from './prices.tsx';
import './models.css';

const PROVIDER_OPTIONS = providerSchema.options.map((value) => ({ value, label: PROVIDERS[value].label }));

export function ConnectModel() {
  return (
    <Page title="Get started">
      <div className="connect-model stack">
        <FirstSteps current={2} />
        <ModelsPanel />
      </div>
    </Page>
  );
}

/** A rehearsal's conversation keeps its stand-in, so the first model gets a new session in its place. */
async function goOnWithFirstModel(): Promise<void> {
  const { sessionId } = useRoute.getState();
  if (sessionId && (await call('sessions.view', { sessionId })).rehearsal) startNewSession();
  else showView('conversation');
}

const chosenProvider = unstoredDrafts<Provider>();
/** By provider, so that a key typed for one is never sent to another. */
const typedModels = unstoredDrafts<{ connection: Connection; model: string }>();

export function ModelsPanel() {
  const { models } = useWorkspace();
  const [provider = 'anthropic', setProvider] = useDraft(chosenProvider, '');
  const isFirst = models.length === 0;

  function onAdded(model: string) {
    rereadDisk();
    if (isFirst) attempt(goOnWithFirstModel());
    else announce(`Saved ${model}.`);
  }

  return (
    <div className="models stack">
      {!isFirst && <ModelList />}
      <div>
        <h2>{isFirst ? 'Connect a model' : 'Add a model'}</h2>
        <p className="muted">What you set up here works in the terminal too. Agents never see your key.</p>
      </div>
      <AgentOffers onAdded={onAdded} />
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

function ModelList() {
  const { models, defaultModel } = useWorkspace();
  const [removing, setRemoving] = useState<string>();
  const [rekeying, setRekeying] = useState<string>();
  const close = () => setRemoving(undefined);
  return (
    <>
      <ul className="list" aria-label="Your models">
        {models.map(({ id, label, apiType, baseUrl, priced, assumedRates, source }) => (
          <li key={id} className="row">
            <div className="grow">
              <p className="row wrap">
                <strong>{label}</strong>
                {id === defaultModel && <span className="pill running">default</span>}
                {source !== 'global' && <span className="pill">from the {source}</span>}
                {!priced && <span className="pill">price unknown</span>}
                {assumedRates && <span className="pill attention">price assumed</span>}
              </p>
              {apiType === 'acp' ? (
                <AccountLine id={id} source={source} />
              ) : (
                <p className="muted small clip">{baseUrl}</p>
              )}
              {assumedRates && <p className="muted small">Counted at {formatRates(assumedRates)}</p>}
              {!priced && <p className="muted small">Only the token limits stop it</p>}
            </div>
            {source === 'global' && (assumedRates !== null || !priced) && (
              <SetPricesButton model={{ id, assumedRates }} />
            )}
            {id !== defaultModel && (
              <Button onClick={() => attempt(call('models.setDefault', { id }).then(rereadDisk))}>Make default</Button>
            )}
            {source === 'global' && (
              <>
                {apiType !== 'acp' && (
                  <IconButton
                    icon={KeyRound}
                    label={`Change the key of ${label}`}
                    onClick={() => setRekeying(baseUrl)}
                  />
                )}
                <IconButton icon={Trash2} label={`Remove ${label}`} onClick={() => setRemoving(id)} />
              </>
            )}
          </li>
        ))}
      </ul>
      {rekeying && <KeyDialog baseUrl={rekeying} onClose={() => setRekeying(undefined)} />}
      {removing && (
        <Dialog title={`Remove ${removing}?`} description="You can add it again later." onClose={close}>
          <DialogForm
            action="Remove"
            look="danger"
            onSubmit={() => call('models.remove', { id: removing }).then(rereadDisk)}
            onClose={close}
          >
            <p>Sessions that use it will need another model. The last model at an address takes its saved key along.</p>
          </DialogForm>
        </Dialog>
      )}
    </>
  );
}

/** Key it by the provider. */
function ModelForm({ provider, onAdded }: { provider: Provider; onAdded: (model: string) => void }) {
  const { apiType, baseUrl, key: keyRule, label } = PROVIDERS[provider];
  const blank = { connection: { apiType, baseUrl }, model: '' };
  const [draft, setDraft] = useDraft(typedModels, provider);
  const { connection, model }: NonNullable<typeof draft> = draft ?? blank;
  const setConnection = (typed: Connection) => setDraft({ connection: typed, model });
  // A listing may answer after more has been typed.
  const setModel = (name: string) => setDraft({ ...(typedModels.get(provider) ?? blank), model: name });
  const [listed, setListed] = useState<string[]>([]);
  const [tested, setTested] = useState<ConnectionTest & { of: string }>();
  const [assumed, setAssumed] = useState<Rates | null>(null);
  const storage = useKeyStorage();
  const { run, busy, error } = useAction();
  const isKnown = useWorkspace().models.some(
    (other) => other.source === 'global' && other.baseUrl === connection.baseUrl,
  );
  const chosen = { ...connection, model: model.trim() };
  const test = tested?.of === JSON.stringify(chosen) ? tested : undefined;

  const withConnection = (work: () => Promise<unknown>) => () =>
    run(async () => {
      setTested(undefined);
      if (keyRule === 'required' && !isKnown && !connection.key?.trim())
        throw new Refusal(`${label} needs an API key. Paste yours above.`);
      await work();
    });

  const list = withConnection(async () => {
    const models = await call('models.discover', connection);
    setListed(models);
    if (models.length === 0)
      throw new Refusal('The server answered, but lists no models. Load one there, or type its name.');
    if (models.length === 1) setModel(models[0] ?? '');
  });
  const tryModel = async () => {
    const result = await call('models.test', chosen);
    setTested({ of: JSON.stringify(chosen), ...result });
    return result;
  };
  const runTest = withConnection(tryModel);
  const add = async (prices?: Rates, contextWindow = test?.contextWindow) => {
    await call('models.add', { ...chosen, keyStorage: storage.value, prices, contextWindow });
    setDraft({ connection: { ...connection, key: undefined }, model });
    onAdded(chosen.model);
  };
  const save = withConnection(async () => {
    // Ollama tells its context length only for a loaded model. One that is not running can still be saved.
    const found = provider === 'ollama' ? await tryModel().catch(() => undefined) : test;
    if (found?.advice && found.advice !== test?.advice) return;
    const rates = await call('models.assumedRates', { baseUrl: chosen.baseUrl, model: chosen.model });
    if (rates) setAssumed(rates);
    else await add(undefined, found?.contextWindow);
  });

  return (
    <>
      <form
        className="stack"
        aria-busy={busy}
        onSubmit={(event) => {
          event.preventDefault();
          list();
        }}
      >
        <ConnectionFields provider={provider} connection={connection} isKnown={isKnown} onChange={setConnection} />
        {connection.key && <KeyStorageChoice {...storage} />}
        <ModelPicker listed={listed} model={model} onChange={setModel} />
        <div className="model-actions stack">
          <Failure message={error} />
          {test && (
            <div role="status" className="stack">
              <Notice tone={test.calledTool ? 'done' : 'attention'}>{describeTest(test)}</Notice>
              {test.advice && <Notice tone="attention">{test.advice} Then save the model, or save it as it is.</Notice>}
            </div>
          )}
          <div className="row">
            <Button type="submit" disabled={busy}>
              List models
            </Button>
            <Button disabled={busy || !chosen.model} onClick={runTest}>
              Test connection
            </Button>
            <span className="grow clip muted small">{busy && 'Waiting for an answer…'}</span>
            <Button look="primary" disabled={busy || !chosen.model} onClick={save}>
              Save model
            </Button>
          </div>
        </div>
      </form>
      {assumed && <PricesDialog model={chosen.model} assumed={assumed} onSave={add} onClose={() => setAssumed(null)} />}
    </>
  );
}

const FORMATS = apiTypeSchema.options.map((value) => ({ value, label: value }));

interface ConnectionFieldsProps {
  provider: Provider;
  connection: Connection;
  /** Another model is set up at this address already. */
  isKnown: boolean;
  onChange: (connection: Connection) => void;
}

function ConnectionFields({ provider, connection, isKnown, onChange }: ConnectionFieldsProps) {
  const { key } = PROVIDERS[provider];
  const keyHint = key === 'optional' ? 'If the server asks for one' : undefined;
  return (
    <>
      {key !== 'required' && (
        <Field
          label="Base URL"
          placeholder="http://localhost:8080/v1"
          value={connection.baseUrl}
          onChange={(baseUrl) => onChange({ ...connection, baseUrl })}
        />
      )}
      {provider === 'compatible' && (
        <Choices
          legend="Format"
          options={FORMATS}
          value={connection.apiType}
          onChange={(apiType) => onChange({ ...connection, apiType })}
        />
      )}
      {key !== 'none' && (
        <Field
          label="API key"
          type="password"
          autoComplete="off"
          placeholder={isKnown ? 'Leave it blank to keep the saved key' : keyHint}
          value={connection.key ?? ''}
          onChange={(typed) => onChange({ ...connection, key: typed || undefined })}
        />
      )}
      {provider === 'anthropic' && (
        <Field
          label="Workspace ID"
          placeholder="Leave it blank unless Anthropic asks for one"
          value={connection.workspaceId ?? ''}
          onChange={(typed) => onChange({ ...connection, workspaceId: typed || undefined })}
        />
      )}
    </>
  );
}

const MAX_SHOWN = 60;

interface ModelPickerProps {
  listed: string[];
  model: string;
  onChange: (model: string) => void;
}

function reveal(list: HTMLElement | null): void {
  list?.scrollIntoView({ block: 'center' });
}

/** Any name may be typed, since some servers list nothing. Typing also narrows the list. */
function ModelPicker({ listed, model, onChange }: ModelPickerProps) {
  const typed = listed.includes(model) ? '' : model.trim().toLowerCase();
  const matches = listed.filter((id) => id.toLowerCase().includes(typed));
  return (
    <div className="stack tight">
      <Field
        label="Model"
        placeholder={listed.length > 0 ? 'Choose below, or type to narrow the list' : 'List the models, or type a name'}
        value={model}
        onChange={onChange}
      />
      {matches.length > 0 && (
        <ul ref={reveal} className="model-list" aria-label="Models at this endpoint">
          {matches.slice(0, MAX_SHOWN).map((id) => (
            <li key={id}>
              <button type="button" className="entry mono" aria-current={id === model} onClick={() => onChange(id)}>
                {id}
              </button>
            </li>
          ))}
          {matches.length > MAX_SHOWN && (
            <li className="entry muted">{matches.length - MAX_SHOWN} more: type to find them</li>
          )}
        </ul>
      )}
    </div>
  );
}
