import { admiral, handIn, isAdmiral, itemOf, items, roundOf } from '../support/team.ts';
import { workflowFiles } from '../support/workflow-files.ts';

// Every edit appends and every answer quotes what its agent saw, so a step that is lost or done twice shows in the end.

export const ANSWER = 'Teal';

export const FILES = {
  'colours.txt': 'Grey\n',
  'old.txt': 'Unused\n',
  // The first sleep would be the orphan. The second gives a kill the time to arrive.
  'build.sh': 'sleep 600 >/dev/null 2>&1 &\nsleep 0.2; echo built >> "$1.txt"; wc -l < "$1.txt"\n',
  'check.sh': 'sleep 0.2; grep built i0.txt i1.txt\n',
  ...workflowFiles('paint', [
    { id: 'scan', profile: 'coder' },
    { id: 'work', profile: 'coder', over: 'each(scan.items)', title: 'Work {{item.id}}', brief: 'ITEM {{item.id}}' },
    { id: 'check', type: 'checks', commands: ['sh check.sh'] },
    { id: 'wrap' },
  ]),
};

const SCRIPTS = {
  scan: () => [
    "rm old.txt; ask-user 'Which colour?' >> colours.txt; echo Black >> colours.txt",
    ...handIn(items(2)).scripts,
  ],
  work: (item, isReal) => [
    `tail -n 2 colours.txt >> ${item}.txt; fleet-mail send --type done --body 'Began ${item}' >/dev/null ${isReal ? '&' : ''}
     chat create --name helper-${item} 'HELP ITEM ${item}' >/dev/null; ${isReal ? 'wait;' : ''} export KEPT=${item}; echo begun >> /tmp/log`,
    `fleet-mail wait --timeout 3600 | grep -o 'Helped.*'; chat wait helper-${item}; echo "$KEPT" >> /tmp/log; unset KEPT`,
    `host sh build.sh ${item}`,
    `fleet-mail send --type done --body 'Ended ${item}' >/dev/null; cat /tmp/log ${item}.txt`,
  ],
  help: (item) => [
    `echo help >> help-${item}.txt; fleet-mail send --type done --body 'Helped ${item}' >/dev/null; cat help-${item}.txt`,
  ],
  wrap: () => ['grep . *.txt'],
};

const isCutOff = ({ text }) => text.includes('its outcome is unknown');

/** Depends only on the conversation, so a call that is made again gets the same reply. */
export function respond(request, isReal) {
  const { messages } = request;
  if (isAdmiral(request)) {
    const news = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
    return admiral({ last: { text: news.map(({ text }) => text).join('\n') } });
  }
  const results = messages.filter(({ role }) => role === 'tool');
  const known = results.filter((result) => !isCutOff(result));
  const item = itemOf(request);
  const script = SCRIPTS[roundOf(request) ?? 'help'](item, isReal)[known.length];
  if (script === undefined) return known.map(({ text }) => text).join('\n');
  // As the message asks, it looks before it tries again.
  return { scripts: [results.length > 0 && isCutOff(results.at(-1)) ? `grep built ${item}.txt || ${script}` : script] };
}

const INTERRUPTED = 'Interrupted.';
const FENCED = /<(quarterdeck-\w{8})(?:-([\w-]+))?>\n([^]*?)\n<\/\1(?:-\2)?>/g;
const ROLES = { 'you-ran': 'assistant', 'you-said': 'assistant', output: 'tool' };

/** Numbers the scripts of a reply, so that `asStored` knows one that is told again. */
export function numbered(reply, { messages }) {
  const number = messages.filter(({ role }) => role === 'tool').length;
  return { ...reply, scripts: reply.scripts?.map((script) => `${script}\n# Script ${number}`) };
}

/**
 * What an outside agent knows, as the messages that a model would get. After a kill it is told again what it may have
 * missed, in fences within a prompt. Whatever is told again replaces its first telling, and all that followed.
 */
export function asStored(request) {
  const messages = [];
  const goBackTo = (index) => index >= 0 && messages.splice(index);
  function add(role, words) {
    const text = words.replace(/^\[(?:Quarterdeck (?:has restarted|took over)|That ends the record).*/gm, '').trim();
    const number = /\n# Script (\d+)$/.exec(text)?.[1];
    const scripts = messages.flatMap((message, index) => (message.role === 'tool' ? index - 1 : []));
    if (role === 'assistant' && number) goBackTo(scripts[number] ?? -1);
    if (role === 'user' && text) goBackTo(messages.findIndex((one) => one.role === role && text.startsWith(one.text)));
    if (role === 'tool' && text === INTERRUPTED) messages.pop();
    else if (role !== 'user' || text) messages.push({ role, text });
  }
  for (const { role, text } of request.messages) {
    let end = 0;
    for (const { 0: whole, 2: fence, 3: inner, index } of text.matchAll(FENCED)) {
      add(end === 0 ? role : 'user', text.slice(end, index));
      add(ROLES[fence] ?? 'user', inner);
      end = index + whole.length;
    }
    add(end === 0 ? role : 'user', text.slice(end));
  }
  // An agent that takes no system prompt gets it as the start of its first prompt.
  return { system: request.system || messages[0].text, messages };
}
