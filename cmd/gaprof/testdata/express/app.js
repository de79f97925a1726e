// An Express app with an N+1, under the OpenTelemetry SDK as its environment sets it up.
const { NodeSDK } = require('@opentelemetry/sdk-node');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { ExpressInstrumentation } = require('@opentelemetry/instrumentation-express');
const { PgInstrumentation } = require('@opentelemetry/instrumentation-pg');

new NodeSDK({
  autoDetectResources: false, // some detectors call cloud metadata addresses
  serviceName: 'shop',
  instrumentations: [new HttpInstrumentation(), new ExpressInstrumentation(), new PgInstrumentation()],
}).start();

const express = require('express');
const pool = new (require('pg').Pool)({ connectionString: process.env.DATABASE_URL });
const app = express();

app.get('/customers/:id/orders', async (request, response) => {
  const { rows } = await pool.query('SELECT id FROM generate_series(1, $1) id', [request.query.limit]);
  if (request.query.expand === 'items') {
    for (const order of rows) {
      order.items = (await pool.query(`SELECT count(*) FROM generate_series(1, 9) item WHERE item < ${order.id}`)).rows;
    }
  }
  response.json(rows);
});

app.get('/products', async (request, response) => {
  response.json((await pool.query('SELECT id FROM generate_series(1, $1) id', [request.query.limit])).rows);
});

const server = app.listen(0, '127.0.0.1', () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
