// @ts-check
// The part of gaprof that runs inside the app. V8's profiler shows awaited time as idle, with no
// stack, so this notes who started each promise, timer or other operation, and when it ended.
// The file is one expression. Only the inspector's session holds its value: it sets no global.
(function install(/** @type {NodeJS.Require} */ require) {
  'use strict';
  const fs = /** @type {typeof import('fs')} */ (require('fs'));
  const path = /** @type {typeof import('path')} */ (require('path'));
  const inspector = /** @type {typeof import('inspector')} */ (require('inspector'));
  const { promiseHooks } = /** @type {typeof import('v8')} */ (require('v8'));
  const { createHook } = /** @type {typeof import('async_hooks')} */ (require('async_hooks'));
  const { performance } = /** @type {typeof import('perf_hooks')} */ (require('perf_hooks'));

  // A stack costs about 20 µs. After a burst, one in 400 µs keeps that to a twentieth of the app's time.
  const burst = 100, stackEvery = 400;
  // Shorter waits, in µs, fall between two samples.
  const leastWait = 200;
  const maxWaits = 20000, maxFrames = 32, maxSource = 4 << 20;
  // The hooks remove themselves after so many seconds without word from gaprof.
  const lease = 5;
  // These end before the event loop can be idle, or are promises, which have a hook of their own.
  const neverIdle = new Set(['PROMISE', 'TickObject', 'Microtask', 'Immediate']);

  /** @typedef {{start: number, end: number, sites: NodeJS.CallSite[]}} Wait */
  /** @type {Map<Promise<unknown> | number, Wait>} */
  const pending = new Map();
  /** @type {Wait[]} */
  let ended = [];
  let busyUntil = 0, silence = 0, isClosed = false;
  /** @type {(() => void) | undefined} */
  let unhook;

  // A stall between the two readings makes the difference too small, so the greatest of three is taken.
  const origin = Math.max(...[1, 2, 3].map(() => Number(process.hrtime.bigint() / 1000n) - 1000 * performance.now()));
  /** The time in µs, on the clock of process.hrtime. */
  const now = () => Math.round(origin + 1000 * performance.now());

  /** @param {Promise<unknown> | number} key */
  function begin(key) {
    const start = now();
    if (busyUntil - start > burst * stackEvery || pending.size + ended.length >= maxWaits) return;
    busyUntil = Math.max(busyUntil, start) + stackEvery;
    const { prepareStackTrace, stackTraceLimit } = Error;
    // Reflect.set does not throw where Error is frozen. An exception in a hook would end the app.
    try {
      if (!Reflect.set(Error, 'prepareStackTrace', callSites)) return;
      Reflect.set(Error, 'stackTraceLimit', maxFrames);
      const holder = { stack: [] };
      Error.captureStackTrace(holder, begin);
      if (Array.isArray(holder.stack)) pending.set(key, { start, end: 0, sites: holder.stack });
    } catch {
      // The app's own stack is nearly full. The wait goes unnamed.
    } finally {
      Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
      Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
    }
  }

  /** @type {(error: Error, sites: NodeJS.CallSite[]) => NodeJS.CallSite[]} */
  const callSites = (_, sites) => sites;

  /** @param {Promise<unknown> | number} key */
  function end(key) {
    const wait = pending.get(key);
    if (!wait) return;
    pending.delete(key);
    wait.end = now();
    if (wait.end - wait.start >= leastWait) ended.push(wait);
  }

  function hook() {
    const stopPromises = promiseHooks.createHook({ init: (promise, parent) => void (parent || begin(promise)), settled: end });
    const callbacks = createHook({ init: (id, type) => void (neverIdle.has(type) || begin(id)), before: end });
    const watch = setInterval(() => ++silence > lease && stop(), 1000).unref();
    callbacks.enable();
    return () => {
      stopPromises();
      callbacks.disable();
      clearInterval(watch);
    };
  }

  function stop() {
    unhook?.();
    unhook = undefined;
    pending.clear();
    ended = [];
  }

  /**
   * A frame as the profiler writes it: lines and columns count from 0, and code from eval goes by its sourceURL.
   * @param {NodeJS.CallSite} site
   */
  const frameOf = (site) => ({
    functionName: site.getFunctionName() ?? '',
    url: site.getFileName() || site.getScriptNameOrSourceURL() || '',
    lineNumber: (site.getEnclosingLineNumber() ?? 0) - 1,
    columnNumber: (site.getEnclosingColumnNumber() ?? 0) - 1,
  });

  return {
    now,

    /** Removes the hooks for good: a renewal may still be on its way. */
    close() {
      isClosed = true;
      stop();
    },

    /** Sets the hooks if they are not set, and renews their lease. */
    renew() {
      silence = 0;
      if (!isClosed) unhook ??= hook();
    },

    /** Hands over the waits so far. A timer that is still pending is a guard, which nobody awaits. */
    take() {
      const waits = ended.concat([...pending].filter(([key]) => typeof key !== 'number').map(([, wait]) => wait));
      pending.clear();
      ended = [];
      return { waits: waits.map(({ start, end, sites }) => ({ start, end, stack: sites.map(frameOf).reverse() })), now: now() };
    },

    /** Begins or ends a second profile. @param {'profile' | 'profileEnd'} action */
    bridge(action) {
      inspector.console[action]('gaprof');
    },

    /** The folder of the package that was started. */
    home() {
      let main;
      try {
        main = fs.realpathSync(process.mainModule?.filename ?? process.argv[1]);
      } catch {
        return process.cwd();
      }
      // A script that only loads one installed package starts that one.
      const loaded = process.mainModule?.children ?? [];
      const isLauncher = loaded.length === 1 && loaded[0].filename.includes('node_modules') && !/=>|\bfunction\b/.test(this.read(main));
      if (isLauncher) main = loaded[0].filename;
      for (let folder = path.dirname(main); folder !== path.dirname(folder); folder = path.dirname(folder)) {
        if (fs.existsSync(path.join(folder, 'package.json'))) return folder;
      }
      return path.dirname(main);
    },

    /** The text of one of the app's scripts, or '' if it is no file. @param {string} file */
    read(file) {
      try {
        return fs.statSync(file).size <= maxSource ? fs.readFileSync(file, 'utf8') : '';
      } catch {
        return '';
      }
    },
  };
})(require);
//# sourceURL=gaprof:hook
