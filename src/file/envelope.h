// The header and checksum around an .rrnn file's body, and the file on disk. See docs/format.md.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace raggedrnn::detail {

using Bytes = std::vector<std::byte>;

inline constexpr std::uint32_t kNewestVersion = 3;

/// What lies between a file's header and its checksum, and the version in which it is written.
struct Body {
  std::uint32_t version;
  Bytes bytes;
};

/// Puts the header and the checksum around a body.
Bytes seal(const Body& body);

/// The body of a file that is whole and of a version that we read.
Body unseal(std::span<const std::byte> file);

/// The same from disk. The file is checked a piece at a time, before any room is made for it.
Body read_body(const std::filesystem::path& path);

/// Takes the place of an existing file only once all is written.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> contents);

}  // namespace raggedrnn::detail
