"""Runs each kind of call for the given CPU seconds. See script_stacks.h for the comments."""  #: root <module>
import sys, threading, time, zlib  # noqa: E401  #: root <module>

DATA = bytes(range(256)) * 40  #: root <module>


def spin(count):  #: root <module>|spin
    total = 0  #: spin
    for number in range(count):  #: spin
        total += number * number  #: spin
    return total  #: spin


class Cart:  #: root <module>|Cart -> Cart
    def __init__(self):  #: Cart|Cart.__init__
        self.items = [spin(20)]  #: Cart.__init__ -> spin

    def add(self, count):  #: Cart|Cart.add
        def price(item):  #: Cart.add|Cart.add.<locals>.price
            return spin(item)  #: Cart.add.<locals>.price -> spin
        return price(count)  #: Cart.add -> Cart.add.<locals>.price

    @property  #: Cart|Cart.größe
    def größe(self):  #: Cart
        return spin(30)  #: Cart.größe -> spin


def key(item):  #: root <module>|key
    return -item  #: key


def sort():  #: root <module>|sort
    return sorted(range(100), key=key)  #: sort -> key


def produce():  #: root <module>|produce
    for number in range(20):  #: produce
        yield spin(number)  #: produce -> spin


def relay():  #: root <module>|relay
    yield from produce()  #: relay -> produce


async def fetch():  #: root <module>|fetch
    return spin(100)  #: fetch -> spin


async def serve():  #: root <module>|serve
    return await fetch()  #: serve -> fetch


def drive():  #: root <module>|drive
    try:  #: drive
        serve().send(None)  #: drive -> serve
    except StopIteration:  #: drive
        return sum(relay())  #: drive -> relay


def descend(depth):  #: root <module>|descend
    return descend(depth - 1) if depth else spin(50)  #: descend -> descend, spin


def shop():  #: root <module>|shop
    cart = Cart()  #: shop -> Cart.__init__
    cart.add(30)  #: shop -> Cart.add
    return cart.größe  #: shop -> Cart.größe


def compress(end):  #: root <module>|compress
    while time.process_time() < end:  #: root compress
        zlib.compress(DATA)  #: root compress


def main(seconds):  #: root <module>|main
    start = time.process_time()  #: main
    while time.process_time() < start + seconds * 0.9:  #: main
        for _ in range(20):  #: main
            shop()  #: main -> shop
            sort()  #: main -> sort
            drive()  #: main -> drive
            descend(30)  #: main -> descend
    worker = threading.Thread(target=compress, args=[start + seconds])  #: main
    worker.start()  #: main
    worker.join()  #: main


main(float(sys.argv[1]))  #: root <module> -> main
