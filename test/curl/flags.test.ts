import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { hostSchema } from '../../src/main/platform/config/web-addresses.ts';
import { curlProgram, isListed } from '../../src/main/tools/integrations/curl/curl-program.ts';
import { startSite } from './site.ts';

/** curl without a shell, allowed to reach the test's own site and nothing else. `~` stands for that site. */
async function curlOnSite() {
  const site = await startSite();
  const program = curlProgram({ allowedHosts: [site.url], docsUrls: [] });
  const curl = async (line, signal = new AbortController().signal) => {
    const argv = (Array.isArray(line) ? line : line.split(' ')).map((word) => word.replace('~', site.url));
    const step = program.begin({ argv, stdin: '', cwd: '/workspace', isAllowed: () => false });
    return step.outside ? step.outside(signal) : step;
  };
  return { site, curl };
}

test.each([
  ['~/page', 0, 'crème\n'],
  ['-sSfL --compressed -X get --url ~/go?to=/page', 0, 'crème\n'],
  ['~/go?to=/page -w %{http_code}', 0, 'moved\n302'],
  ['~/missing', 0, 'no such page\n'],
  ['-f ~/missing -w %{http_code}', 22, '404'],
  ['--fail-with-body ~/missing', 22, 'no such page\n'],
  ['-i ~/page', 0, expect.stringMatching(/^HTTP 200\n[^]*content-type: text\/plain\n[^]*\n\ncrème\n$/)],
  ['-sI ~/endless', 0, expect.stringMatching(/^HTTP 200\n[^]*\n\n$/)],
  [
    '-Lw%{num_redirects}\\t%{size_download},%{content_type},%%,%{other},%{time_total},%{url_effective}\\n ~/go?to=/page',
    0,
    expect.stringMatching(/^crème\n1\t7,text\/plain,%,%\{other\},\d+\.\d{6},http:.*\/page\n$/),
  ],
  ['-m 0.05 ~/stall', 28, ''],
  ['~/drop -w %{http_code}', 6, '000'],
  ['-L --max-redirs 0 ~/go?to=/page', 47, ''],
  ['-L ~/go?to=file:///notes.txt', 3, ''],
  ['~/endless', 63, ''],
  ['~/zeros', 63, ''],
])('curl %s exits %i', async (line, exitCode, stdout) => {
  const { site, curl } = await curlOnSite();
  const stderr = exitCode === 0 ? '' : expect.stringContaining(`curl: (${exitCode}) `);
  expect(await curl(line)).toEqual({ exitCode, stdout, stderr });
  expect(site.requests.filter(({ method }) => method !== 'GET')).toEqual([]);
  await expect.poll(() => site.requests.every(({ closed }) => closed)).toBe(true);
});

test.each([
  ['-X POST ~/page', 2, 'Only GET'],
  ['-d a=1 ~/page', 2, 'POST'],
  ['-T notes.txt ~/page', 2, 'GET requests only'],
  ['-H X-HTTP-Method-Override:DELETE ~/page', 2, 'cannot be set'],
  ['-H nothing ~/page', 2, 'Name: value'],
  ['-H A:1\r\nB:2 ~/page', 2, 'invalid'],
  ['-m soon ~/page', 2, 'seconds'],
  ['-s', 2, 'one URL'],
  ['~/page ~/page', 2, 'too many'],
  ['http://', 3, 'not a valid URL'],
  ['file:///notes.txt', 3, 'not http or https'],
  ['http://me:secret@docs.test/', 3, 'password'],
  [`~/${'a'.repeat(20_000)}`, 3, 'characters long'],
])('a call that cannot be served sends nothing and says why (%#)', async (line, exitCode, cause) => {
  const { site, curl } = await curlOnSite();
  expect(await curl(line)).toEqual({ exitCode, stdout: '', stderr: expect.stringContaining(cause) });
  expect(site.requests).toEqual([]);
});

test('ten redirects are followed, and no more', async () => {
  const { site, curl } = await curlOnSite();
  expect(await curl('-L --max-redirs 50 ~/loop')).toMatchObject({ exitCode: 47 });
  expect(site.requests).toHaveLength(11);
});

test('headers and query data reach the server, with http as the default scheme, and -v traces them', async () => {
  const { site, curl } = await curlOnSite();
  const address = `${new URL(site.url).host}/page?a=1`;
  const { stderr } = await curl([
    '-vG',
    address,
    '-H',
    'X-Id: 7',
    '-A',
    'me',
    '-d',
    'b=2',
    '--data-urlencode',
    'q=é &',
  ]);
  expect(site.requests).toMatchObject([
    { url: '/page?a=1&b=2&q=%C3%A9%20%26', headers: { 'x-id': '7', 'user-agent': 'me' } },
  ]);
  expect(stderr).toMatch(/^> GET http:.*\n[^]*> x-id: 7\n< HTTP 200\n/);
});

test('cancelling closes the connection', async () => {
  const { site, curl } = await curlOnSite();
  const cancel = new AbortController();
  const fetching = curl('~/stall', cancel.signal);
  await expect.poll(() => site.requests).toHaveLength(1);
  cancel.abort(new Error('cancelled'));
  await expect(fetching).rejects.toThrow('cancelled');
  await expect.poll(() => site.requests[0].closed).toBe(true);
});

test.each([
  ['Docs.test', 'http://docs.test/a', true],
  ['docs.test', 'https://DOCS.test:443/a', true],
  ['docs.test', 'https://docs.test:8443/', false],
  ['https://docs.test/', 'http://docs.test/', false],
  ['docs.test', 'https://api.docs.test/', false],
  ['*.docs.test', 'https://a.b.docs.test/', true],
  ['*.docs.test', 'https://docs.test/', false],
  ['*.docs.test', 'https://a.docs.test:81/', false],
  ['http://*.docs.test', 'https://a.docs.test/', false],
  ['bücher.test', 'https://xn--bcher-kva.test/', true],
])('%s covers %s: %s', (host, url, covered) => {
  expect(isListed(new URL(url), hostSchema.parse(host))).toBe(covered);
});

test('an address that merely contains a listed host is not listed', async () => {
  const listed = ['docs.test', '*.docs.test'].flatMap((host) => hostSchema.parse(host));
  const property = fc.property(fc.stringMatching(/^[a-w]{1,8}$/), (word) => {
    const hosts = [`${word}docs.test`, `docs.test.${word}`, `${word}.test/.docs.test`, `docs.test@${word}.test`];
    expect(hosts.filter((host) => isListed(new URL(`https://${host}`), listed))).toEqual([]);
  });
  await fc.assert(property, { seed: 1 });
});
