import { useEffect, useState, type ReactNode } from 'react';
import { plural } from '../../shared/format.ts';
import type { McpTest } from '../../shared/mcp.ts';
import { call } from '../engine/bridge.ts';
import { useAction } from '../engine/use-action.ts';
import { rereadDisk, useQuery } from '../engine/use-query.ts';
import { KeyStorageChoice, useKeyStorage } from '../models/key-dialog.tsx';
import { Button } from '../ui/button.tsx';
import { Dialog } from '../ui/dialog.tsx';
import { Failure, Notice } from '../ui/notice.tsx';
import { useWorkspace } from '../workspaces/workspace-context.ts';

const TONES = { works: 'done', 'needs sign-in': 'attention', fails: 'failed' } as const;

interface Props {
  name: string;
  /** Draws the entry's row around the server's state and buttons. */
  row: (state: ReactNode, buttons: ReactNode) => ReactNode;
}

/** A server that is in force. Only a test that has passed makes it green. */
export function McpServer({ name: written, row }: Props) {
  const { path: workspace } = useWorkspace();
  const { data: servers = [] } = useQuery('mcp.list', { workspace }, 'disk');
  // A server that has the name of one of the shell's commands is known by a longer one.
  const server = servers.find(({ name }) => name === written) ?? servers.find(({ name }) => name === `${written}-mcp`);
  const target = { workspace, name: server?.name ?? written };
  const [result, setResult] = useState<McpTest>();
  const [isSigningIn, setSigningIn] = useState(false);
  const { run, busy, error } = useAction();

  const testAfter = (first?: () => Promise<void>) =>
    run(async () => {
      setResult(undefined);
      await first?.();
      rereadDisk();
      setResult(await call('mcp.test', target));
    });

  const state = (
    <>
      <span className={`pill ${result ? TONES[result.outcome] : ''}`} role="status">
        {result?.outcome ?? (busy ? 'testing…' : 'not tested')}
      </span>
      {server?.isSignedIn && <span className="pill">signed in</span>}
    </>
  );
  const buttons = (
    <>
      {(server?.isSignedIn === false || result?.outcome === 'needs sign-in') && (
        <Button aria-label={`Sign in to ${written}`} disabled={busy} onClick={() => setSigningIn(true)}>
          Sign in
        </Button>
      )}
      {server?.isSignedIn && (
        <Button aria-label={`Sign out of ${written}`} onClick={() => testAfter(() => call('mcp.signOut', target))}>
          Sign out
        </Button>
      )}
      <Button aria-label={`Test ${written}`} onClick={() => testAfter()}>
        Test
      </Button>
    </>
  );
  return (
    <>
      {row(state, buttons)}
      <Failure message={error} />
      {result && <TestResult result={result} />}
      {isSigningIn && (
        <SignInDialog
          target={target}
          address={server?.address ?? ''}
          onSignedIn={() => testAfter()}
          onClose={() => setSigningIn(false)}
        />
      )}
    </>
  );
}

function TestResult({ result }: { result: McpTest }) {
  if (result.outcome !== 'works') {
    return (
      <Notice tone={TONES[result.outcome]}>
        <p className="mcp-cause">{result.cause}</p>
      </Notice>
    );
  }
  return (
    <details open={result.tools.length <= 8}>
      <summary>{plural(result.tools.length, 'tool')}</summary>
      {result.tools.map(({ name, summary }, index) => (
        <p key={index} className="clip">
          <code>{name}</code> <span className="muted">{summary}</span>
        </p>
      ))}
    </details>
  );
}

interface SignInProps {
  target: { workspace: string; name: string };
  address: string;
  onSignedIn: () => void;
  onClose: () => void;
}

function SignInDialog({ target, address, onSignedIn, onClose }: SignInProps) {
  const storage = useKeyStorage();
  const [page, setPage] = useState<string>();
  const { run, busy, error } = useAction();
  useEffect(() => () => void call('mcp.cancelSignIn', {}), []);

  async function signIn() {
    setPage(undefined);
    const url = await call('mcp.beginSignIn', { ...target, keyStorage: storage.value });
    setPage(url);
    // Where no browser opens, the person copies the address.
    call('desktop.openLink', { url }).catch(() => {});
    await call('mcp.awaitSignIn', { page: url });
    onClose();
    onSignedIn();
  }

  return (
    <Dialog title={`Sign in to ${target.name}`} description={address} onClose={onClose}>
      <form className="dialog-form">
        <fieldset className="dialog-body stack sign-in" disabled={busy}>
          <p>Agents that may use MCP will act there as you. They never see the key.</p>
          <KeyStorageChoice {...storage} />
          <p role="status">{busy && page && `Waiting for you to sign in at ${new URL(page).host}, in your browser.`}</p>
        </fieldset>
        <Failure message={error} />
        <div className="dialog-footer">
          <Button onClick={onClose}>Cancel</Button>
          {busy && page ? (
            <Button onClick={() => void call('desktop.copy', { text: page })}>Copy the address</Button>
          ) : (
            <Button look="primary" onClick={() => run(signIn)}>
              Open the browser
            </Button>
          )}
        </div>
      </form>
    </Dialog>
  );
}
