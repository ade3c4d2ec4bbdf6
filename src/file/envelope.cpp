#include "file/envelope.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <utility>

#include "platform/draft.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "files are written as memory holds them");

constexpr std::uint64_t kMostFileBytes = std::uint64_t{1} << 31;

struct FileHeader {
  std::array<char, 8> magic{'R', 'R', 'N', 'N', '\r', '\n', '\x1A', '\n'};
  std::uint32_t version = 0;
  std::uint32_t size = 0;  ///< Of the whole file.
};

/// CRC-32, as in zlib.
class Checksum {
 public:
  void add(std::span<const std::byte> bytes) noexcept {
    // Eight bytes at a time are five times as fast. Table n is for a byte with n more behind it.
    for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes = bytes.subspan(sizeof word)) {
      std::memcpy(&word, bytes.data(), sizeof word);
      word ^= std::exchange(state_, 0);
      for (int i = 0; i < 8; ++i) state_ ^= kTables[7 - i][word >> 8 * i & 0xFF];
    }
    for (const std::byte each : bytes) {
      state_ = kTables[0][(state_ ^ static_cast<std::uint32_t>(each)) & 0xFF] ^ state_ >> 8;
    }
  }

  std::uint32_t value() const noexcept { return ~state_; }

  /// For a whole file. Bytes that end in their own checksum always give this value.
  void expect_intact() const {
    if (value() != 0x2144DF1C) fail("the file is damaged: its checksum is wrong");
  }

 private:
  static constexpr auto kTables = [] {
    std::array<std::array<std::uint32_t, 256>, 8> tables{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t entry = byte;
      for (auto& table : tables) {
        for (int bit = 0; bit < 8; ++bit) entry = entry >> 1 ^ (entry & 1) * 0xEDB88320;
        table[byte] = entry;
      }
    }
    return tables;
  }();

  std::uint32_t state_ = ~0U;
};

constexpr std::size_t kEnvelopeBytes = sizeof(FileHeader) + sizeof(std::uint32_t);

/// From the start of a file of `size` bytes. Returns its version.
std::uint32_t check_header(std::span<const std::byte> start, std::uint64_t size) {
  FileHeader header;
  if (!start.empty())
    std::memcpy(static_cast<void*>(&header), start.data(), std::min(start.size(), sizeof header));
  if (header.magic != FileHeader().magic) {
    fail(
        "not an .rrnn file, or its start is damaged; `raggedrnn convert` makes one of other "
        "models");
  }
  if (size < kEnvelopeBytes) fail("the file is truncated: it has only ", size, " bytes");
  if (header.version < 1 || header.version > kNewestVersion) {
    fail("the file has format version ", header.version,
         ", and this raggedrnn reads versions 1 to ", kNewestVersion,
         ": upgrade it, unless the file is damaged");
  }
  if (size > kMostFileBytes)
    fail("the file is too large: expected at most 2 GiB, got ", size, " bytes");
  if (size != header.size) {
    fail("the file is ", size < header.size ? "truncated" : "too long", " or damaged: expected ",
         header.size, " bytes, got ", size);
  }
  return header.version;
}

}  // namespace

Bytes seal(const Body& body) {
  const std::size_t size = body.bytes.size() + kEnvelopeBytes;
  if (size > kMostFileBytes)
    fail("the model is too large for a file of 2 GiB: it needs ", size, " bytes");
  const FileHeader header{.version = body.version, .size = static_cast<std::uint32_t>(size)};
  Bytes file(size);
  std::memcpy(file.data(), &header, sizeof header);
  std::ranges::copy(body.bytes, file.begin() + sizeof header);
  Checksum checksum;
  checksum.add(std::span(file).first(sizeof header + body.bytes.size()));
  const std::uint32_t value = checksum.value();
  std::memcpy(&file[size - sizeof value], &value, sizeof value);
  return file;
}

Body unseal(std::span<const std::byte> file) {
  const std::uint32_t version = check_header(file, file.size());
  Checksum checksum;
  checksum.add(file);
  checksum.expect_intact();
  const auto body = file.subspan(sizeof(FileHeader), file.size() - kEnvelopeBytes);
  return {version, {body.begin(), body.end()}};
}

Body read_body(const fs::path& path) {
  const std::uintmax_t size = fs::file_size(path);
  std::ifstream stream(path, std::ios::binary);
  const auto read = [&](Bytes& to, std::uintmax_t most) {
    to.resize(std::min<std::uintmax_t>(to.size(), most));
    if (!stream.read(reinterpret_cast<char*>(to.data()), std::ssize(to))) {
      throw FileError(path, "the file cannot be read");
    }
  };
  Bytes piece(1 << 16);
  read(piece, size);
  const std::uint32_t version = check_header(piece, size);
  Checksum checksum;
  for (std::uintmax_t left = size; left > 0; read(piece, left)) {
    checksum.add(piece);
    left -= piece.size();
  }
  checksum.expect_intact();
  Bytes body(size - kEnvelopeBytes);
  stream.seekg(sizeof(FileHeader));
  read(body, size);
  return {version, std::move(body)};
}

void replace_file(const fs::path& path, std::span<const std::byte> contents) {
  const Draft draft(path);
  draft.create();
  std::ofstream stream(draft.path(), std::ios::binary);
  stream.write(reinterpret_cast<const char*>(contents.data()), std::ssize(contents));
  stream.close();
  if (!stream) throw FileError(path, "writing failed; the disk may be full");
  draft.commit();
}

}  // namespace raggedrnn::detail
