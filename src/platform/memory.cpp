#include "platform/memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace raggedrnn::detail {
namespace {

#ifdef MADV_HUGEPAGE
constexpr bool kHasHugePages = true;
#else
constexpr bool kHasHugePages = false;
#endif
constexpr Index kHugePage = Index{2} << 20;
constexpr Index kMostBytes = std::min<Index>(Index{1} << 56, PTRDIFF_MAX);
constexpr Index kMostScratchKept = Index{64} << 20;

/// Scratch buffers between calls. A thread_local buffer would be simpler, but its destructor would
/// keep the library from being unloaded, and would run before those of static objects that call us.
struct alignas(kCacheLine) Shelf {
  std::atomic<Buffer*> buffer = nullptr;
};
constinit std::array<Shelf, 64> shelves;

/// Where this thread last left a buffer, which may therefore still be in its cache.
constinit thread_local std::size_t own_shelf = 0;

const struct ShelfKeeper {
  ~ShelfKeeper() {
    for (Shelf& shelf : shelves) delete shelf.buffer.exchange(nullptr);
  }
} shelf_keeper;

std::unique_ptr<Buffer> take_from_shelf() {
  for (std::size_t i = 0; i < shelves.size(); ++i) {
    auto& kept = shelves[(own_shelf + i) % shelves.size()].buffer;
    if (kept == nullptr) continue;
    if (Buffer* buffer = kept.exchange(nullptr)) return std::unique_ptr<Buffer>(buffer);
  }
  return std::make_unique<Buffer>();
}

/// Frees the buffer if all shelves are full.
void put_on_shelf(Buffer* buffer) noexcept {
  for (std::size_t tried = 0; tried < shelves.size(); ++tried) {
    Buffer* none = nullptr;
    if (shelves[own_shelf].buffer.compare_exchange_strong(none, buffer)) return;
    own_shelf = (own_shelf + 1) % shelves.size();
  }
  delete buffer;
}

}  // namespace

Index array_bytes(Index count, Index bytes_each) {
  Index bytes = 0;
  if (__builtin_mul_overflow(count, bytes_each, &bytes) || bytes > kMostBytes) {
    throw std::bad_alloc();
  }
  return round_up(bytes, kCacheLine);
}

Buffer::Buffer(Index bytes) : size_(bytes) {
  if (bytes > kMostBytes) throw std::bad_alloc();
  const bool huge = kHasHugePages && bytes >= kHugePage;
  const Free free{static_cast<std::align_val_t>(huge ? kHugePage : kCacheLine)};
  const auto size = static_cast<std::size_t>(bytes);
  data_ = {static_cast<std::byte*>(::operator new(size, free.alignment)), free};
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data(), size, MADV_HUGEPAGE);  // Only a hint: a refusal is harmless.
#endif
}

Scratch::Scratch(Index bytes) : buffer_(take_from_shelf()) {
  if (buffer_->size() < bytes) {
    *buffer_ = Buffer();  // Frees the old one first.
    *buffer_ = Buffer(bytes);
  }
}

Scratch::~Scratch() {
  if (buffer_->size() <= kMostScratchKept) put_on_shelf(buffer_.release());
}

}  // namespace raggedrnn::detail
