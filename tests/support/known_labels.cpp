#include "support/known_labels.h"

#include <algorithm>

namespace regprof::test {
namespace {

struct KnownVariable {
  std::string key;
  std::string expression;
  std::array<std::string, 3> values;
};

const std::vector<KnownVariable> kRequestVariables{
    {"global", "current->path", {"/shop/0", "/shop/1", "/shop/2"}},
    {"enum", "current->method", {"GET", "PUT", "DELETE"}},
    {"float", "current[0].weight", {"0.5", "1.5", "2.5"}},
    {"bool", "(*current).is_urgent", {"false", "true", "false"}},
    {"bits", "current->user->debt * 10 + current->user->level", {"-995", "-1004", "-1013"}},
    {"element", "names[current->id - 100]", {"ann", "bob", "cy"}},
    {"thread-local", "tenant", {"-7", "-8", "-9"}},
    {"parameter", "req->user->name in handle", {"ann", "bob", "cy"}},
    {"last parameter", "size in handle", {"1000", "1001", "1002"}},
    {"argument", "str(arg2) in handle", {"ann", "bob", "cy"}},
    {"cast", "((struct request *)arg1)->id in handle", {"100", "101", "102"}},
    {"innermost", "depth * 10 + kind in descend", {"0", "1", "2"}},
    {"local", "kind in authorize", {"0", "1", "2"}},
    {"local array", "note in authorize", {"note 0", "note 1", "note 2"}},
    {"local pointer", "who->name in authorize", {"ann", "bob", "cy"}},
    {"inlined", "routed->path in route", {"/shop/0", "/shop/1", "/shop/2"}},
};

}  // namespace

std::optional<std::size_t> kind_served(const ScriptSample& sample) {
  for (const ScriptFrame& frame : sample.frames) {
    for (std::size_t kind = 0; kind < 3; ++kind) {
      if (frame.mode == "user" && frame.function.ends_with("serve_" + std::to_string(kind))) return kind;
    }
  }
  return std::nullopt;
}

void expect_known_labels(const std::vector<ScriptSample>& samples, const KnownLabels& known) {
  for (const auto& [key, values] : known) {
    std::size_t labelled = 0;
    std::size_t since_first = 0;
    for (const ScriptSample& sample : samples) {
      const std::optional<std::size_t> kind = kind_served(sample);
      const auto label = sample.labels.find(key);
      if (!kind || sample.stack_end != "root") continue;
      if (label != sample.labels.end()) {
        ASSERT_EQ(label->second, values.at(*kind)) << key << " in " << sample.user_stack();
        ++labelled;
      }
      since_first += labelled != 0 ? 1 : 0;
    }
    EXPECT_GE(labelled, 20U) << key;
    EXPECT_GE(100 * labelled, 99 * since_first) << key;
  }
}

Arguments request_variables() {
  Arguments arguments;
  for (const KnownVariable& each : kRequestVariables) arguments.push_back("--var=" + each.key + "=" + each.expression);
  return arguments;
}

KnownLabels request_labels() {
  KnownLabels labels;
  for (const KnownVariable& each : kRequestVariables) labels[each.key] = each.values;
  return labels;
}

}  // namespace regprof::test
