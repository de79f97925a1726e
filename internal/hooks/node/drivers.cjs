// @ts-check
// Counts the statements of pg, mysql2 and better-sqlite3, and carries the app's stack through pools and ORMs.
'use strict';
const { guard } = require('./channel.cjs');
const { active, begin, keepContext, storage } = require('./request.cjs');
const { callers } = require('./stack.cjs');
const { wrap } = require('./wrap.cjs');

/** Makes a method's callbacks run in their caller's context. @param {any} owner @param {string} name */
function keepCallbacks(owner, name) {
  wrap(owner, name, (original) => function (...args) {
    return original.apply(this, args.map(keepContext));
  });
}

/**
 * Makes the statements that a method sends later count as sent from its caller.
 * @param {any} owner
 * @param {string} name
 * @param {(receiver: any) => string | undefined} [earlier] gives a stack that was taken before the call
 */
function carryStack(owner, name, earlier) {
  wrap(owner, name, (original) => function (...args) {
    const context = active();
    const kept = args.map(keepContext);
    if (!context) return original.apply(this, kept);
    const { request } = context;
    const stack = guard(request.id, () => earlier?.(this) ?? context.callers ?? callers());
    return storage.run({ request, callers: stack === '[]' ? undefined : stack }, () => original.apply(this, kept));
  });
}

/** A text with several statements has several results. @param {any} result */
const pgRows = (result) => [result].flat().reduce((sum, part) => sum + (part?.rowCount ?? part?.rows?.length ?? 0), 0);

/** @param {any} Client */
function pgClient(Client) {
  wrap(Client.prototype, 'query', (query) => function (...given) {
    const context = active();
    const args = given.map(keepContext);
    const [config, values] = args;
    if (!context || !config) return query.apply(this, args);
    const source = config.cursor ?? config;
    const stop = begin(context, () => ['postgres', source.text ?? config, Array.isArray(values) ? values : source.values]);
    /** @type {(callback: Function) => import('./wrap.cjs').Method} */
    const stopping = (callback) => function (...results) {
      stop(() => pgRows(results[1]));
      return callback.apply(this, results);
    };
    const last = args.findLastIndex((argument) => typeof argument === 'function');
    if (last > 0) {
      args[last] = stopping(args[last]);
    } else if (typeof config.submit === 'function') { // This is a cursor or a stream.
      wrap(config, 'handleReadyForQuery', stopping);
      wrap(config, 'handleError', stopping);
    } else if (typeof config.callback === 'function') {
      args[0] = Object.create(config, { callback: { value: stopping(keepContext(config.callback)), writable: true } });
    } else {
      return query.apply(this, args).then(
        (/** @type {unknown} */ result) => {
          stop(() => pgRows(result));
          return result;
        },
        (/** @type {unknown} */ error) => {
          stop();
          throw error;
        },
      );
    }
    return query.apply(this, args);
  });
}

/** @param {any} Pool */
function pgPool(Pool) {
  keepCallbacks(Pool.prototype, 'connect');
  carryStack(Pool.prototype, 'query');
}

/** Every statement of mysql2 is a command. @param {any} Connection */
function mysqlConnection(Connection) {
  if (!Object.hasOwn(Connection.prototype, 'addCommand')) return;
  wrap(Connection.prototype, 'addCommand', (add) => function (command) {
    const context = active();
    const isStatement = ['Query', 'Execute'].includes(command?.constructor?.name);
    if (isStatement) command.onResult = keepContext(command.onResult);
    if (!isStatement || !context) return add.call(this, command);
    const stop = begin(context, () => ['mysql', command.sql, command.parameters]);
    if (command.onResult) {
      wrap(command, 'onResult', (deliver) => function (...results) {
        stop(() => results[1]?.affectedRows ?? results[1]?.length);
        return deliver.apply(this, results);
      });
    } else {
      let rows = 0;
      command.on('result', () => rows++).once('end', () => stop(() => rows));
    }
    return add.call(this, command);
  });
}

/** @param {any} Pool */
function mysqlPool(Pool) {
  if (!Object.hasOwn(Pool.prototype, 'getConnection')) return;
  keepCallbacks(Pool.prototype, 'getConnection');
  carryStack(Pool.prototype, 'query');
  carryStack(Pool.prototype, 'execute');
}

/**
 * @param {any} owner
 * @param {string} name
 * @param {(receiver: any, args: any[]) => [string, unknown, unknown?]} describe
 * @param {(result: any) => number} rows
 */
function watchSynchronous(owner, name, describe, rows) {
  wrap(owner, name, (original) => function (...args) {
    const context = active();
    if (!context) return original.apply(this, args);
    const stop = begin(context, () => describe(this, args));
    try {
      const result = original.apply(this, args);
      stop(() => rows(result));
      return result;
    } finally {
      stop();
    }
  });
}

/** @param {any} statement @param {any[]} args @returns {[string, unknown, unknown]} */
function describeSqlite(statement, args) {
  const isNamed = args.length === 1 && args[0]?.constructor === Object;
  return ['sqlite', statement.source, isNamed ? args[0] : args.flat()];
}

/** @param {any} Statement the prototype, which is native and not exported */
function sqliteStatement(Statement) {
  watchSynchronous(Statement, 'all', describeSqlite, (rows) => rows.length);
  watchSynchronous(Statement, 'get', describeSqlite, (row) => Number(row !== undefined));
  watchSynchronous(Statement, 'run', describeSqlite, (outcome) => outcome.changes);
  wrap(Statement, 'iterate', (iterate) => function (...args) {
    const context = active();
    const iterator = iterate.apply(this, args);
    return context ? counted(iterator, begin(context, () => describeSqlite(this, args))) : iterator;
  });
}

/**
 * @param {Iterator<unknown>} iterator
 * @param {ReturnType<typeof begin>} stop
 * @returns {IterableIterator<unknown>}
 */
function counted(iterator, stop) {
  let rows = 0;
  /** @param {IteratorResult<unknown>} step */
  function count(step) {
    if (step.done) stop(() => rows);
    rows++;
    return step;
  }
  return {
    next: () => count(iterator.next()),
    return: () => count(iterator.return?.() ?? { done: true, value: undefined }),
    [Symbol.iterator]() {
      return this;
    },
  };
}

/** @param {any} Database */
function sqliteDatabase(Database) {
  let isWatched = false;
  watchSynchronous(Database.prototype, 'exec', (_, [text]) => ['sqlite', text], () => 0);
  wrap(Database.prototype, 'prepare', (prepare) => function (...args) {
    const statement = prepare.apply(this, args);
    if (!isWatched) guard(0, () => sqliteStatement(Object.getPrototypeOf(statement)));
    isWatched = true;
    return statement;
  });
}

/** A Knex query runs when something awaits it, with no frame of the app. So its stack is taken where it is built. @type {WeakMap<object, string>} */
const built = new WeakMap();

/** Knex calls this module's function for each new query. @param {any} _ @param {NodeJS.Module} module */
function knexBuilder(_, module) {
  wrap(module, 'exports', (original) => function (...args) {
    const context = active();
    const stack = context && guard(context.request.id, callers);
    if (stack && stack !== '[]') built.set(args[0], stack);
    return original.apply(this, args);
  });
}

/** @param {any} Client */
function knexClient(Client) {
  frameworks.add('knex');
  wrap(Client.prototype, 'runner', (runner) => function (builder) {
    const made = runner.call(this, builder);
    if (active()) carryStack(made, 'run', () => built.get(builder));
    return made;
  });
}

/** @param {any} Sequelize */
function sequelize(Sequelize) {
  frameworks.add('sequelize');
  carryStack(Sequelize.prototype, 'query');
}

/** The ORMs that have been loaded. @type {Set<string>} */
const frameworks = new Set();

/** The patch for each file below node_modules. @type {Map<string, (exports: any, module: NodeJS.Module) => void>} */
const patches = new Map(Object.entries({
  'pg/lib/client.js': pgClient,
  'pg-pool/index.js': pgPool,
  'mysql2/lib/connection.js': mysqlConnection,
  'mysql2/lib/base/connection.js': mysqlConnection,
  'mysql2/lib/pool.js': mysqlPool,
  'mysql2/lib/base/pool.js': mysqlPool,
  'better-sqlite3/lib/database.js': sqliteDatabase,
  'sequelize/lib/sequelize.js': sequelize,
  'knex/lib/client.js': knexClient,
  'knex/lib/util/save-async-stack.js': knexBuilder,
  'typeorm/index.js': () => frameworks.add('typeorm'),
}));

module.exports = { frameworks, patches };
