import { useId, type ComponentProps } from 'react';
import { formatNumber } from '../../shared/format.ts';
import { isLead, MAX_MAIL_BODY, type MailType } from '../../shared/mail.ts';
import { useQuery } from '../engine/use-query.ts';
import { Field, TextArea } from '../ui/field.tsx';

/** The type that an idle agent is woken for, short of a blocker. */
export const DEFAULT_TYPE: MailType = 'ask';

export function excessOf(body: string): number {
  return body.trim().length - MAX_MAIL_BODY;
}

export function BodyField(props: ComponentProps<typeof TextArea> & { value: string }) {
  const excess = excessOf(props.value);
  return (
    <>
      <TextArea aria-invalid={excess > 0} {...props} />
      {excess > 0 && (
        <p className="small failed" role="alert">
          A message holds {formatNumber(MAX_MAIL_BODY)} characters. Take out {formatNumber(excess)}.
        </p>
      )}
    </>
  );
}

export function useNewLeadNote(mailSet: string, typed: string): string | null {
  const mailbox = typed.trim();
  return useQuery('mail.newLead', mailSet && isLead(mailbox) ? { mailSet, mailbox } : null).data ?? null;
}

/** Suggests the leads that the set knows, and says so if the chosen one is new or would not read its mail. */
export function LeadField({ mailSet, ...field }: ComponentProps<typeof Field> & { mailSet: string; value: string }) {
  const listId = useId();
  const note = useNewLeadNote(mailSet, field.value);
  const { data: leads = [] } = useQuery('mail.leads', mailSet ? { mailSet } : null, 'nothing');
  return (
    <>
      <Field list={listId} {...field} />
      <datalist id={listId}>
        {leads.map((lead) => (
          <option key={lead} value={lead} />
        ))}
      </datalist>
      {note && <p className="small attention">{note}</p>}
      {mailSet && <AbsenceNote mailSet={mailSet} to={field.value.trim()} />}
    </>
  );
}

export function AbsenceNote({ mailSet, to }: { mailSet: string; to: string }) {
  const { data: absence } = useQuery('mail.absence', to ? { mailSet, mailbox: to } : null);
  return absence && <p className="small attention">{absence}</p>;
}
