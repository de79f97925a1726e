'use strict';
const cluster = require('node:cluster');
const http = require('node:http');
const express = require('express');
const knex = require('knex');
const { Pool } = require('pg');
const qs = require('qs');
const { DataTypes, Sequelize } = require('sequelize');

const url = process.env.DATABASE_URL;
// With one connection, each statement waits for the last one's, and a callback runs in another's turn.
const pool = new Pool({ connectionString: url, max: 1 });
const builder = knex({ client: 'pg', connection: url });
const sequelize = new Sequelize(url, { logging: false, define: { timestamps: false, underscored: true } });
const Author = sequelize.define('author', { name: DataTypes.TEXT });
const Book = sequelize.define('book', { title: DataTypes.TEXT });
Book.belongsTo(Author);
const byId = 'SELECT name FROM authors WHERE id = $1';
const ids = (request) => Array.from({ length: request.query.n }, (_, i) => i + 1);
const app = express();

app.get('/header', (request, response) => response.send(request.get('Gaprof-Trace') ?? 'none'));

app.get('/cpu', (_, response) => response.json(1000 * (process.cpuUsage().user + process.cpuUsage().system)));

app.get('/loop', async (request, response) => {
  const names = [];
  for (const book of await Book.findAll({ where: Sequelize.literal("title <> 'hidden'"), order: ['id'], limit: Number(request.query.n) })) {
    names.push((await book.getAuthor()).name); // site: loop
  }
  response.json(names);
});

app.get('/pool', async (request, response) => {
  const results = await Promise.all(ids(request).map((id) => pool.query(byId, [id]))); // site: pool
  response.json(results.map((result) => result.rows[0].name));
});

app.get('/callbacks', (request, response) => {
  (function next([id, ...rest]) {
    if (!id) return response.end();
    pool.query(byId, [id], (_, result) => response.write(result.rows[0].name, () => next(rest))); // site: callbacks
  })(ids(request));
});

app.get('/knex', async (request, response) => {
  response.json(await Promise.all(ids(request).map((id) => builder('authors').where({ id })))); // site: knex
});

app.get('/call', (request, response) => {
  http.get(request.query.url, (reply) => reply.pipe(response)); // site: call
});

app.get('/lock', async (_, response) => {
  await pool.query('SELECT pg_advisory_xact_lock(1)'); // site: lock
  response.end();
});

function spin() {
  for (let i = 0; i < 150; i++) qs.parse('a[b][c]=1&'.repeat(500));
}

app.get('/spin', (_, response) => response.send(spin()));

// This query fails for its first reader, which is the hook.
app.get('/fault', async (_, response) => {
  const client = await pool.connect();
  let reads = 0;
  const query = {
    get text() {
      if (reads++ === 0) throw new Error('hidden');
      return 'SELECT 1 AS one';
    },
  };
  response.json((await client.query(query)).rows[0].one);
  client.release();
});

if (cluster.isPrimary && process.env.WORKERS) {
  for (let i = 0; i < process.env.WORKERS; i++) cluster.fork();
} else {
  app.listen(process.env.PORT, '127.0.0.1');
}
