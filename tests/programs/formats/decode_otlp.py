"""Decodes an OTLP file with the official classes, checks the schema's rules, and prints its sums as JSON."""
import collections
import json
import sys

from google.protobuf import unknown_fields
from opentelemetry.proto.collector.profiles.v1development.profiles_service_pb2 import ExportProfilesServiceRequest


def check_known(message):
    assert len(unknown_fields.UnknownFieldSet(message)) == 0, message.DESCRIPTOR.name
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                check_known(part)


def attributes(indices):
    pairs = [tables.attribute_table[index] for index in indices]
    found = {strings[pair.key_strindex]: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
    assert len(found) == len(pairs), "a key occurs twice"
    return found


def frames(stack):
    for index in stack.location_indices:
        location = tables.location_table[index]
        if location.mapping_index:
            mapping = tables.mapping_table[location.mapping_index]
            assert mapping.memory_start <= location.address <= mapping.memory_limit
        yield from (strings[tables.function_table[line.function_index].name_strindex] for line in location.lines)


with open(sys.argv[1], "rb") as file:
    request = ExportProfilesServiceRequest.FromString(file.read())
check_known(request)
tables = request.dictionary
strings = tables.string_table
assert strings[0] == "" and len(set(strings)) == len(strings)
assert tables.link_table[0].trace_id == bytes(16) and tables.link_table[0].span_id == bytes(8)
for table in (tables.mapping_table, tables.location_table, tables.function_table, tables.attribute_table,
              tables.stack_table):
    items = [item.SerializeToString() for item in table]
    assert items[0] == b"" and len(set(items)) == len(items)

(resource,) = request.resource_profiles
result = {"resource": {pair.key: pair.value.string_value for pair in resource.resource.attributes}, "profiles": {}}
for profile in resource.scope_profiles[0].profiles:
    assert profile.period > 0 and profile.period_type.type_strindex
    identities = {(s.stack_index, frozenset(s.attribute_indices), s.link_index) for s in profile.samples}
    assert len(identities) == len(profile.samples)
    leaves, threads = collections.Counter(), collections.Counter()
    for sample in profile.samples:
        (value,) = sample.values
        leaves[next(frames(tables.stack_table[sample.stack_index]))] += value
        threads[attributes(sample.attribute_indices)["thread.name"]] += value
    result["profiles"][strings[profile.sample_type.type_strindex]] = {
        "unit": strings[profile.sample_type.unit_strindex], "leaves": leaves, "threads": threads,
        "total": sum(leaves.values()), "time": profile.time_unix_nano}
json.dump(result, sys.stdout)
