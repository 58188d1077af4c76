// Spends a second of CPU time in one compiled function.
function hotFunction(n) {
  return n < 2 ? n : hotFunction(n - 1) + hotFunction(n - 2);
}
const start = process.cpuUsage();
while (process.cpuUsage(start).user < 1000000) hotFunction(28);
