import { z } from 'zod';
import { jsonSchema } from './json.ts';
import { apiTypeSchema } from './models.ts';
import { unlessThrown } from './errors.ts';
import type { Image, ImageBlock } from './images.ts';

/** `arguments` is the model's own text, which need not be valid JSON. */
const toolCallSchema = z.object({ id: z.string(), name: z.string(), arguments: z.string() });
export type ToolCall = z.infer<typeof toolCallSchema>;

export const replySchema = z.object({
  text: z.string(),
  /** Readable reasoning, for display only. */
  reasoning: z.string(),
  /** The reply has no text, and what the model said before its calls is in the reasoning. */
  reasoningIsSpoken: z.literal(true).optional(),
  toolCalls: z.array(toolCallSchema),
  stop: z.enum(['end', 'length', 'refusal']),
  /** The provider's reason, if it gave one for a refusal. */
  refusal: z.string().optional(),
  /** What the provider needs back unchanged (signed or encrypted reasoning), and the model and conversation that it is valid for. */
  native: z
    .object({ apiType: apiTypeSchema, model: z.string(), data: jsonSchema, prefix: z.string().optional() })
    .optional(),
});
export type Reply = z.infer<typeof replySchema>;

/** A reply's words and reasoning as a person is shown them. The model gets them back as it sent them. */
export function shownWords({ text, reasoning, reasoningIsSpoken }: Reply): Pick<Reply, 'text' | 'reasoning'> {
  return reasoningIsSpoken ? { text: reasoning, reasoning: '' } : { text, reasoning };
}

/** An image as a request carries it, after a label that ties it to its reference in the text. */
export type ShownImage = ImageBlock & { label: string; tokens: number };

interface Illustrated {
  /** The images that the text refers to. */
  images?: Image[];
  /** Those of them that go to the model with this message. */
  shown?: ShownImage[];
}

/** The provider-neutral history. User messages may follow each other, or a tool's result. */
export type Message =
  /** `shared` is the length of the text's opening that other conversations begin with too. */
  | ({ role: 'user'; text: string; shared?: number } & Illustrated)
  | { role: 'assistant'; reply: Reply }
  | ({ role: 'tool'; callId: string; text: string; isError: boolean } & Illustrated);

export const bashInputSchema = z.object({
  script: z.string().regex(/\S/, 'must not be blank'),
  stdin: z.string().nullish(),
});

/** The script of a call, or its raw arguments when they hold none. */
export function scriptOf(call: ToolCall): string {
  return (
    unlessThrown(() => bashInputSchema.parse(JSON.parse(call.arguments)).script) ?? `${call.name} ${call.arguments}`
  );
}
