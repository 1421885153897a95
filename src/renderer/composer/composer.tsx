import { ArrowUp, CircleStop } from 'lucide-react';
import { useRef, useState, type KeyboardEvent, type ReactNode } from 'react';
import { flushSync } from 'react-dom';
import { messageOf } from '../../shared/errors.ts';
import { attach, detach } from '../../shared/images.ts';
import { scriptIn } from '../../shared/terminals.ts';
import { spellOut } from '../../shared/unseen.ts';
import { useQuery } from '../engine/use-query.ts';
import { useAttaching } from '../images/attaching.ts';
import { BlindWarning, Thumbnails } from '../images/thumbnails.tsx';
import { COMPOSER_ID } from '../navigation/focus.ts';
import { IconButton } from '../ui/button.tsx';
import { useDraft } from '../ui/drafts.ts';
import { keepInView } from '../ui/keep-in-view.ts';
import { Failure } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';
import { mentionAt, withPath, type Mention } from './mentions.ts';
import { readLine, suggestionsFor, type SlashCommand, type Suggestion } from './slash-commands.ts';
import { attachToDraft, composerKey, lastSent, unsent } from './unsent.ts';
import './composer.css';

interface Props {
  sessionId: string | null;
  agent: string;
  model: string | null;
  commands: SlashCommand[];
  onSend: (text: string) => Promise<void>;
  /** Present while there is something to stop. */
  onStop?: () => void;
  children: ReactNode;
}

export function Composer({ sessionId, agent, model, commands, onSend, onStop, children }: Props) {
  const key = composerKey(useWorkspace().path, sessionId);
  const [draft = '', setDraft] = useDraft(unsent, key);
  const { words: text, references } = detach(draft);
  const attaching = useAttaching(draft, (reference) => attachToDraft(unsent, key, reference));
  const [active, setActive] = useState(0);
  const [error, setError] = useState<string>();
  const [shownId, setShownId] = useState(sessionId);
  if (shownId !== sessionId) {
    // No React key resets this, since the box must keep the keyboard when a first message makes its session.
    setShownId(sessionId);
    setActive(0);
    setError(undefined);
  }
  const input = useRef<HTMLTextAreaElement>(null);
  // Null until a key is typed, and again after Escape or a move of the caret, so that only typing offers files.
  const [caret, setCaret] = useState<number | null>(null);
  const mention = caret === null ? null : mentionAt(text, caret);
  const { paths, isStale } = useMentionedPaths(sessionId, mention);
  const suggestions = paths?.map((line) => ({ line, detail: '' })) ?? suggestionsFor(text, commands);
  const suggestion = suggestions[active];

  function edit(next: string, typedAt: number | null = null) {
    setCaret(typedAt);
    setDraft(attach(next, references));
    attaching.clearError();
    setActive(0);
    setError(undefined);
  }

  function submit(line: string) {
    if (!attach(line, references).trim() || attaching.isBusy) return;
    const reading = readLine(line, commands);
    // A skill that is picked from the list waits for what it is to work on.
    if (reading.kind === 'message' && line !== text) return edit(`${line} `);
    if (reading.kind === 'mistake') return setError(reading.message);
    edit(reading.kind === 'incomplete' ? reading.line : '');
    if (reading.kind === 'command') reading.command.run?.(reading.value);
    if (reading.kind !== 'message') return;
    // A shell line takes no images, so they wait for the next message.
    const isScript = scriptIn(line) !== undefined;
    if (!isScript) setDraft();
    onSend(isScript ? line : attach(line, references)).catch((failure: unknown) => setError(messageOf(failure)));
  }

  function complete(path: string) {
    if (!mention) return;
    const next = withPath(text, mention, path);
    flushSync(() => edit(next.text));
    input.current?.setSelectionRange(next.caret, next.caret);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.nativeEvent.isComposing || event.shiftKey) return;
    const move = (step: number) => setActive((active + step + suggestions.length) % suggestions.length);
    const pickFile = () => suggestion && !isStale && complete(suggestion.line);
    const keys: Record<string, (() => void) | undefined> = {
      Enter: () => submit(suggestion?.line ?? text),
      ArrowUp: text === '' ? () => edit(lastSent.get(key) ?? '') : undefined,
      ...(suggestion && {
        ArrowDown: () => move(1),
        ArrowUp: () => move(-1),
        Tab: suggestion.line === text ? undefined : () => edit(suggestion.line),
        Escape: () => edit(''),
      }),
      ...(suggestion && mention && { Enter: pickFile, Tab: pickFile, Escape: () => edit(text) }),
    };
    const handle = keys[event.key];
    if (!handle) return;
    event.preventDefault();
    handle();
  }

  return (
    <>
      <Failure message={error ?? attaching.error} />
      <BlindWarning text={draft} models={[model]} />
      <div className="composer" {...attaching.handlers}>
        {suggestion && (
          <SuggestionList
            suggestions={suggestions}
            active={active}
            isStale={isStale}
            onChoose={mention ? complete : submit}
          />
        )}
        <Thumbnails text={draft} onChange={setDraft} />
        <textarea
          ref={input}
          id={COMPOSER_ID}
          className={scriptIn(text) === undefined ? undefined : 'mono'}
          aria-label="Message"
          aria-controls={suggestion && SUGGESTIONS_ID}
          aria-activedescendant={suggestion && `${SUGGESTIONS_ID}-${active}`}
          placeholder={`Message ${agent}, or type @, / or $`}
          value={text}
          onChange={(event) => edit(event.target.value, event.target.selectionStart)}
          onSelect={(event) => {
            const { selectionStart } = event.currentTarget;
            setCaret((typedAt) => (typedAt === selectionStart ? typedAt : null));
          }}
          onBlur={() => setCaret(null)}
          onKeyDown={onKeyDown}
        />
        <div className="row">
          <div className="row grow composer-choices">{children}</div>
          {onStop && <IconButton icon={CircleStop} label="Stop this turn" onClick={onStop} />}
          <IconButton
            icon={ArrowUp}
            label="Send"
            disabled={!draft.trim() || attaching.isBusy}
            onClick={() => submit(text)}
          />
        </div>
      </div>
    </>
  );
}

const SUGGESTIONS_ID = 'suggestions';

interface SuggestionListProps {
  suggestions: Suggestion[];
  active: number;
  isStale: boolean;
  onChoose: (line: string) => void;
}

function SuggestionList({ suggestions, active, isStale, onChoose }: SuggestionListProps) {
  return (
    <div id={SUGGESTIONS_ID} className="menu suggestions" role="listbox" aria-label="Suggestions" aria-busy={isStale}>
      {suggestions.map(({ line, detail }, index) => (
        <div
          key={line}
          id={`${SUGGESTIONS_ID}-${index}`}
          ref={index === active ? keepInView : undefined}
          className="menu-item"
          role="option"
          tabIndex={-1}
          aria-selected={index === active}
          onMouseDown={(event) => {
            // The caret stays in the composer.
            event.preventDefault();
            onChoose(line);
          }}
        >
          <span className="mono">{spellOut(line)}</span>
          <span className="clip muted small">{detail}</span>
        </div>
      ))}
    </div>
  );
}

/** The paths that fit a mention. Those for its last letters stay until the next have come, and `isStale` says so. */
function useMentionedPaths(sessionId: string | null, mention: Mention | null) {
  const { path: workspace } = useWorkspace();
  const { data, error } = useQuery(
    'search.files',
    mention && { workspace, sessionId, query: mention.query },
    'nothing',
  );
  const [kept, setKept] = useState<string[]>();
  const paths = mention && !error ? (data ?? kept) : undefined;
  if (paths !== kept) setKept(paths);
  return { paths, isStale: mention !== null && !data && !error };
}
