import { FolderInput } from 'lucide-react';
import { useEffect, useState } from 'react';
import { carriesImage } from '../images/attaching.ts';
import { COMPOSER_ID } from '../navigation/focus.ts';

interface Props {
  hint: string;
  onDrop: (path: string) => void;
}

/** The whole window takes a folder. An image that no field takes goes to the composer, and dragged text is left alone. */
export function DropTarget({ hint, onDrop }: Props) {
  const [isOver, setIsOver] = useState(false);

  useEffect(() => {
    const listening = new AbortController();
    const on = (type: 'dragover' | 'dragleave' | 'drop', listener: (event: DragEvent) => void) =>
      window.addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes('Files')) return;
          const { dataTransfer, defaultPrevented: isTaken, target } = event;
          const composer = document.getElementById(COMPOSER_ID);
          event.preventDefault();
          if (!carriesImage(dataTransfer)) listener(event);
          else if (type === 'drop' && !isTaken && target !== composer)
            composer?.dispatchEvent(new DragEvent(type, { bubbles: true, cancelable: true, dataTransfer }));
        },
        { signal: listening.signal },
      );
    on('dragover', () => setIsOver(true));
    on('dragleave', (event) => setIsOver(event.relatedTarget !== null));
    on('drop', (event) => {
      setIsOver(false);
      const file = event.dataTransfer?.files[0];
      const path = file && window.quarterdeck.pathOf(file);
      if (path) onDrop(path);
    });
    return () => listening.abort();
  }, [onDrop]);

  if (!isOver) return null;
  return (
    <div className="drop-target">
      <FolderInput className="running" />
      <strong>{hint}</strong>
    </div>
  );
}
