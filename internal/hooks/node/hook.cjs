// @ts-check
// `gaprof exec` loads this file into every Node process through NODE_OPTIONS.
'use strict';

function install() {
  const { guard } = require('./channel.cjs');
  const { patches } = require('./drivers.cjs');
  const modules = '/node_modules/';
  guard(0, require('./http.cjs').install);
  // An ES module that imports one of these drivers has it loaded by this method too.
  require('./wrap.cjs').wrap(require('node:module').prototype, 'load', (load) => function (...args) {
    const result = load.apply(this, args);
    const file = String(args[0]);
    const patch = patches.get(file.slice(file.lastIndexOf(modules) + modules.length));
    if (patch) guard(0, () => patch(this.exports, this));
    return result;
  });
}

if (process.env.GAPROF_HOOK_SOCKET) {
  if (parseInt(process.versions.node, 10) >= 18) install();
  else console.error(`gaprof agent: not started: the hook needs Node 18 or later, and this is ${process.version}`);
}
