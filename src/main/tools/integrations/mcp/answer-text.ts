import { isDeepStrictEqual } from 'node:util';
import type { GetPromptResult } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';

const PROTOCOL_FIELDS = new Set(['isError', 'resultType', 'ttlMs', 'cacheScope']);
const PROTOCOL_META = 'io.modelcontextprotocol/';

export const toolAnswerSchema = z.looseObject({
  content: z.unknown().optional(),
  structuredContent: z.unknown().optional(),
  isError: z.unknown().optional(),
  _meta: z.record(z.string(), z.unknown()).optional(),
});

type ToolAnswer = z.infer<typeof toolAnswerSchema>;

const textBlock = z.object({ type: z.literal('text'), text: z.string() });

const knownBlock = z.union([
  textBlock.extend({ type: z.literal(['text', 'image']) }).transform(({ text }) => text),
  z
    .object({ type: z.literal('resource_link'), name: z.string(), uri: z.string(), description: z.string().nullish() })
    .transform(({ name, uri, description }) => `[link to ${name}: ${uri}]${description ? ` ${description}` : ''}`),
  z
    .object({ resource: z.object({ uri: z.string(), text: z.string() }) })
    .transform(({ resource }) => `[resource ${resource.uri}]\n${resource.text}`),
  z
    .object({ resource: z.object({ uri: z.string(), blob: z.string() }) })
    .transform(({ resource }) => leftOut(resource.uri, resource.blob)),
  z.object({ mimeType: z.string(), data: z.string() }).transform(({ mimeType, data }) => leftOut(mimeType, data)),
]);

export function jsonText(value: unknown): string {
  return JSON.stringify(value, null, 2);
}

const imageData = z.union([
  z.object({ type: z.literal('image'), data: z.string() }).transform(({ data }) => data),
  z
    .object({ resource: z.object({ mimeType: z.string().startsWith('image/'), blob: z.string() }) })
    .transform(({ resource }) => resource.blob),
]);

/** Puts a reference in the place of each image, so that the agent is shown it. */
export function withReferences(answer: ToolAnswer, keep: (content: Uint8Array) => string): ToolAnswer {
  if (!Array.isArray(answer.content)) return answer;
  // Structured content stays what a pipe gets.
  const type = (answer.structuredContent ?? null) === null ? 'text' : 'image';
  const content = answer.content.map((block: unknown) => {
    const { data } = imageData.safeParse(block);
    if (data === undefined) return block;
    try {
      return { type, text: keep(Buffer.from(data, 'base64')) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return { type, text: `${blockText(block)} ${error.message}` };
    }
  });
  return { ...answer, content };
}

/** `text` is for a pipe. `asides` are whatever else the answer holds, so that the agent misses none of it. */
export function toolText(answer: ToolAnswer): { text: string; asides: string[] } {
  const { content, structuredContent: structured, _meta = {}, ...rest } = answer;
  const blocks = [content ?? []].flat();
  const hasText = blocks.some((block) => textBlock.safeParse(block).success);
  const isStructured = structured !== undefined && structured !== null;
  if (!hasText && !isStructured) return { text: jsonText(answer), asides: [] };

  const texts = blocks.map(blockText);
  const asides = hasText ? [] : [...texts];
  if (hasText && isStructured && !texts.some((text) => says(text, structured)))
    asides.push(`[structured content]\n${jsonText(structured)}`);
  const others = Object.entries(rest).filter(([key]) => !PROTOCOL_FIELDS.has(key));
  if (others.length > 0) asides.push(`[other fields]\n${jsonText(Object.fromEntries(others))}`);
  const notes = Object.keys(_meta).filter((key) => !key.startsWith(PROTOCOL_META));
  if (notes.length > 0) asides.push(`[metadata ${notes.join(', ')}: shown only with --json]`);
  return { text: hasText ? texts.join('\n') : jsonText(structured), asides };
}

export function promptText({ description, messages }: GetPromptResult): string {
  const lines = messages.map(({ role, content }) => `[${role}] ${blockText(content)}`);
  return (description ? [`# ${description}`, ...lines] : lines).join('\n');
}

/** Most servers give structured content as text too. Their SDKs wrap a value that is no object in `result`. */
function says(text: string, structured: unknown): boolean {
  const values: unknown[] = [text];
  try {
    values.push(JSON.parse(text));
  } catch {
    // The text is prose.
  }
  return values.some(
    (value) => isDeepStrictEqual(structured, value) || isDeepStrictEqual(structured, { result: value }),
  );
}

function blockText(block: unknown): string {
  return knownBlock.safeParse(block).data ?? JSON.stringify(block);
}

function leftOut(what: string, base64: string): string {
  return `[${what}, ${plural(Buffer.byteLength(base64, 'base64'), 'byte')}: shown only with --json]`;
}
