import { Refusal } from '../../../shared/errors.ts';
import type { Configuration } from '../../platform/config/configuration.ts';
import { savedKey } from '../../platform/config/keys.ts';
import { isExtraHeader, type ModelEntry } from '../../platform/config/model-entries.ts';
import { Mistake } from '../../platform/config/mistake.ts';
import { Variables } from '../../platform/config/variables.ts';
import { addressOf, HOSTED_PROVIDERS, hostedProviderAt, sameOrigin, sharedAddress } from './providers.ts';

/** The entry's own variable, else a variable that belongs to that host, else the key saved for that very address. */
export function keyFor({ environment, home }: Configuration, entry: ModelEntry, baseUrl: string): string | undefined {
  // Windows reads a variable's name in any letter case.
  const owner = boundVariables(environment).find(({ variable }) => variable === entry.api_key_env?.toUpperCase());
  if (owner && !sameOrigin(owner.address, baseUrl)) {
    throw new Refusal(
      `${entry.id} asks for ${owner.variable}, which is not the key of ${baseUrl} and was not sent. ` +
        `Name another variable in api_key_env, or set ${owner.addressVariable} to that address.`,
    );
  }
  const variable = keyVariableOf(environment, entry, baseUrl);
  if (variable !== undefined) {
    const key = environment[variable]?.trim();
    if (key) return checkedKey(key, variable);
    throw new Refusal(
      `${entry.id} takes its key from ${variable}, which is not set. Set it, and start Quarterdeck again.`,
    );
  }

  const key = savedKey(home, baseUrl);
  const provider = hostedProviderAt(baseUrl);
  if (key === undefined && provider) {
    throw new Refusal(
      `${entry.id} needs a key for ${provider.label}. Add the model with its key in the window, or set ${provider.keyVariable}.`,
    );
  }
  return key;
}

/** An outside agent signs in by itself, and gets a key only from the variable that its entry names. */
export function agentKeyFor(environment: NodeJS.ProcessEnv, { id, api_key_env }: ModelEntry): string | undefined {
  if (api_key_env === undefined) return undefined;
  const key = environment[api_key_env]?.trim();
  if (key) return checkedKey(key, api_key_env);
  throw new Refusal(`${id} takes its key from ${api_key_env}, which is not set. Set it, and start Quarterdeck again.`);
}

/** The variable that a model takes its key from, in place of a saved one. */
export function keyVariableOf(environment: NodeJS.ProcessEnv, entry: ModelEntry, baseUrl: string): string | undefined {
  const bound = boundVariables(environment).find(
    ({ variable, address }) => environment[variable]?.trim() && sameOrigin(address, baseUrl),
  );
  return entry.api_key_env ?? bound?.variable;
}

/** Each key is only ever sent to its own address. */
function boundVariables(environment: NodeJS.ProcessEnv) {
  return [
    { variable: 'LLM_API_KEY', addressVariable: 'LLM_BASE_URL', address: sharedAddress(environment) },
    ...HOSTED_PROVIDERS.map((provider) => ({
      variable: provider.keyVariable,
      addressVariable: provider.addressVariable,
      address: addressOf(provider, environment),
    })),
  ];
}

/** An HTTP library would refuse such a key too, but quote it in its error. */
export function checkedKey(key: string, subject: string): string {
  if (/^[!-~]+$/.test(key)) return key;
  throw new Refusal(`${subject} holds a space, a line break or another sign that no key has. Copy the key again.`);
}

/** A provider's variable of headers, if this is that provider's address, and over them the entry's own. Names are in lower case. */
export function headersFor(
  entry: Pick<ModelEntry, 'id' | 'headers'>,
  baseUrl: string,
  environment: NodeJS.ProcessEnv,
  variables = new Variables('', environment, []),
): Record<string, string> {
  const pairs = [...providerHeaders(baseUrl, environment), ...entryHeaders(entry, variables)];
  // An HTTP library would refuse such a value too, but quote it in its error.
  const broken = pairs.find(([, value]) => /[^\t -~]/.test(value.trim()));
  if (broken) {
    throw new Refusal(`The header ${broken[0]} of ${entry.id} holds a line break or an unusual sign. Copy it again.`);
  }
  return Object.fromEntries(
    pairs.flatMap(([name, value]) => (value.trim() ? [[name.toLowerCase(), value.trim()]] : [])),
  );
}

/** The providers' SDKs read one `Name: value` from each line, and pass over a line with no colon. */
function providerHeaders(baseUrl: string, environment: NodeJS.ProcessEnv): [string, string][] {
  return HOSTED_PROVIDERS.flatMap((provider) => {
    const variable = 'headersVariable' in provider ? provider.headersVariable : undefined;
    if (variable === undefined || !sameOrigin(addressOf(provider, environment), baseUrl)) return [];
    const lines = (environment[variable] ?? '').split('\n').filter((line) => line.includes(':'));
    return lines.map((line): [string, string] => {
      const name = line.slice(0, line.indexOf(':')).trim();
      if (isExtraHeader(name)) return [name, line.slice(line.indexOf(':') + 1)];
      throw new Refusal(`${variable} names a header that cannot be set. Write one "Name: value" on each line.`);
    });
  });
}

function entryHeaders({ id, headers = {} }: Pick<ModelEntry, 'id' | 'headers'>, variables: Variables) {
  try {
    return Object.entries(variables.expandValues(headers));
  } catch (error) {
    throw error instanceof Mistake ? new Refusal(`A header of ${id} ${error.message} ${error.suggestion}`) : error;
  }
}
