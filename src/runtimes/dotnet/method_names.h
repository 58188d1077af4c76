#pragma once

#include <string>
#include <string_view>

namespace regprof::dotnet {

/// Such as "Shop.Cart.Add". Type arguments are left out, so that a method has one name however it was compiled.
/// `type` is as the runtime writes it: "Shop.Cart`1+Line[System.Int32]". Empty if either is.
[[nodiscard]] std::string full_method_name(std::string_view type, std::string_view method);

/// The same for JIT code. Empty for a method that the runtime wrote itself.
[[nodiscard]] std::string jit_method_name(std::string_view type, std::string_view method);

/// The same from a name in a perf map or a jitdump: "instance void [shop] Shop.Cart::Add(int32)[OptimizedTier1]".
/// Empty for a stub.
[[nodiscard]] std::string method_name_in_map(std::string_view announced);
[[nodiscard]] bool is_stub_in_map(std::string_view announced);

}  // namespace regprof::dotnet
