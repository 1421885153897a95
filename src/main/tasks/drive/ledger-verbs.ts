import type { Command } from 'commander';
import { Refusal } from '../../../shared/errors.ts';
import { printed, printedJson } from '../../shell/program.ts';
import { listTasks } from '../ledger.ts';
import { pendingLines, rolesOutcome } from '../outcomes.ts';
import { findDrive } from './drives.ts';
import { cancelTask } from './ending.ts';
import { KIT_OPTION, kitRootOf } from './start-verbs.ts';
import { ownTask, taskIn, type TaskContext } from './task-context.ts';
import { taskLine, taskText } from './task-text.ts';
import { taskSummary, taskView } from './views.ts';
import { waitStep } from './wait.ts';

const MAX_LISTED = 200;

export function addLedgerVerbs(program: Command, context: TaskContext): void {
  const { store, caller } = context;
  const print = (value: unknown, text: string, { json }: { json?: boolean }) =>
    context.finish(json ? printedJson(value) : printed(text));

  program
    .command('list-pending')
    .description('the tasks that are running, newest first')
    .option('--json', 'print JSON')
    .action((options: { json?: boolean }) => {
      const records = listTasks(store, caller.workspace, { status: 'running' });
      const tasks = records.map((record) => taskSummary(store, record));
      print(tasks, pendingLines(records), options);
    });

  program
    .command('list')
    .description(`the latest ${MAX_LISTED} tasks: id, stage, role and body`)
    .option('--json', 'print JSON')
    .action((options: { json?: boolean }) => {
      const tasks = listTasks(store, caller.workspace, { limit: MAX_LISTED }).map((task) => taskSummary(store, task));
      print(tasks, tasks.map(taskLine).join('\n') || '(no tasks)', options);
    });

  program
    .command('show')
    .description("a task's stage, cost, checks and report")
    .argument('<id>')
    .option('--json', 'print JSON')
    .action((id: string, options: { json?: boolean }) => {
      const task = taskView(store, taskIn(store, caller.workspace, id));
      print(task, taskText(task), options);
    });

  program
    .command('wait')
    .description('wait until driven tasks have ended, and show them; exits as drive does')
    .argument('<id...>')
    .action((given: string[]) => {
      const ids = given.map((id) => ownTask(context, id).id);
      const outside = ids.find((id) => !findDrive(store, id));
      if (outside) throw new Refusal(`${outside} is left to an outside agent. Use "verify" when that has finished.`);
      context.finish(waitStep({ ids }));
    });

  program
    .command('cancel')
    .description('stop a task; its changes never count')
    .argument('<id>')
    .action((given: string) => {
      const { id } = ownTask(context, given);
      cancelTask(store, id);
      context.finish(printed(`cancelled ${id}`));
    });

  program
    .command('roles')
    .description('the roles that a task can name')
    .option(...KIT_OPTION)
    .option('--json', 'print JSON')
    .action(({ json = false, ...options }: { kitRoot?: string; json?: boolean }) =>
      context.finish(rolesOutcome(context.configurationOf(caller.workspace), kitRootOf(context, options), json)),
    );
}
