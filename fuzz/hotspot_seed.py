"""Writes inputs for hotspot_fuzzer: a tiny VM in its layout, with an interpreter, a method and one blob."""

import struct
from pathlib import Path

BLOB_NAMES = ("nmethod", "native nmethod", "I2C/C2I adapters", "StubRoutines (continuation stubs)")
PC_WORD = 12 + 16


def small_vm(blob_name: str, pc: int) -> bytes:
    memory = bytearray(0x1000)

    def put(address: int, form: str, *values: object) -> None:
        struct.pack_into("<" + form, memory, address, *values)

    # x86-64, JDK 21, a walk; then the code cache's bounds, its heaps, the interpreter and the call stub.
    put(0, "3B5x5Q", 0, 4, 1, 0x800, 0x1000, 0x200, 0x280, 0xfff)
    put(8 * PC_WORD, "Q", pc)
    put(0x200, "3Q", 1, 0x210, 0x220)
    put(0x220, "7Q", 0, 0x800, 0x1000, 0x260, 0, 0, 8)
    put(0x260, "8B", 0, 1, 2, 3, 0, 1, 2, 3)
    put(0x280, "2Q", 0xc20, 0x80)
    put(0xc20, "2Q16s", 0x40, 0x300, bytes.fromhex("5850 55488bec c9415d488be3 41ffe5"))
    put(0xc60, "2Q", 0x40, 0x320)
    put(0x300, "32s32s48s", b"method entry point", b"deoptimization entry points", blob_name.encode())
    # A Method, its ConstMethod with a line table, its ConstantPool, its class and a Symbol.
    put(0x400, "2Q", 0x410, 0x900)
    put(0x410, "2IQ2H4x8x3B", 6, 1, 0x450, 8, 1, 0x09, 0x11, 0)
    put(0x450, "Q2I2Q", 0x480, 1, 2, 0, 0x490)
    put(0x480, "Q8xH4s", 0x490, 3, b"a/B")
    # The block and its blob, with a PcDesc, a scope and metadata.
    put(0x800, "2I", 4, 1)
    put(0x808, "Q4IQ16xQ2IiI2Q16x2I8xI", 0x340, 0x300, 2, 4, 0x200, 0x900, 0x400, 1, 4, -1,
        0x1f0, 0x900, 0, 0, 0x200, 0x208)
    put(0x808 + 124, "IQ", 0x210, 0xa20)
    put(0x900, "32s", bytes.fromhex("55 4883ec00 e800000000 4883c400 5d c3"))
    put(0xa08, "2I8xQ4B", 10, 1, 0x400, 0, 1, 2, 2)
    return bytes(memory)


for number, name in enumerate(BLOB_NAMES):
    for start in (0x901, 0x905, 0xc31, 0xc70):
        Path(f"vm-{number}-{start:x}").write_bytes(small_vm(name, start))
