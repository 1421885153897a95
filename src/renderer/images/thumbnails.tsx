import { X } from 'lucide-react';
import { useEffect, useRef, useState } from 'react';
import { attach, detach, imageIdsIn, MAX_IMAGES_A_MESSAGE } from '../../shared/images.ts';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { IconButton } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Notice } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import './images.css';

const THUMBNAIL_SIDE = 320;
const ENLARGED_SIDE = 4000;

/** Pixels are drawn on a canvas, so the page's policy allows no new source of images, and no SVG can be decoded. */
function Picture({ id, side }: { id: string; side: number }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [isMissing, setIsMissing] = useState(false);
  useEffect(() => {
    async function draw() {
      const image = await call('images.read', { id });
      if (!image) return setIsMissing(true);
      const bitmap = await createImageBitmap(new Blob([Uint8Array.fromBase64(image.data)], { type: image.mimeType }));
      const scale = Math.min(1, side / Math.max(bitmap.width, bitmap.height));
      const [width, height] = [Math.ceil(bitmap.width * scale), Math.ceil(bitmap.height * scale)];
      const context = canvas.current && Object.assign(canvas.current, { width, height }).getContext('2d');
      if (context) Object.assign(context, { imageSmoothingQuality: 'high' }).drawImage(bitmap, 0, 0, width, height);
      bitmap.close();
    }
    draw().catch(() => setIsMissing(true));
  }, [id, side]);
  return isMissing ? <span className="muted small">Cannot be shown</span> : <canvas ref={canvas} className="picture" />;
}

/** The images that a text refers to. With `onChange`, an attached one can be taken off. */
export function Thumbnails({ text, onChange }: { text: string; onChange?: (text: string) => void }) {
  const [enlarged, setEnlarged] = useState<string>();
  const ids = imageIdsIn(text).slice(0, MAX_IMAGES_A_MESSAGE);
  if (ids.length === 0) return null;
  const { words, references } = detach(text);
  const without = (id: string) => references.filter((reference) => !reference.includes(id));
  return (
    <div className="thumbnails">
      {ids.map((id, index) => (
        <div key={id} className="thumbnail">
          <button type="button" aria-label={`Enlarge image ${index + 1}`} onClick={() => setEnlarged(id)}>
            <Picture id={id} side={THUMBNAIL_SIDE} />
          </button>
          {onChange && without(id).length < references.length && (
            <IconButton
              icon={X}
              label={`Remove image ${index + 1}`}
              onClick={() => onChange(attach(words, without(id)))}
            />
          )}
        </div>
      ))}
      {enlarged && (
        <Dialog wide title="Image" description={enlarged} onClose={() => setEnlarged(undefined)}>
          <div className="dialog-body" tabIndex={0}>
            <Picture id={enlarged} side={ENLARGED_SIDE} />
          </div>
        </Dialog>
      )}
    </div>
  );
}

/** Appears when the text has an image and one of the models cannot see. */
export function BlindWarning({ text, models }: { text: string; models: (string | null)[] }) {
  const { path: workspace } = useWorkspace();
  const { data } = useQuery('images.warning', imageIdsIn(text).length > 0 ? { workspace, models } : null);
  return data ? <Notice tone="attention">{data}</Notice> : null;
}
