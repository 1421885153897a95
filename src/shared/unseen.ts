import { withBytesSpelt } from './file-names.ts';

/** Controls, direction marks, characters of no width, and spaces that pass for the plain one. */
const UNSEEN = String.raw`[[\p{Cc}\p{Cf}\p{Z}\p{Default_Ignorable_Code_Point}]--[\t ]]`;
/** Those of them that no language needs: controls, the marks that reorder text, and tags, which only a model can read. */
const ACTIVE = String.raw`[[\p{Cc}\u202A-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]--[\t\n]]`;
const FLAG = String.raw`(?=\u{1F3F4})\p{RGI_Emoji_Tag_Sequence}`;

// Made on first use, as the sets of emoji would slow the start of every command.
let emojiOrUnseen: RegExp | undefined;
let flagOrActive: RegExp | undefined;

const codeOf = (character: string) => `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}`;

/** Text in which each character that cannot be seen stands alone, by its code. Those inside an emoji stay. */
export function splitUnseen(text: string): { text: string; isUnseen: boolean }[] {
  emojiOrUnseen ??= new RegExp(String.raw`(?=[^\x00-\x7F]|.\uFE0F)\p{RGI_Emoji}|(${UNSEEN})`, 'gv');
  const parts = [];
  let done = 0;
  for (const { 1: unseen, index } of text.matchAll(emojiOrUnseen)) {
    if (!unseen) continue;
    parts.push({ text: text.slice(done, index), isUnseen: false }, { text: codeOf(unseen), isUnseen: true });
    done = index + unseen.length;
  }
  return [...parts, { text: text.slice(done), isUnseen: false }].filter((part) => part.text !== '');
}

/** Spells out hidden characters, so that a name or a line cannot pass for another. */
export function spellOut(name: string): string {
  // Accented letters too, which are common in names and must not cost the sets of emoji.
  if (!/[^ -~\u00C0-\u02FF]/.test(name)) return name;
  return splitUnseen(withBytesSpelt(name))
    .map(({ text, isUnseen }) => (isUnseen ? `‹${text}›` : text))
    .join('');
}

/** Spells out the hidden characters of a text that a person approves, and keeps its lines. */
export function spellOutLines(text: string): string {
  return text.split('\n').map(spellOut).join('\n');
}

function replaceActive(text: string, shown: (character: string) => string): string {
  if (!/[^\t\n -\u007E\u00A0-\u2029]/.test(text)) return text;
  flagOrActive ??= new RegExp(`${FLAG}|(${ACTIVE})`, 'gv');
  return text
    .replaceAll('\r\n', '\n')
    .replaceAll(flagOrActive, (flag, active: string | undefined) => (active ? shown(active) : flag));
}

/** For any text in the window. Joiners and the like stay, since Persian and Hindi are written with them. */
export function spellOutActive(text: string): string {
  return replaceActive(text, (character) => `‹${codeOf(character)}›`);
}

/** The same for a terminal or an export, as `\u001b`. JSON keeps its meaning. */
export function inert(text: string): string {
  return replaceActive(text, (character) =>
    character.replaceAll(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}
