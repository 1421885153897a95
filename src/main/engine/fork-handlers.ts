import type { CommandsOf, Handlers, InputOf } from '../../shared/commands.ts';
import { describeFile, fileDiff, patchInRepository } from '../features/changes/sets.ts';
import {
  choicesForFork,
  compare,
  comparedFiles,
  fork,
  PERSON,
  roundFiles,
  runFor,
  type WorkflowServices,
} from '../features/workflows/workflows.ts';

export function forkHandlers(services: Omit<WorkflowServices, 'reviews'>): Handlers<CommandsOf<'forks'>> {
  const { store } = services;
  const filesOf = ({ of, paths }: InputOf<'forks.files'>) =>
    'round' in of ? roundFiles(store, of.runId, of.round, paths) : comparedFiles(store, PERSON, of, paths);
  const noAuthors = new Map<never, never>();
  return {
    'forks.choices': ({ runId }) => choicesForFork(services, runId),
    'forks.request'(request) {
      const { id, managerId } = fork({ ...services, reviews: 'queue' }, PERSON, request);
      return { runId: id, managerId };
    },
    'forks.compare': (pair) => compare(store, PERSON, pair),
    'forks.files': (input) => Array.from(filesOf(input), (file) => describeFile(file, noAuthors)),
    'forks.diffs': (input) => Array.from(filesOf(input), (file) => fileDiff(file, noAuthors, commandFor(input.of))),
    'forks.patch': (input) =>
      patchInRepository(filesOf(input), runFor(store, PERSON, input.of.runId).workspace, input.binary),
  };
}

function commandFor(of: InputOf<'forks.files'>['of']): string {
  return 'round' in of
    ? `changes diff ${of.runId} --round ${of.round}`
    : `workflow compare ${of.runId} ${of.otherId} --diff`;
}
