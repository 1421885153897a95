import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { z } from 'zod';
import type { Hit, Hits, SearchArea } from '../../../shared/search.ts';
import { scriptOf } from '../../../shared/conversation.ts';
import { isJsonObject, jsonSchema, type Json } from '../../../shared/json.ts';
import { markdownExcerpt } from '../../../shared/markdown-excerpt.ts';
import { eventBodySchema, type Card, type EventBody, type ScriptOutput } from '../../../shared/sessions.ts';
import { countRow, jsonColumn, numericIdRow } from '../../platform/database/columns.ts';
import type { Store } from '../../platform/database/store.ts';
import { EVENTS, READERS, SESSIONS } from '../../sessions/published.ts';
import { plainText } from '../workflows/runs/safe-markdown.ts';

type Unquoted<Each> = Each extends unknown ? Omit<Each, 'snippet'> : never;

/** One row of a source: the text to search, and where a hit in it leads. */
interface Passage {
  key: number;
  /** What the window shows as Markdown, and what it shows as written. */
  markdown?: string | undefined;
  text: string;
  /** Words that find it, and that its title shows. */
  names?: string;
  place: Unquoted<Hit>;
}

/** A table whose text is searched. The migration `search` has the same numbers in its triggers. */
interface Source {
  number: number;
  area: SearchArea;
  table: string;
  /** Its column that grows with each new row. */
  key: string;
  columns: string;
  joins: string;
  row: z.ZodType<Passage>;
}

/** In the index, a row's id is its key plus this many for each source before its own. */
const KEYS_A_SOURCE = 2 ** 40;

const EVENT_KINDS: Record<EventBody['kind'], string> = {
  input: 'message',
  reply: 'reply',
  unfinished: 'reply',
  tool_result: 'output',
  tool_error: 'error',
  command: 'command',
  note: 'note',
  error: 'error',
};

const inSession = z.object({ key: z.number(), sessionId: z.string(), title: z.string(), at: z.number() });
const ofSubject = {
  table: 'search_subjects',
  key: 'search_subjects.id',
  columns: 'sessions.id AS sessionId, sessions.title, coalesce(ended_at, created_at) AS at',
};

const SOURCES: Source[] = [
  {
    number: 0,
    area: 'sessions',
    table: `${EVENTS} AS events`,
    key: 'events.id',
    columns: 'sessions.id AS sessionId, title, at, body',
    // A message that a fork shares is listed once, and in a session that is in use if there is one.
    joins: `CROSS JOIN ${SESSIONS} AS sessions ON sessions.id = (
      SELECT session_id FROM ${READERS} WHERE owner_id = events.session_id AND through >= events.id
      ORDER BY session_id IN deletions, archived, session_id != owner_id LIMIT 1)`,
    row: inSession.extend({ body: jsonColumn(eventBodySchema) }).transform(({ key, body, ...place }) => ({
      key,
      markdown: markdownOfEvent(body),
      text: textsOfEvent(body).filter(Boolean).join('\n'),
      place: { area: 'sessions', kind: EVENT_KINDS[body.kind], ...place, eventId: key },
    })),
  },
  {
    ...ofSubject,
    number: 1,
    area: 'sessions',
    joins: `CROSS JOIN ${SESSIONS} AS sessions ON sessions.id = session_id AND subject = 'title'`,
    row: inSession.transform(({ key, ...place }) => ({
      key,
      text: place.title,
      place: { area: 'sessions', kind: 'title', ...place, eventId: null },
    })),
  },
  {
    ...ofSubject,
    number: 2,
    area: 'results',
    columns: `${ofSubject.columns}, result`,
    joins: `CROSS JOIN ${SESSIONS} AS sessions ON sessions.id = session_id AND subject = 'result'
      CROSS JOIN leaders ON leaders.id = session_id AND result IS NOT NULL`,
    row: inSession.extend({ result: jsonColumn(jsonSchema) }).transform(({ key, result, ...place }) => ({
      key,
      markdown: valuesOf(result).join('\n\n·\n\n'),
      text: '',
      place: { area: 'results', kind: 'result', ...place, eventId: null },
    })),
  },
  {
    number: 3,
    area: 'mail',
    table: 'mail',
    key: 'position',
    columns: `id, mail_set AS mailSet, recipient AS mailbox, coalesce('#' || nullif(ticket, ''), '@' || sender) AS thread,
      type AS kind, sender || ' → ' || recipient AS title, ts, concat_ws(' · ', body, ticket, pr, head) AS text`,
    joins: '',
    row: z
      .object({
        key: z.number(),
        text: z.string(),
        ts: z.string(),
        kind: z.string(),
        title: z.string(),
        id: z.string(),
        mailSet: z.string(),
        mailbox: z.string(),
        thread: z.string(),
      })
      .transform(({ key, text, ts, ...place }) => ({
        key,
        text,
        names: place.title,
        place: { area: 'mail', ...place, at: Date.parse(ts) },
      })),
  },
];

const textsOfCard = (card: Card | undefined) => [card?.title, card?.detail];
const textsOfOutput = ({ stdout, stderr }: ScriptOutput) => [stdout, stderr];

function markdownOfEvent(event: EventBody): string | undefined {
  if (event.kind === 'reply') return [event.reply.text, event.reply.reasoning].join('\n\n');
  return event.kind === 'unfinished' ? [event.text, event.reasoning].join('\n\n') : undefined;
}

function textsOfEvent(event: EventBody): (string | undefined)[] {
  switch (event.kind) {
    case 'input':
      return [...textsOfCard(event.card), event.text];
    case 'reply':
      return event.reply.toolCalls.map(scriptOf);
    case 'unfinished':
      return [];
    case 'tool_result':
      return textsOfOutput(event.output);
    case 'command':
      return [event.script, ...textsOfOutput(event.output)];
    case 'note':
      return textsOfCard(event.card);
    case 'tool_error':
    case 'error':
      return [event.message];
  }
}

/** Without the names of its fields, which every result of a round shares. */
function valuesOf(value: Json): string[] {
  if (Array.isArray(value)) return value.flatMap(valuesOf);
  if (isJsonObject(value)) return Object.values(value).flatMap(valuesOf);
  return value === null || typeof value === 'boolean' ? [] : [String(value)];
}

/** After this long a search answers with what has been indexed. */
const PATIENCE_MS = 400;

interface Search {
  workspace: string;
  query: string;
  area: SearchArea | null;
  limit: number;
}

export async function searchText(store: Store, { workspace, query, area, limit }: Search): Promise<Hits> {
  const isComplete = await catchUp(store, PATIENCE_MS);
  const phrases = phrasesOf(query);
  if (phrases.length === 0) return { hits: [], more: false, isComplete };

  const wanted = { workspace, words: matchExpression(phrases), limit: limit + 1 };
  const passages = SOURCES.filter((source) => area === null || source.area === area)
    .flatMap((source) => passagesIn(store, source, wanted))
    .toSorted((one, other) => other.place.at - one.place.at);
  const distinct = withoutEchoes(passages);
  return {
    hits: distinct
      .slice(0, limit)
      .map((passage): Hit => ({ ...passage.place, snippet: snippetOf(shownText(passage, phrases), phrases) })),
    more: distinct.length > limit,
    isComplete,
  };
}

/** The newest first, which the index gives without sorting. */
function passagesIn(store: Store, source: Source, wanted: { workspace: string; words: string; limit: number }) {
  const { number, area, table, key, columns, joins, row } = source;
  const base = number * KEYS_A_SOURCE;
  const isListed = area === 'mail' ? 'TRUE' : 'workspace = :workspace AND root_id NOT IN deletions';
  return store.all(
    row,
    `SELECT ${key} AS key, ${columns}
     FROM search_index CROSS JOIN ${table} ON ${key} = search_index.rowid - ${base} ${joins}
     WHERE search_index MATCH :words AND search_index.rowid BETWEEN ${base} AND ${base + KEYS_A_SOURCE - 1} AND ${isListed}
     ORDER BY search_index.rowid DESC LIMIT :limit`,
    wanted,
  );
}

/** A title is mostly the start of the first message, so it is listed only when nothing else in its session is. */
function withoutEchoes(passages: Passage[]): Passage[] {
  const sessionOf = ({ place }: Passage) => (place.area === 'mail' ? null : place.sessionId);
  const isTitle = ({ place }: Passage) => place.kind === 'title';
  const listed = new Set(passages.filter((passage) => !isTitle(passage)).map(sessionOf));
  return passages.filter((passage) => !isTitle(passage) || !listed.has(sessionOf(passage)));
}

/** About a frame. The window, and every other process that writes, waits for one slice at most. */
const SLICE_MS = 15;
/** Lets a process that waits for the write lock take it. */
const REST_MS = 4;

/** Only a search writes to the index, so that neither an agent's step nor a send pays for it. False if `patienceMs` ran out. */
export async function catchUp(store: Store, patienceMs: number): Promise<boolean> {
  const giveUpAt = performance.now() + patienceMs;
  for (const source of SOURCES.toReversed()) {
    while (nextPassage(store, source, indexedUpTo(store, source))) {
      if (performance.now() > giveUpAt) return false;
      store.transaction(() => indexSlice(store, source));
      await sleep(REST_MS);
    }
  }
  return true;
}

function indexSlice(store: Store, source: Source): void {
  const until = performance.now() + SLICE_MS;
  let upTo = indexedUpTo(store, source);
  for (let passage; (passage = nextPassage(store, source, upTo));) {
    const id = BigInt(source.number * KEYS_A_SOURCE + passage.key);
    const words = wordsOf([passage.markdown, passage.text, passage.names].join('\n')).join(' ');
    store.run('INSERT OR REPLACE INTO search_index (rowid, words) VALUES (?, ?)', id, words);
    store.run('DELETE FROM search_outdated WHERE source = ? AND key = ?', source.number, passage.key);
    upTo = Math.max(upTo, passage.key);
    if (performance.now() > until) break;
  }
  store.run('INSERT OR REPLACE INTO search_progress (source, up_to) VALUES (?, ?)', source.number, upTo);
}

function indexedUpTo(store: Store, { number }: Source): number {
  return store.get(countRow, 'SELECT up_to AS count FROM search_progress WHERE source = ?', number) ?? 0;
}

function nextPassage(
  store: Store,
  { number, table, key, columns, joins, row }: Source,
  after: number,
): Passage | undefined {
  const select = `SELECT ${key} AS key, ${columns} FROM ${table} ${joins}`;
  const outdated = store.get(numericIdRow, 'SELECT key AS id FROM search_outdated WHERE source = ?', number);
  if (outdated !== undefined) return store.one(row, `${select} WHERE ${key} = ?`, outdated);
  return store.get(row, `${select} WHERE ${key} > ? ORDER BY ${key} LIMIT 1`, after);
}

/** These scripts put no space between words, so each character counts as one, and a word is found as a phrase. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]`;
const WORD = new RegExp(
  String.raw`${UNSPACED}\p{M}*|[[\p{L}\p{N}]--${UNSPACED}][[\p{L}\p{N}\p{M}]--${UNSPACED}]*`,
  'gv',
);

/** Letters that Unicode does not take apart into a plain one and an accent. */
const PLAIN_FORMS: Record<string, string> = { ß: 'ss', ς: 'σ', ø: 'o', ł: 'l', đ: 'd', ı: 'i', æ: 'ae', œ: 'oe' };
const FOLDED = new RegExp(`[\\u0300-\\u036f${Object.keys(PLAIN_FORMS).join('')}]`, 'g');

/** One letter would stand for a large part of the index. */
const SHORTEST_PREFIX = 2;
const CHARACTERS_BEFORE = 40;
const SNIPPET_CHARACTERS = 200;

/** Words that must follow each other, such as those of `src/server.js`. The last may be the start of a longer one. */
type Phrase = string[];

function fold(text: string): string {
  return text
    .toLowerCase()
    .normalize('NFD')
    .replaceAll(FOLDED, (letter) => PLAIN_FORMS[letter] ?? '');
}

/** Without case, accents, punctuation or a terminal's colours. */
function wordsOf(text: string): string[] {
  return fold(stripVTControlCharacters(text)).match(WORD) ?? [];
}

export function phrasesOf(query: string): Phrase[] {
  return query
    .split(/\s+/)
    .map(wordsOf)
    .filter((words) => words.length > 0);
}

const isPrefix = (phrase: Phrase) => phrase.join('').length >= SHORTEST_PREFIX;

/** For FTS5's MATCH. A word holds no quote, so nothing that was typed can become syntax. */
function matchExpression(phrases: Phrase[]): string {
  return phrases.map((phrase) => `"${phrase.join(' ')}"${isPrefix(phrase) ? '*' : ''}`).join(' ');
}

/** The text to quote from. Of Markdown, only the lines near the match are parsed, since this runs at each key for each hit. */
function shownText({ markdown = '', text }: Passage, phrases: Phrase[]): string {
  const match = matchesIn(markdown, phrases).next().value;
  if (!match) return text || markdown;
  const excerpt = markdownExcerpt(markdown, match.from - SNIPPET_CHARACTERS, match.to + 2 * SNIPPET_CHARACTERS);
  const plain = plainText(excerpt);
  // The match may be in what a reader does not see, such as a link's address.
  return matchesIn(plain, phrases).next().done ? excerpt : plain;
}

/** One line around the first match, as plain and matching text in turn. */
export function snippetOf(whole: string, phrases: Phrase[]): string[] {
  const text = stripVTControlCharacters(whole).replaceAll(/\s+/g, ' ').trim();
  const matches = matchesIn(text, phrases);
  let match = matches.next().value;
  const earliest = Math.max(0, (match?.from ?? 0) - CHARACTERS_BEFORE);
  const space = text.indexOf(' ', earliest);
  const start = earliest > 0 && space !== -1 && space < (match?.from ?? 0) ? space + 1 : earliest;
  const end = start + SNIPPET_CHARACTERS;

  const parts: string[] = [];
  let shown = start;
  for (; match && match.from < end; match = matches.next().value) {
    const [from, to] = [Math.max(match.from, shown), Math.min(match.to, end)];
    if (from >= to) continue;
    parts.push(text.slice(shown, from), text.slice(from, to));
    shown = to;
  }
  parts.push(text.slice(shown, end) + (end < text.length ? '…' : ''));
  return parts.map((part, index) => (index === 0 && start > 0 ? `…${part}` : part).toWellFormed());
}

function* matchesIn(text: string, phrases: Phrase[]): Generator<{ from: number; to: number }, undefined> {
  const longest = Math.max(...phrases.map(({ length }) => length));
  const recent: { word: string; from: number }[] = [];
  for (const { 0: written, index } of text.matchAll(WORD)) {
    if (recent.push({ word: fold(written), from: index }) > longest) recent.shift();
    for (const phrase of phrases) {
      const words = recent.slice(-phrase.length);
      const [found, wanted] = [words.map(({ word }) => word).join(' '), phrase.join(' ')];
      const fits = isPrefix(phrase) ? found.startsWith(wanted) : found === wanted;
      if (fits && words[0]) yield { from: words[0].from, to: index + written.length };
    }
  }
}
