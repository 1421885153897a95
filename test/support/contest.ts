import { handIn, isAdmiral } from './team.ts';

/** Three models on one scripted server, each ten times the price of the last. */
export const THREE_MODELS = {
  AGENT_MODELS: JSON.stringify(
    ['small', 'medium', 'large'].map((id, index) => ({
      id,
      api_type: 'openai-chat-completions',
      max_tokens: 1000,
      prices: { input: 0.3 * 10 ** index, output: 1.5 * 10 ** index },
    })),
  ),
};

/** The ids of the attempts that a leader was told of, in order. */
export const attemptIds = ({ messages }) => [...messages[0].text.matchAll(/^### (\S+):/gm)].map(([, id]) => id);

export const SLUG_PROJECT = {
  'package.json': '{ "type": "module", "scripts": { "test": "node check.js" } }\n',
  'slug.js': 'export function slug(title) {\n  return title.toLowerCase();\n}\n',
  'check.js':
    "import assert from 'node:assert';\nimport { slug } from './slug.js';\n\nassert.equal(slug('Tide  Tables'), 'tide-tables');\n",
};

const body = (expression) => `printf '%s\\n' 'export function slug(title) {' "  return ${expression};" '}' > slug.js`;

const SLUG_ATTEMPTS = {
  small: [body("title.toLowerCase().replace(' ', '-')"), 'Replaced the space with a dash.'],
  medium: [body("title.toLowerCase().split(/ +/).join('-')"), 'Split the title at its spaces, and joined the words.'],
  large: [
    `${body("title.trim().toLowerCase().replaceAll(/\\\\W+/g, '-')")}\necho 'Slugs hold only words and dashes.' > NOTES.md`,
    'Every run of other characters becomes one dash, and a note says so.',
  ],
};

/** Plays `compete` on the slug project. Each model makes its own attempt, and the judge picks the second. */
export const competeTeam = (manager) => (request) => {
  const { messages, model, last } = request;
  const brief = messages[0].text;
  if (isAdmiral(request)) return manager(request);
  if (brief.includes('You are preparing'))
    return handIn({ checks: ['node check.js'], criteria: ['Spaces become a dash.'] });
  if (brief.includes('You are judging'))
    return handIn({
      pick: attemptIds(request)[1],
      reason: 'It passes, with the smallest change. The first misses runs of spaces.',
    });
  const [script, report] = SLUG_ATTEMPTS[model];
  return last.role === 'user' ? { scripts: [script] } : report;
};
