// Writing a file without ever leaving half of one.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

namespace raggedrnn::detail {

/// A file that cannot be read or written, for a reason that the message gives after its name.
class FileError : public std::runtime_error {
 public:
  FileError(const std::filesystem::path& path, const char* cause);
};

/// A file to write in place of another, which stays as it was until the draft is committed.
class Draft {
 public:
  /// Checks that `path` may be written, and picks a name beside the file that it leads to.
  explicit Draft(const std::filesystem::path& path);
  ~Draft();  ///< Removes the draft, if it is still there.
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  const std::filesystem::path& path() const noexcept { return draft_; }

  /// Makes it empty, with the permissions of the file that it is to replace.
  void create() const;

  void commit() const { std::filesystem::rename(draft_, target_); }

 private:
  std::filesystem::path target_;
  std::filesystem::path draft_;
};

}  // namespace raggedrnn::detail
