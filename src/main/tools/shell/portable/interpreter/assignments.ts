import { Refusal } from '../../../../../shared/errors.ts';
import { compareBytes } from '../../lossless-text.ts';
import { Unsupported } from './endings.ts';
import { quote } from './escapes.ts';
import { expandPlain, expandValue, expandWords, readReference } from './expansion.ts';
import type { Shell } from './shell.ts';
import type { Assignment } from './tree.ts';
import { NAME } from './variables.ts';

/** An assignment whose words are expanded. */
export interface Setting {
  name: string;
  appends: boolean;
  subscript?: string;
  value: string;
  elements?: { key?: string; value: string }[];
}

export async function expandAssignment(shell: Shell, assignment: Assignment): Promise<Setting> {
  const { name, appends } = assignment;
  const subscript = assignment.subscript && (await expandPlain(shell, assignment.subscript));
  if (!assignment.elements) return { name, appends, subscript, value: await expandValue(shell, assignment.value) };
  const elements: Setting['elements'] = [];
  for (const element of assignment.elements) {
    if ('key' in element)
      elements.push({ key: await expandPlain(shell, element.key), value: await expandValue(shell, element.value) });
    else for (const value of await expandWords(shell, [element])) elements.push({ value });
  }
  return { name, appends, value: '', elements };
}

export function assign(shell: Shell, { name, appends, subscript, value, elements }: Setting): void {
  const { variables } = shell;
  if (name === 'RANDOM' || name === 'GLOBIGNORE' || (name === 'CDPATH' && value))
    throw new Unsupported(`setting ${name}`, 'Do without it.');
  if (name === 'SECONDS') shell.machine.startedAt = Date.now();
  if (name === 'OPTIND') shell.optionOffset = 1;
  if (!elements) {
    variables.set(name, value, subscript === undefined ? undefined : variables.keyOf(name, subscript), appends);
    if (shell.options.has('allexport')) variables.changeFlags(name, 'x');
    return;
  }
  if (!appends || !variables.find(name)) variables.setArray(name, []);
  let next = variables.find(name)?.end ?? 0;
  for (const element of elements) {
    if (element.key === undefined && variables.isAssociative(name))
      throw new Unsupported(`an element of ${name} with no key`, 'Write [key]=value.');
    const key = element.key === undefined ? String(next) : variables.keyOf(name, element.key);
    variables.set(name, element.value, key);
    next = Number(key) + 1;
  }
}

/** Sets the variable that `read` or `printf -v` names. */
export async function assignTo(shell: Shell, reference: string, value: string): Promise<void> {
  const { name, key } = await readReference(shell, reference);
  if (key === undefined) assign(shell, { name, appends: false, value });
  else shell.variables.set(name, value, key);
}

/** `declare`, `typeset`, `local`, `export` and `readonly`. */
export async function declare(shell: Shell, builtin: string, args: (string | Setting)[]): Promise<number> {
  const { variables } = shell;
  let [added, removed] = [{ export: 'x', readonly: 'r' }[builtin] ?? '', ''];
  const operands = [...args];
  for (let arg; typeof (arg = operands[0]) === 'string' && /^[-+]./.test(arg); operands.shift()) {
    if (!/^(?:--|.[aAfFgilnprux]+)$/.test(arg))
      throw new Unsupported(`${builtin} ${arg}`, 'Use -a -A -f -g -i -l -n -p -r -u or -x.');
    if (arg.startsWith('+')) removed += arg.slice(1);
    else added += arg.replaceAll('-', '');
  }
  if (builtin === 'export' && added.includes('n')) [added, removed] = ['', 'x'];
  const names = operands.map((operand) => (typeof operand === 'string' ? operand : operand.name));
  if (/f/i.test(added)) return showFunctions(shell, names, added);
  if (added.includes('p') || names.length === 0) return showVariables(shell, names, added.replace('p', ''));
  if (builtin === 'local' && !variables.isInFunction) throw new Refusal('can only be used in a function');

  for (const operand of operands) {
    const setting = typeof operand === 'string' ? settingOf(operand, /a/i.test(added)) : operand;
    const name = setting?.name ?? (typeof operand === 'string' ? operand : '');
    if (!NAME.test(name)) throw new Refusal(`\`${name}': not a valid identifier`);
    if (added.includes('g') && variables.isLocal(name))
      throw new Unsupported(`declare -g of the local ${name}`, 'Rename one of the two.');
    if (!/^(?:export|readonly)$/.test(builtin) && !added.includes('g')) variables.makeLocal(name);
    variables.changeFlags(name, added.replaceAll(/[gr]/g, ''), removed);
    if (setting && added.includes('n')) variables.refer(name, setting.value);
    else if (setting) assign(shell, setting);
    if (added.includes('r')) variables.changeFlags(name, 'r');
  }
  return 0;
}

/** Reads an argument that became `name=value` only when it was expanded. */
function settingOf(text: string, isArray: boolean): Setting | undefined {
  const [, name, subscript, plus, value = ''] = /^([A-Za-z_]\w*)(?:\[(.*?)\])?(\+?)=(.*)$/s.exec(text) ?? [];
  if (isArray && value.startsWith('(')) throw new Unsupported('an array in quotes', 'Write name=(…) without them.');
  return name === undefined ? undefined : { name, subscript, appends: plus === '+', value };
}

async function showFunctions(shell: Shell, names: string[], flags: string): Promise<number> {
  let status = 0;
  for (const name of names.length > 0 ? names : [...shell.functions.keys()].sort(compareBytes)) {
    const found = shell.functions.get(name);
    if (!found) status = 1;
    else if (flags.includes('x')) shell.functions.set(name, { ...found, isExported: true });
    else if (flags.includes('F')) await shell.print(`${names.length > 0 ? '' : 'declare -f '}${name}\n`);
    else {
      shell.machine.notice('declare -f prints a function as it was written, and not in the layout of bash.');
      await shell.print(`${found.source}\n`);
    }
  }
  return status;
}

async function showVariables(shell: Shell, names: string[], wanted: string): Promise<number> {
  const { variables } = shell;
  if (names.length === 0 && wanted !== 'x')
    throw new Unsupported('listing all variables', 'Use env, or declare -p NAME.');
  let status = 0;
  for (const name of names.length > 0 ? names : Object.keys(variables.exported()).sort(compareBytes)) {
    const variable = variables.own(name);
    if (!variable) {
      status = await shell.fail(`declare: ${name}: not found`);
      continue;
    }
    const { flags, elements } = variable;
    const shown = (key: string) => quote(elements.get(key) ?? '', '"');
    const pairs = () =>
      variables.keysOf(name).map((key) => `[${/^[\w./:=%+,-]+$/.test(key) ? key : quote(key, '"')}]=${shown(key)}`);
    const end = flags.includes('A') && elements.size > 0 ? ' )' : ')';
    const value = /a/i.test(flags) ? `=(${pairs().join(' ')}${end}` : elements.size > 0 ? `=${shown('0')}` : '';
    const letters = Array.from('aAinrxlu').filter((flag) => flags.includes(flag));
    await shell.print(`declare -${letters.join('') || '-'} ${name}${value}\n`);
  }
  return status;
}
