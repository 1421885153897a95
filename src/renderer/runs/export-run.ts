import { call } from '../engine/bridge.ts';
import { copy } from '../ui/copy.tsx';
import { announce, attempt } from '../ui/toasts.tsx';

async function save(runId: string, format: 'markdown' | 'json'): Promise<void> {
  const file = await call('desktop.exportRun', { runId, format });
  if (file) announce(`Saved ${file}`);
}

async function copyReport(runId: string): Promise<void> {
  copy({ what: 'the report', text: await call('runs.report', { runId, format: 'markdown' }) });
}

export function exportChoices(runId: string) {
  return [
    { label: 'Save the Markdown report…', onSelect: () => attempt(save(runId, 'markdown')) },
    { label: 'Save as JSON…', onSelect: () => attempt(save(runId, 'json')) },
    { label: 'Copy the report', onSelect: () => attempt(copyReport(runId)) },
  ];
}
