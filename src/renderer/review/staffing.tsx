import { Minus, Plus } from 'lucide-react';
import { describeStaffing } from '../../shared/run-text.ts';
import {
  MAX_FANOUT,
  roundEffortSchema,
  type RoundChoices,
  type RoundOutline,
  type Staffing,
} from '../../shared/workflows.ts';
import { Button } from '../ui/button.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

export type ChooseRound = (roundId: string, choice: RoundChoices[string]) => void;

interface Props {
  round: RoundOutline;
  staffing: Staffing;
  onChoose: ChooseRound;
}

/** A round's effort, and a model for each of its replicas. */
export function StaffingFields({ round: { id, holds }, staffing, onChoose }: Props) {
  const { models, effort, missing } = staffing;
  const offered = [...new Set([...useWorkspace().models.map((model) => model.id), ...models])];
  const setModels = (chosen: string[]) => onChoose(id, { models: chosen, ...(holds && { attempts: chosen.length }) });
  return (
    <div className="staffing">
      <div className="stack">
        {models.map((model, replica) => (
          <select
            key={replica}
            className="input"
            aria-label={`Model of ${id}${models.length > 1 ? ` ${replica + 1}` : ''}`}
            value={model}
            onChange={(event) => setModels(models.with(replica, event.target.value))}
          >
            {offered.map((one) => (
              <option key={one}>{one}</option>
            ))}
          </select>
        ))}
      </div>
      <div className="stack">
        <select
          className="input"
          aria-label={`Effort of ${id}`}
          value={effort}
          onChange={(event) => onChoose(id, { effort: roundEffortSchema.parse(event.target.value) })}
        >
          {roundEffortSchema.options.map((one) => (
            <option key={one}>{one}</option>
          ))}
        </select>
        {holds && (
          <div className="row">
            <Button
              icon={Minus}
              aria-label="One attempt fewer"
              title="One attempt fewer"
              disabled={models.length === 1}
              onClick={() => setModels(models.slice(0, -1))}
            />
            <Button
              icon={Plus}
              aria-label="One attempt more"
              title="One attempt more"
              disabled={models.length === MAX_FANOUT}
              onClick={() => setModels([...models, ...models.slice(-1)])}
            />
          </div>
        )}
      </div>
      {missing.length > 0 && <p className="muted small">{describeStaffing({ ...staffing, effort: 'auto' })}</p>}
    </div>
  );
}
