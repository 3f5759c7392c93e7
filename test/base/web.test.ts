import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { webService } from '../../fixtures/web-service.ts';
import { listenOnLoopback } from '../../src/base/sockets.ts';
import { Web } from '../../src/base/web.ts';

vi.stubGlobal('BUILT_VERSION', '1');

const webWith = (seconds = 30) => new Web({ get: () => seconds });

async function serving(answer) {
  const service = await webService(answer);
  onTestFinished(service.close);
  return service;
}

test("requests go through the caller's proxy, except to loopback", async () => {
  const { url } = await serving(() => 'reached');
  const asked: string[] = [];
  const proxy = createServer().on('connect', async (request, socket) => {
    asked.push(request.url);
    const onward = connect(Number(new URL(url).port), '127.0.0.1');
    await once(onward, 'connect');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    socket
      .on('error', () => {})
      .pipe(onward.on('error', () => {}))
      .pipe(socket);
  });
  onTestFinished(() => void proxy.close());
  const env = { HTTP_PROXY: `127.0.0.1:${await listenOnLoopback(proxy, 0)}` };
  expect([await webWith().json('http://catalog.test/', { env }), await webWith().json(url, { env })]).toEqual([
    'reached',
    'reached',
  ]);
  expect(asked).toEqual(['catalog.test:80']);
});

test('a short Retry-After is waited out, and each failure names its cause but not the rest of the URL', async () => {
  const { url, requests, close } = await serving(({ pathname }, response) => {
    if (pathname === '/busy' && requests.length > 1) return 'served';
    if (pathname === '/busy' || pathname === '/later')
      response.writeHead(429, { 'retry-after': pathname === '/busy' ? '0' : '90' }).end();
    if (pathname === '/page') response.end('<html>');
    if (pathname === '/endless') response.write('x'.repeat(2000));
  });
  const get = (path, seconds?) => webWith(seconds).json(url + path, { env: {}, maxBytes: 1000 });
  expect(await get('/busy')).toBe('served');
  await expect(get('/later')).rejects.toThrow('429 Too Many Requests. It asks to be tried again in 90 s.');
  await expect(get('/page')).rejects.toThrow('other than JSON');
  await expect(get('/endless')).rejects.toThrow('more than 1000 bytes');
  await expect(get('/silent', 0.05)).rejects.toThrow('did not answer within 0.05 s');
  await close();
  await expect(get('/?key=hunter2')).rejects.toThrow(/^Cannot reach 127\.0\.0\.1:\d+: [^?]+$/);
});
