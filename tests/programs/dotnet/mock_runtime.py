"""mock_runtime.py VERSION [QUIRK]: answers at a diagnostics socket in $TMPDIR as .NET does, and prints each command.

It follows docs/design/ipc-protocol.md of dotnet/diagnostics.
With the one argument `stream` it prints a session's events.
"""
import os
import socket
import struct
import sys


def utf16(text):
    return (text + "\0").encode("utf-16-le")


def number(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)


class Nettrace:
    def __init__(self):
        self.bytes = b"Nettrace" + struct.pack("<I", 20) + b"!FastSerialization.1"
        self.begin("Trace")
        self.bytes += bytes(48) + b"\6"

    def begin(self, name):
        self.bytes += b"\5\5\1" + struct.pack("<III", 2, 2, len(name)) + name.encode() + b"\6"

    def block(self, name, events):
        body = struct.pack("<HHQQ", 20, 1, 0, 0)
        for kind, payload in events:
            # With the event's number, a thread, an activity and a size.
            body += b"\x95" + number(kind) + number(70000) + number(999) + bytes(16) + number(len(payload)) + payload
        self.begin(name)
        self.bytes += struct.pack("<I", len(body))
        self.bytes += bytes(-len(self.bytes) % 4) + body + b"\6"


def events(is_rundown):
    provider = "Microsoft-Windows-DotNETRuntime" + ("Rundown" if is_rundown else "")
    # 144 is an unloaded method in the one provider, and a method that is there in the other.
    wanted, other = (144, 143) if is_rundown else (143, 144)

    def method(start, flags, owner, name):
        return struct.pack("<QQQIII", 1, 2, start, 0x20, 3, flags) + utf16(owner) + utf16(name) + utf16("void  ()")

    stream = Nettrace()
    stream.block("MetadataBlock", [(0, struct.pack("<I", kind) + utf16(provider) + struct.pack("<I", event))
                                   for kind, event in [(1, wanted), (2, other)]])
    first = method(0x1000, 8, "Shop.Cart", "Add") if is_rundown else method(0x2000, 8, "Shop.Größe`1[T]", "𝑥")
    stream.block("EventBlock", [(1, first), (2, method(0x3000, 8, "Other", "Event")),
                                (1, method(0x4000, 0, "Not", "Jitted"))])
    return stream.bytes


def reply(connection, payload, status=0):
    connection.sendall(b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 255, status, 0) + payload)


def listen(path):
    server = socket.socket(socket.AF_UNIX)
    server.bind(path)
    server.listen(8)
    return server


def serve(server, version, quirk):
    map_path = f"{os.environ['DOTNET_PerfMapJitDumpPath']}/perf-{os.getpid()}.map"
    perf_map = None
    sessions = []

    def open_map():
        file = open(map_path, "w", buffering=1)
        file.write("0x1000 20 instance void [shop] Shop.Cart::Add(int32)[OptimizedTier1]\n")
        return file

    if quirk == "has-map":
        perf_map = open_map()
    print("ready", flush=True)
    while True:
        connection, _ = server.accept()
        message = connection.recv(4096)
        command = message[16:18].hex()
        print(f"[{command}]" if message else "", end="", flush=True)
        if quirk == "stuck":
            sessions.append(connection)
        elif command == "0404":
            texts = ["dotnet shop.dll", "Linux", "x64", "shop", version]
            reply(connection, bytes(24) + b"".join(struct.pack("<I", len(t) + 1) + utf16(t) for t in texts))
        elif command == "0405":
            if quirk != "cannot-write" and message[20:] == struct.pack("<I", 3):
                perf_map = open_map()
                open(map_path.replace("perf-", "perfinfo-"), "w").close()
            reply(connection, bytes(4))
        elif command == "0406":
            perf_map = perf_map and perf_map.close()
            reply(connection, bytes(4))
        elif command in ("0203", "0205"):
            reply(connection, struct.pack("<Q", len(sessions)))
            connection.sendall(events(is_rundown=message[28] != 0))
            sessions.append(connection)
        elif command == "0201":
            sessions[message[20]].sendall(b"\1")
            sessions[message[20]].close()


def main(version, quirk=""):
    if version == "stream":
        return sys.stdout.buffer.write(events(False) + b"\1")
    path = f"{os.environ['TMPDIR']}/dotnet-diagnostic-{os.getpid()}-1-socket"
    server = listen(path)
    if quirk == "displaced":
        # Another process takes the socket's path.
        if os.fork() != 0:
            return os.wait()
        os.unlink(path)
        server = listen(path)
    serve(server, version, quirk)


main(*sys.argv[1:])
