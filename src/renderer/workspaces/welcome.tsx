import { Anchor, FolderOpen, Play } from 'lucide-react';
import { call } from '../engine/bridge.ts';
import { useQuery } from '../engine/use-query.ts';
import { openWorkspace } from '../navigation/destinations.ts';
import { enterWorkspace } from '../navigation/route.ts';
import { Failure } from '../ui/notice.tsx';
import { attempt } from '../ui/toasts.tsx';
import { launch } from '../workflows/launch.ts';
import { Choice, FirstSteps } from './first-steps.tsx';
import './welcome.css';

/** `error` says why the last workspace could not be shown. */
export function Welcome({ error }: { error?: string }) {
  const { data: recent } = useQuery('workspaces.recent', {}, 'nothing');
  return (
    <main className="welcome stack">
      <Anchor className="welcome-mark" />
      <div>
        <h1>Quarterdeck</h1>
        <p className="muted welcome-promise">
          A control room for teams of coding agents. Nothing starts unreviewed, nothing overspends, nothing touches your
          files until you apply it, and nothing is lost when the app dies.
        </p>
      </div>
      <Failure message={error} />
      {recent?.length === 0 && <FirstSteps current={1} />}
      <div className="welcome-choices">
        <Choice icon={FolderOpen} title="Open a folder" onClick={() => attempt(openWorkspace())}>
          Or drop one here. Agents read it; their edits are staged apart from it.
        </Choice>
        <Choice icon={Play} title="Try the sample" onClick={() => attempt(rehearseOnSample())}>
          Watch a rehearsed review of a small project. No key, no cost.
        </Choice>
      </div>
      {recent && recent.length > 0 && (
        <section className="stack tight">
          <h2 className="caption">Recent</h2>
          <ul>
            {recent.map(({ name, path }) => (
              <li key={path}>
                <button type="button" className="entry" onClick={() => attempt(openWorkspace(path))}>
                  <span className="figure">{name}</span>
                  <span className="grow clip muted small">{path}</span>
                </button>
              </li>
            ))}
          </ul>
        </section>
      )}
    </main>
  );
}

export async function rehearseOnSample(): Promise<void> {
  const workspace = await call('desktop.openSample', {});
  enterWorkspace(workspace);
  await launch('runs.rehearse', { workspace, name: 'release-review', args: { target: 'next' } });
}
