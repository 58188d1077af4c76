// An HTTP server on loopback whose worker threads make the pages, under the load of its own clients. It answers as many
// requests as its argument says, and prints how long the later half took.

const { createHash } = require('node:crypto');
const http = require('node:http');
const { Worker, isMainThread, parentPort } = require('node:worker_threads');

/** @param {string} path */
function page(path) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (let row = 0; row < 20; row++) {
    const text = createHash('sha256').update(path + row).digest('hex');
    for (const [word] of text.matchAll(/[a-f]+/g)) counts.set(word, (counts.get(word) ?? 0) + 1);
  }
  return JSON.stringify([...counts].sort((a, b) => b[1] - a[1]));
}

/** @param {number} port @param {number} requests */
async function ask(port, requests) {
  const agent = new http.Agent({ keepAlive: true });
  const client = async () => {
    while (requests-- > 0) {
      await new Promise((done) => {
        http.get({ host: '127.0.0.1', port, path: `/${requests}`, agent }, (answer) => answer.resume().on('end', done));
      });
    }
  };
  await Promise.all(Array.from({ length: 8 }, client));
}

function serve() {
  const workers = [0, 1].map(() => ({ thread: new Worker(__filename), waiting: /** @type {http.ServerResponse[]} */ ([]) }));
  for (const { thread, waiting } of workers) thread.on('message', (text) => waiting.shift()?.end(text));
  let turn = 0;
  const server = http.createServer((request, response) => {
    const { thread, waiting } = workers[turn++ % workers.length];
    waiting.push(response);
    thread.postMessage(request.url);
  });
  server.listen(0, '127.0.0.1', async () => {
    const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
    const half = Number(process.argv[2]) / 2;
    await ask(port, half);
    const start = performance.now();
    await ask(port, half);
    console.log('took', (performance.now() - start) / 1000);
    process.exit(0);
  });
}

if (isMainThread) serve();
else parentPort?.on('message', (path) => parentPort?.postMessage(page(path)));
