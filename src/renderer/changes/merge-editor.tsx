import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { diff, MergeView } from '@codemirror/merge';
import { EditorState } from '@codemirror/state';
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from '@codemirror/view';
import { useEffect, useEffectEvent, useRef } from 'react';

interface Props {
  mine: string;
  /** The result as the editor opens with it. */
  text: string;
  onSubmit: () => void;
  onChange: (text: string) => void;
  isLocked: boolean;
}

/** The person's text beside the result, which they edit. An arrow copies their lines across. */
export default function MergeEditor({ mine, text, isLocked, onSubmit, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<MergeView>(null);
  const texts = useEffectEvent(() => ({ mine, text }));
  const mayEdit = useEffectEvent(() => !isLocked);
  const changed = useEffectEvent(onChange);
  const submit = useEffectEvent(() => {
    onSubmit();
    return true;
  });

  useEffect(() => {
    const common = (label: string) => [
      lineNumbers(),
      highlightSpecialChars({ addSpecialChars: /[\p{Cf}]/u }),
      EditorView.lineWrapping,
      // A carriage return in a file of mixed line ends then stays where it is.
      EditorState.lineSeparator.of('\n'),
      EditorView.clipboardInputFilter.of((pasted) => pasted.replaceAll('\r\n', '\n')),
      EditorView.contentAttributes.of({ 'aria-label': label }),
    ];
    const merge = new MergeView({
      parent: parent.current ?? undefined,
      a: { doc: texts().mine, extensions: [common('Your version'), EditorState.readOnly.of(true)] },
      b: {
        doc: texts().text,
        extensions: [
          common('Result'),
          history(),
          keymap.of([{ key: 'Mod-Enter', run: () => submit() }, ...defaultKeymap, ...historyKeymap]),
          // What is typed while the result is being staged would be lost with the editor.
          EditorState.changeFilter.of(() => mayEdit()),
          EditorView.updateListener.of(({ docChanged, state }) => docChanged && changed(state.doc.toString())),
        ],
      },
      revertControls: 'a-to-b',
      collapseUnchanged: { margin: 3, minSize: 8 },
    });
    view.current = merge;
    merge.b.dispatch({ selection: { anchor: Math.min(merge.chunks[0]?.fromB ?? 0, merge.b.state.doc.length) } });
    merge.b.focus();
    return () => merge.destroy();
  }, []);

  useEffect(() => {
    const left = view.current?.a;
    // Replacing only what differs leaves the folded lines of both sides in step.
    const changes = diff(left?.state.doc.toString() ?? mine, mine, { scanLimit: 500 });
    left?.dispatch({
      changes: changes.map(({ fromA, toA, fromB, toB }) => ({ from: fromA, to: toA, insert: mine.slice(fromB, toB) })),
    });
  }, [mine]);

  return <div ref={parent} className="merge-editor mono" />;
}
