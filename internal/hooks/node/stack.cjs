// @ts-check
// Finds the app's frames in the current stack, also where the app is an installed package.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const { fileURLToPath } = require('node:url');

// An ORM has up to a dozen frames of its own above the app's.
const stackDepth = 48;
const modules = '/node_modules/';

/** @type {string[] | undefined} */
let folders;
/** The file of each script that is the app's, as JSON, and '' for the others. @type {Map<string, string>} */
const files = new Map();

/** Returns the folder of the package that was started, and then those that the user has named. */
function ownFolders() {
  return (folders ??= [home(), ...(process.env.GAPROF_AGENT_APP ?? '').split(',').filter(Boolean).map((folder) => path.resolve(folder))]);
}

function home() {
  const started = require.main?.filename ?? process.argv[1];
  if (!started || !fs.existsSync(started)) return process.cwd();
  let main = fs.realpathSync(started);
  // A script that only loads one installed package starts that one.
  const loaded = require.main?.children ?? [];
  const isLauncher = loaded.length === 1 && loaded[0].filename.includes(modules) && !/=>|\bfunction\b/.test(fs.readFileSync(main, 'utf8'));
  if (isLauncher) main = loaded[0].filename;
  for (let folder = path.dirname(main); folder !== path.dirname(folder); folder = path.dirname(folder)) {
    if (fs.existsSync(path.join(folder, 'package.json'))) return folder;
  }
  return path.dirname(main);
}

/** Returns the name of a file's package, or its scope. @param {string} file */
const scope = (file) => file.slice(file.lastIndexOf(modules) + modules.length).split('/')[0];

/** gaprof applies the same rule to the profiler's frames. @param {string} file */
function isOwn(file) {
  if (!path.isAbsolute(file) || file.startsWith(__dirname)) return false;
  const [started] = ownFolders();
  const isWithin = (/** @type {string} */ folder) => file.startsWith(folder + '/') && !file.includes(modules, folder.length);
  const isFamily = started.includes(modules) && scope(file) === '@' + scope(started).replace(/^@/, '');
  return !file.includes(modules) || ownFolders().some(isWithin) || isFamily;
}

/** @param {string} script */
function fileOf(script) {
  let file = files.get(script);
  if (file === undefined) {
    const name = script.startsWith('file:') ? fileURLToPath(script) : script;
    file = isOwn(name) ? JSON.stringify(name) : '';
    files.set(script, file);
  }
  return file;
}

/** @type {(error: Error, sites: NodeJS.CallSite[]) => NodeJS.CallSite[]} */
const callSites = (_, sites) => sites;

/** Returns the app's frames as JSON, innermost first. They include the functions that await this one. */
function callers() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  /** @type {{stack?: NodeJS.CallSite[]}} */
  const holder = {};
  let sites;
  // Reflect.set does not throw where Error is frozen.
  try {
    Reflect.set(Error, 'prepareStackTrace', callSites);
    Reflect.set(Error, 'stackTraceLimit', stackDepth);
    Error.captureStackTrace(holder, callers);
    sites = holder.stack;
  } finally {
    Reflect.set(Error, 'prepareStackTrace', prepareStackTrace);
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
  const frames = [];
  for (const site of Array.isArray(sites) ? sites : []) {
    const file = fileOf(site.getFileName() ?? '');
    if (!file) continue;
    const start = `"first":${site.getEnclosingLineNumber()},"column":${site.getEnclosingColumnNumber()}`;
    frames.push(`{"file":${file},"line":${site.getLineNumber()},"function":${JSON.stringify(site.getFunctionName() ?? '')},${start}}`);
  }
  return `[${frames.join()}]`;
}

module.exports = { callers, ownFolders };
