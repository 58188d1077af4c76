#!/usr/bin/env python3
"""python.py PREFIX...: prints src/runtimes/python/layouts.inc, from the headers of the Pythons installed there."""

import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple


class Field(NamedTuple):
    name: str
    """A member of python_offsets. They are listed in its order."""
    value: str
    """A C expression."""
    debug_offset: str = ""
    """The member of _Py_DebugOffsets that has it, from 3.13 on."""


def member(name: str, c_type: str, c_member: str, debug_offset: str = "") -> Field:
    return Field(name, f"offsetof({c_type}, {c_member})", debug_offset)


def thread_fields(minor: int) -> list[Field]:
    fields = [
        member("interpreters_head", "_PyRuntimeState", "interpreters.head", "runtime_state.interpreters_head"),
        member("interpreter_next", "PyInterpreterState", "next", "interpreter_state.next"),
        member("threads_head", "PyInterpreterState", "threads.head" if minor >= 11 else "tstate_head",
               "interpreter_state.threads_head"),
        member("thread_next", "PyThreadState", "next", "thread_state.next"),
        member("thread_id", "PyThreadState", "thread_id", "thread_state.thread_id"),
        Field("thread_bytes", "sizeof(PyThreadState)", "thread_state.size"),
    ]
    if minor not in (11, 12):
        frame = "current_frame" if minor >= 13 else "frame"
        return [*fields, member("thread_frame", "PyThreadState", frame, "thread_state.current_frame")]
    return [*fields, member("thread_frame", "PyThreadState", "cframe"),
            member("cframe_frame", "_PyCFrame", "current_frame"), member("cframe_previous", "_PyCFrame", "previous")]


def frame_fields(minor: int, has_tlbc: bool) -> list[Field]:
    if minor < 11:
        return [member("frame_previous", "PyFrameObject", "f_back"), member("frame_code", "PyFrameObject", "f_code"),
                member("frame_instruction", "PyFrameObject", "f_lasti")]
    frame = "_PyInterpreterFrame"
    fields = [
        member("frame_previous", frame, "previous", "interpreter_frame.previous"),
        member("frame_code", frame, "f_executable" if minor >= 13 else "f_code", "interpreter_frame.executable"),
        member("frame_instruction", frame, "instr_ptr" if minor >= 13 else "prev_instr", "interpreter_frame.instr_ptr"),
        member("frame_owner", frame, "owner", "interpreter_frame.owner"),
    ]
    if minor >= 14:
        fields.append(member("frame_stack_pointer", frame, "stackpointer", "interpreter_frame.stackpointer"))
    if has_tlbc:
        fields.append(member("frame_tlbc_index", frame, "tlbc_index", "interpreter_frame.tlbc_index"))
    return fields


def object_fields(minor: int, has_tlbc: bool) -> list[Field]:
    code = "PyCodeObject"
    fields = [
        member("object_type", "PyObject", "ob_type", "pyobject.ob_type"),
        member("type_name", "PyTypeObject", "tp_name", "type_object.tp_name"),
        member("code_name", code, "co_qualname" if minor >= 11 else "co_name", "code_object.qualname"),
        member("code_file", code, "co_filename", "code_object.filename"),
        member("code_first_line", code, "co_firstlineno", "code_object.firstlineno"),
        member("code_line_table", code, "co_linetable" if minor >= 10 else "co_lnotab", "code_object.linetable"),
    ]
    if minor >= 11:
        fields.append(member("code_instructions", code, "co_code_adaptive", "code_object.co_code_adaptive"))
    if has_tlbc:
        fields += [member("code_tlbc", code, "co_tlbc", "code_object.co_tlbc"),
                   member("tlbc_entries", "_PyCodeArray", "entries")]
    return [
        *fields,
        member("bytes_size", "PyVarObject", "ob_size", "bytes_object.ob_size"),
        member("bytes_data", "PyBytesObject", "ob_sval", "bytes_object.ob_sval"),
        member("str_length", "PyASCIIObject", "length", "unicode_object.length"),
        member("str_state", "PyASCIIObject", "state", "unicode_object.state"),
        Field("str_kind_shift", "kind_shift()"),
        Field("str_ascii_data", "sizeof(PyASCIIObject)", "unicode_object.asciiobject_size"),
        Field("str_compact_data", "sizeof(PyCompactUnicodeObject)"),
    ]


def asyncio_fields(prefix: Path, minor: int) -> list[Field]:
    """A task's struct is in no header, but the module describes it in a section."""
    section = b""
    for binary in [*prefix.glob(f"lib/python3.{minor}/lib-dynload/_asyncio.*"), prefix / "bin/python3"]:
        section = section or subprocess.check_output(
            ["objcopy", "-O", "binary", "--only-section=.AsyncioDebug", binary, "/dev/stdout"])
    _, _, awaited_by, is_task, awaited_by_is_set, coroutine = struct.unpack_from("6Q", section)
    # The section is that of the build with the GIL. The other's objects have a larger header.
    header = "sizeof(PyObject) - 16"
    return [
        Field("running_task", "offsetof(_PyThreadStateImpl, asyncio_running_task) - sizeof(PyThreadState)"),
        Field("task_coroutine", f"{coroutine} + {header}"),
        Field("task_is_task", f"{is_task} + {header}"),
        Field("task_awaited_by", f"{awaited_by} + {header}"),
        Field("task_awaited_by_is_set", f"{awaited_by_is_set} + {header}"),
        member("coroutine_frame", "PyGenObject", "gi_iframe", "gen_object.gi_iframe"),
        member("coroutine_state", "PyGenObject", "gi_frame_state", "gen_object.gi_frame_state"),
        Field("state_awaiting", "(unsigned char)FRAME_SUSPENDED_YIELD_FROM"),
        member("set_used", "PySetObject", "used", "set_object.used"),
        member("set_table", "PySetObject", "table", "set_object.table"),
    ]


PROBE = """
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_pystate.h>
#if PY_MINOR_VERSION >= 9
#include <internal/pycore_interp.h>
#endif
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#include <internal/pycore_runtime.h>
#endif

static int kind_shift(void) {
  PyASCIIObject text = {0};
  text.state.kind = 1;
  unsigned state;
  memcpy(&state, &text.state, sizeof state);
  return __builtin_ctz(state);
}
"""


def evaluate(expressions: list[str], include: Path, is_free_threaded: bool) -> list[int]:
    prints = "".join(f'printf("%zu\\n", (size_t)({expression}));' for expression in expressions)
    with tempfile.TemporaryDirectory() as folder:
        options = [f"-I{include}", f"-I{include}/internal", f"-I{include}/internal/mimalloc", "-DNDEBUG"]
        options += ["-DPy_GIL_DISABLED=1"] if is_free_threaded else []
        subprocess.run(["gcc", "-w", "-O1", *options, "-xc", "-", "-o", f"{folder}/probe"], check=True, text=True,
                       input=f"{PROBE}int main(void) {{ {prints} }}")
        return [int(line) for line in subprocess.check_output(f"{folder}/probe").split()]


def describe_build(prefix: Path, include: Path, minor: int, is_free_threaded: bool) -> str:
    has_tlbc = is_free_threaded and minor >= 14
    fields = thread_fields(minor) + frame_fields(minor, has_tlbc) + object_fields(minor, has_tlbc)
    fields += asyncio_fields(prefix, minor) if minor >= 14 else []
    places = [Field(field.name, f"offsetof(_Py_DebugOffsets, {field.debug_offset})")
              for field in fields if minor >= 13 and field.debug_offset]

    def initializer(some: list[Field]) -> str:
        values = evaluate([field.value for field in some], include, is_free_threaded)
        members = [f".{field.name} = {value}" for field, value in zip(some, values)]
        return "{" + ",\n  ".join(", ".join(members[start:start + 4]) for start in range(0, len(members), 4)) + "}"

    return f"{{{minor}, {str(is_free_threaded).lower()},\n {initializer(fields)},\n {initializer(places)}}},"


def main() -> None:
    includes = {int(include.suffix[1:]): (Path(prefix), include)
                for prefix in sys.argv[1:] for include in Path(prefix).glob("include/python3.*")}
    print("// Written by scripts/layouts/python.py.")
    for minor, (prefix, include) in sorted(includes.items()):
        for is_free_threaded in [False, True] if minor >= 13 else [False]:
            print(describe_build(prefix, include, minor, is_free_threaded))


if __name__ == "__main__":
    main()
