// An app with one bottleneck of each kind that the inspector must name.
const http = require('http');

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function countPairs(n) {
  let pairs = 0;
  Array.from({ length: n }).forEach((_, i) => {
    for (let j = 0; j < 40 * n; j++) pairs += (i * j) % 7;
  });
  return pairs;
}

async function askPartner(ms) {
  await sleep(ms);
}

function retryLater(ms, done) {
  setTimeout(done, ms);
}

async function renderAfterLoading(n) {
  await sleep(2);
  let sum = 0;
  for (let i = 0; i < 40 * n * n; i++) sum += i % 7;
  return sum;
}

// A bundler's development build loads each module in this way.
const retryBundled = eval('(function retryBundled(ms, done) { setTimeout(done, ms) })\n//# sourceURL=src/bundled.js');

async function churn(n) {
  for (let i = 0; i < n; i++) await (async () => i)();
}

const routes = new Map();
const get = (path, handler) => routes.set(path, handler);

get('/pairs', (n, send) => send(countPairs(n)));
get('/partner', async (n, send) => {
  await askPartner(n);
  send();
});
get('/retry', (n, send) => retryLater(n, send));
get('/bundled', (n, send) => retryBundled(n, send));
get('/render', async (n, send) => send(await renderAfterLoading(n)));
get('/churn', async (n, send) => send(await churn(n)));
get('/exit', () => process.exit());
// Node marks promises only while an async hook is set.
get('/hooked', (n, send) => send(Object.getOwnPropertySymbols(Promise.resolve()).length > 0));

const server = http.createServer((request, response) => {
  const url = new URL(request.url, 'http://localhost');
  const handler = routes.get(url.pathname) ?? ((n, send) => send());
  handler(Number(url.searchParams.get('n')), (value) => response.end(JSON.stringify({ value })));
});
server.listen(0, '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${server.address().port} http://${new URL(require('inspector').url()).host}`);
});
