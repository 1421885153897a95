import { createContext, use, useState } from 'react';
import { plural } from '../../shared/format.ts';
import { holdsScript } from '../../shared/needs.ts';
import { FileLink, ReaderContext } from '../files/file-link.tsx';
import { withoutColours } from '../terminals/terminal-text.ts';
import { CopyableText } from '../ui/copy.tsx';
import { StatusIcon } from '../ui/status.tsx';
import { NeedsContext } from '../workspaces/workspace-context.ts';
import type { ScriptEntry } from './entries.ts';

type Props = Omit<ScriptEntry, 'kind'>;

/** Whether the agent whose scripts these are is paused. */
export const PausedContext = createContext(false);

function Unfinished() {
  const isPaused = use(PausedContext);
  const reader = use(ReaderContext);
  const waits = use(NeedsContext).some((need) => need.sessionId === reader && holdsScript(need));
  if (waits) return <span className="figure attention">waiting</span>;
  return <StatusIcon status={isPaused ? 'paused' : 'running'} />;
}

function Outcome({ outcome }: Pick<Props, 'outcome'>) {
  if (outcome === null) return <Unfinished />;
  if (typeof outcome === 'string') return <span className="figure failed">not finished</span>;
  if (outcome.exitCode !== 0) return <span className="figure failed">exit {outcome.exitCode}</span>;
  return <span className="figure muted">{outcome.lines > 0 ? plural(outcome.lines, 'line') : 'ok'}</span>;
}

/** A browser may end a line after any hyphen, which would make "-" and "-revision" of one option. */
function withWholeOptions(script: string) {
  return script
    .split(/(?<=\s)(-[\w-]{1,24})/)
    .map((part, index) => (index % 2 === 0 ? part : <span key={index}>{part}</span>));
}

export function ScriptSummary({ script, outcome }: Props) {
  return (
    <span className="row mono">
      <span className="muted">$</span>
      <span className="grow clip script-text">{withWholeOptions(script.slice(0, 300))}</span>
      <Outcome outcome={outcome} />
    </span>
  );
}

export function ScriptLine({ script, outcome, startsOpen = false }: Props & { startsOpen?: boolean }) {
  const [open, setOpen] = useState(startsOpen);
  const output = typeof outcome === 'string' ? null : outcome;
  const fitsSummary = startsOpen && script.length < 40 && !script.includes('\n');
  return (
    <details className="script" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ScriptSummary script={script} outcome={outcome} />
      </summary>
      {open && (
        <div className="stack tight">
          {!fitsSummary && <CopyableText what="the command" className="muted" text={script} />}
          {typeof outcome === 'string' && <p className="failed">{outcome}</p>}
          {output?.stdout && <CopyableText what="the output" text={withoutColours(output.stdout)} />}
          {output?.stderr && (
            <CopyableText what="the error output" className="failed" text={withoutColours(output.stderr)} />
          )}
          {output?.stdoutFile && <FileLink location={output.stdoutFile} label="Open the whole output" />}
          {output?.stderrFile && <FileLink location={output.stderrFile} label="Open the whole error output" />}
        </div>
      )}
    </details>
  );
}
