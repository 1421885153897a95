import { posix } from 'node:path';
import { Refusal } from '../../../../../shared/errors.ts';
import { literalPattern } from '../../../../../shared/literal-pattern.ts';
import { withSlashes } from '../../../../core/files/disk-paths.ts';
import { WORKSPACE_MOUNT } from '../../../../core/files/view.ts';
import { textOfLatin1 } from '../../lossless-text.ts';
import type { Printed } from '../commands/command.ts';
import { AllowedOptions, describeOptions } from '../native/allowed-options.ts';
import type { NativeCall } from '../native/native-command.ts';
import { PLANS } from './plans.ts';
import { Repository } from './repository.ts';
import { isVerb, refusalOfVerb, VERBS, WITHOUT_EFFECT, type Verb } from './verbs.ts';

const USAGE = `Usage: git [-C FOLDER] ${Object.keys(VERBS).join('|')} ...
It only reads. Your staged changes show as changes to the working tree. git VERB --help lists a verb's options.
`;
const IGNORED_BEFORE_VERB = ['--no-pager', '-P', '--no-optional-locks'];
const NUMERIC: Partial<Record<Verb, string>> = { log: 'max-count', grep: 'C' };

export async function git(args: string[], { line, disk, context }: NativeCall): Promise<Printed> {
  const rest = [...args];
  let { cwd } = context;
  let verb = rest.shift();
  for (; verb === '-C' || IGNORED_BEFORE_VERB.includes(verb ?? ''); verb = rest.shift()) {
    if (verb === '-C') cwd = posix.resolve(cwd, rest.shift() ?? '');
  }
  if (verb === undefined || ['help', '--help', '-h'].includes(verb)) return printed(USAGE);
  if (verb === '--version') return line.run({ tool: 'git', args: [verb], cwd: '/' });
  if (verb.startsWith('-')) throw new Refusal(`${verb} is not supported here. Only -C can come before the verb.`);
  if (!isVerb(verb)) throw new Refusal(refusalOfVerb(verb));

  const advice = `Git only reads here, and git ${verb} --help lists the options.`;
  const options = new AllowedOptions(rest, `${VERBS[verb]} ${WITHOUT_EFFECT} help`, advice, NUMERIC[verb]);
  if (options.has('help')) return printed(`Usage: git ${verb} [OPTION]...\n${describeOptions(VERBS[verb])}`);

  const folder = disk().files.find(cwd);
  if (folder.kind !== 'directory') throw new Refusal(`${cwd} is not a folder.`);
  const repository = await Repository.open(line, disk(), folder.path);
  const planned = await PLANS[verb](repository, options);
  const { stdout, stderr, exitCode } = await repository.run([verb, ...options.spelt(VERBS[verb]), ...planned]);
  return {
    stdout: asInView(repository, verb, options, textOfLatin1(stdout)),
    stderr: repository.shown(stderr) + repository.remark,
    exitCode,
  };
}

/** The few outputs that name the repository's top, or count from it whatever git is told. */
function asInView(repository: Repository, verb: Verb, options: AllowedOptions, output: string): string {
  const { tree, scope } = repository;
  if (verb === 'rev-parse')
    return output.replaceAll(withSlashes(tree.root), () =>
      posix.join(WORKSPACE_MOUNT, repository.inWorkspace(scope) ?? ''),
    );
  if (verb !== 'status' || scope === '' || !options.has('porcelain', 'z')) return output;
  return output.replaceAll(new RegExp(`(?<=(?:(?:^|\0)(?:.. )?| -> )"?)${literalPattern(scope)}/`, 'gm'), '');
}

function printed(stdout: string): Printed {
  return { stdout, stderr: '', exitCode: 0 };
}
