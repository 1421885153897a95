import { Refusal } from '../../../shared/errors.ts';

/** A proxy would take these for its own machine, so a local model would be out of reach and its prompts would leave. */
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]', '0.0.0.0'];

export const PROXY_VARIABLE = /^(?:https?|no)_proxy$/i;
const CERTIFICATE_VARIABLE = /^(?:NODE_EXTRA_CA_CERTS|SSL_CERT_(?:FILE|DIR))$/;

let opened: { proxies: string; dispatcher: Promise<object> } | undefined;

/** `fetch`, with the environment's proxy and the system's certificates. Every request goes through it, in any thread. */
export async function fetchOutward(url: string | URL, init?: RequestInit): Promise<Response> {
  const { protocol, hostname } = new URL(url);
  // Neither applies to a local server without TLS, and loading them takes a fifth of a second.
  if (protocol === 'http:' && THIS_MACHINE.includes(hostname)) return fetch(url, init);
  // The desktop app may learn of a proxy from the login shell after its first request.
  const proxies = ['HTTPS_PROXY', 'HTTP_PROXY', 'NO_PROXY'].map(variable).join('\n');
  if (opened?.proxies !== proxies) opened = { proxies, dispatcher: openDispatcher() };
  const route: object = { dispatcher: await opened.dispatcher };
  return fetch(url, { ...init, ...route });
}

/** What another program needs to get out the same way. A proxy's password is left for its entry to ask for. */
export function networkVariables(environment: NodeJS.ProcessEnv): Record<string, string> {
  const needed = Object.entries(environment).filter((pair): pair is [string, string] => {
    const [name, value] = pair;
    return !!value && (CERTIFICATE_VARIABLE.test(name) || (PROXY_VARIABLE.test(name) && !value.includes('@')));
  });
  return Object.fromEntries(needed);
}

/** This only helps to explain a failure, since NO_PROXY may still have exempted the address. */
export function mayUseProxy(url: string): boolean {
  return !THIS_MACHINE.includes(new URL(url).hostname) && Boolean(variable('HTTPS_PROXY') || variable('HTTP_PROXY'));
}

/** Node's own switch for this needs Node 24, and each worker thread would have to throw it again. */
async function openDispatcher(): Promise<object> {
  const [{ EnvHttpProxyAgent }, tls] = await Promise.all([import('undici'), import('node:tls')]);
  const ca = [...tls.getCACertificates('default'), ...tls.getCACertificates('system')];
  const trust = { secureContext: tls.createSecureContext({ ca }) };
  const exempt = variable('NO_PROXY');
  return new EnvHttpProxyAgent({
    httpProxy: proxyIn('HTTP_PROXY'),
    httpsProxy: proxyIn('HTTPS_PROXY'),
    noProxy: exempt === '*' ? exempt : [exempt, ...THIS_MACHINE].join(),
    // Most proxies open a tunnel only to port 443, so plain HTTP is handed to them as it is.
    proxyTunnel: false,
    connect: trust,
    requestTls: trust,
    proxyTls: trust,
  });
}

/** As in curl, the name in lower case wins. */
function variable(name: string): string {
  return process.env[name.toLowerCase()]?.trim() || process.env[name]?.trim() || '';
}

function proxyIn(name: string): string {
  const text = variable(name);
  const address = text === '' || text.includes('://') ? text : `http://${text}`;
  if (address === '' || /^(https?|socks5?):$/.test(URL.parse(address)?.protocol ?? '')) return address;
  // The value is not quoted back, as it may hold a password.
  throw new Refusal(
    `${name} is not the address of a proxy. Write it as http://host:port, and start Quarterdeck again.`,
  );
}
