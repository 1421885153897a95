import { textOf } from './script.ts';

// The providers' prompt caches, by the rules in their guides. A token is four characters, and nothing expires.

const MIN_TOKENS = 1024;
const STEP_TOKENS = 128;
const LOOK_BACK_BLOCKS = 20;
const MAX_MARKS = 4;

const tokensIn = (characters: number) => Math.ceil(characters / 4);

/** The prompt as one text, with the place where each block ends and whether it is marked. */
function render(body) {
  let text = JSON.stringify(body.tools ?? []) + (body.instructions ?? '');
  const ends = [];
  for (const message of [{ role: 'system', content: body.system ?? [] }, ...(body.messages ?? body.input)]) {
    const { content = [], ...frame } = message;
    text += JSON.stringify(frame);
    for (const { cache_control, prompt_cache_breakpoint, ...block } of Array.isArray(content) ? content : []) {
      text += block.text ?? JSON.stringify(block);
      ends.push({ at: text.length, isMarked: Boolean(cache_control ?? prompt_cache_breakpoint) });
    }
    if (!Array.isArray(content)) text += textOf(content);
    if (ends.at(-1)?.at !== text.length) ends.push({ at: text.length, isMarked: false });
  }
  return { text, ends };
}

function commonLength(one: string, other: string): number {
  let length = 0;
  while (length < one.length && one[length] === other[length]) length++;
  return length;
}

export class PromptCache {
  readonly #entries = new Map<string, Set<string>>();

  /** What a request reads and writes. Nobody can read what it writes until `keep` is called, when its reply begins. */
  use(body) {
    const { text, ends } = render(body);
    const isClaude = body.model.includes('claude');
    // A request without a key is taken to land on another machine.
    const key = isClaude ? [body.thinking, body.output_config] : (body.prompt_cache_key ?? Math.random());
    const scope = JSON.stringify([body.model, key]);
    const entries = this.#entries.get(scope) ?? new Set();
    this.#entries.set(scope, entries);
    const total = tokensIn(text.length);

    // Up to GPT-5.5, any common prefix counts, in steps, and writing is free.
    if (!isClaude && !/^gpt-(5\.[6-9]|[6-9])/.test(body.model)) {
      const common = tokensIn(Math.max(0, ...[...entries].map((entry) => commonLength(text, entry))));
      const cacheRead = common < MIN_TOKENS ? 0 : common - (common % STEP_TOKENS);
      return { usage: { input: total - cacheRead, cacheRead, cacheWrite: 0 }, keep: () => entries.add(text) };
    }

    // Later models and Claude write only at a mark. OpenAI adds one of its own after the last message.
    if (!isClaude) ends.at(-1).isMarked = true;
    const marks = ends.flatMap(({ isMarked }, index) => (isMarked ? index : []));
    if (isClaude && marks.length > MAX_MARKS)
      throw new Error('A maximum of 4 blocks with cache_control may be provided.');
    const read = ends.findLast(
      ({ at }, index) =>
        marks.some((mark) => mark >= index && mark - index < LOOK_BACK_BLOCKS) && entries.has(text.slice(0, at)),
    );
    const written = marks.map((mark) => ends[mark].at).filter((at) => tokensIn(at) >= MIN_TOKENS);
    const cacheRead = tokensIn(read?.at ?? 0);
    const cacheWrite = Math.max(0, tokensIn(written.at(-1) ?? 0) - cacheRead);
    return {
      usage: { input: total - cacheRead - cacheWrite, cacheRead, cacheWrite },
      keep: () => written.forEach((at) => entries.add(text.slice(0, at))),
    };
  }
}
