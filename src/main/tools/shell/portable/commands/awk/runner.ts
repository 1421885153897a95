import { Refusal } from '../../../../../../shared/errors.ts';
import { compareBytes } from '../../../lossless-text.ts';
import { LimitReached } from '../../interpreter/endings.ts';
import { charactersOf } from '../../interpreter/escapes.ts';
import type { Matcher } from '../patterns.ts';
import type { Cell, Memory } from './memory.ts';
import { isAssignable, RECORD, type Assignable, type Expression, type Program, type Statement } from './parser.ts';
import {
  arithmetic,
  format,
  isNumeric,
  isTrue,
  numberOf,
  split,
  substitute,
  substring,
  textOf,
  type Value,
} from './values.ts';

const MAX_TURNS = 10_000_000;
const MAX_CALL_DEPTH = 500;

type Flow = 'break' | 'continue' | 'return' | 'next' | 'nextfile' | 'exit' | undefined;

export interface Files {
  /** The next record of a file, or of the main input. Null is a file that cannot be read. */
  read(name?: string): string | undefined | null;
  skipFile(): void;
  write(text: string, name?: string, appends?: boolean): void;
  close(name: string): number;
  notice(message: string): void;
}

/** Carries `next` or `exit` out of a function. */
class Leaving {
  readonly flow: Flow;

  constructor(flow: Flow) {
    this.flow = flow;
  }
}

export class Runner {
  exitCode = 0;
  readonly #program: Program;
  readonly #memory: Memory;
  readonly #files: Files;
  #returned: Value;
  #turns = 0;
  #depth = 0;

  constructor(program: Program, memory: Memory, files: Files) {
    this.#program = program;
    this.#memory = memory;
    this.#files = files;
  }

  run(): void {
    const { begin, rules, end } = this.#program;
    const inRange = new Set<object>();
    let flow = this.#guarded(() => this.#runAll(begin));
    for (
      let record;
      flow !== 'exit' && rules.length + end.length > 0 && typeof (record = this.#files.read()) === 'string';
    ) {
      this.#memory.setField(0, record);
      flow = this.#guarded(() => {
        for (const rule of rules) {
          if (rule.from && !inRange.has(rule) && !this.#holds(rule.from)) continue;
          if (rule.to && this.#holds(rule.to)) inRange.delete(rule);
          else if (rule.to) inRange.add(rule);
          const ending = this.#execute(rule.action);
          if (ending) return ending;
        }
        return undefined;
      });
      if (flow === 'nextfile') this.#files.skipFile();
    }
    this.#guarded(() => this.#runAll(end));
  }

  #guarded(work: () => Flow): Flow {
    try {
      return work();
    } catch (error) {
      if (error instanceof Leaving) return error.flow;
      throw error;
    }
  }

  #runAll(statements: Statement[]): Flow {
    for (const statement of statements) {
      const flow = this.#execute(statement);
      if (flow) return flow;
    }
    return undefined;
  }

  #execute(statement: Statement): Flow {
    const memory = this.#memory;
    switch (statement.kind) {
      case 'block':
        return this.#runAll(statement.body);
      case 'evaluate':
        return void this.#value(statement.value);
      case 'exit':
        if (statement.value) this.exitCode = this.#number(statement.value) & 0xff;
        return 'exit';
      case 'return':
        this.#returned = this.#value(statement.value);
        return 'return';
      case 'print':
      case 'printf': {
        const values = (statement.args.length > 0 ? statement.args : [RECORD]).map((arg) => this.#value(arg));
        const text =
          statement.kind === 'printf'
            ? format(memory.text(values[0]), values.slice(1))
            : values.map((value) => textOf(value, memory.setting('OFMT'))).join(memory.setting('OFS')) +
              memory.setting('ORS');
        this.#files.write(text, statement.file && this.#text(statement.file), statement.appends);
        return undefined;
      }
      case 'if':
        if (this.#holds(statement.condition)) return this.#execute(statement.first);
        return statement.second && this.#execute(statement.second);
      case 'loop':
        return this.#loop(statement.body, (turn) => {
          this.#value(turn === 0 ? statement.start : statement.step);
          return !statement.condition || (turn === 0 && statement.runsOnce) || this.#holds(statement.condition);
        });
      case 'each': {
        const keys = [...memory.table(statement.name).keys()];
        if (keys.length > 1)
          this.#files.notice("awk's for (k in a) goes in the order of filling here. Sort where the order matters.");
        return this.#loop(
          statement.body,
          (turn) => turn < keys.length && (memory.set(statement.variable, keys[turn]), true),
        );
      }
      case 'delete':
        if (statement.keys) memory.table(statement.name).delete(this.#key(statement.keys));
        else memory.table(statement.name).clear();
        return undefined;
      default:
        return statement.kind;
    }
  }

  #loop(body: Statement, goesOn: (turn: number) => boolean): Flow {
    for (let turn = 0; goesOn(turn); turn++) {
      if (++this.#turns > MAX_TURNS) throw new LimitReached(`awk's loops ran more than ${MAX_TURNS} turns`);
      const flow = this.#execute(body);
      if (flow && flow !== 'continue') return flow === 'break' ? undefined : flow;
    }
    return undefined;
  }

  #holds = (expression: Expression) => isTrue(this.#value(expression));
  #number = (expression?: Expression) => numberOf(this.#value(expression));
  #text = (expression?: Expression) => this.#memory.text(this.#value(expression));
  #key = (keys: Expression[]) => keys.map(this.#text).join(this.#memory.setting('SUBSEP'));
  #matcher = (pattern?: Expression) =>
    this.#memory.matcher(pattern?.kind === 'pattern' ? pattern.source : this.#text(pattern));

  /** Works out once where a place is, since its subscript may have effects. */
  #locate(place: Assignable): { get(): Value; set(value: Value): void } {
    const memory = this.#memory;
    if (place.kind === 'variable')
      return { get: () => memory.get(place.name), set: (value) => memory.set(place.name, value) };
    if (place.kind === 'field') {
      const index = Math.trunc(this.#number(place.index));
      return { get: () => memory.field(index), set: (value) => memory.setField(index, value) };
    }
    const [table, key] = [memory.table(place.name), this.#key(place.keys)];
    // To name an element is to make it.
    return {
      get: () => (table.has(key) ? table.get(key) : void table.set(key, undefined)),
      set: (value) => table.set(key, value),
    };
  }

  #value(expression: Expression | undefined): Value {
    switch (expression?.kind) {
      case undefined:
        return undefined;
      case 'constant':
        return expression.value;
      case 'variable':
        return this.#memory.get(expression.name);
      case 'field':
      case 'element':
        return this.#locate(expression).get();
      case 'pattern':
        return Number(this.#matcher(expression).test(this.#text(RECORD)));
      case 'list':
        if (expression.items.length !== 1) throw new Refusal('syntax error: a list stands where a value should.');
        return this.#value(expression.items[0]);
      case 'assign': {
        const { operator, givesOld } = expression;
        const given = this.#value(expression.value);
        const place = this.#locate(expression.target);
        const old = operator ? numberOf(place.get()) : 0;
        const value = operator ? arithmetic(operator, old, numberOf(given)) : given;
        place.set(value);
        return givesOld ? old : value;
      }
      case 'choice':
        return this.#value(this.#holds(expression.condition) ? expression.first : expression.second);
      case 'unary':
        if (expression.operator === '!') return Number(!this.#holds(expression.operand));
        return this.#number(expression.operand) * (expression.operator === '-' ? -1 : 1);
      case 'in':
        return Number(this.#memory.table(expression.name).has(this.#key(expression.keys)));
      case 'binary':
        return this.#binary(expression.operator, expression.left, expression.right);
      case 'call':
        return this.#call(expression.name, expression.args);
      case 'getline': {
        const record = this.#files.read(expression.file && this.#text(expression.file));
        if (typeof record === 'string') this.#locate(expression.target ?? RECORD).set({ input: record });
        return record === null ? -1 : Number(record !== undefined);
      }
    }
  }

  #binary(operator: string, left: Expression, right: Expression): Value {
    if (operator === '&&') return Number(this.#holds(left) && this.#holds(right));
    if (operator === '||') return Number(this.#holds(left) || this.#holds(right));
    if (operator === 'join') return this.#text(left) + this.#text(right);
    if (operator.endsWith('~')) return Number(this.#matcher(right).test(this.#text(left)) === (operator === '~'));
    const [one, other] = [this.#value(left), this.#value(right)];
    if ('+-*/%^'.includes(operator)) return arithmetic(operator, numberOf(one), numberOf(other));
    const order =
      isNumeric(one) && isNumeric(other)
        ? numberOf(one) - numberOf(other)
        : compareBytes(this.#memory.text(one), this.#memory.text(other));
    return Number(operator === '!=' ? order !== 0 : operator.includes(order < 0 ? '<' : order > 0 ? '>' : '='));
  }

  #call(name: string, args: Expression[]): Value {
    const [first] = args;
    if (this.#program.functions.has(name)) return this.#callOwn(name, args);
    if (name === 'close') return this.#files.close(this.#text(first));
    if (name === 'srand' && first)
      this.#files.notice("awk's srand takes no seed here, so rand differs from run to run.");
    return callBuiltIn(name, args, this.#memory, {
      value: (arg) => this.#value(arg),
      locate: (place) => this.#locate(place),
      text: this.#text,
      number: this.#number,
      matcher: this.#matcher,
    });
  }

  #callOwn(name: string, args: Expression[]): Value {
    const memory = this.#memory;
    const { parameters = [], body } = this.#program.functions.get(name) ?? {};
    if (this.#depth >= MAX_CALL_DEPTH)
      throw new LimitReached(`awk's calls are nested deeper than ${MAX_CALL_DEPTH} levels`);
    const cellOf = (arg?: Expression): Cell => {
      const caller = arg?.kind === 'variable' && arg.name !== 'NF' ? memory.cell(arg.name) : undefined;
      return caller && caller.value === undefined ? { caller, table: caller.table } : { value: this.#value(arg) };
    };
    const outer = memory.locals;
    memory.locals = new Map(parameters.map((parameter, index) => [parameter, cellOf(args[index])]));
    this.#depth++;
    try {
      const flow = body && this.#execute(body);
      if (flow && flow !== 'return') throw new Leaving(flow);
      return flow && this.#returned;
    } finally {
      this.#depth--;
      memory.locals = outer;
    }
  }
}

const { atan2, cos, exp, log, random, sin, sqrt, trunc } = Math;
const MATHS: Record<string, (one: number, other: number) => number> = {
  atan2,
  cos,
  exp,
  int: trunc,
  log,
  rand: random,
  sin,
  sqrt,
};

/** The ways in which a function can take an argument. */
interface Evaluator {
  value(arg?: Expression): Value;
  text(arg?: Expression): string;
  number(arg?: Expression): number;
  matcher(arg?: Expression): Matcher;
  locate(place: Assignable): { get(): Value; set(value: Value): void };
}

/** awk's own functions. `srand` and `fflush` have nothing to do, and give 0. */
function callBuiltIn(name: string, args: Expression[], memory: Memory, evaluator: Evaluator): Value {
  const [first, second, third] = args;
  switch (name) {
    case 'length':
      return (
        (first?.kind === 'variable' ? memory.cell(first.name).table?.size : undefined) ??
        charactersOf(evaluator.text(first ?? RECORD)).length
      );
    case 'substr':
      return substring(evaluator.text(first), evaluator.number(second), third && evaluator.number(third));
    case 'index': {
      const text = evaluator.text(first);
      const at = text.indexOf(evaluator.text(second));
      return at < 0 ? 0 : charactersOf(text.slice(0, at)).length + 1;
    }
    case 'match': {
      const text = evaluator.text(first);
      const found = evaluator.matcher(second).find(text, 0);
      memory.set('RSTART', found ? charactersOf(text.slice(0, found.index)).length + 1 : 0);
      memory.set('RLENGTH', found ? charactersOf(found.captures[0]).length : -1);
      return memory.get('RSTART');
    }
    case 'split': {
      if (second?.kind !== 'variable') throw new Refusal('split needs an array.');
      const separator =
        third?.kind === 'pattern'
          ? evaluator.matcher(third)
          : memory.separatorOf(third ? evaluator.text(third) : memory.setting('FS'));
      const [fields, table] = [split(evaluator.text(first), separator), memory.table(second.name)];
      table.clear();
      for (const [index, input] of fields.entries()) table.set(String(index + 1), { input });
      return fields.length;
    }
    case 'sub':
    case 'gsub': {
      if (third && !isAssignable(third)) throw new Refusal(`${name} needs a variable or a field to change.`);
      const place = evaluator.locate(third ?? RECORD);
      const { text, count } = substitute(
        memory.text(place.get()),
        evaluator.matcher(first),
        evaluator.text(second),
        name === 'sub' ? 1 : Infinity,
      );
      if (count > 0) place.set(text);
      return count;
    }
    case 'sprintf':
      return format(
        evaluator.text(first),
        args.slice(1).map((arg) => evaluator.value(arg)),
      );
    case 'tolower':
      return evaluator.text(first).toLowerCase();
    case 'toupper':
      return evaluator.text(first).toUpperCase();
    default:
      return MATHS[name]?.(evaluator.number(first), evaluator.number(second)) ?? 0;
  }
}
