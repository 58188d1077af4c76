// A forward data-flow analysis. Before each instruction, DWARF types the registers that hold variables, and the unwind
// table the one that holds the frame. The instructions carry those types on: through copies, sums, loads of pointer
// fields and spills to the stack. Where paths meet, a register keeps what is true on all of them, so a pointer that a
// loop steps becomes one with a stride. That is repeated until nothing changes.

#include "analysis/fields/flow/register_flow.h"

#include <fmt/format.h>

#include <map>
#include <set>

namespace regprof::fields {
namespace {

struct FlowState {
  RegisterValues registers;
  /// Registers that were spilled, by their offset from the canonical frame address.
  std::map<std::int64_t, Value> spills;
  std::int32_t last_k_id = 0;

  template <class Visit>
  void for_each_value(Visit visit) {
    for (Value& value : registers) visit(value);
    for (auto& [offset, value] : spills) visit(value);
  }

  /// What had no type has turned out to be `pointer`. So have its copies.
  void learn_type(const Value untyped, const Value& pointer) {
    if (untyped.k_id == 0 || untyped.stride != 1 || pointer.base != Value::Base::object) return;
    for_each_value([&](Value& copy) {
      if (copy.k_id != untyped.k_id || copy.stride != 1) return;
      copy = add(pointer, Value::exactly(Value::Base::number, wrapping_difference(copy.offset, untyped.offset)));
    });
  }
};

class RegisterFlow {
 public:
  using Base = Value::Base;
  using Visit = std::function<void(OperationId, const AccessedPlace&)>;

  RegisterFlow(ModuleData& data, const FunctionCode& code, const FunctionVariables& variables,
               std::span<const FrameRule> frame_rules)
      : data_(data),
        code_(code),
        variables_(variables),
        frame_rules_(frame_rules),
        abi_(abi_info(data.image().elf().abi().value())),
        is_reached_(code.operations.size()),
        declared_(code.operations.size()) {
    for (OperationId id = 0; id < code.operations.size(); ++id) combine_declarations(id);
  }

  void run(OperationId entry, const Visit& visit) {
    bool has_settled = settle_from(entry);
    // Nothing in the function leads to an exception's landing pad.
    for (OperationId id = 0; id < code_.operations.size() && has_settled; ++id) {
      if (!is_reached_[id] && !code_.operations[id].is_padding) has_settled = settle_from(id);
    }
    if (!has_settled) return;
    for (const auto& [id, state] : states_) {
      if (id != kDispatch) walk(id, state, &visit);
    }
  }

 private:
  /// Stands for all indirect jumps, between them and the targets of the tables.
  static constexpr OperationId kDispatch = UINT32_MAX;
  static constexpr std::size_t kMostPasses = 200;
  static constexpr std::size_t kMostSpills = 128;

  [[nodiscard]] Places places(OperationId id, const FlowState& state) const {
    return {data_, variables_, id, state.registers};
  }

  void combine_declarations(OperationId id) {
    static const FlowState kBlank;
    std::vector<RegisterVariable>& combined = declared_[id];
    for (const RegisterVariable& variable : variables_.in_registers[id]) {
      if (!variable.value.is_pointer()) continue;
      const auto earlier = std::ranges::find(combined, variable.reg, &RegisterVariable::reg);
      if (earlier == combined.end()) {
        combined.push_back(variable);
      } else if (earlier->value.is_pointer()) {
        earlier->value = places(id, kBlank).both_declared(earlier->value, variable.value);
      }
    }
  }

  void apply_declarations(OperationId id, FlowState& state) const {
    const FrameRule rule = frame_rules_[id];
    if (rule.reg < kGeneralRegisters && !state.registers.at(rule.reg).is_exact(Base::frame)) {
      state.registers.at(rule.reg) = Value::exactly(Base::frame, -rule.offset);
    }
    if (state.registers.at(abi_.sp).base != Base::frame) state.registers.at(abi_.sp) = Value::lost_in_frame();
    for (const RegisterVariable& variable : declared_[id]) {
      Value& value = state.registers.at(variable.reg);
      // When LLVM turns a stepping pointer into an offset from its start, DWARF can still call that the pointer.
      if (value.is_count()) continue;
      state.learn_type(value, variable.value);
      value = variable.value.is_pointer() ? places(id, state).both(value, variable.value) : Value{};
    }
  }

  /// False if it takes too long, as only made-up code does.
  bool settle_from(OperationId start) {
    arrive(start, {});
    while (!pending_.empty()) {
      if (steps_ > kMostPasses * code_.operations.size()) return false;
      const OperationId id = pending_.extract(pending_.begin()).value();
      if (id != kDispatch) {
        walk(id, states_.at(id), nullptr);
        continue;
      }
      for (const OperationId target : code_.table_targets) arrive(target, states_.at(kDispatch));
    }
    return true;
  }

  void arrive(OperationId id, FlowState state) {
    if (id != kDispatch) apply_declarations(id, state);
    state.for_each_value([](Value& value) { value.k_id = 0; });
    state.last_k_id = 0;
    std::erase_if(state.spills, [](const auto& spill) { return spill.second == Value{}; });
    const auto [entry, is_new] = states_.try_emplace(id, state);
    FlowState& known = entry->second;
    bool has_changed = is_new;
    const auto merge = [&](Value& value, const Value& other) {
      const Value merged = places(id, state).either(value, other);
      has_changed |= std::exchange(value, merged) != merged;
    };
    for (Register reg = 0; reg < kGeneralRegisters; ++reg) merge(known.registers.at(reg), state.registers.at(reg));
    has_changed |=
        std::erase_if(known.spills, [&](const auto& spill) { return !state.spills.contains(spill.first); }) != 0;
    for (auto& [offset, value] : known.spills) merge(value, state.spills.at(offset));
    if (has_changed) pending_.insert(id);
  }

  /// Up to the next branch target. With `visit`, the states are final and stay as they are.
  void walk(OperationId id, FlowState state, const Visit* visit) {
    for (;; ++id, ++steps_) {
      const Operation& operation = code_.operations[id];
      is_reached_[id] = true;
      if (code_.has_unknown_jumps) state = {};
      apply_declarations(id, state);
      if (visit != nullptr && operation.memory && operation.memory->address) (*visit)(id, accessed_place(id, state));
      execute(id, state);
      if (visit == nullptr && (operation.flow == Flow::jump || operation.flow == Flow::branch)) {
        const std::optional<OperationId> target = operation.target ? code_.find(*operation.target) : kDispatch;
        if (target) arrive(*target, state);
      }
      if (!code_.runs_into_next(id)) return;
      if (code_.is_target[id + 1]) break;
    }
    if (visit == nullptr) arrive(id + 1, std::move(state));
  }

  [[nodiscard]] AccessedPlace accessed_place(OperationId id, const FlowState& state) const {
    const Operation& operation = code_.operations[id];
    const Value address = value_of(*operation.memory->address, state);
    if (address.base == Base::frame && operation.changes(abi_.sp)) return {.base = Base::frame};
    const Places here = places(id, state);
    return {address.base,
            here.field_at(address, std::max(operation.memory->size, 1U)),
            address.base == Base::frame ? here.frame_variable_at(address.offset).first : nullptr,
            {static_cast<std::uint64_t>(address.offset)}};
  }

  [[nodiscard]] Value value_of(const Sum& sum, const FlowState& state) const {
    Value value = evaluate(sum, state.registers);
    if (value.base == Base::number && data_.image().is_absolute_address(sum.constant)) value.base = Base::image;
    return value;
  }

  [[nodiscard]] Value load(OperationId id, const Value& address, const FlowState& state) const {
    const ElfAddress in_image{static_cast<std::uint64_t>(address.offset)};
    if (address.is_exact(Base::image) && data_.image().is_in_global_offset_table(in_image)) {
      const std::optional<ElfAddress> target = data_.image().pointer_at(in_image);
      return target ? Value::exactly(Base::image, static_cast<std::int64_t>(target->value)) : Value{};
    }
    // On x86-64 the thread's control block starts with its own address.
    if (address == Value::exactly(Base::thread, 0) && abi_.abi == Abi::x86_64) return address;
    const bool pops = code_.operations[id].changes(abi_.sp);
    const FieldPath path = pops ? FieldPath{} : places(id, state).field_at(address, 8);
    const Value declared = pointer_in(path);
    const auto spill = address.is_exact(Base::frame) ? state.spills.find(address.offset) : state.spills.end();
    if (spill == state.spills.end()) return declared;
    if (!path.is_found) return spill->second;
    // A variable whose address is taken can have been changed through a pointer.
    const bool is_current = declared.is_pointer() && address.offset < lowest_exposed_;
    return is_current ? places(id, state).both(spill->second, declared) : declared;
  }

  /// What a field holds, by its type.
  [[nodiscard]] Value pointer_in(const FieldPath& path) const {
    if (!path.is_found || path.pointer == nullptr) return {};
    // Each step of a chase through `void**` would otherwise give a longer name.
    const bool has_name = !path.name.empty() && !path.name.starts_with("**");
    return Value::pointer_to(data_.shapes().pointee(*path.pointer), has_name ? data_.keep('*' + path.name) : nullptr);
  }

  /// What is stored in a pointer variable has its type. Unoptimized code types its parameters in no other way.
  void learn_from_store(OperationId id, FlowState& state) const {
    const Operation& operation = code_.operations[id];
    if (!operation.memory->address || operation.changes(abi_.sp)) return;
    Value address = value_of(*operation.memory->address, state);
    // A variable's scope can begin just after its first value is stored.
    const OperationId after = code_.runs_into_next(id) && !code_.is_target[id + 1] ? id + 1 : id;
    for (const Register reg : operation.memory->stored) {
      if (reg < kGeneralRegisters && state.registers.at(reg).k_id != 0) {
        const Value pointer = pointer_in(places(after, state).field_at(address, 8));
        if (pointer.is_pointer() && pointer.pointee->has_fields()) state.learn_type(state.registers.at(reg), pointer);
      }
      address.offset = wrapping_sum(address.offset, 8);
    }
  }

  [[nodiscard]] Value result_of(OperationId id, const Assignment& assignment, const FlowState& state) const {
    const Sum& sum = assignment.value;
    const auto term = [&](std::size_t index) { return value_of(Sum::of(sum.terms.at(index).reg), state); };
    const Value& target = state.registers.at(assignment.target);
    switch (assignment.kind) {
      case Assignment::Kind::sum: return value_of(sum, state);
      case Assignment::Kind::narrow_sum: {
        Value value = value_of(sum, state);
        if (value.base == Base::image && data_.image().is_absolute_address(value.offset)) return value;
        value.offset = static_cast<std::int32_t>(value.offset);
        return value.base == Base::number ? value : Value{};
      }
      case Assignment::Kind::load: return load(id, value_of(sum, state), state);
      case Assignment::Kind::plus_load: return add(target, load(id, value_of(sum, state), state));
      case Assignment::Kind::or_load: return places(id, state).either(target, load(id, value_of(sum, state), state));
      case Assignment::Kind::either: return places(id, state).either(term(0), term(1));
      case Assignment::Kind::masked:
        if (term(0).base == Base::frame && assignment.target == abi_.sp) return Value::realigned_frame();
        return {.stride = common_stride(sum.constant & wrapping_product(sum.constant, -1), 0)};
      case Assignment::Kind::inserted:
        if (!target.is_exact(Base::number)) return {};
        return Value::exactly(Base::number,
                              (target.offset & ~wrapping_product(0xffff, sum.terms[0].factor)) | sum.constant);
    }
    return {};
  }

  void store(const MemoryOperand& memory, FlowState& state) const {
    const Value address = memory.address ? value_of(*memory.address, state) : Value{};
    if (!memory.address) state.spills.clear();
    if (address.base != Base::frame || !memory.writes) return;
    std::erase_if(state.spills, [&](const auto& spill) {
      const std::int64_t distance = wrapping_difference(spill.first, address.offset);
      return distance > -8 && (address.stride != 0 || distance < memory.size);
    });
    std::int64_t offset = address.offset;
    for (const Register reg : memory.stored) {
      if (reg < kGeneralRegisters && address.stride == 0 && state.spills.size() < kMostSpills)
        state.spills[offset] = state.registers.at(reg);
      offset = wrapping_sum(offset, 8);
    }
  }

  void execute(OperationId id, FlowState& state) {
    const Operation& operation = code_.operations[id];
    for (Value& value : state.registers) {
      if (value.base == Base::number && value.stride != 0 && value.k_id == 0) value.k_id = ++state.last_k_id;
    }
    if (operation.memory) learn_from_store(id, state);
    absl::InlinedVector<Value, 3> results;
    for (const Assignment& assignment : operation.assignments) results.push_back(result_of(id, assignment, state));
    if (operation.memory) store(*operation.memory, state);
    for (Register reg = 0; reg < kGeneralRegisters; ++reg) {
      if (operation.changes(reg)) state.registers.at(reg) = {};
    }
    for (std::size_t index = 0; index < results.size(); ++index) {
      const Register target = operation.assignments[index].target;
      state.registers.at(target) = results[index];
      if (results[index].base == Base::frame && target != abi_.sp && target != next_frame_register(id)) {
        lowest_exposed_ = std::min(lowest_exposed_, results[index].offset);
      }
    }
    if (operation.flow != Flow::call) return;
    // A callee can change what it was given the address of.
    state.spills.erase(state.spills.lower_bound(lowest_exposed_), state.spills.end());
    const Shape* result = operation.target ? data_.result_pointee(*operation.target) : nullptr;
    if (result != nullptr) state.registers.front() = Value::pointer_to(*result, nullptr);
  }

  [[nodiscard]] Register next_frame_register(OperationId id) const {
    return id + 1 < frame_rules_.size() ? frame_rules_[id + 1].reg : kNoRegister;
  }

  ModuleData& data_;
  const FunctionCode& code_;
  const FunctionVariables& variables_;
  std::span<const FrameRule> frame_rules_;
  const AbiInfo& abi_;
  std::vector<bool> is_reached_;
  /// By OperationId: each register that holds a pointer variable, once.
  std::vector<std::vector<RegisterVariable>> declared_;
  /// Before each branch target that has been reached.
  std::map<OperationId, FlowState> states_;
  std::set<OperationId> pending_;
  /// The lowest place in the frame whose address the function takes.
  std::int64_t lowest_exposed_ = INT64_MAX;
  std::size_t steps_ = 0;
};

}  // namespace

void follow_registers(ModuleData& data, const FunctionCode& code, const FunctionVariables& variables,
                      std::span<const FrameRule> frame_rules, OperationId entry,
                      const std::function<void(OperationId, const AccessedPlace&)>& visit) {
  RegisterFlow(data, code, variables, frame_rules).run(entry, visit);
}

}  // namespace regprof::fields
