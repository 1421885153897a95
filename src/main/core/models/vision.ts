import type { Image } from '../../../shared/images.ts';
import { countRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import type { Endpoint } from './endpoint.ts';

// Which models see images, and what an image costs them.

export type Viewer = Pick<Endpoint, 'id' | 'baseUrl' | 'wireModel'> & { vision?: boolean | undefined; agent?: string };

/** Some servers drop an image without a word, so these are not left to a refusal. */
const TEXT_ONLY =
  /\b(gpt-3\.5|gpt-oss|o[13]-mini|codestral|qwen[\d.]*-coder|deepseek-(chat|reasoner|coder|r1|v3)|llama-?3\.[13])\b/i;

/** In the words of OpenAI, OpenRouter, DeepSeek, vLLM, llama.cpp and Ollama. */
const TAKES_NO_IMAGES =
  /(not|n't) support (images?|vision|multi-?modal)\b(?! (format|type|size|url))|image(_url| input)s? (is|are) (not|only) supported|that support image input|unknown variant .image_url|not a multi-?modal model|required for image input/i;

/** The catalog's word counts first, then the model's name, then what its server has said. */
export function canSee(store: Store, { baseUrl, wireModel, vision }: Viewer): boolean {
  const sql = 'SELECT count(*) AS count FROM blind_models WHERE base_url = ? AND wire_model = ?';
  return vision ?? (!TEXT_ONLY.test(wireModel) && store.one(countRow, sql, baseUrl, wireModel) === 0);
}

/** Remembers it if a server's refusal says that the model takes no images at all. */
export function learnFromRefusal(store: Store, { baseUrl, wireModel }: Viewer, said: string): void {
  if (TAKES_NO_IMAGES.test(said)) store.run('INSERT OR IGNORE INTO blind_models VALUES (?, ?)', baseUrl, wireModel);
}

type Size = Pick<Image, 'width' | 'height'>;

const squares = ({ width, height }: Size, side: number, scale = 1) =>
  Math.ceil((width * scale) / side) * Math.ceil((height * scale) / side);

/** The label and the framing of an image. */
const WRAPPING_TOKENS = 48;

/** The most that an image takes, by its pixels and the rule of the model's family. Its bytes cost nothing. */
export function imageTokens({ agent, wireModel }: Viewer, size: Size): number {
  return Math.ceil(pixelTokens((agent ?? wireModel).toLowerCase(), size)) + WRAPPING_TOKENS;
}

function pixelTokens(model: string, size: Size): number {
  const { width, height } = size;
  if (/claude|opus|sonnet|haiku/.test(model))
    return Math.min(Math.max(squares(size, 28), (width * height) / 750), 4784);
  // Gemini charges a flat amount, and Qwen's open models take the most squares.
  if (!/gpt|codex|\bo\d/.test(model)) return Math.min(Math.max(squares(size, 28), 2240), 16_384);

  // OpenAI counts tiles for some models and patches for others, here at the high detail that requests ask for.
  const tiles = squares(size, 512, Math.min(1, 2048 / Math.max(width, height), 768 / Math.min(width, height)));
  if (model.includes('4o-mini')) return 2833 + 5667 * tiles;
  const factor = model.includes('nano') ? 2.46 : model.includes('mini') ? 1.72 : 1.2;
  return Math.max(85 + 170 * tiles, Math.min(squares(size, 32), 2500) * factor);
}
