#include "symbols/demangle/llvm_demangler.h"

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <llvm/Demangle/ItaniumDemangle.h>

#include <algorithm>
#include <memory>
#include <memory_resource>

#include "base/bounds.h"

namespace regprof {
namespace {

namespace itanium = llvm::itanium_demangle;

/// Makes the parser's nodes, and keeps an upper bound on the text that each will print. Back references let a short
/// name expand exponentially, and printing cannot be stopped once it has begun.
class MeasuringAllocator {
 public:
  template <class T, class... Arguments>
  T* makeNode(Arguments&&... arguments) {
    constexpr double kOwnBytes = 24;
    double bytes = (kOwnBytes + ... + bytes_of(arguments));
    // An expansion prints its pattern once for each element of a pack.
    if (std::is_same_v<T, itanium::ParameterPackExpansion>) bytes *= static_cast<double>(longest_list_);
    if (std::is_same_v<T, itanium::ForwardTemplateReference>) has_forward_references_ = true;
    T* node = new (memory_.allocate(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...);
    bytes_[node] = bytes;
    return node;
  }
  void* allocateNodeArray(std::size_t count) {
    longest_list_ = std::max(longest_list_, count);
    return memory_.allocate(count * sizeof(void*) + 1, alignof(void*));
  }
  void reset() {}

  [[nodiscard]] double most_bytes(const itanium::Node* root) const {
    // What a forward reference stands for is parsed later, but is part of the same name.
    return has_forward_references_ ? bytes_of(root) * bytes_of(root) / 24 : bytes_of(root);
  }

 private:
  template <class Argument>
  [[nodiscard]] double bytes_of(const Argument& argument) const {
    if constexpr (std::is_convertible_v<Argument, const itanium::Node*>) {
      const auto known = bytes_.find(static_cast<const itanium::Node*>(argument));
      return known != bytes_.end() ? known->second : 0;
    } else if constexpr (std::is_same_v<Argument, itanium::NodeArray>) {
      double sum = 0;
      for (const itanium::Node* element : argument) sum += bytes_of(element) + 2;
      return sum;
    } else if constexpr (std::is_same_v<Argument, std::string_view>) {
      return static_cast<double>(argument.size());
    } else {
      return 0;
    }
  }

  std::pmr::monotonic_buffer_resource memory_;
  absl::flat_hash_map<const itanium::Node*, double> bytes_;
  std::size_t longest_list_ = 1;
  bool has_forward_references_ = false;
};

/// The parser recurses as deep as the name nests. Every cycle of its grammar passes through one of these.
class BoundedParser : public itanium::AbstractManglingParser<BoundedParser, MeasuringAllocator> {
  using Base = itanium::AbstractManglingParser<BoundedParser, MeasuringAllocator>;

 public:
  using Base::Base;

  itanium::Node* parseType() {
    return nested([this] { return Base::parseType(); });
  }
  itanium::Node* parseExpr() {
    return nested([this] { return Base::parseExpr(); });
  }
  itanium::Node* parseBracedExpr() {
    return nested([this] { return Base::parseBracedExpr(); });
  }
  itanium::Node* parseTemplateArg() {
    return nested([this] { return Base::parseTemplateArg(); });
  }
  itanium::Node* parseTemplateParamDecl(TemplateParamList* parameters) {
    return nested([&] { return Base::parseTemplateParamDecl(parameters); });
  }
  itanium::Node* parseEncoding(bool parses_parameters = true) {
    return nested([&] { return Base::parseEncoding(parses_parameters); });
  }

 private:
  template <class Parse>
  itanium::Node* nested(Parse parse) {
    constexpr int kDeepestNesting = 256;
    itanium::Node* node = ++depth_ <= kDeepestNesting ? parse() : nullptr;
    --depth_;
    return node;
  }

  int depth_ = 0;
};

}  // namespace

std::optional<std::string> demangle_by_llvm(std::string_view mangled) {
  // The bound is loose, so this is far above limits::kNameBytes.
  constexpr double kMostPrintedBytes = 64 << 20;
  BoundedParser parser(mangled.data(), mangled.data() + mangled.size());
  const itanium::Node* name = parser.parse();
  if (name == nullptr || parser.ASTAllocator.most_bytes(name) > kMostPrintedBytes) return std::nullopt;
  itanium::OutputBuffer out;
  name->print(out);
  const std::unique_ptr<char, decltype(&std::free)> text(out.getBuffer(), std::free);
  if (out.getCurrentPosition() > limits::kNameBytes) return std::nullopt;
  return std::string(text.get(), out.getCurrentPosition());
}

}  // namespace regprof

/// The one function that LLVM's header leaves to its library, which is too large to depend on for it. It skips
/// `_ DIGIT`, `__ DIGITS _`, or digits that end the name.
const char* llvm::itanium_demangle::parse_discriminator(const char* first, const char* last) {
  const auto after_digits = [last](const char* at) { return std::find_if_not(at, last, absl::ascii_isdigit); };
  const std::string_view text(first, last);
  if (text.starts_with("__")) {
    const char* end = after_digits(first + 2);
    return end != last && *end == '_' ? end + 1 : first;
  }
  if (text.starts_with('_')) return after_digits(first + 1) != first + 1 ? first + 2 : first;
  return after_digits(first) == last ? last : first;
}
