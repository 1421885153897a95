import { useState } from 'react';
import { call } from '../engine/bridge.ts';
import { DialogForm } from '../ui/dialog-form.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Field } from '../ui/field.tsx';
import { announce } from '../ui/toasts.tsx';
import { KeyStorageChoice, useKeyStorage } from './key-storage.tsx';

export function KeyDialog({ baseUrl, onClose }: { baseUrl: string; onClose: () => void }) {
  const [key, setKey] = useState('');
  const storage = useKeyStorage();

  async function save() {
    await call('models.setKey', { baseUrl, key, keyStorage: storage.value });
    announce('Saved the key.');
  }

  return (
    <Dialog title="Change the key" description={`For every model at ${baseUrl}`} onClose={onClose}>
      <DialogForm action="Save" onSubmit={save} onClose={onClose}>
        <Field
          label="New API key"
          hint="A key in the environment is used before a saved one."
          type="password"
          autoComplete="off"
          autoFocus
          required
          pattern=".*\S.*"
          value={key}
          onChange={setKey}
        />
        <KeyStorageChoice {...storage} />
      </DialogForm>
    </Dialog>
  );
}
