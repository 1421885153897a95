// Loaded into the real command with --import. It only watches: it tells the harness of each write and each commit, and
// ends the process at the write that FATAL_WRITE names, which is mostly inside a transaction. FATAL_CALL, such as
// "renameSync 7", ends it after that call of node:fs instead, and FATAL_STATEMENT after the write whose SQL holds it.
// FATAL_PROGRAM, such as "push 5", ends it that many milliseconds after it has started a program with that argument, or
// else as that program ends. This is plain JavaScript, since stripping types would slow every start.
import { ChildProcess } from 'node:child_process';
import fs, { writeSync } from 'node:fs';
import Database from 'better-sqlite3';

const REPORTS = 3;
const statements = Object.getPrototypeOf(new Database(':memory:').prepare('SELECT 1'));
const { run } = statements;
let writes = 0;
let isDirty = false;
const die = () => process.kill(process.pid, 'SIGKILL');

if (process.env.FATAL_CALL) {
  const [name, fatal] = process.env.FATAL_CALL.split(' ');
  let calls = 0;
  // An apply moves a new file into place with a hard link, so that counts as a rename.
  for (const watched of name === 'renameSync' ? [name, 'linkSync'] : [name]) {
    const real = fs[watched];
    fs[watched] = (...parameters) => {
      const result = real(...parameters);
      if (++calls === Number(fatal)) die();
      return result;
    };
  }
}

if (process.env.FATAL_PROGRAM) {
  const [argument, delayMs] = process.env.FATAL_PROGRAM.split(' ');
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    if (options.args.includes(argument)) {
      setTimeout(die, Number(delayMs));
      this.on('exit', die);
    }
    return spawn.call(this, options);
  };
}

statements.run = function (...parameters) {
  const result = run.apply(this, parameters);
  if (result.changes > 0) {
    isDirty = true;
    writeSync(REPORTS, 'w');
    const { FATAL_WRITE, FATAL_STATEMENT } = process.env;
    if (++writes === Number(FATAL_WRITE) || (FATAL_STATEMENT && this.source.includes(FATAL_STATEMENT))) die();
  }
  if (isDirty && !this.database.inTransaction) {
    isDirty = false;
    writeSync(REPORTS, 'c');
  }
  return result;
};
