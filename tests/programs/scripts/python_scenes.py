"""python_scenes.py SCENE: one situation that a profiler can get wrong."""
import os
import sys
import threading
import time


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20000):
            pass


def deep():
    def descend(depth):
        return descend(depth - 1) if depth else spin(0.6)
    descend(900)


def callback():
    import ctypes

    @ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    def compare(left, right):
        spin(0.4)
        return 0
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)


def kernel():
    spin(0.3)  # Every read must have its frames, so the recorder must have found the interpreter by then.
    with open("/dev/zero", "rb", buffering=0) as zeros:
        end = time.thread_time() + 0.2
        while time.thread_time() < end:
            zeros.read(1 << 20)


def run_even(function):
    function()


def run_odd(function):
    function()


def reuse():
    """Each function is freed before the next is made, which then gets its addresses."""
    number = 0
    while time.process_time() < 0.8:
        number += 1
        name, lines = ("odd_", 2) if number % 2 else ("even", 1)
        scope = {}
        source = "\n" * lines + f"def {name}():\n  for _ in range(30000): pass"
        exec(compile(source, f"<{name}>", "exec"), scope)
        (run_odd if number % 2 else run_even)(scope.pop(name))


def in_child():
    spin(0.5)


def after_exec():
    spin(0.5)


def fork():
    if os.fork() == 0:
        in_child()
        os.execv(sys.executable, [sys.executable, __file__, "after_exec"])
    os.wait()


def nap():
    time.sleep(0.3)


def contend():
    spin(0.3)


def waits():
    spin(0.5)  # A wait has its frames from its start, and the recorder must have found the interpreter by then.
    nap()
    threads = [threading.Thread(target=contend) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def idle():
    threading.Event().wait()


def server():
    threading.Thread(target=idle, daemon=True).start()
    time.sleep(0.1)
    print("ready", flush=True)
    spin(60)


def signals():
    """It behaves as it would alone: its signals arrive, no other does, and a child is not traced."""
    import signal
    import subprocess
    seen = []
    for number in signal.SIGUSR1, signal.SIGURG, signal.SIGWINCH:
        signal.signal(number, lambda number, _: seen.append(signal.Signals(number).name))
    spin(0.3)
    os.kill(os.getpid(), signal.SIGUSR1)
    os.kill(os.getpid(), signal.SIGURG)
    spin(0.1)
    print(*sorted(seen), *subprocess.check_output(["grep", "TracerPid", "/proc/self/status"], text=True).split())


def writes():
    """A signal during one of these calls would cut it short."""
    import subprocess
    spin(0.1)
    reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    print(sum(os.write(reader.stdin.fileno(), bytes(1 << 20)) for _ in range(100)) >> 10)


def unstoppable():
    """Neither a thread that blocks every signal nor a very brief one can be stopped for its samples."""
    import signal
    spin(0.1)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    spin(0.4)
    signal.pthread_sigmask(signal.SIG_SETMASK, before)
    for _ in range(200):
        thread = threading.Thread(target=spin, args=[0.0012])
        thread.start()
        thread.join()
    for _ in range(20):
        os.urandom(1 << 22)
    print("used", time.process_time(), file=sys.stderr)


def tasks():
    import asyncio

    async def work():
        spin(0.3)

    async def gathered():
        await work()

    async def fan_out():
        await asyncio.gather(gathered(), asyncio.sleep(0))

    async def handler():
        await fan_out()

    async def main():
        await asyncio.create_task(handler())
    asyncio.run(main())


globals()[sys.argv[1]]()
