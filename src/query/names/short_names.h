#pragma once

// The one rule by which function names are shortened, in every language. Each form keeps the function's own name.

#include <string>
#include <string_view>
#include <vector>

namespace regprof {

/// Without return type, generic arguments and parameters. "void a::b<int>(char) const" is "a::b", and Rust's
/// "<alloc::vec::Vec<T> as core::ops::Drop>::drop" is "alloc::vec::Vec::drop".
[[nodiscard]] std::string bare_name(std::string_view name);

/// The same, but a Rust method keeps its trait: "<alloc::vec::Vec as core::ops::Drop>::drop".
[[nodiscard]] std::string bare_name_with_trait(std::string_view name);

/// The bare name without its scopes: "b", or "Serve" of "net/http.(*Server).Serve". A lambda, a closure or a call
/// operator keeps the scope that has a name: "main::{closure#0}".
[[nodiscard]] std::string own_name(std::string_view name);

/// Where each part of a bare name starts, from 0 on. "::", ".", "/", "#" and "\" divide the parts.
[[nodiscard]] std::vector<std::size_t> part_starts(std::string_view bare);

/// Ever shorter forms of a name: level 0 is the name, 1 has "(…)" for its parameters, 2 also has "<…>" for its generic
/// arguments, and 3 is the bare name.
[[nodiscard]] std::string abridged_name(std::string_view name, int level);
inline constexpr int kShortestAbridgement = 3;

}  // namespace regprof
