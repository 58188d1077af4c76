#include "base/text/json_writer.h"
#include "report/annotation_report.h"

namespace regprof {
namespace {

void write_register_values_json(const RegisterValues& reg, JsonWriter& json) {
  json.begin_object()
      .member("name", reg.name)
      .member("samples", reg.values.samples)
      .member("distinct", reg.values.distinct);
  json.key("values").begin_array();
  for (const ValueCount& value : reg.values.values) {
    json.begin_object().member("value", JsonHex{value.value}).member("count", value.count).end_object();
  }
  json.end_array().end_object();
}

void write_instruction_json(const AnnotatedInstruction& instruction, JsonWriter& json) {
  const SourceFrame& source = instruction.location->chain.front();
  json.begin_object()
      .member("address", JsonHex{instruction.address})
      .member("text", text_or_null(instruction.text))
      .member("samples", instruction.samples)
      .member("weight", instruction.weight)
      .member("call_samples", instruction.calls.samples)
      .member("call_weight", instruction.calls.weight)
      .member("in_function", instruction.own_line != nullptr)
      .member("file", text_or_null(source.file))
      .member("line", value_if(source.line != 0, source.line))
      .member("field", text_or_null(instruction.field));
  json.key("variables").begin_array();
  for (const VariableInRegister& held : instruction.variables) {
    json.begin_object().member("register", held.reg).member("name", held.variable).end_object();
  }
  json.end_array().key("registers").array(instruction.registers, write_register_values_json).end_object();
}

void write_line_json(std::string_view file, std::uint32_t number, const AnnotatedLine& line, JsonWriter& json) {
  json.begin_object()
      .member("file", text_or_null(file))
      .member("line", value_if(number != 0, number))
      .member("samples", line.samples)
      .member("weight", line.weight)
      .member("self_samples", line.self_samples)
      .member("self_weight", line.self_weight)
      .end_object();
}

void write_annotated_function_json(const AnnotatedFunction& function, JsonWriter& json) {
  json.begin_object()
      .member("function", function.name)
      .member("module", text_or_null(function.module))
      .member("event", function.event)
      .member("samples", function.samples)
      .member("weight", function.weight)
      .member("total_samples", function.total.samples)
      .member("total_weight", function.total.weight)
      .member("inlined", text_or_null(function.inlined));
  if (function.script) json.member("runtime", function.script->runtime);
  json.key("lines").begin_array();
  if (function.script) {
    for (const auto& [number, line] : function.script->lines)
      write_line_json(function.script->file, number, line, json);
  }
  for (const auto& [place, line] : function.lines) write_line_json(place.first, place.second, line, json);
  json.end_array();
  json.key("instructions").array(function.instructions, write_instruction_json).end_object();
}

}  // namespace

void write_annotation_json(std::span<const AnnotatedFunction> functions, Sink& out) {
  JsonWriter json(out);
  json.begin_object().key("functions").array(functions, write_annotated_function_json).end_object().end_line();
}

}  // namespace regprof
