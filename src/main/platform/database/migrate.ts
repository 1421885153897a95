import { files } from './migrations/001-files.ts';
import { ledger } from './migrations/002-ledger.ts';
import { sessions } from './migrations/003-sessions.ts';
import { needs } from './migrations/004-needs.ts';
import { runs } from './migrations/005-runs.ts';
import { obelisk } from './migrations/006-obelisk.ts';
import { tasks } from './migrations/007-tasks.ts';
import { taskDrives } from './migrations/008-task-drives.ts';
import { mail } from './migrations/009-mail.ts';
import { addresses } from './migrations/010-addresses.ts';
import { mailThreads } from './migrations/011-mail-threads.ts';
import { deletions } from './migrations/012-deletions.ts';
import { seatNames } from './migrations/013-seat-names.ts';
import { search } from './migrations/014-search.ts';
import { wholeCost } from './migrations/015-whole-cost.ts';
import { applies } from './migrations/016-applies.ts';
import { knownVersions } from './migrations/017-known-versions.ts';
import { outputJoins } from './migrations/018-output-joins.ts';
import { folders } from './migrations/019-folders.ts';
import { consent } from './migrations/020-consent.ts';
import { commandLog } from './migrations/021-command-log.ts';
import { tableWrites } from './migrations/022-table-writes.ts';
import { sessionKinds } from './migrations/023-session-kinds.ts';
import { settling } from './migrations/024-settling.ts';
import { rewind } from './migrations/025-rewind.ts';
import { comments } from './migrations/026-comments.ts';
import { checkResults } from './migrations/027-check-results.ts';
import { steps } from './migrations/028-steps.ts';
import { commits } from './migrations/029-commits.ts';
import { forks } from './migrations/030-forks.ts';
import { steering } from './migrations/031-steering.ts';
import { attempts } from './migrations/032-attempts.ts';
import { images } from './migrations/033-images.ts';
import { quotaResets } from './migrations/034-quota-resets.ts';
import { conventions } from './migrations/035-conventions.ts';
import { mailNames } from './migrations/036-mail-names.ts';
import { summaries } from './migrations/037-summaries.ts';
import { earlyRuns } from './migrations/038-early-runs.ts';
import { sharedHistory } from './migrations/039-shared-history.ts';
import { draftParts } from './migrations/040-draft-parts.ts';

/** A migration's number is its place here, and the database's `user_version`. Append; never edit a released one. */
export const MIGRATIONS = [
  files,
  ledger,
  sessions,
  needs,
  runs,
  obelisk,
  tasks,
  taskDrives,
  mail,
  addresses,
  mailThreads,
  deletions,
  seatNames,
  search,
  wholeCost,
  applies,
  knownVersions,
  outputJoins,
  folders,
  consent,
  commandLog,
  tableWrites,
  sessionKinds,
  settling,
  rewind,
  comments,
  checkResults,
  steps,
  commits,
  forks,
  steering,
  attempts,
  images,
  quotaResets,
  conventions,
  mailNames,
  summaries,
  earlyRuns,
  sharedHistory,
  draftParts,
];
