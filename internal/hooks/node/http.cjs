// @ts-check
// Begins and ends requests in Node's HTTP servers, and counts outgoing calls.
'use strict';
const http = require('node:http');
const https = require('node:https');
const { emit, guard } = require('./channel.cjs');
const { frameworks } = require('./drivers.cjs');
const { Request, active, begin, keepContext, storage } = require('./request.cjs');
const { ownFolders } = require('./stack.cjs');
const { wrap } = require('./wrap.cjs');

const header = 'gaprof-trace';
let frameworksTold = -1;

/** An app may load its ORM after it has begun to listen. */
function describeApp() {
  if (frameworksTold !== frameworks.size) emit({ event: 'app', own: ownFolders(), frameworks: [...frameworks] });
  frameworksTold = frameworks.size;
}

/**
 * The header is removed, so that the app neither sees it nor passes it on.
 * @param {http.IncomingMessage} message
 * @param {http.ServerResponse} response
 */
function open(message, response) {
  describeApp();
  const request = new Request(String(message.headers[header]));
  delete message.headers[header];
  const raw = message.rawHeaders;
  message.rawHeaders = raw.filter((_, i) => raw[i - (i % 2)].toLowerCase() !== header);
  // Node builds this one on demand from as many raw headers as there were.
  Object.defineProperty(message, 'headersDistinct', { configurable: true, writable: true, value: distinct(message.rawHeaders) });
  response.once('close', () => {
    if (response.headersSent) return request.finish();
    // The client has given up, but the handler is still at work.
    wrap(response, 'end', (end) => function (...args) {
      request.finish();
      return end.apply(this, args);
    });
  });
  return request;
}

/** @param {string[]} raw */
function distinct(raw) {
  /** @type {Record<string, string[]>} */
  const headers = Object.create(null);
  for (let i = 0; i < raw.length; i += 2) (headers[raw[i].toLowerCase()] ??= []).push(raw[i + 1]);
  return headers;
}

/** @param {typeof http.Server | typeof https.Server} Server */
function watchServer(Server) {
  const parent = Object.getPrototypeOf(Server.prototype);
  /** @this {unknown} @param {string | symbol} event @param {http.IncomingMessage} message @param {http.ServerResponse} response */
  function emitWatched(event, message, response) {
    if (event !== 'request' || message?.headers?.[header] === undefined) return parent.emit.apply(this, arguments);
    const request = guard(0, () => open(message, response));
    if (!request) return parent.emit.apply(this, arguments);
    return storage.run({ request }, () => {
      // The events of a body come from the socket, which knows nothing of the request.
      message.emit = keepContext(message.emit);
      response.emit = keepContext(response.emit);
      return parent.emit.apply(this, arguments);
    });
  }
  Object.defineProperty(Server.prototype, 'emit', { configurable: true, writable: true, value: emitWatched });
  wrap(Server.prototype, 'listen', (listen) => function (...args) {
    guard(0, () => {
      describeApp();
      emit({ event: 'serving' });
    });
    return listen.apply(this, args);
  });
}

/** A call lasts until its response has been read. @param {typeof http | typeof https} client */
function watchClient(client) {
  for (const name of ['request', 'get']) {
    wrap(client, name, (send) => function (...args) {
      const context = active();
      /** @type {http.ClientRequest} */
      const call = send.apply(this, args);
      if (context) {
        const stop = begin(context, () => ['http', `${call.method} //${call.getHeader('host') ?? call.host}${call.path.split('?')[0]}`]);
        call.once('close', () => stop());
      }
      return call;
    });
  }
}

/** A call lasts until the headers of its response. */
function watchFetch() {
  wrap(globalThis, 'fetch', (fetch) => function (...args) {
    const context = active();
    const [resource, options] = args;
    if (!context) return fetch.apply(this, args);
    const method = String(options?.method ?? resource?.method ?? 'GET').toUpperCase();
    const stop = begin(context, () => ['http', `${method} ${String(resource?.url ?? resource).split('?')[0]}`]);
    return fetch.apply(this, args).finally(() => stop());
  });
}

function install() {
  watchServer(http.Server);
  watchServer(https.Server);
  watchClient(http);
  watchClient(https);
  watchFetch();
}

module.exports = { install };
