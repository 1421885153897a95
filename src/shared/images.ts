import { z } from 'zod';

// An image travels as a reference in a text. So a draft, an arg, a brief and a script's output all carry one in the same way.

/** Its base64 is then within Anthropic's 5 MB, the lowest limit among the providers. */
export const MAX_IMAGE_BYTES = 3.75 * 1_000_000;
export const MAX_IMAGE_SIDE = 8000;
export const MAX_IMAGES_A_MESSAGE = 10;

export const imageTypeSchema = z.enum(['image/png', 'image/jpeg', 'image/gif', 'image/webp']);
export type ImageType = z.infer<typeof imageTypeSchema>;

export const imageSchema = z.object({ id: z.string(), width: z.number(), height: z.number(), bytes: z.number() });
export type Image = z.infer<typeof imageSchema>;

/** `data` is base64. MCP and ACP both take an image in this shape. */
export interface ImageBlock {
  type: 'image';
  mimeType: ImageType;
  data: string;
}

const REFERENCE = /\[image \d{1,4}x\d{1,4} ([\da-f]{16})\]/g;
const ONLY_REFERENCE = new RegExp(`^${REFERENCE.source}$`);

export function referenceTo({ id, width, height }: Image): string {
  return `[image ${width}x${height} ${id}]`;
}

/** Gives each once, in order. */
export function imageIdsIn(text: string): string[] {
  return [...new Set(Array.from(text.matchAll(REFERENCE), ([, id = '']) => id))];
}

export function withoutImageIds(text: string): string {
  return text.replaceAll(REFERENCE, '[image]');
}

export function attach(words: string, references: readonly string[]): string {
  return [words, ...new Set(references)].join('\n');
}

/** Undoes `attach`. */
export function detach(text: string): { words: string; references: string[] } {
  const lines = text.split('\n');
  const references = lines.splice(lines.findLastIndex((line) => !ONLY_REFERENCE.test(line)) + 1);
  return { words: lines.join('\n'), references };
}
