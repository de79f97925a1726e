// @ts-check
// One of gaprof's requests, and the context that follows it through promises and callbacks. The requests of other users have none.
'use strict';
const { AsyncLocalStorage } = require('node:async_hooks');
const { emit, guard, write } = require('./channel.cjs');
const { callers } = require('./stack.cjs');

// Before Node 24, a storage in use slows every promise of the process. So it is switched off when
// gaprof's requests have ended for so many ms, or after the longer time if one of them never ends.
const idleAfter = 1000, abandonAfter = 600_000;

/**
 * callers is the stack at the entry of an ORM or a pool, whose own frames hide the app's by the time that the statement is sent.
 * @typedef {{request: Request, callers?: string}} Context
 * @type {AsyncLocalStorage<Context | undefined>}
 */
const storage = new AsyncLocalStorage();
let lastId = 0, running = 0;
/** @type {NodeJS.Timeout | undefined} */
let idleTimer;
/** @type {NodeJS.Timeout | undefined} */
let abandonTimer;

const cpuTime = () => {
  const { user, system } = process.cpuUsage();
  return (user + system) * 1000;
};

class Request {
  /** @param {string} tag */
  constructor(tag) {
    this.id = ++lastId;
    this.wantsValues = tag.endsWith(';examples');
    this.isRunning = true;
    emit({ event: 'begin', request: this.id, tag });
    running++;
    abandonTimer = abandonTimer?.refresh() ?? setTimeout(switchOff, abandonAfter).unref();
    this.cpu = cpuTime();
  }

  finish() {
    if (!this.isRunning) return;
    this.isRunning = false;
    running = Math.max(0, running - 1);
    emit({ event: 'end', request: this.id, cpu: cpuTime() - this.cpu });
    idleTimer = idleTimer?.refresh() ?? setTimeout(() => running || switchOff(), idleAfter).unref();
  }
}

function switchOff() {
  running = 0;
  storage.disable();
}

/** Returns the context, while its request is running. */
function active() {
  const context = running ? storage.getStore() : undefined;
  return context?.request.isRunning ? context : undefined;
}

/**
 * Makes a callback run in the present context, or in none. A pool or a connection would otherwise run it in that of another request.
 * @template T
 * @param {T} callback
 * @returns {T}
 */
function keepContext(callback) {
  if (!running || typeof callback !== 'function') return callback;
  const context = active();
  /** @this {unknown} @param {unknown[]} args */
  function kept(...args) {
    const call = () => Reflect.apply(/** @type {Function} */ (callback), this, args);
    return running ? storage.run(context, call) : call();
  }
  return /** @type {T} */ (kept);
}

/** @param {string} _ @param {unknown} value */
const plain = (_, value) => (typeof value === 'bigint' ? String(value) : value);

/**
 * Announces a statement or an outgoing call, and returns the function that ends it.
 * @param {Context} context
 * @param {() => [kind: string, text: unknown, values?: unknown]} describe
 * @returns {(rows?: () => number | null | undefined) => void}
 */
function begin({ request, callers: carried }, describe) {
  const head = `"request":${request.id},"operation":${++lastId}`;
  guard(request.id, () => {
    const [kind, text, values] = describe();
    const example = request.wantsValues && values ? `,"values":${JSON.stringify(values, plain) ?? null}` : '';
    write(`{"event":"start",${head},"kind":"${kind}","text":${JSON.stringify(String(text))},"callers":${carried ?? callers()}${example}}\n`);
  });
  const started = process.hrtime.bigint();
  let isOpen = true;
  return (rows) => {
    if (!isOpen) return;
    isOpen = false;
    const time = process.hrtime.bigint() - started;
    guard(request.id, () => write(`{"event":"stop",${head},"time":${time},"rows":${Math.trunc(Number(rows?.())) || 0}}\n`));
  };
}

module.exports = { Request, active, begin, keepContext, storage };
