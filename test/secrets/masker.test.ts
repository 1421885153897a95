import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { Masker } from '../../src/main/core/secrets/masker.ts';
import { putBack } from '../../src/main/core/secrets/write-back.ts';
import { LiveOutputs } from '../../src/main/sessions/live-output.ts';
import { githubToken, maskerOf, privateKey, randomText, starred } from './keys.ts';

const VALUE = randomText('value');
const AWKWARD = `p@ss "wörd"/${randomText('awkward', 6)}&+`;
const PEM = privateKey();
const base64 = (text) => Buffer.from(text).toString('base64');

describe('the values of a secret-looking file', () => {
  const password = 'tr0ub4dor&3';
  it.each([
    ['.env', `\ufeffexport DB_PASSWORD="${password}" # ours\r\n`],
    ['.env', `# OLD_PASSWORD=${password}\n`],
    ['.env', Buffer.from(`\ufeffPASSWORD=${password}\r\n`, 'utf16le')],
    ['.env', `DATABASE_URL=postgres://app:${encodeURIComponent(password)}@db:5432/app`],
    ['secrets.json', JSON.stringify({ db: { clientSecret: password } })],
    ['secrets.json', `{ "apiKeys": ["${password}"], // unfinished`],
    ['secrets.yml', `db:\n  password: >-\n    ${password}\n`],
    ['secret.yaml', `kind: Secret\ndata:\n  password: ${base64(password)}\n`],
    ['secrets.toml', `[db]\npassword = '''\n${password}'''\n`],
    ['.pypirc', `[pypi]\npassword: ${password}\n`],
    ['.npmrc', `//example.com/:_auth=${base64(`me:${password}`)}\n`],
    ['.netrc', `machine example.com login me password ${password}\n`],
    ['.pgpass', `db:5432:app:me:${password}\n`],
    ['.git-credentials', `https://me@example.com:${password}@example.com\n`],
    ['prod.tfvars', `db_password = "${password}"\n`],
    ['secrets.xml', `<string name="api_key">${password}</string>`],
    ['master.key', `${password}\n`],
  ])('are found in %s (%#)', (path, content) => {
    const masker = maskerOf({ [path]: content });
    expect(starred(masker.mask(`login with ${password}.`))).toBe('login with *.');
    expect(masker.mask(content.toString())).not.toContain(password);
  });

  it('leave out what is harmless, whatever it is called', () => {
    const file =
      `DEBUG=true PORT=3000 HOST=localhost NODE_ENV=development MODEL=claude-sonnet-4-5-20250929 REGION=eu-central-1
      API=https://api.example.com/v1/accounts TOKEN_URL=https://example.com/oauth2/token KEY_FILE=./certs/server.key
      BUCKET=my-app-uploads-2024 MAIL=someone@example.com SECRET=changeme API_KEY=your-key-here DB_PASSWORD=postgres
      TOKEN=\${OTHER} AUTH=false CLASS=HttpServletRequest2 DB=postgres://postgres:postgres@localhost/app JWT_TOKEN_TTL=86400000
      GIT_SHA=3f12ef1a9c3f12ef1a9c3f12ef1a9c3f12ef1a9c`.replaceAll(/\s+/g, '\n');
    const json = '{\n  "promptForPass": false,\n  "type": "service_account"\n}';
    expect(maskerOf({ '.env': file, 'secrets.json': json }).mask(file + json)).toBe(file + json);
  });

  it('count under any name if they look random, in an address too', () => {
    const file = `A=${VALUE}\nHOOK=https://example.com/hooks/${randomText('hook')}\nDSN=https://${randomText('dsn')}@example.com/1`;
    expect(starred(maskerOf({ '.env': file }).mask(file))).toBe(
      'A=*\nHOOK=https://example.com/hooks/*\nDSN=https://*@example.com/1',
    );
  });

  it('count only beside their name if they are ordinary words', () => {
    const masker = maskerOf({ '.env': 'DB_PASSWORD=sunshine\nURL=mysql://shop:garden@db/shop' });
    expect(
      starred(masker.mask('src/sunshine.ts DB_PASSWORD=sunshine {"DB_PASSWORD": "sunshine"} garden //shop:garden@db')),
    ).toBe('src/sunshine.ts DB_PASSWORD=* {"DB_PASSWORD": "*"} garden //shop:*@db');
  });
});

describe('a value', () => {
  const masker = maskerOf({ '.env': `TOKEN=${VALUE}\nPASSWORD='${AWKWARD}'` });

  it('is masked when it is escaped, encoded, coloured or cut short', () => {
    const forms = [
      JSON.stringify(AWKWARD).slice(1, -1),
      JSON.stringify(AWKWARD).slice(1, -1).replace('ö', '\\u00f6'),
      encodeURIComponent(AWKWARD),
      new URLSearchParams({ a: AWKWARD }).toString().slice(2),
      base64(AWKWARD),
      Buffer.from(VALUE).toString('hex'),
      `${VALUE.slice(0, 3)}\u001b[31m${VALUE.slice(3)}\u001b[0m`,
      VALUE.slice(0, 18),
    ];
    expect(forms.map((form) => starred(masker.mask(`<${form}>`)))).toEqual(forms.map(() => '<*>'));
  });

  it('cannot be decoded from base64 at any offset, however that is wrapped', () => {
    for (const secret of [VALUE, githubToken('wrapped')]) {
      for (let offset = 0; offset < 60; offset++) {
        const encoded = base64(`${' '.repeat(offset)}${secret}\nand so on`).replaceAll(/.{76}/g, '$&\n');
        const left = starred(masker.mask(encoded)).split(/[*\n]/);
        const decoded = left.flatMap((part) =>
          [0, 1, 2, 3].map((skip) => Buffer.from(part.slice(skip), 'base64').toString()),
        );
        const pieces = secret.match(/.{4}/g);
        expect(pieces.filter((piece) => decoded.join('\n').includes(piece))).toEqual([]);
      }
    }
  });

  it('has a mask that depends on the key', () => {
    const under = (key) => new Masker(() => Buffer.from(key), [{ text: VALUE }]).mask(VALUE);
    expect(new Set([under('one'), under('one'), under('other')]).size).toBe(2);
  });

  it('never shows in any text, and comes back exactly when that text is written', async () => {
    const secrets = [VALUE, AWKWARD, ` ${githubToken('any')} `, PEM];
    const texts = fc.array(fc.oneof(fc.string({ unit: 'grapheme' }), fc.constantFrom('\r\n', ...secrets)));
    const property = fc.property(texts, (parts) => {
      const text = parts.join('');
      const masked = masker.mask(text);
      expect(secrets.filter((secret) => masked.includes(secret.trim()))).toEqual([]);
      expect(masker.mask(masked)).toBe(masked);
      expect(putBack(masker, Buffer.from(text), Buffer.from(masked))?.toString()).toBe(text);
    });
    await fc.assert(property, { seed: 1, numRuns: 200 });
  });

  it('never shows in live output, wherever the chunks or the kept tail are cut', () => {
    vi.useFakeTimers();
    const shown = [];
    const live = new LiveOutputs(({ text }) => shown.push(starred(text))).open('session', null, masker);
    const print = (text) => {
      live.append(text);
      vi.runAllTimers();
    };
    for (const character of `> ${VALUE}\n> ${AWKWARD}\n> ${githubToken('live')}\n`) print(character);
    expect(shown.at(-1)).toBe('> *\n> *\n> *\n');
    expect(shown.filter((text) => !/^(?:>? ?\*?\n?)*(?:g|gh|ghp_?\w{0,3})?$/.test(text))).toEqual([]);

    print(`${VALUE}\n`.repeat(2000));
    for (let count = 0; count < 30; count++) print('\n');
    expect(shown.slice(-30).join('')).not.toContain(VALUE.slice(-6));
  });
});

describe('a key of a known format', () => {
  const masker = maskerOf();

  it.each([
    ['AKIA', randomText(1, 16, 'ABCDEFGHIJKLMNOPQRSTUVWXYZ234567')],
    ['AIza', randomText(2, 35)],
    ['sk-ant-', `api03-${randomText(3, 93)}AA`],
    ['sk-proj-', randomText(4, 156)],
    ['github_pat_', randomText(5, 82)],
    ['xoxb-', `1234567890-1234567890-${randomText(6)}`],
    ['sk_live_', randomText(7)],
    ['npm_', randomText(8, 36)],
  ])('is masked whole: %s', (prefix, rest) => {
    const key = prefix + rest;
    expect(starred(masker.mask(`"${key}" a\\n${key} k%3D${key} // secretlint-disable`))).toBe(
      '"*" a\\n* k%3D* // secretlint-disable',
    );
  });

  it('is masked without the words that introduce it', () => {
    expect(starred(masker.mask(`aws_secret_access_key = ${randomText(9, 40)}; redis://app:whalesong@db/1`))).toBe(
      'aws_secret_access_key = *; redis://app:*@db/1',
    );
  });

  it('is masked line by line if it is a private key, also in a diff, a string or in part', () => {
    const lines = PEM.trimEnd().split('\n');
    const views = [
      PEM,
      JSON.stringify({ key: PEM }),
      lines.map((line) => `+${line}\r\n`).join(''),
      lines.map((line, index) => `src/key.py:${index + 1}:${line}\n`).join(''),
      lines.slice(0, 4).join('\n'),
      lines.slice(-4).join('\n'),
    ];
    for (const view of views) {
      const masked = masker.mask(view);
      expect(lines.slice(1, -1).filter((line) => line.length > 8 && masked.includes(line.slice(-8)))).toEqual([]);
      expect(masked.split('\n')).toHaveLength(view.split('\n').length);
    }
  });

  it('is not seen in ordinary text', () => {
    const text = `task-${randomText(1, 40)} sha512-${base64(randomText(2, 64))} http://user:password@localhost \`https://u:\${token1}@host\`
      ghp_${'x'.repeat(36)} if (pem.startsWith('${PEM.split('\n')[0]}')) return parseAbstractSingletonProxyFactoryBeanDefinition(pem);`;
    expect(masker.mask(text)).toBe(text);
  });

  it('is found after a word of megabytes', () => {
    expect(starred(masker.mask(`${'sk-ant-a'.repeat(5e5)} ${'a'.repeat(8e6)} ${githubToken(1)}`)).slice(-3)).toBe(
      'a *',
    );
  });

  it('is looked for in such a word by a process that has stopped optimising its patterns', () => {
    const module = new URL('../../src/main/core/secrets/masker.ts', import.meta.url);
    const script = `import { Masker } from '${module.href}'; console.log(new Masker(() => Buffer.of(1)).mask('a'.repeat(8e6)).length)`;
    expect(execFileSync(process.execPath, ['--no-regexp-optimization', '--eval', script]).toString()).toBe('8000000\n');
  });
});
