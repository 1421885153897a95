import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { describeOutcome, explainWithheld, isIncomplete, withheldFrom, type Check } from '../../../../shared/checks.ts';
import { Refusal } from '../../../../shared/errors.ts';
import { plural } from '../../../../shared/format.ts';
import type { RanCheck, RunCheck } from '../../../sessions/run-check.ts';
import type { Versions } from '../../../tools/real-shell/sandbox-job.ts';
import { hasCapability, type Role } from '../role.ts';
import type { Task } from '../task.ts';
import { CARGO_CHECK_REASONS, cargoChecks, cargoTests, type Command, type HasFile } from './cargo.ts';
import { failed, passed, skipped, type Finding } from './check.ts';

/** Commands run on one version of the project's files. */
export interface Site {
  has: HasFile;
  run(command: string, cwd: string): Promise<{ check: Check; printed: string }>;
}

export function filesIn(folder: string, staged: Versions = new Map()): HasFile {
  return (path) => (staged.has(path) ? staged.get(path) !== null : existsSync(join(folder, path)));
}

/** A task's commands never have the network. Each result is added to `ran`. */
export function siteOf({ timeoutSeconds }: Task, has: HasFile, run: RunCheck, ran: RanCheck[]): Site {
  return {
    has,
    async run(command, folder) {
      const cwd = folder === '.' ? '' : folder;
      const result = await run(command, { cwd, network: false, timeoutMs: timeoutSeconds * 1000 });
      ran.push({ cwd, check: result.check });
      return result;
    },
  };
}

/** The capabilities that run commands. */
export const COMMAND_CHECKS = new Map([
  ['quality::cargo-check-green', checkBuild],
  ['quality::tests-green', checkTests],
]);

function testCommands(task: Task, has: HasFile): Command[] {
  return [...cargoTests(task, has), ...task.commands.map((line) => ({ line, cwd: '.' }))];
}

/** Tests that a task names are run whatever its role. */
export function runsTests({ task, role }: { task: Task; role: Role }): boolean {
  return hasCapability(role, 'quality::tests-green') || testCommands(task, () => true).length > 0;
}

/** Every command that a verification may run. Without `has`, it assumes any kind of project. */
export function commandsOf({ task, role }: { task: Task; role: Role }, has: HasFile = () => true): string[] {
  const builds = hasCapability(role, 'quality::cargo-check-green') ? cargoChecks(task, has) : [];
  return [...builds, ...testCommands(task, has)].map(({ line }) => line);
}

export async function checkBuild(task: Task, site: Site): Promise<Finding> {
  const commands = cargoChecks(task, site.has);
  if (commands.length === 0) return skipped(CARGO_CHECK_REASONS.skipped);
  return (await runAll(commands, site)).failure ?? passed(CARGO_CHECK_REASONS.passed);
}

export async function checkTests(task: Task, site: Site): Promise<Finding> {
  const { testCountMin } = task;
  const commands = testCommands(task, site.has);
  if (commands.length === 0) {
    const why = 'the task names no tests under [verification]';
    return testCountMin > 0 ? failed(`test-count-min is ${testCountMin}, but ${why}`) : skipped(why);
  }
  const { failure, passes } = await runAll(commands, site);
  if (failure) return failure;
  if (passes < testCountMin) {
    const hint = passes === 0 ? 'No count of passed tests was found in the output. With Go, use "go test -v".' : null;
    return failed(`${plural(passes, 'test')} passed, and the task needs ${testCountMin}`, hint);
  }
  return passed(`${plural(commands.length, 'command')} succeeded${passes ? `, ${plural(passes, 'test')} passed` : ''}`);
}

/** Runs them all, so that one attempt shows everything that is wrong. */
async function runAll(commands: Command[], site: Site) {
  const checks: Check[] = [];
  let passes = 0;
  for (const command of commands) {
    if ('whyNot' in command) {
      checks.push({ command: command.line, outcome: 'not_run', exit_code: null, output: command.whyNot });
      continue;
    }
    const { check, printed } = await site.run(command.line, command.cwd);
    checks.push(check);
    if (check.outcome === 'passed') passes += passesIn(printed);
  }
  const unmet = checks.filter(({ outcome }) => outcome !== 'passed');
  if (unmet.length === 0) return { passes, failure: undefined };
  // An agent cannot repair a file that is hidden from it, so this failure does not count as an attempt.
  if (unmet.every(isIncomplete)) throw new Refusal(explainWithheld(withheldFrom(unmet)));
  const reason = unmet.map((check) => `"${check.command.replaceAll('\n', ' ')}" ${describeOutcome(check)}`).join(', ');
  const detail = unmet.map(({ command, output }) => `$ ${command}\n${output}`.trimEnd()).join('\n\n');
  return { passes, failure: failed(reason, detail) };
}

/** How test runners report their passes. A line without a number stands for one. */
const SUMMARIES = {
  cargo: /^test result: ok\. (\d+) passed/gm,
  node: /^(?:#|ℹ) pass (\d+)$/gm,
  'jest and vitest': /^ *Tests:? .{0,80}?\b(\d+) passed/gm,
  'pytest and playwright': /^[= ]*(\d+) passed\b/gm,
  mocha: /^ *(\d+) passing\b/gm,
  unittest: /^Ran (\d+) tests? in /gm,
  'go test -v': /^--- PASS: /gm,
  'rspec and minitest': /^(\d+) (?:examples?|runs), /gm,
  maven: /^(?:\[\w+\] )?Tests run: (\d+), Failures: 0, Errors: 0, Skipped: \d+$/gm,
  phpunit: /^OK \((\d+) tests?/gm,
  dotnet: /^Passed! .{0,40}?Passed: +(\d+)/gm,
};

/** Counts the passed tests in the output of a command that succeeded. */
export function passesIn(output: string): number {
  const plain = stripVTControlCharacters(output);
  return Object.values(SUMMARIES)
    .flatMap((summary) => [...plain.matchAll(summary)])
    .reduce((sum, [, count = '1']) => sum + Number(count), 0);
}
