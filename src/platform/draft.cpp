#include "platform/draft.h"

#include <cerrno>
#include <fstream>
#include <random>

#ifndef _WIN32
#include <unistd.h>
#endif

namespace raggedrnn::detail {
namespace {

namespace fs = std::filesystem;

std::string utf8_of(const fs::path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

/// Windows has only the read-only flag, which the permissions show.
bool user_may_write([[maybe_unused]] const fs::path& path) {
#ifdef _WIN32
  return true;
#else
  return access(path.c_str(), W_OK) == 0;
#endif
}

/// The system would let a rename replace a read-only file, and lets root write any. So the file's
/// own permissions are looked at too.
bool is_read_only(const fs::path& file) {
  using fs::perms;
  const perms anyone_writes = perms::owner_write | perms::group_write | perms::others_write;
  return (fs::status(file).permissions() & anyone_writes) == perms::none || !user_may_write(file);
}

}  // namespace

FileError::FileError(const fs::path& path, const char* cause)
    : std::runtime_error(utf8_of(path) + ": " + cause) {}

Draft::Draft(const fs::path& path) : target_(fs::absolute(path)) {
  const fs::file_status old = fs::status(target_);  // It throws for a loop of links.
  while (fs::is_symlink(target_)) target_ = target_.parent_path() / fs::read_symlink(target_);
  const fs::path folder = target_.parent_path();
  if (!fs::is_directory(folder) || (fs::exists(old) && !fs::is_regular_file(old))) {
    throw FileError(path, "expected a file in a folder that exists");
  }
  if (fs::exists(old) && is_read_only(target_)) {
    throw FileError(path, "the file is read-only; make it writable, or name another");
  }
  if (!user_may_write(folder)) {
    throw FileError(path, "the folder is read-only; name a file in another");
  }
  std::random_device random;
  draft_ = folder / (".raggedrnn-" + std::to_string(random()) + std::to_string(random()));
}

Draft::~Draft() {
  std::error_code ignored;
  fs::remove(draft_, ignored);
}

void Draft::create() const {
  if (!std::ofstream(draft_)) {
    throw fs::filesystem_error("cannot write", target_, {errno, std::generic_category()});
  }
  if (fs::exists(target_)) fs::permissions(draft_, fs::status(target_).permissions());
}

}  // namespace raggedrnn::detail
