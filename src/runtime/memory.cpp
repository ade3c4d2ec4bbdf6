#include "runtime/memory.h"

#include <sys/mman.h>

#include <utility>

namespace raggedrnn::detail {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kMostScratchKept = Index{64} << 20;

thread_local Buffer idle_scratch;

}  // namespace

Index array_bytes(Index count, Index bytes_each) {
  Index bytes = 0;
  if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > Index{1} << 56) {
    throw std::bad_alloc();
  }
  return round_up(bytes, kCacheLine);
}

Buffer::Buffer(Index bytes) : size_(bytes) {
  const bool huge = bytes >= kHugePage;
  const Free free{static_cast<std::align_val_t>(huge ? kHugePage : kCacheLine)};
  const auto size = static_cast<std::size_t>(bytes);
  data_ = {static_cast<std::byte*>(::operator new(size, free.alignment)), free};
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data(), size, MADV_HUGEPAGE);  // Only a hint: a refusal is harmless.
#endif
}

// The buffer leaves the thread while it is lent, since a host's executor may start another call on
// a thread that waits for this one.
Scratch::Scratch(Index bytes) : buffer_(std::move(idle_scratch)) {
  if (buffer_.size() < bytes) {
    buffer_ = Buffer();  // Frees the old one first.
    buffer_ = Buffer(bytes);
  }
}

Scratch::~Scratch() {
  if (buffer_.size() <= kMostScratchKept) idle_scratch = std::move(buffer_);
}

}  // namespace raggedrnn::detail
