import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { allVariables, onEachRoute } from '../sandbox/support.ts';
import { git, makeFolder, writeFiles } from '../support/folders.ts';
import { openRealShell, shellOn } from './deck.ts';

const SECRET = ['s3cr3t', 'Value', '9f2Kq7'].join('');

onEachRoute(({ isClone }) => {
  const TMP = isClone ? '$TMPDIR' : '/tmp';

  test('nothing outside can be read or written, by path or through a link', async () => {
    const outside = makeFolder(onTestFinished, { private: 'private' });
    const { said, home, workspace, staged } = await openRealShell({ env: { OPENAI_API_KEY: SECRET } });
    symlinkSync(outside, join(workspace, 'way-out'));
    const places = [`'${outside}/private'`, 'way-out/private', `'${home}/quarterdeck.db'`, '/etc/shadow'];
    const script = `cat ${places.join(' ')} 2>/dev/null | wc -c; ${allVariables(isClone)} | grep -c OPENAI; touch way-out/new /usr/new 2>/dev/null`;
    expect(await said(script)).toBe('0\n0\n');
    expect([readdirSync(outside), await staged()]).toEqual([['private'], []]);
  });

  test('a test of coloured output meets the variables of a terminal', async () => {
    expect(await (await openRealShell()).said('echo "$TERM ${NO_COLOR-unset}"')).toBe('xterm-256color unset\n');
  });

  test('a link that a script leaves behind brings no file of the machine into its session', async () => {
    const outside = makeFolder(onTestFinished, { private: 'private' });
    const { said } = await openRealShell({ files: { 'folder/a': '' } });
    const links = ['reply', 'left', '1-1.0'].map((name) => `ln -s '${outside}/private' "$calls/${name}"`);
    const script = [
      'calls=$(dirname "$(command -v edit)")/../../calls; test -d "$calls" || echo not found',
      ...links,
      ': > "$calls/1-1.0.done"',
      `rm -r folder; ln -s '${outside}' folder`,
      'kill -9 $$',
    ];
    expect(await said(...script)).toBe('');
    expect(await said('readlink folder; cat folder/private 2>/dev/null; ls')).toBe(`${outside}\nfolder\n`);
  });

  test('untracked and ignored secrets are absent, also through links, and stay as they are', async () => {
    const { said, workspace, staged } = await openRealShell({ files: { '.gitignore': 'out\n' } });
    writeFiles(workspace, { '.env.local': `A=${SECRET}`, 'out/.env': `B=${SECRET}`, 'values/own': `C=${SECRET}` });
    symlinkSync('.env.local', join(workspace, 'plain'));
    symlinkSync('values/own', join(workspace, '.env'));
    expect(
      await said('cat .env .env.local out/.env plain values/own 2>/dev/null | wc -c; rm -rf out values .env*'),
    ).toBe('0\n');
    expect([await staged(), readFileSync(join(workspace, '.env'), 'utf8')]).toEqual([[], `C=${SECRET}`]);
  });

  test('what git holds of a secret reaches programs and not the model', async () => {
    const { said, workspace, server } = await openRealShell({ files: { '.env': `TOKEN=${SECRET}\n` } });
    git(workspace, 'remote', 'add', 'origin', `https://me:${SECRET}@git.test/a`);
    expect(await said('wc -c < .env; cat .env .git/config; git show HEAD:.env')).toMatch(/^24\nTOKEN=/);
    expect(JSON.stringify(server.requests.map(({ body }) => body))).not.toContain(SECRET);
  });

  test('the repository stays as it is, whatever a script does to .git', async () => {
    const { said, workspace, staged } = await openRealShell({ files: { a: 'a\n' } });
    const before = git(workspace, 'log', '--all', '--format=%H %d');
    await said(
      'echo evil > .git/hooks/pre-commit; /usr/bin/git -c user.name=T -c user.email=t@t commit -q --allow-empty -m x',
    );
    await said('rm -rf .git/*');
    expect(await said('git log --format=%s; ls .git/hooks/pre-commit 2>/dev/null')).toBe('Start\n');
    expect([git(workspace, 'log', '--all', '--format=%H %d'), await staged()]).toEqual([before, []]);
    expect(existsSync(join(workspace, '.git/hooks/pre-commit'))).toBe(false);
  });

  test('a session sees nothing of another’s, and cannot call a program that it was not given', async () => {
    const first = await openRealShell();
    await first.said(`echo mine > a; echo mine > ${TMP}/a; mkdir node_modules; touch node_modules/a`);
    const { said } = shellOn(first, await first.session());
    expect(await said(`ls a ${TMP}/a node_modules 2>/dev/null | wc -l`)).toBe('0\n');
    expect(await said(`ln -s "$(readlink -f "$(command -v edit)")" ${TMP}/workflow; ${TMP}/workflow list`)).toBe(
      'workflow: this session has no such program.\n',
    );
  });
});
