import { z } from 'zod';
import { apiTypeSchema } from '../../../shared/models.ts';
import {
  captionSchema,
  choiceSchema,
  countSchema,
  nameSchema,
  numeric,
  quoted,
  readFields,
  report,
  sectionSchema,
  within,
  type FileLocation,
  type Values,
} from './fields.ts';
import { COMMAND_FIELDS } from './named-entries.ts';

const MAX_MODELS = 2000;
const MAX_HEADER_CHARACTERS = 16_384;

export const addressSchema = z
  .string()
  .trim()
  .regex(/^https?:\/\/[^\s/\\?#@]+(\/[^\s?#]*)?$/i)
  .refine((text) => URL.canParse(text))
  .describe('an address that starts with http:// or https:// and has no password, query or fragment');

/** HTTP's own headers describe the request itself, so nobody else may set them. */
export function isExtraHeader(name: string): boolean {
  const reserved = /^(host|content-(length|type)|transfer-encoding|connection|keep-alive|upgrade|expect|proxy-.*)$/i;
  return /^[\w!#$%&'*+.^`|~-]+$/.test(name) && !reserved.test(name);
}

const ENTRY = {
  id: nameSchema,
  label: captionSchema,
  api_type: choiceSchema([...apiTypeSchema.options, 'acp']),
  agent: nameSchema,
  command: COMMAND_FIELDS.command,
  args: COMMAND_FIELDS.args,
  env: COMMAND_FIELDS.env,
  base_url: addressSchema,
  path: z
    .string()
    .trim()
    .regex(/^[^\s?#]*$/)
    .describe('the part of an address between its host and /v1'),
  wire_model: nameSchema,
  max_tokens: countSchema(),
  context_window: countSchema(),
  vision: z.boolean().describe('true or false'),
  api_key_env: z
    .string()
    .trim()
    .regex(/^[A-Za-z_]\w*$/)
    .describe('the name of an environment variable, without a $'),
  api_key: z
    .never()
    .describe('left out, as others can read this: put the key in a variable and name it in api_key_env'),
  headers: z
    .record(z.string().refine(isExtraHeader), z.string().max(MAX_HEADER_CHARACTERS))
    .describe('an object of texts, as { "X-Token": "${TOKEN}" }, without the headers of HTTP itself, such as Host'),
  prices: sectionSchema,
};

const rate = numeric(z.number().nonnegative()).describe('a number of US dollars a million tokens');
const PRICES = { input: rate, output: rate, cache_read: rate, cache_write: rate };

type Having<Fields, Name extends keyof Fields> = Fields & Required<Pick<Fields, Name>>;
type EntryPrices = Having<Values<typeof PRICES>, 'input' | 'output'>;

/** One model, in the words of the file. */
export type ModelEntry = Having<Omit<Values<typeof ENTRY>, 'prices'>, 'id' | 'api_type'> & { prices?: EntryPrices };

export function readModelEntries(data: unknown, location: FileLocation): ModelEntry[] {
  if (!Array.isArray(data) || data.length > MAX_MODELS) {
    const example = 'Write it as [{ "id": "my-model", "api_type": "openai-chat-completions" }].';
    report(location, 'error', `The models must be a list of at most ${MAX_MODELS} entries.`, example);
    return [];
  }
  const entries = new Map<string, ModelEntry>();
  for (const [index, item] of data.entries()) {
    const entry = readEntry(item, within(location, index));
    if (!entry) continue;
    if (!entries.has(entry.id)) entries.set(entry.id, entry);
    else {
      const suggestion = 'Give one another id, and keep the name that the server knows in wire_model.';
      report(within(location, index), 'error', `Two models have the id ${quoted(entry.id)}.`, suggestion);
    }
  }
  return [...entries.values()];
}

function readEntry(item: unknown, location: FileLocation): ModelEntry | undefined {
  // Programs that write catalogs put null for what they do not know.
  const given = Object.entries(sectionSchema.safeParse(item).data ?? {}).filter(([, value]) => value !== null);
  const { values, locationOf } = readFields(ENTRY, Object.fromEntries(given), location, (_, meant) =>
    meant ? 'error' : 'warning',
  );
  const prices = values.prices && readPrices(values.prices, locationOf('prices'));
  const { id, api_type } = values;
  if (api_type === 'acp' && values.agent === undefined && locationOf('agent') === location)
    report(
      location,
      'error',
      'This entry names no agent.',
      'Add "agent": "claude", "codex", or any name with a "command".',
    );
  if (id !== undefined && api_type !== undefined) return { ...values, id, api_type, prices };
  for (const name of ['id', 'api_type'] as const) {
    if (locationOf(name) !== location) continue;
    report(location, 'error', `This model has no ${name}.`, `Add "${name}": ${ENTRY[name].description}.`);
  }
  return undefined;
}

function readPrices(data: Record<string, unknown>, location: FileLocation): EntryPrices | undefined {
  const { values } = readFields(PRICES, data, location, () => 'error');
  const { input, output } = values;
  if (input !== undefined && output !== undefined) return { ...values, input, output };
  report(location, 'error', 'prices needs both input and output.', 'Give each in US dollars a million tokens.');
  return undefined;
}
