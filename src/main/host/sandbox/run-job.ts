import { realpath, writeFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { Refusal } from '../../../shared/errors.ts';
import { bytesOfText } from '../../shell/lossless-text.ts';
import { withLinesAdded } from '../../vfs/lines.ts';
import { secretMatcher } from '../../vfs/secrets.ts';
import type { SandboxJob, SandboxOutcome } from '../sandbox-job.ts';
import { CacheEntry } from './cache-entry.ts';
import { collect } from './collect.ts';
import { checkRelative, isWithin, statOf } from './disk.ts';
import { findGitFolders, gitStandIns } from './git-folders.ts';
import { outerRules } from './ignore-rules.ts';
import { layView, writeVersions } from './job-view.ts';
import type { Plan, Route } from './route.ts';
import { readToolSettings } from './tool-settings.ts';
import { findToolchains } from './toolchains.ts';
import { passedVariables } from './variables.ts';

interface Machine {
  home: string;
  environment: NodeJS.ProcessEnv;
}

export async function runJob(
  route: Route,
  machine: Machine,
  given: SandboxJob,
  signal: AbortSignal,
): Promise<SandboxOutcome> {
  signal.throwIfAborted();
  const { environment } = machine;
  const userHome = environment.HOME || homedir();
  const resolved = (path: string) => realpath(path).catch(() => path);
  const [folder, quarterdeckHome] = await Promise.all([resolved(given.folder), resolved(machine.home)]);
  const job = { ...given, folder, cwd: given.cwd === '.' ? '' : given.cwd };
  checkJob(job, quarterdeckHome, await resolved(userHome));

  const entry = await CacheEntry.forJob(quarterdeckHome, folder, job.cacheKey, signal);
  try {
    const startedAt = Date.now() + 1;
    const git = await findGitFolders(folder, userHome);
    const settings = readToolSettings(userHome, environment);
    const rules = settings.then(({ excludesFile }) => outerRules(folder, git, excludesFile));
    const view = await layView(job, entry, rules);
    const hidesGitSettings = secretMatcher(job.allowedSecrets)('.git/config');
    const gitSettings = hidesGitSettings ? await gitStandIns(git) : [];
    const plan: Plan = {
      job,
      quarterdeckHome,
      userHome,
      entry,
      git,
      view,
      toolchains: findToolchains({ userHome, quarterdeckHome, folder, top: git.top, environment }),
      standIns: await writeStandIns(entry.scratch, [...(await settings).standIns, ...gitSettings]),
      tmp: join(entry.scratch, 'tmp'),
      stdin: join(entry.scratch, 'stdin'),
      variables: { ...passedVariables(environment), HOME: userHome },
    };
    await writeVersions(plan.tmp, new Map([...(job.tmp ?? [])].filter(([, { kind }]) => kind !== 'link')));
    await writeFile(plan.stdin, bytesOfText(job.stdin));
    if (!plan.view.before.kindOf(job.cwd))
      throw new Refusal(`The folder ${job.cwd} does not exist. Run it from another.`);

    const enclosure = await route.enclose(plan);
    const { stdout, stderr, exitCode, timedOut } = await enclosure.run(signal);
    const { edits, notes, isRefused } = await collect(plan, enclosure, await rules, startedAt);
    const noted = notes.map((note) => `quarterdeck: ${note}\n`).join('');
    if (noted) job.onOutput?.(noted);
    return { stdout, stderr: withLinesAdded(stderr, noted), exitCode: exitCode || Number(isRefused), timedOut, edits };
  } finally {
    await entry.release();
  }
}

function checkJob({ folder, argv, cwd, variables }: SandboxJob, quarterdeckHome: string, userHome: string): void {
  if (!statOf(folder)?.isDirectory()) throw new Refusal(`${folder} is not a folder. Check that it is still there.`);
  if (isWithin(folder, userHome))
    throw new Refusal('The workspace holds your home folder, which no command may see. Open a project’s own folder.');
  if (isWithin(folder, quarterdeckHome))
    throw new Refusal(
      'The workspace holds Quarterdeck’s own folder, which no command may see. Move QUARTERDECK_HOME out of it.',
    );
  if (cwd !== '') checkRelative(cwd);
  if (!argv[0]) throw new Refusal('There is no command. Name a program to run.');
  if ([...argv, ...Object.values(variables)].some((word) => word.includes('\0')))
    throw new Refusal('An argument or a variable holds a zero byte, which cannot be passed. Use standard input.');
  const badName = Object.keys(variables).find((name) => !/^[A-Za-z_]\w*$/.test(name));
  if (badName !== undefined)
    throw new Refusal(`${JSON.stringify(badName)} cannot name a variable. Use letters, digits and _.`);
}

async function writeStandIns(scratch: string, texts: [string, string][]): Promise<Map<string, string>> {
  const written = texts.map(async ([path, text], index): Promise<[string, string]> => {
    const file = join(scratch, `stand-in-${index}`);
    await writeFile(file, text);
    return [path, file];
  });
  return new Map(await Promise.all(written));
}
