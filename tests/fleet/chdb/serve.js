#!/usr/bin/env node
// serve.js FOLDER ADDRESS: as much of ClickHouse's HTTP interface as regprof uses, in front of chdb, which is the
// current engine as a library. It stands in for scripts/run-clickhouse. Its cluster "fleet" has one shard, itself.

const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const zlib = require('node:zlib');
const { Session } = require('chdb');

const [folder, address] = process.argv.slice(2);
// The engine reads this file from the current folder.
process.chdir(folder);
fs.writeFileSync(
  'config.xml',
  `<clickhouse><tcp_port>19000</tcp_port><remote_servers><fleet><shard>
     <replica><host>127.0.0.1</host><port>19000</port></replica>
   </shard></fleet></remote_servers></clickhouse>`,
);
const session = new Session(path.join(folder, 'data'));

async function run(url, headers, body) {
  const parameters = new URL(url, 'http://server').searchParams;
  const insert = parameters.get('query');
  if (insert === null) {
    const [, query, format] = /^(.*?)(?: FORMAT (\w+))?$/s.exec(body.toString());
    return (await session.queryAsync(query, { format: format ?? 'TabSeparated' })).bytes();
  }
  const rows = path.join(folder, 'rows');
  fs.writeFileSync(rows, headers['content-encoding'] === 'gzip' ? zlib.gunzipSync(body) : body);
  const settings = `SETTINGS insert_distributed_sync = ${parameters.get('insert_distributed_sync')}`;
  session.query(insert.replace(' FORMAT ', ` FROM INFILE '${rows}' ${settings} FORMAT `));
  return '';
}

http
  .createServer(async (request, response) => {
    const chunks = [];
    for await (const chunk of request) chunks.push(chunk);
    try {
      response.end(await run(request.url, request.headers, Buffer.concat(chunks)));
    } catch (error) {
      response.statusCode = 500;
      response.end(error.message.slice(Math.max(error.message.indexOf('Code: '), 0)));
    }
  })
  .listen(18123, address, () => console.error('Ready for connections'));
