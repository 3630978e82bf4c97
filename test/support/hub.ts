// A strict stand-in for the Hugging Face Hub on loopback, with its large-file store on a second origin.
// Like the Hub it picks Xet when the client offers that; `xet = false` makes it pick Git LFS, as mirrors do.

import { createHash } from 'node:crypto';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { setTimeout } from 'node:timers/promises';
import { chunksOfXorb, filesOfShard } from './xet.js';

export const TOKEN = 'hf_onlyForTheStandIn';
const XET_TOKEN = 'xet_onlyForTheStore';
const LICENSES = ['cc0-1.0', 'cc-by-4.0', 'mit'];
const PART_BYTES = 9000;
const sha = (kind, ...parts) => parts.reduce((hash, part) => hash.update(part), createHash(kind)).digest('hex');

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function demand(condition, status, message) {
  if (!condition) throw new Refusal(status, message);
}

export class StandInHub {
  /** Name to { private, branches: Map of branch to Map of path to { bytes, lfs } }. */
  repos = new Map();
  objects = new Map();
  parts = new Map();
  xorbs = new Map();
  xet = true;
  /** How fast the store takes an upload. */
  bytesPerSecond = Infinity;
  requests = [];
  commits = [];
  /** Each { on, status, message, headers } or { on, drop } or { on, hangAfter } is used up by the first request that matches. */
  faults = [];
  servers = [];

  /** `tls` is a key and a certificate. */
  async start(tls) {
    const listen = (route) =>
      new Promise((resolve) => {
        const server = (tls ? createSecureServer : createServer)(
          { ...tls },
          (request, response) => void this.answer(route, request, response),
        );
        server.requestTimeout = 0;
        this.servers.push(
          server.listen(0, '127.0.0.1', () =>
            resolve(`${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`),
          ),
        );
      });
    this.url = await listen(this.api);
    this.storeUrl = await listen(this.store);
    return this;
  }

  stop() {
    for (const server of this.servers) server.close().closeAllConnections();
  }

  async answer(route, request, response) {
    const call = {
      line: `${request.method} ${request.url}`,
      headers: request.headers,
      at: Date.now(),
      isStore: route === this.store,
    };
    this.requests.push(call);
    const at = this.faults.findIndex(({ on }) => on.test(call.line));
    const fault = at < 0 ? {} : this.faults.splice(at, 1)[0];
    try {
      if (fault.drop) return void request.socket.destroy();
      const chunks = [];
      for await (const chunk of request) {
        chunks.push(chunk);
        if (call.isStore && this.bytesPerSecond < Infinity)
          await setTimeout((1000 * chunk.length) / this.bytesPerSecond);
      }
      const body = Buffer.concat(chunks);
      demand(!fault.status, fault.status, fault.message ?? 'scripted fault');
      const { json = {}, headers } = route.call(this, call, body) ?? {};
      if (!fault.hangAfter)
        response.writeHead(200, { 'Content-Type': 'application/json', ...headers }).end(JSON.stringify(json));
    } catch (error) {
      response
        .writeHead(error.status ?? 400, { 'Content-Type': 'application/json', ...fault.headers })
        .end(JSON.stringify({ error: error.message, errors: [{ message: error.message }] }));
    }
  }

  xetStore({ line, headers }, body) {
    demand(headers.authorization === `Bearer ${XET_TOKEN}`, 401, 'Xet takes only its own token');
    demand(!line.startsWith('GET /v1/chunks/'), 404, 'no such chunk');
    demand(Number(headers['content-length']) === body.length, 411, 'no length');
    const xorb = /^POST \/v1\/xorbs\/default\/(\w{64})$/.exec(line)?.[1];
    if (xorb) return void this.xorbs.set(xorb, chunksOfXorb(body));
    demand(line === 'POST /v1/shards', 404, 'No such route');
    for (const { oid, bytes } of filesOfShard(body, this.xorbs)) this.keep(oid, bytes);
  }

  keep(oid, bytes) {
    demand(sha('sha256', bytes) === oid, 400, 'the content does not match its oid');
    this.objects.set(oid, bytes);
  }

  store({ line, headers }, body) {
    if (line.includes(' /v1/')) return this.xetStore({ line, headers }, body);
    demand(Number(headers['content-length']) === body.length, 411, 'no length');
    demand(!headers.authorization, 400, 'a signed URL takes no Authorization');
    const [, method, oid, part] = /^(\w+) \/(\w+)(?:\/(\d+))?$/.exec(line);
    if (part) {
      this.parts.set(sha('md5', body), body);
      return { headers: { ETag: sha('md5', body) } };
    }
    const bytes =
      method === 'PUT' ? body : Buffer.concat(JSON.parse(body).parts.map(({ etag }) => this.parts.get(etag)));
    this.keep(oid, bytes);
  }

  validate(card) {
    const license = /^license: "?([^"\s]*)/m.exec(card)?.[1];
    demand(!license || LICENSES.includes(license), 400, `"license" must be one of [${LICENSES.join(', ')}]`);
  }

  api({ line, headers }, body) {
    demand(headers.authorization === `Bearer ${TOKEN}`, 401, `Invalid credentials: ${headers.authorization}`);
    if (line === 'POST /api/repos/create') return this.create(JSON.parse(body));
    if (line === 'POST /api/validate-yaml') return this.validate(JSON.parse(body).content);
    const [, name, action, revision, query] =
      /^\w+ (?:\/api)?\/datasets\/([\w-]+\/[\w-]+)(?:\.git\/info\/lfs\/objects)?\/([\w-]+)\/?([^?]*)\??(.*)/.exec(line);
    const branches = this.repos.get(name)?.branches;
    demand(branches, 404, 'Repository not found');
    const branch = decodeURIComponent(revision);
    if (action === 'batch') return this.batch(name, JSON.parse(body));
    if (action === 'xet-write-token')
      return { json: { casUrl: this.storeUrl, accessToken: XET_TOKEN, exp: Date.now() / 1000 + 900 } };
    if (action === 'branch') return void branches.set(branch, new Map(branches.get('main')));
    demand(branches.has(branch), 404, 'Revision not found');
    if (action === 'tree')
      return this.tree(branches.get(branch), line, Number(new URLSearchParams(query).get('cursor')));
    if (action === 'commit') return this.commit(branches, branch, headers, body);
    demand(action === 'preupload', 404, 'No such route');
    return {
      json: {
        files: JSON.parse(body).files.map(({ path }) => ({
          path,
          uploadMode: /\.(parquet|bin)$/.test(path) ? 'lfs' : 'regular',
        })),
      },
    };
  }

  create({ organization, name, type, visibility }) {
    demand(type === 'dataset', 400, 'only datasets');
    demand(!this.repos.has(`${organization}/${name}`), 409, 'You already created this dataset repo');
    const files = new Map([['.gitattributes', { bytes: Buffer.from('*.parquet filter=lfs') }]]);
    this.repos.set(`${organization}/${name}`, {
      private: visibility === 'private',
      branches: new Map([['main', files]]),
    });
    return { json: { url: `${this.url}/datasets/${organization}/${name}` } };
  }

  batch(name, { transfers, objects }) {
    const isXet = this.xet && transfers.includes('xet');
    const upload = { href: `${this.url}/api/datasets/${name}/xet-write-token/main` };
    const offer = (object) => (isXet ? { ...object, actions: { upload } } : this.offer(object));
    const offers = objects.map((object) => (this.objects.has(object.oid) ? object : offer(object)));
    return { json: { transfer: isXet ? 'xet' : 'basic', objects: offers } };
  }

  offer({ oid, size }) {
    const href = `${this.storeUrl}/${oid}`;
    const parts = Array.from({ length: Math.ceil(size / PART_BYTES) }, (_, part) => [
      String(part + 1).padStart(5, '0'),
      `${href}/${part + 1}`,
    ]);
    return {
      oid,
      size,
      actions: {
        upload: {
          href,
          ...(size > PART_BYTES && { header: { chunk_size: String(PART_BYTES), ...Object.fromEntries(parts) } }),
        },
      },
    };
  }

  tree(files, line, cursor) {
    const entries = [...files].map(([path, { bytes, lfs }]) => ({
      type: 'file',
      path,
      size: bytes.length,
      oid: lfs ? sha('sha1', 'pointer') : sha('sha1', `blob ${bytes.length}\0`, bytes),
      ...(lfs && { lfs: { oid: lfs, size: bytes.length } }),
    }));
    const next = `<${this.url}${line.split(/[ ?]/)[1]}?recursive=true&cursor=${cursor + 25}>; rel="next"`;
    return { json: entries.slice(cursor, cursor + 25), headers: cursor + 25 < entries.length ? { Link: next } : {} };
  }

  commit(branches, branch, headers, body) {
    const [header, ...operations] = String(body)
      .split('\n')
      .map((line) => JSON.parse(line));
    demand(
      headers['content-type'] === 'application/x-ndjson' && header.key === 'header' && header.value.summary,
      400,
      'bad header',
    );
    demand(operations.length > 0 && operations.length <= 100, 413, 'too many files');
    const files = new Map(branches.get(branch));
    for (const { key, value } of operations) {
      if (key === 'deletedFile') demand(files.delete(value.path), 404, 'no such file');
      else if (key === 'file') files.set(value.path, { bytes: Buffer.from(value.content, 'base64') });
      else {
        demand(this.objects.get(value.oid)?.length === value.size, 422, 'LFS pointer to a missing object');
        files.set(value.path, { bytes: this.objects.get(value.oid), lfs: value.oid });
      }
    }
    this.validate(String(files.get('README.md')?.bytes));
    branches.set(branch, files);
    this.commits.push({ files, paths: operations.map(({ value }) => value.path) });
    return { json: { commitOid: sha('sha1', body), commitUrl: this.url } };
  }
}
