import type { ComponentProps } from 'react';
import { attach, detach } from '../../shared/images.ts';
import { attachToDraft } from '../composer/unsent.ts';
import { useDraft, type Drafts } from '../ui/drafts.ts';
import { TextArea } from '../ui/field.tsx';
import { Failure } from '../ui/notice.tsx';
import { useAttaching } from './attaching.ts';
import { Thumbnails } from './thumbnails.tsx';

type Props = { drafts: Drafts<string>; draftKey: string } & Omit<ComponentProps<typeof TextArea>, 'value' | 'onChange'>;

/** A draft's text box, which also takes pasted and dropped images. */
export function ImageBox({ drafts, draftKey, onSend, ...rest }: Props) {
  const [text = '', set] = useDraft(drafts, draftKey);
  const { words, references } = detach(text);
  const { handlers, error, isBusy } = useAttaching(text, (reference) => attachToDraft(drafts, draftKey, reference));
  return (
    <>
      <TextArea
        {...rest}
        {...handlers}
        value={words}
        onChange={(next) => set(attach(next, references))}
        onSend={() => isBusy || onSend?.()}
      />
      <Thumbnails text={text} onChange={set} />
      <Failure message={error} />
    </>
  );
}
