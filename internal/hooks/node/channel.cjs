// @ts-check
// Sends events to `gaprof exec`, one line of JSON each. The file events.go there describes them.
'use strict';
const net = require('node:net');
const path = require('node:path');

const address = process.env.GAPROF_HOOK_SOCKET ?? '';
const key = process.env.GAPROF_HOOK_KEY ?? '';
// When so many bytes wait for gaprof to read them, the hook gives up rather than fill the app's memory.
const maxWaiting = 64 << 20;

/** @type {net.Socket | undefined} */
let events;

/**
 * Opens a connection that never keeps the app alive, and never fails it.
 * @param {'hello' | 'inspector'} event
 */
function connect(event) {
  const socket = net.connect(address).unref();
  socket.on('error', () => socket.destroy());
  socket.write(JSON.stringify({ event, key, runtime: 'node', pid: process.pid }) + '\n');
  return socket;
}

/** Sends a line. Node writes it at once if there is room, even when the event loop is blocked afterwards. @param {string} line */
function write(line) {
  // A plus sign asks for the inspector, and anything else only acknowledges the connection.
  events ??= connect('hello').on('data', (data) => data.includes('+') && guard(0, lendInspector));
  if (events.writableLength > maxWaiting) events.destroy();
  if (!events.destroyed) events.write(line);
}

/** @param {object} event */
const emit = (event) => write(JSON.stringify(event) + '\n');

/** Passes the inspector's protocol over a second connection, for as long as that lasts. So the app opens no debugging port. */
function lendInspector() {
  const session = new (require('node:inspector').Session)();
  session.connect();
  const socket = connect('inspector').on('close', () => session.disconnect());
  const lines = require('node:readline').createInterface({ input: socket });
  lines.on('error', () => socket.destroy());
  lines.on('line', (line) =>
    guard(0, () => {
      const { id, method, params } = JSON.parse(line);
      session.post(method, params, (error, result) => socket.write(JSON.stringify({ id, result, error: error && { message: error.message } }) + '\n'));
    }),
  );
}

/**
 * Runs a part of the hook. If it fails, the app goes on, and the request's evidence is withdrawn.
 * The error's message is left out, since it may hold the app's data.
 * @template T
 * @param {number} request
 * @param {() => T} work
 * @returns {T | undefined}
 */
function guard(request, work) {
  try {
    return work();
  } catch (error) {
    const { name, stack } = error instanceof Error ? error : new Error();
    const place = String(stack).split(__dirname + path.sep)[1]?.match(/^[\w.]+:\d+/)?.[0];
    emit({ event: 'fault', request, text: `${name} at ${place}` });
    return undefined;
  }
}

module.exports = { emit, guard, write };
