#pragma once

// Reading text that people or the kernel wrote. Nothing here depends on the locale.

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);
[[nodiscard]] std::string_view base_name(std::string_view path);

/// The trimmed, non-empty pieces between separators.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

/// The trimmed, non-empty lines, however they were saved: with CRLF or CR, or after a byte-order mark.
[[nodiscard]] std::vector<std::string_view> lines_of(std::string_view text);

/// Removes the first blank-separated word from `text`, with the blanks around it, and returns it.
std::string_view take_word(std::string_view& text);

/// Hex digits, with or without "0x".
[[nodiscard]] std::optional<std::uint64_t> parse_hex(std::string_view text);
/// Decimal, or hex after "0x".
[[nodiscard]] std::optional<std::uint64_t> parse_unsigned(std::string_view text);

[[nodiscard]] std::string join(std::span<const std::string_view> words, std::string_view separator);
[[nodiscard]] std::string join(std::span<const std::string> words, std::string_view separator);

/// Up to `most` of the candidates that are within a few typing errors of `typed`, or contain it. The closest come
/// first.
[[nodiscard]] std::vector<std::string_view> nearest_names(std::string_view typed,
                                                          std::span<const std::string_view> candidates,
                                                          std::size_t most = 3);

}  // namespace regprof
