// The file is made of 32-bit words, and a count takes two, the low one first. After a header come three sections, each
// with a tag and a length that GCC ignores: the names, the functions, and a list of modules that must be empty.

#include "export/pgo/gcc_afdo.h"

#include "profile/numbering.h"

namespace regprof {
namespace {

class AfdoEncoder {
 public:
  void write(const SourceProfile& profile, Sink& out) {
    constexpr std::uint32_t kMagic = 0x67636461;
    constexpr std::uint32_t kVersion = 2;
    constexpr std::uint32_t kNamesTag = 0xaa000000;
    constexpr std::uint32_t kFunctionsTag = 0xac000000;
    constexpr std::uint32_t kModulesTag = 0xae000000;
    // GCC takes the name with the number zero for none.
    names_("");
    add_words({kFunctionsTag, 0, profile.size()});
    for (const auto& [name, function] : profile) {
      add_count(function.entries);
      add_function(name, function);
    }
    add_words({kModulesTag, 0, 0});

    // The names come first in the file, but are known only now.
    const std::string functions = std::exchange(bytes_, {});
    add_words({kMagic, kVersion, 0, kNamesTag, 0, names_.keys().size()});
    for (const std::string& name : names_.keys()) {
      add_words({name.size() + 1});
      bytes_.append(name).push_back('\0');
    }
    out.write(bytes_);
    out.write(functions);
  }

 private:
  void add_words(std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
      for (const int shift : {0, 8, 16, 24}) bytes_ += static_cast<char>(word >> shift);
    }
  }

  void add_count(std::uint64_t count) { add_words({count, count >> 32}); }

  void add_function(const std::string& name, const FunctionCounts& function) {
    // The kind of histogram for the targets of a call.
    constexpr std::uint32_t kIndirectCall = 3;
    add_words({names_(name), function.lines.size(), function.inlined.size()});
    for (const auto& [offset, line] : function.lines) {
      add_words({std::uint64_t{offset.lines} << 16, line.callees.size()});
      add_count(line.count);
      for (const auto& [callee, count] : line.callees) {
        add_words({kIndirectCall});
        add_count(names_(callee));
        add_count(count);
      }
    }
    for (const auto& [call, counts] : function.inlined) {
      add_words({std::uint64_t{call.first.lines} << 16});
      add_function(call.second, counts);
    }
  }

  std::string bytes_;
  Numbering<std::string> names_;
};

}  // namespace

void write_gcc_afdo(const SourceProfile& profile, Sink& out) { AfdoEncoder().write(profile, out); }

}  // namespace regprof
