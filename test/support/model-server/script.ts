import type { IncomingHttpHeaders } from 'node:http';
import type { ApiType } from '../../../src/shared/models.ts';
import type { Usage } from '../../../src/shared/spend.ts';

export interface SeenMessage {
  role: 'user' | 'assistant' | 'tool';
  text: string;
}

/** A request, read the same way whatever its wire format. */
export interface SeenRequest {
  api: ApiType;
  model: string;
  system: string;
  messages: SeenMessage[];
  last: SeenMessage;
  maxTokens: number;
  callIds: string[];
  body: any;
  /** How its input divides, on a server that has a cache. */
  usage?: Omit<Usage, 'output'>;
  headers: IncomingHttpHeaders;
  /** Aborts when the client hangs up before the reply is whole. */
  signal: AbortSignal;
}

export interface ScriptedReply {
  text?: string;
  reasoning?: string;
  /** What a current Claude model says before a tool call, which it sends as thinking. */
  update?: string;
  stopDetails?: { category: string | null; explanation: string | null };
  /** Each becomes a call of the bash tool. */
  scripts?: string[];
  /** Any other tool calls. Arguments given as a string are sent as they are, valid or not. */
  calls?: { name: string; arguments: string | object; id?: string }[];
  /** Left out, it follows from the lengths of request and reply. Null reports none. */
  usage?: Partial<Usage> | null;
  stop?: 'end' | 'length' | 'refusal';
  /** Waits this long after each delta, as a real model does. */
  pauseMs?: number;
  /** Waits this long between the content and the closing events. */
  lingerMs?: number;
  /** After the content, stay silent until the client gives up. */
  hang?: boolean;
  /** After the content, end the response without its closing events, or with 'reset' drop the connection. */
  cut?: boolean | 'reset';
  /** An HTTP error. Without it, `error` arrives inside the stream, after the content. */
  status?: number;
  error?: string | { message: string; type?: string; code?: string | number };
  headers?: Record<string, string>;
}

export type Respond = (request: SeenRequest) => string | ScriptedReply | Promise<string | ScriptedReply>;

/** A scripted reply with its blanks filled in. */
export interface Turn {
  id: string;
  model: string;
  text: string;
  reasoning: string;
  update: string;
  stopDetails: ScriptedReply['stopDetails'];
  isOllama?: boolean;
  calls: { id: string; name: string; arguments: string }[];
  usage: Usage | null;
  stop: 'end' | 'length' | 'refusal';
}

export interface WireFormat {
  api: ApiType;
  read(body: any): {
    system: string;
    messages: SeenMessage[];
    maxTokens: number;
    callIds: string[];
    resultIds: string[];
  };
  /** The provider's words for a rule of its own that the request breaks. */
  faultIn?(body: any, headers: IncomingHttpHeaders): string | undefined;
  /** The events that carry the content, and those that close the stream. */
  write(turn: Turn, body: any): { content: string[]; closing: string[] };
  streamError(error: { message: string }): string;
}

export function event(data: { type: string; [field: string]: unknown }): string {
  return `event: ${data.type}\ndata: ${JSON.stringify(data)}\n\n`;
}

/** Splits a text into at most 40 deltas, never inside a character. */
export function pieces(text: string): string[] {
  const length = Math.max(8, Math.ceil(text.length / 40));
  return text.match(new RegExp(`.{1,${length}}`, 'gsu')) ?? [];
}

export function textOf(content: string | { text?: string }[] | null | undefined): string {
  return typeof content === 'string' ? content : (content ?? []).map((part) => part.text ?? '').join('');
}

export function signatureOf(reasoning: string): string {
  return Buffer.from(reasoning).toString('base64');
}
