"""Prints a small ReadyToRun assembly, by ECMA-335 and docs/design/coreclr/botr/readytorun-format.md of dotnet/runtime.

RVA      Code
0x2000   Shop.Cart.Add, and from 0x2020 to 0x2030 its exception handler
0x2040   Shop.Cart`1+Line::Total<int[]>, up to 0x2050
0x2050   a method of the assembly Other: its second, instantiated over string
"""
import struct
import sys

BASE = 0x1000
section = bytearray()
strings = bytearray(b"\0")


def add(data):
    """Returns its RVA and its size."""
    section.extend(bytes(-len(section) % 4) + data)
    return struct.pack("<II", BASE + len(section) - len(data), len(data))


def text(value):
    strings.extend(value.encode() + b"\0")
    return len(strings) - len(value) - 1


def native(*values):
    return bytes(2 * value for value in values)


def metadata():
    tables = {
        0x02: [struct.pack("<IHHHHH", 0, text(name), text(space), 0, 1, first)
               for name, space, first in [("<Module>", "", 1), ("Cart`1", "Shop", 1), ("Line", "", 3)]],
        0x06: [struct.pack("<IHHHHH", 0, 0, 0, text(name), 0, 1) for name in [".ctor", "Add", "Total"]],
        0x23: [bytes(14) + struct.pack("<HHH", text("Other"), 0, 0)],
        0x29: [struct.pack("<HH", 3, 2)],
    }
    stream = struct.pack("<IBBBBQQ", 0, 2, 0, 0, 1, sum(1 << number for number in tables), 0)
    stream += b"".join(struct.pack("<I", len(rows)) for rows in tables.values())
    stream += b"".join(b"".join(rows) for rows in tables.values())
    header = b"BSJB" + struct.pack("<HHII", 1, 1, 0, 4) + b"v4\0\0" + struct.pack("<HH", 0, 2)
    header += struct.pack("<II", 56, len(stream)) + b"#~\0\0"
    header += struct.pack("<II", 56 + len(stream), len(strings)) + b"#Strings\0\0\0\0"
    return header + stream + strings


def instances():
    # Flags, the owner's type, the method's row, and its type arguments. Then twice the number of its function.
    signatures = [bytes([0x44, 0x15, 0x12, 3 << 2, 1, 0x3e, 3, 1, 0x1d, 0x08]) + native(2 * 2),
                  bytes([0x44, 0x3f, 1, 0x12, 2 << 2, 2, 1, 0x0e]) + native(2 * 3)]
    # One bucket with two entries, each a byte of hash and a distance.
    return bytes([0, 2, 6, 0]) + native(3) + bytes(1) + native(1 + len(signatures[0])) + b"".join(signatures)


ranges = [(0x2000, 0x2020), (0x2020, 0x2030), (0x2040, 0x2050), (0x2050, 0x2060)]
parts = {102: add(b"".join(struct.pack("<III", start, end, 0) for start, end in ranges)),
         # Three elements in one block, which has only the second.
         103: add(native(3 << 2) + b"\1" + native(1 << 2, 0)),
         109: add(instances())}
header = add(b"RTR\0" + struct.pack("<HHII", 9, 2, 0, len(parts))
             + b"".join(struct.pack("<I", kind) + place for kind, place in parts.items()))
clr_header = add(bytes(8) + add(metadata()) + bytes(48) + header)
optional = struct.pack("<H", 0x20b) + bytes(110 + 14 * 8) + clr_header + bytes(8)
file = b"MZ" + bytes(58) + struct.pack("<I", 64) + b"PE\0\0" + struct.pack("<HH12xHH", 0xfd1d, 1, len(optional), 0)
file += optional + b".text\0\0\0" + struct.pack("<IIII16x", len(section), BASE, len(section), 512)
sys.stdout.buffer.write(file.ljust(512, b"\0") + section)
