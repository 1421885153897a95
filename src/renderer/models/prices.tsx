import { useState } from 'react';
import { Refusal } from '../../shared/errors.ts';
import { formatRates } from '../../shared/format.ts';
import type { ModelView } from '../../shared/models.ts';
import type { Rates } from '../../shared/spend.ts';
import { call } from '../engine/bridge.ts';
import { rereadDisk } from '../engine/use-query.ts';
import { dollarsIn } from '../limits/limit-text.ts';
import { Button } from '../ui/button.tsx';
import { Dialog, DialogForm } from '../ui/dialog.tsx';
import { unstoredDrafts, useDraft } from '../ui/drafts.ts';
import { Field } from '../ui/field.tsx';
import { Notice } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

/** The model must be in the person's own settings. */
export function SetPricesButton({
  model: { id, assumedRates },
  onSet,
}: {
  model: Pick<ModelView, 'id' | 'assumedRates'>;
  onSet?: () => void;
}) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button onClick={() => setOpen(true)}>Set prices</Button>
      {isOpen && (
        <PricesDialog
          model={id}
          assumed={assumedRates}
          onSave={async (prices) => prices && call('models.setPrices', { id, prices }).then(rereadDisk).then(onSet)}
          onClose={() => setOpen(false)}
        />
      )}
    </>
  );
}

/** An assumed price can use up a limit in one call, so the real one is asked for wherever a limit is. */
export function AssumedPrices({ ids, onSet }: { ids: string[]; onSet?: () => void }) {
  return useWorkspace().models.map(
    (model) =>
      model.assumedRates &&
      ids.includes(model.id) && (
        <Notice
          key={model.id}
          tone="attention"
          actions={model.source === 'global' && <SetPricesButton model={model} onSet={onSet} />}
        >
          The price of {model.id} is assumed to be its provider’s dearest: {formatRates(model.assumedRates)}. With its
          real prices, the cost limit goes further.
          {model.source !== 'global' && ` Add "prices" to its catalog entry, which comes from the ${model.source}.`}
        </Notice>
      ),
  );
}

const LABELS = { input: 'Input price', output: 'Output price' };

interface Props {
  model: string;
  assumed: Rates | null;
  /** Gets nothing if the person leaves both blank. */
  onSave: (prices: Rates | undefined) => Promise<unknown>;
  onClose: () => void;
}

const pricesByModel = unstoredDrafts<Record<keyof typeof LABELS, string>>();

export function PricesDialog({ model, assumed, onSave, onClose }: Props) {
  const [text = { input: '', output: '' }, setText] = useDraft(pricesByModel, model);
  const isBlank = !text.input.trim() && !text.output.trim();

  function read(name: keyof Rates): number {
    const dollars = dollarsIn(text[name]);
    if (dollars !== undefined) return dollars;
    throw new Refusal(`${LABELS[name]} cannot be "${text[name]}". Enter dollars such as 2.50, or 0 if it is free.`);
  }

  return (
    <Dialog title={`What does ${model} cost?`} description="The price list does not have it." onClose={onClose}>
      <DialogForm
        action={isBlank && assumed ? 'Use the assumed price' : 'Save prices'}
        onSubmit={async () => onSave(isBlank && assumed ? undefined : { input: read('input'), output: read('output') })}
        onFinish={setText}
        onClose={onClose}
      >
        <p>
          {assumed
            ? `Until it has prices, it is counted at the dearest known for its provider: ${formatRates(assumed)}. That keeps your cost limits, but reaches them early.`
            : 'Until it has prices, its cost reads as unknown and only the token limits stop it.'}
        </p>
        {(['input', 'output'] as const).map((name) => (
          <Field
            key={name}
            label={LABELS[name]}
            hint="US dollars a million tokens"
            inputMode="decimal"
            value={text[name]}
            onChange={(value) => setText({ ...text, [name]: value })}
          />
        ))}
      </DialogForm>
    </Dialog>
  );
}
