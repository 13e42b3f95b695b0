const { otherSite } = require('./server.js');

/** @import { Scope, Server } from './server.js' */

/** This would run, or at least load something, if it were ever taken for markup. */
const hostile = '<img src=x onerror=alert(1)>';

/** Gives a server one of each of the common problems. @param {Scope} scope @param {Server} server */
async function makeTrouble(scope, server) {
  const broken = await otherSite(scope, (_, response) => response.writeHead(503).end());
  const reading = (/** @type {string} */ sensor) => `${JSON.stringify({ at: new Date().toISOString(), sensor, value: 1 })}\n`;
  server.write('north.jsonl', `${reading('n')}{"at": "${hostile}"}\n{"at": "${'long '.repeat(2000)}\n`);
  server.write('north.jsonl', Buffer.from('\xff\x00 is no JSON\n', 'latin1'));
  server.write('south.jsonl', reading('s'));
  const writing = setInterval(() => server.isRunning && server.write('north.jsonl', reading('n')), 100);
  scope.after(() => clearInterval(writing));
  await server.sql(`
    CREATE STREAM readings (at TIMESTAMPTZ, sensor TEXT, value INT, WATERMARK FOR at AS at)
      WITH (connector = 'file', path = '*.jsonl', follow = true, idle_timeout = '3 seconds');
    CREATE VIEW per_second AS SELECT window_end, sum(value) FROM TUMBLE(readings, at, INTERVAL '1 second') GROUP BY window_end;

    CREATE STREAM orders (at TIMESTAMPTZ, total INT, items INT, WATERMARK FOR at AS at) WITH (on_error = 'fail');
    CREATE VIEW per_hour AS SELECT window_end, count(*) FROM TUMBLE(orders, at, INTERVAL '1 hour') GROUP BY window_end;
    CREATE VIEW unit_price AS SELECT total / items AS price FROM orders;
    CREATE VIEW "${hostile}" AS SELECT max(price) AS "${hostile}" FROM unit_price;
    INSERT INTO orders VALUES (now(), 10, 0);

    CREATE STREAM events (who TEXT, n BIGINT) WITH (connector = 'generator', rate = 5000, who.values = '${hostile}, b, c', skew = 2);
    CREATE VIEW by_who WITH (pipeline = 'hot') AS SELECT who, count(*) AS events FROM events GROUP BY who;
    CREATE SINK hook FROM events WITH (connector = 'webhook', url = '${broken}', outbox_size = '1MiB', pipeline = 'export');`);
}

module.exports = { hostile, makeTrouble };
