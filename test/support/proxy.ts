import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';

/** An HTTP proxy on loopback that reaches only loopback. `seen` lists what it was asked for, with the credentials. */
export async function startProxy() {
  const seen = [];
  const note = ({ method, url, headers }) => seen.push({ method, url, auth: headers['proxy-authorization'] });
  const server = createServer((asked, answer) => {
    note(asked);
    const { port, pathname, search } = new URL(asked.url);
    const target = { host: '127.0.0.1', port, path: pathname + search, method: asked.method, headers: asked.headers };
    asked.pipe(request(target, (response) => response.pipe(answer.writeHead(response.statusCode, response.headers))));
  });
  server.on('connect', (asked, client) => {
    note(asked);
    const target = connect(Number(asked.url.split(':')[1]), '127.0.0.1', () => {
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      client.pipe(target).pipe(client);
    });
    for (const socket of [client, target]) socket.on('error', () => client.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { seen, address: `127.0.0.1:${server.address().port}`, stop: () => server.close().closeAllConnections() };
}
