// Each node of the syntax becomes an Object: a type and a place. Naming a member or an element only moves the place.
// Steps that read memory are added when a pointer is followed, or an operator needs a number.

#include "variables/compile/compiler.h"

#include <fmt/format.h>

#include <algorithm>

#include "abi/register_view.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "variables/compile/c_types.h"
#include "variables/compile/calling_convention.h"
#include "variables/compile/global_place.h"
#include "variables/compile/library_types.h"
#include "variables/compile/local_place.h"

namespace regprof {
namespace {

using Kind = Syntax::Kind;
using Node = Syntax::Node;

struct Object {
  DataType type;
  Place place;
  /// The module that describes the type.
  ModuleData* describer = nullptr;
  /// Of a bit field.
  std::uint8_t bit_size = 0;
  std::uint8_t bit_offset = 0;
  /// A register, an argument or a bare symbol. It serves as a number or as a pointer to anything.
  bool is_untyped = false;

  [[nodiscard]] DataInfo* info() const { return describer != nullptr && type.die() ? describer->info() : nullptr; }
};

class Compiler {
 public:
  Compiler(const Syntax& syntax, const NameScope& scope, Abi abi)
      : syntax_(syntax), scope_(scope), program_(abi), word_(program_.abi().pointer_bytes) {}

  CompiledExpression compile(const Node& root) && {
    if (root.kind == Kind::to_text) return std::move(*this).finish(text(syntax_[root.left]));
    const Object result = object(root);
    if (const auto string = text_of_string(result.type, result.place, result.info(), program_))
      return std::move(*this).finish(*string);
    const ValueFormat format = format_of(part_of(result, wrapped_member(result.type)).type);
    program_.emit(bits_of(result, root));
    return {std::move(program_), format};
  }

 private:
  CompiledExpression finish(TextPlace place) && {
    program_.emit(place);
    return {std::move(program_), {ValueFormat::Kind::text}};
  }

  [[noreturn]] void refuse(const Node& node, std::string_view fault, std::string remedy) const {
    throw UsageError(fmt::format("'{}' {}", printable(syntax_.text_of(node)), fault), std::move(remedy));
  }

  [[nodiscard]] static std::string list_members(const DataType& type) {
    std::vector<std::string> names;
    for (const DataMember& member : type.members())
      names.push_back(member.name.empty() ? list_members(member.type) : std::string(member.name));
    return join(names, ", ");
  }

  Object number(StepId value, bool is_signed = false) const {
    return {DataType::scalar(is_signed ? TypeKind::signed_integer : TypeKind::unsigned_integer, 8),
            Place::holding(value)};
  }

  [[nodiscard]] Object untyped(Place place, std::uint64_t size) const {
    const bool is_number = size <= 8 && std::has_single_bit(size);
    return {
        .type = is_number ? DataType::scalar(TypeKind::unsigned_integer, static_cast<std::uint8_t>(size)) : DataType(),
        .place = std::move(place),
        .is_untyped = true};
  }

  /// A reference, also one of Rust's, stands for what it refers to.
  Object typed(const DataType& type, const Place& place, ModuleData* describer) {
    Object result{type, place, describer};
    if (type.kind() == TypeKind::reference || (type.kind() == TypeKind::pointer && type.name().starts_with('&')))
      result = {type.target(), Place::at(place.read(word_, program_)), describer};
    if (!result.type.is_complete()) result.type = result.info()->complete(result.type);
    return result;
  }

  /// Extended to 64 bits by its type. A float's are as it is stored.
  StepId bits_of(const Object& whole, const Node& node) {
    const Object value = part_of(whole, wrapped_member(whole.type));
    const TypeKind kind = value.type.kind();
    if (kind == TypeKind::function || kind == TypeKind::array) return value.place.address(program_);
    if (value.type.is_record()) {
      refuse(node, fmt::format("is a whole {}", printable(value.type.spelling())),
             fmt::format("Name one of its members: {}.", printable(list_members(value.type))));
    }
    const std::uint64_t size = kind == TypeKind::pointer ? word_ : value.type.size().value_or(0);
    if (size == 0 || size > 8)
      refuse(node, "is no number of up to 64 bits", "Read it with str(...), or with a cast such as *(int *)&x.");
    if (value.bit_size == 0) return program_.extend(value.place.read(size, program_), 8 * size, value.type.is_signed());
    const StepId bytes = value.place.read((value.bit_offset + value.bit_size + 7U) / 8, program_);
    return program_.extend(program_.with(READ_SHIFT_RIGHT, bytes, value.bit_offset), value.bit_size,
                           value.type.is_signed());
  }

  StepId integer_of(const Object& value, const Node& node) {
    if (part_of(value, wrapped_member(value.type)).type.kind() == TypeKind::floating)
      refuse(node, "is a float, and operators take integers", "Name it alone.");
    return bits_of(value, node);
  }

  Object object(const Node& node) {
    const Node& inner = syntax_[node.left];
    switch (node.kind) {
      case Kind::number: return number(program_.constant(node.value), node.value <= INT64_MAX);
      case Kind::register_name: return register_object(node);
      case Kind::argument: return argument(node);
      case Kind::variable: return variable(node);
      case Kind::member: return member(node);
      case Kind::index:
        return element(object(inner), inner, integer_of(object(syntax_[node.right]), syntax_[node.right]));
      case Kind::dereference: return element(object(inner), inner, std::nullopt);
      case Kind::address_of: return address_of(object(inner));
      case Kind::type_cast: return cast(node);
      case Kind::integer_cast:
        return number(program_.extend(integer_of(object(inner), inner), node.value, node.is_signed), node.is_signed);
      case Kind::negate:
        return number(program_.combine(READ_SUBTRACT, program_.constant(0), integer_of(object(inner), inner)), true);
      case Kind::complement:
        return number(program_.with(READ_BIT_XOR, integer_of(object(inner), inner), UINT64_MAX), true);
      case Kind::logical_not: return number(program_.with(READ_EQUAL, integer_of(object(inner), inner), 0));
      case Kind::binary: return binary(node);
      case Kind::text:
      case Kind::to_text: break;
    }
    refuse(node, "is a text, which --var can only record whole",
           "Record it alone, and then choose with --label or --where.");
  }

  Object register_object(const Node& node) {
    const std::optional<RegisterView> view = find_register_view(program_.abi().abi, node.word);
    // A variable can have the name of another ABI's register, such as `w1`.
    if (!view && !node.word.starts_with("intr.")) return variable(node);
    if (!view)
      refuse(node, "is not a register of user code", "Keep it with --intr-regs, and count it with `regprof values`.");
    const bool is_elsewhere = scope_.function != nullptr && scope_.function->moment != Moment::entry;
    const Place whole = is_elsewhere ? Place() : Place::holding(program_.register_value(view->reg));
    return untyped(whole.inside(view->shift / 8U), std::min<std::uint64_t>(view->bits / 8U, word_));
  }

  Object argument(const Node& node) {
    if (scope_.function == nullptr) {
      throw MissingName(fmt::format("{} is known only in a function", node.word),
                        "Add `in FUNCTION`, or record the function's calls with --call.", true);
    }
    return untyped(place_of_argument(node.value, *scope_.function, program_), word_);
  }

  std::optional<Object> local(std::string_view name) {
    const FunctionScope::Declared* declared = scope_.function != nullptr ? scope_.function->find(name) : nullptr;
    if (declared == nullptr) return std::nullopt;
    return typed(declared->variable.type(), place_of_local(*declared, *scope_.function, program_),
                 scope_.function->module.data);
  }

  std::optional<Object> global(const std::string& name, const std::string& owner) {
    const std::optional<PlacedGlobal> found = find_global(name, owner, scope_);
    if (!found) return std::nullopt;
    const Place place = Place::at(address_of_global(found->global, found->module, program_));
    return found->global.type ? typed(*found->global.type, place, found->describer)
                              : untyped(place, found->global.size);
  }

  std::optional<Object> find_variable(const Node& node) {
    if (!node.owner.empty()) return global(node.word, node.owner);
    if (std::optional<Object> found = local(node.word)) return found;
    if (const std::optional<Object> self = local("this")) {
      if (std::optional<Object> found = member_of(followed(*self), node.word)) return found;
    }
    return global(node.word, {});
  }

  Object variable(const Node& node) {
    if (std::optional<Object> found = find_variable(node)) return *found;
    throw missing_variable(node, scope_);
  }

  /// What a pointer or a smart pointer points at. Any other object stays as it is.
  Object followed(const Object& whole) {
    Object value = unwrapped_pointer(whole);
    if (value.type.kind() != TypeKind::pointer) return value;
    return typed(value.type.target(), Place::at(value.place.read(word_, program_)), value.describer);
  }

  [[nodiscard]] static Object part_of(const Object& whole, const std::optional<DataMember>& part) {
    return part ? Object{part->type, whole.place.inside(part->offset), whole.describer} : whole;
  }

  /// The pointer in a smart or an atomic one.
  [[nodiscard]] static Object unwrapped_pointer(const Object& value) {
    return part_of(value, value.type.name().starts_with("atomic<") ? wrapped_member(value.type)
                                                                   : pointer_of_smart_pointer(value.type));
  }

  std::optional<Object> member_of(const Object& whole, std::string_view name) {
    std::optional<DataMember> found = whole.type.member(name);
    // Rust numbers a tuple's members.
    if (!found) found = whole.type.member(fmt::format("__{}", name));
    if (!found) return std::nullopt;
    Object part = typed(found->type, whole.place.inside(found->offset), whole.describer);
    part.bit_size = found->bit_size;
    part.bit_offset = found->bit_offset;
    return part;
  }

  Object member(const Node& node) {
    const Node& inner = syntax_[node.left];
    std::optional<Object> named = inner.kind == Kind::variable ? find_variable(inner) : object(inner);
    // Go's variables have their package before them.
    if (!named) {
      if (std::optional<Object> packaged = global(inner.word + "." + node.word, inner.owner)) return *packaged;
      throw missing_variable(inner, scope_);
    }
    const Object whole = followed(*named);
    if (std::optional<Object> part = member_of(whole, node.word)) return *part;
    if (named->is_untyped) {
      refuse(
          inner, "has no type, for no debug info describes it",
          "Install the debug info, cast it as in ((struct order *)arg1)->id, or count bytes as in *(int *)(arg1 + 8).");
    }
    const std::string members = list_members(whole.type);
    refuse(inner,
           fmt::format("is a {}, which has no member '{}'", printable(named->type.spelling()), printable(node.word)),
           !whole.type.is_complete()
               ? "The debug info only declares that type. With Clang, build with -fstandalone-debug."
           : members.empty() ? "Leave the member out."
                             : fmt::format("Its members are: {}.", printable(members)));
  }

  /// `*value`, or `value[index]`.
  Object element(const Object& whole, const Node& node, std::optional<StepId> index) {
    const Object value = unwrapped_pointer(part_of(whole, elements_of_sequence(whole.type)));
    const bool is_array = value.type.kind() == TypeKind::array;
    if (!is_array && !value.is_untyped && value.type.kind() != TypeKind::pointer)
      refuse(node, fmt::format("is a {}, and no pointer or array", printable(value.type.spelling())),
             "Cast it, as in *(int *)x.");
    const bool holds_elements = is_array || (value.is_untyped && value.type.kind() == TypeKind::nothing);
    StepId address = holds_elements ? value.place.address(program_) : bits_of(value, node);
    if (index) {
      if (const std::uint64_t count = value.type.count().value_or(0); count > 1)
        index = program_.combine(READ_IF, program_.with(READ_LESS, *index, count), *index);
      address = program_.combine(READ_ADD, address, program_.with(READ_MULTIPLY, *index, stride_of(value)));
    }
    return value.is_untyped ? untyped(Place::at(address), word_)
                            : typed(value.type.target(), Place::at(address), value.describer);
  }

  [[nodiscard]] std::uint64_t stride_of(const Object& pointer) const {
    if (pointer.is_untyped) return word_;
    const DataType target = pointer.type.target();
    return (target.is_complete() ? target : pointer.describer->info()->complete(target)).size().value_or(1);
  }

  Object address_of(const Object& value) {
    const Place address = Place::holding(value.place.address(program_));
    return value.is_untyped ? untyped(address, word_) : Object{value.type.pointer(word_), address, value.describer};
  }

  Object cast(const Node& node) {
    const Node& inner = syntax_[node.left];
    const Object value = object(inner);
    const std::string name = without_type_keywords(node.word);
    const std::optional<DataType> plain = c_type_named(name, program_.abi());
    const auto described = plain ? std::nullopt : find_type(name, scope_);
    if (!plain && !described) {
      throw MissingName(fmt::format("the target's debug info has no type '{}'", printable(name)),
                        "Install its debug info, or count bytes as in *(int *)(arg1 + 8).", false);
    }
    Object result = plain ? Object{*plain, Place()} : Object{described->first, Place(), described->second};
    for (std::uint64_t star = 0; star < node.value; ++star) result.type = result.type.pointer(word_);
    // A bare symbol's bytes are read as the type. Any other value is converted.
    const bool is_conversion = !value.is_untyped && value.type.kind() != result.type.kind();
    if (is_conversion && result.type.kind() == TypeKind::floating)
      refuse(node, "converts to a float", "Write *(double *)&x to read the bytes as one.");
    const bool is_bare_array = value.is_untyped && value.type.kind() == TypeKind::nothing;
    result.place = is_bare_array && node.value == 0 ? value.place
                   : is_bare_array                  ? Place::holding(value.place.address(program_))
                                                    : Place::holding(integer_of(value, inner));
    return result;
  }

  Object binary(const Node& node) {
    const auto operand = [&](std::uint32_t index) {
      const Object whole = object(syntax_[index]);
      return part_of(whole, wrapped_member(whole.type));
    };
    const Object left = operand(node.left);
    const Object right = operand(node.right);
    const StepId first = integer_of(left, syntax_[node.left]);
    const StepId second = integer_of(right, syntax_[node.right]);
    const auto is_pointer = [](const Object& value) {
      return value.type.kind() == TypeKind::pointer || value.type.kind() == TypeKind::array;
    };
    if ((node.operation == READ_ADD || node.operation == READ_SUBTRACT) && is_pointer(left)) {
      if (is_pointer(right))
        return number(program_.combine(READ_DIVIDE, program_.combine(node.operation, first, second),
                                       program_.constant(stride_of(left)), true),
                      true);
      const StepId moved =
          program_.combine(node.operation, first, program_.with(READ_MULTIPLY, second, stride_of(left)));
      return {left.type.target().pointer(word_), Place::holding(moved), left.describer};
    }
    // As in C, only an unsigned number of 64 bits makes the operation unsigned.
    const auto fits_signed = [](const Object& value) { return value.type.is_signed() || value.type.size() < 8; };
    const bool is_signed = fits_signed(left) && fits_signed(right);
    const StepId result = program_.combine(node.operation, first, second, is_signed);
    const bool is_truth = gives_truth(node.operation);
    return left.is_untyped && !is_truth ? untyped(Place::holding(result), 8) : number(result, is_signed && !is_truth);
  }

  /// `str(node)`
  TextPlace text(const Node& node) {
    const Object value = object(node);
    if (const auto string = text_of_string(value.type, value.place, value.info(), program_)) return *string;
    if (const Object target = followed(value); target.type.is_record()) {
      if (const auto string = text_of_string(target.type, target.place, target.info(), program_)) return *string;
    }
    // A bare symbol is a pointer if it has a pointer's size, and else the text itself.
    const bool is_text_itself = value.is_untyped && node.kind == Kind::variable && value.type.size() != word_;
    const bool is_array = value.type.kind() == TypeKind::array && value.type.size() > 1;
    return {is_text_itself ? value.place.address(program_) : integer_of(value, node),
            program_.constant(is_array ? value.type.size().value_or(0) : UINT64_MAX), true};
  }

  const Syntax& syntax_;
  const NameScope& scope_;
  ReadProgram program_;
  std::uint8_t word_;
};

}  // namespace

CompiledExpression compile(const Syntax& syntax, const Syntax::Node& node, const NameScope& scope) {
  if (scope.modules.empty()) throw MissingName("none of the target's files can be read", "See `regprof audit`.", false);
  return Compiler(syntax, scope, scope.modules.front().data->elf().abi().value()).compile(node);
}

}  // namespace regprof
