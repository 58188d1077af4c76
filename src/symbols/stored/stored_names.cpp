#include "symbols/stored/stored_names.h"

#include <fmt/format.h>
#include <zstd.h>

#include <memory>

#include "base/bounds.h"
#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "elf/decompress.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Version 1 lacks SourceFrame::local_to.
constexpr std::uint8_t kStoredNamesVersion = 2;

/// Writes each distinct text once, ahead of the body that refers to it by number.
class NamesEncoder {
 public:
  ByteBuffer encode(const StoredNames& names) {
    body_.uleb128(names.code.size());
    for (const auto& [key, code] : names.code) write_code(key, code);
    body_.uleb128(names.jit.size());
    for (const auto& [pid, table] : names.jit) write_jit(pid, table);

    ByteBuffer all;
    ByteWriter writer(all);
    writer.uleb128(numbers_.size());
    writer.bytes(texts_bytes_);
    writer.bytes(body_bytes_);
    return all;
  }

 private:
  /// Zero stands for the next text that has not been used yet, which compresses far better than its number.
  void write_text(std::string_view text) {
    const auto [entry, is_new] = numbers_.try_emplace(text, numbers_.size() + 1);
    body_.uleb128(is_new ? 0 : entry->second);
    if (!is_new) return;
    texts_.uleb128(text.size());
    texts_.bytes(bytes_of(text));
  }

  void write_optional(std::optional<std::uint64_t> value) {
    body_.u8(value ? 1 : 0);
    if (value) body_.uleb128(*value);
  }

  void write_code(std::string_view key, const StoredNames::Code& code) {
    write_text(key);
    write_optional(code.address_bias);
    body_.uleb128(code.namings.size());
    std::uint64_t position = 0;
    for (const auto& entry : code.namings) body_.uleb128(entry.first - std::exchange(position, entry.first));
    std::uint64_t function_start = 0;
    for (const auto& [at, naming] : code.namings) {
      body_.u8(static_cast<std::uint8_t>(naming.detail));
      const std::uint64_t start = at - naming.bytes_into_function.value_or(0);
      write_optional(naming.bytes_into_function ? std::optional(start - std::exchange(function_start, start))
                                                : std::nullopt);
      body_.uleb128(naming.chain.size());
      for (const SourceFrame& frame : naming.chain) {
        write_text(frame.function);
        write_text(frame.file);
        body_.uleb128(frame.line);
        write_text(frame.local_to);
      }
    }
  }

  void write_jit(std::uint32_t pid, const JitTable& table) {
    body_.uleb128(pid);
    body_.uleb128(table.functions().size());
    for (const JitFunction& function : table.functions()) {
      body_.uleb128(function.range.start.value);
      body_.uleb128(function.range.size());
      body_.uleb128(function.from_ns);
      body_.uleb128(function.until_ns + 1);
      write_text(function.name);
    }
  }

  ByteBuffer texts_bytes_;
  ByteBuffer body_bytes_;
  ByteWriter texts_{texts_bytes_};
  ByteWriter body_{body_bytes_};
  absl::flat_hash_map<std::string_view, std::uint64_t> numbers_;
};

class NamesDecoder {
 public:
  NamesDecoder(Bytes bytes, unsigned version) : reader_(bytes), version_(version) {}

  std::optional<StoredNames> decode(NamePool& pool) {
    StoredNames names;
    repeat([&] { texts_.push_back(pool.intern(text_of(reader_.bytes(reader_.uleb128())))); });
    repeat([&] { read_code(names.code[std::string(read_copied_text())]); });
    repeat([&] { read_jit(names.jit[static_cast<std::uint32_t>(reader_.uleb128())]); });
    if (!reader_.ok()) return std::nullopt;
    return names;
  }

 private:
  /// Reads a count, and calls `read_one` that often.
  template <class Read>
  void repeat(Read read_one) {
    const std::uint64_t count = reader_.uleb128();
    item_count_ += count;
    if (count > reader_.remaining() || item_count_ > limits::kStoredNames) reader_.fail();
    for (std::uint64_t i = 0; i < count && reader_.ok(); ++i) read_one();
  }

  std::string_view read_text() {
    const std::uint64_t number = reader_.uleb128();
    const std::uint64_t index = number == 0 ? used_texts_++ : number - 1;
    if (index >= texts_.size()) reader_.fail();
    return reader_.ok() ? texts_[index] : std::string_view{};
  }

  /// One long text that is referred to many times must not fill the memory.
  std::string_view read_copied_text() {
    const std::string_view text = read_text();
    copied_bytes_ += text.size();
    if (copied_bytes_ > limits::kStoredNamesBytes) reader_.fail();
    return text;
  }

  std::optional<std::uint64_t> read_optional() {
    return reader_.u8() != 0 ? std::optional(reader_.uleb128()) : std::nullopt;
  }

  SourceFrame read_frame() {
    return {read_text(), read_text(), static_cast<std::uint32_t>(reader_.uleb128()),
            version_ >= 2 ? read_text() : std::string_view{}};
  }

  void read_code(StoredNames::Code& code) {
    code.address_bias = read_optional();
    std::vector<std::uint64_t> positions;
    repeat([&] { positions.push_back((positions.empty() ? 0 : positions.back()) + reader_.uleb128()); });
    std::uint64_t function_start = 0;
    for (const std::uint64_t at : positions) {
      Naming naming{.detail = std::min(static_cast<Detail>(reader_.u8()), Detail::inline_chain), .chain = {}};
      if (const auto step = read_optional()) naming.bytes_into_function = at - (function_start += *step);
      repeat([&] { naming.chain.push_back(read_frame()); });
      if (naming.chain.empty() || naming.chain.size() > limits::kFramesPerStack) return reader_.fail();
      code.namings.emplace_hint(code.namings.end(), at, std::move(naming));
    }
  }

  void read_jit(JitTable& table) {
    repeat([&] {
      JitFunction function;
      function.range.start = {reader_.uleb128()};
      function.range.end = function.range.start + reader_.uleb128();
      function.from_ns = reader_.uleb128();
      function.until_ns = reader_.uleb128() - 1;
      function.name = read_copied_text();
      table.add(std::move(function));
    });
  }

  ByteReader reader_;
  unsigned version_;
  std::vector<std::string_view> texts_;
  std::uint64_t used_texts_ = 0;
  std::uint64_t item_count_ = 0;
  std::uint64_t copied_bytes_ = 0;
};

}  // namespace

ByteBuffer StoredNames::encode() const {
  if (code.empty() && jit.empty()) return {};
  constexpr int kLevel = 6;
  const ByteBuffer plain = NamesEncoder().encode(*this);
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);

  ByteBuffer packed(1 + ZSTD_compressBound(plain.size()));
  packed[0] = std::byte{kStoredNamesVersion};
  const std::size_t size = ZSTD_compress2(context.get(), &packed[1], packed.size() - 1, plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) throw Error(fmt::format("cannot compress the names: {}", ZSTD_getErrorName(size)));
  packed.resize(1 + size);
  return packed;
}

StoredNames StoredNames::decode(Bytes bytes, NamePool& pool) {
  if (bytes.empty()) return {};
  const auto version = std::to_integer<unsigned>(bytes[0]);
  if (version == 0 || version > kStoredNamesVersion) {
    throw Error(fmt::format("the recording's stored names have version {}, which this regprof cannot read", version));
  }
  const std::optional<ByteBuffer> plain = decompress_zstd(bytes.subspan(1), limits::kStoredNamesBytes);
  std::optional<StoredNames> names = plain ? NamesDecoder(*plain, version).decode(pool) : std::nullopt;
  if (!names) throw Error("the recording's stored names are damaged or too large");
  return std::move(*names);
}

}  // namespace regprof
