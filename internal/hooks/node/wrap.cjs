// @ts-check
'use strict';

/** @typedef {(this: any, ...args: any[]) => any} Method */

/**
 * Replaces a method, if there is one. The new one keeps the old one's properties, such as its form for promisify.
 * @param {any} owner
 * @param {string} name
 * @param {(original: Method) => Method} make
 */
function wrap(owner, name, make) {
  const original = owner?.[name];
  if (typeof original !== 'function') return;
  const { prototype: _, arguments: __, caller: ___, ...properties } = Object.getOwnPropertyDescriptors(original);
  owner[name] = Object.defineProperties(make(original), properties);
}

module.exports = { wrap };
