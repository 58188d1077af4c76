// A mix of objects, strings, sorting, regular expressions and JSON, in ECMAScript 5. `seed` chooses the data.
function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

function makeOrder(id) {
  var items = [];
  for (var count = 1 + random(6); count > 0; count--) items.push({ sku: "sku-" + random(500), cents: random(9000) });
  return { id: id, customer: "user" + random(300) + "@shop" + random(7) + ".example", items: items };
}

function total(order) {
  return order.items.reduce(function (sum, item) { return sum + item.cents; }, 0);
}

function editDistance(a, b) {
  var row = [];
  for (var j = 0; j <= b.length; j++) row[j] = j;
  for (var i = 1; i <= a.length; i++) {
    var diagonal = row[0]++;
    for (j = 1; j <= b.length; j++) {
      var next = Math.min(row[j] + 1, row[j - 1] + 1, diagonal + (a[i - 1] === b[j - 1] ? 0 : 1));
      diagonal = row[j];
      row[j] = next;
    }
  }
  return row[b.length];
}

var checksum = 0;
for (var round = 0; round < 20; round++) {
  var orders = [];
  for (var id = 0; id < 1000; id++) orders.push(makeOrder(id));
  orders = JSON.parse(JSON.stringify(orders));
  // Duktape sorts by random pivots, so ties need an order of their own.
  orders.sort(function (a, b) { return total(a) - total(b) || a.id - b.id; });
  var byShop = {};
  orders.forEach(function (order, index) {
    var shop = /@(\w+)\./.exec(order.customer)[1];
    byShop[shop] = (byShop[shop] || 0) + total(order);
    if (index % 20 === 1) checksum += editDistance(order.customer, orders[index - 1].customer);
  });
  checksum += byShop.shop0;
}
checksum;
