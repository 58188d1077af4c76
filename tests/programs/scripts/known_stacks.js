'use strict';  //: root (anonymous:1)
// Runs for the given CPU seconds. The comment on each line says which function it is in, and what that line can call.

function mix(value) {  //: mix
  for (let round = 0; round < 12; round++) value = (Math.imul(value, 31) + round) | 0;  //: mix
  return value;  //: mix
}  //: mix

function twice(value) {  //: twice
  return mix(mix(value));  //: twice -> mix
}  //: twice

function inlines(count) {  //: inlines
  let sum = 0;  //: inlines
  for (let index = 0; index < count; index++) {  //: inlines
    sum ^= twice(index);  //: inlines -> twice
  }  //: inlines
  return sum;  //: inlines
}  //: inlines

// These calls are so short that many samples fall where a frame is being made or dropped.
function even(n) {  //: even
  return n < 2 ? 1 : odd(n - 1) + odd(n - 2);  //: even -> odd
}  //: even

function odd(n) {  //: odd
  return n < 2 ? 1 : even(n - 1) + even(n - 2);  //: odd -> even
}  //: odd

class Cart {
  constructor(size) {  //: Cart
    this.items = [];  //: Cart
    for (let index = 0; index < size; index++) this.add(index);  //: Cart -> add
  }  //: Cart

  add(price) {  //: add
    for (let round = 0; round < 40; round++) price = (price * 7919 + round) % 101;  //: add
    this.items.push({price});  //: add
  }  //: add

  get total() {  //: get total
    let sum = 0;  //: get total
    for (let round = 0; round < 7; round++) {  //: get total
      for (const item of this.items) sum ^= mix(item.price + round);  //: get total -> mix
    }  //: get total
    return sum;  //: get total
  }  //: get total
}

function byPrice(left, right) {  //: byPrice
  return mix(left.price) - mix(right.price);  //: byPrice -> mix
}  //: byPrice

function shop() {  //: shop
  const cart = new Cart(600);  //: shop -> Cart
  cart.items.slice(0, 250).sort(byPrice);  //: shop -> byPrice
  return cart.total;  //: shop -> get total
}  //: shop

// Each closure is young, and the collector moves or frees it before its sample is read.
function closures(count) {  //: closures
  let sum = 0;  //: closures
  for (let index = 0; index < count; index++) {  //: closures
    const garbage = new Array(200).fill(index);  //: closures
    const fresh = (item) => mix(mix(mix(mix(item + index))));  //: closures|fresh -> mix
    sum += garbage.slice(0, 8).map(fresh).length;  //: closures -> fresh
  }  //: closures
  return sum;  //: closures
}  //: closures

// So many shapes that the load goes through a built-in inline cache.
const shapes = [];  //: root (anonymous:1)
for (let index = 0; index < 40; index++) shapes.push({['key' + index]: 0, size: index});  //: root (anonymous:1)

function sizeOf(shape) {  //: sizeOf
  return shape.size;  //: sizeOf
}  //: sizeOf

function megamorphic(count) {  //: megamorphic
  let sum = 0;  //: megamorphic
  for (let index = 0; index < count; index++) sum += sizeOf(shapes[index % 40]);  //: megamorphic -> sizeOf
  return sum;  //: megamorphic
}  //: megamorphic

function* numbers(count) {  //: numbers
  for (let index = 0; index < count; index++) yield mix(index);  //: numbers -> mix
}  //: numbers

function generates(count) {  //: generates
  let sum = 0;  //: generates
  for (const number of numbers(count)) sum ^= number;  //: generates -> numbers
  return sum;  //: generates
}  //: generates

function fails(index) {  //: fails
  throw index;  //: fails
}  //: fails

function catches(count) {  //: catches
  for (let index = 0; index < count; index++) {  //: catches
    try {  //: catches
      fails(index);  //: catches -> fails
    } catch {}  //: catches
  }  //: catches
}  //: catches

const words = 'lorem ipsum dolor 12345 sit amet '.repeat(100);  //: root (anonymous:1)

function shout(word) {  //: shout
  return word.toUpperCase();  //: shout
}  //: shout

function revive(key, value) {  //: revive
  return typeof value === 'number' ? mix(value) : value;  //: revive -> mix
}  //: revive

function texts() {  //: texts
  words.replace(/[a-z]+[mr]\b/g, shout);  //: texts -> shout
  return JSON.parse(JSON.stringify(shapes), revive);  //: texts -> revive
}  //: texts

async function later(count) {  //: root later
  for (let index = 0; index < count; index++) await twice(index);  //: root later -> twice
}  //: root later

async function main(seconds) {  //: root main
  const start = process.cpuUsage();  //: root main
  for (let used = start; used.user + used.system - start.user - start.system < seconds * 1e6;) {  //: root main
    inlines(3000);  //: root main -> inlines
    even(20);  //: root main -> even
    shop();  //: root main -> shop
    closures(150);  //: root main -> closures
    megamorphic(15000);  //: root main -> megamorphic
    generates(2000);  //: root main -> generates
    catches(400);  //: root main -> catches
    texts();  //: root main -> texts
    await later(500);  //: root main -> later
    used = process.cpuUsage();  //: root main
  }  //: root main
  // Node would otherwise unmap its heap, and with it the names of the samples that have not been read yet.
  process.exit(0);  //: root main
}  //: root main

main(Number(process.argv[2]));  //: root (anonymous:1) -> main
