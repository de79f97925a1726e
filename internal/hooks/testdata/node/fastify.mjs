import Database from 'better-sqlite3';
import fastify from 'fastify';
import mysql from 'mysql2/promise';

const url = new URL(process.env.DATABASE_URL);
const sqlite = url.protocol === 'sqlite:' && new Database(url.pathname);
const pool = url.protocol === 'mysql:' && mysql.createPool({ uri: url.href, connectionLimit: 1 });
const byId = "SELECT name FROM authors WHERE id = ? AND name <> 'hidden'";
const ids = (request) => Array.from({ length: request.query.n }, (_, i) => i + 1);
const app = fastify();

app.get('/header', async (request) => request.headers['gaprof-trace'] ?? 'none');

app.get('/sqlite', async (request) => ids(request).map((id) => sqlite.prepare(byId).get(id))); // site: sqlite

app.get('/iterate', async (request) => ids(request).map((id) => [...sqlite.prepare(byId).iterate(id)])); // site: iterate

app.get('/query', async (request) => (await Promise.all(ids(request).map((id) => pool.query(byId, [id])))).map(([rows]) => rows)); // site: query

app.get('/execute', async (request) => {
  const names = [];
  for (const id of ids(request)) names.push((await pool.execute(byId, [id]))[0]); // site: execute
  return names;
});

app.get('/fetch', async (request) => (await fetch(request.query.url)).text()); // site: fetch

await app.listen({ port: process.env.PORT, host: '127.0.0.1' });
