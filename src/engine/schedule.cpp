#include "engine/schedule.h"

#include <algorithm>

#include "platform/memory.h"
#include "views/errors.h"

namespace raggedrnn::detail {

Schedule::Schedule(const Batch& batch, const Dims& input_shape) : padded_(input_shape.rank() == 3) {
  switch (batch.kind()) {
    case Batch::Kind::whole:
      sequences_.reserve(padded_ ? input_shape[0] : 1);
      for (Index n = padded_ ? input_shape[0] : 1; n > 0; --n) add(input_shape[padded_ ? 1 : 0]);
      break;
    case Batch::Kind::lengths:
      add_lengths(batch.values(), input_shape);
      break;
    case Batch::Kind::offsets:
      add_offsets(batch.values(), input_shape);
      break;
    case Batch::Kind::batch_sizes:
      add_batch_sizes(batch.values(), input_shape);
      break;
  }
  const auto longer = [](const Sequence& a, const Sequence& b) {
    return a.length != b.length ? a.length > b.length : a.index < b.index;
  };
  if (!std::ranges::is_sorted(sequences_, longer)) std::ranges::sort(sequences_, longer);
}

void Schedule::add(Index length) {
  sequences_.push_back({std::ssize(sequences_), rows_, length});
  rows_ += length;
}

void Schedule::add_lengths(std::span<const Index> lengths, const Dims& input_shape) {
  if (padded_ && std::ssize(lengths) != input_shape[0]) {
    fail("lengths: expected one for each of the ", input_shape[0], " sequences of x, got ",
         lengths.size());
  }
  sequences_.reserve(lengths.size());
  for (const Index length : lengths) {
    const Index most = padded_ ? input_shape[1] : input_shape[0] - rows_;
    if (length < 0 || length > most) {
      fail("lengths[", sequences_.size(), "]: expected 0 to ", most,
           padded_ ? ", the steps of x" : ", the rows of x that remain", ", got ", length);
    }
    add(length);
  }
  if (!padded_ && rows_ != input_shape[0]) {
    fail("lengths: expected a sum of ", input_shape[0], ", the rows of x, got ", rows_);
  }
}

void Schedule::add_offsets(std::span<const Index> offsets, const Dims& input_shape) {
  if (padded_) fail("offsets: expected x of shape [rows, C], got ", input_shape);
  if (offsets.empty()) fail("offsets: expected at least the first one, 0, got none");
  if (offsets.front() != 0) fail("offsets[0]: expected 0, got ", offsets.front());
  sequences_.reserve(offsets.size() - 1);
  for (const Index end : offsets.subspan(1)) {
    if (end < rows_) {
      fail("offsets[", sequences_.size() + 1, "]: expected at least ", rows_,
           ", the offset before it, got ", end);
    }
    add(end - rows_);
  }
  if (rows_ != input_shape[0]) {
    fail("offsets: expected the last to be ", input_shape[0], ", the rows of x, got ", rows_);
  }
}

void Schedule::add_batch_sizes(std::span<const Index> sizes, const Dims& input_shape) {
  if (padded_) fail("batch_sizes: expected x of shape [rows, C], got ", input_shape);
  step_rows_.reserve(sizes.size());
  Index rows = 0;
  Index most = input_shape[0];
  for (const Index size : sizes) {
    if (size < 1 || size > most) {
      fail("batch_sizes[", step_rows_.size(), "]: expected 1 to ", most,
           ", at most the size before it and the rows of x that remain, got ", size);
    }
    step_rows_.push_back(rows);
    rows += size;
    most = std::min(size, input_shape[0] - rows);
  }
  if (rows != input_shape[0]) {
    fail("batch_sizes: expected a sum of ", input_shape[0], ", the rows of x, got ", rows);
  }
  for (Index length = std::ssize(sizes); length > 0; --length) {
    while (std::ssize(sequences_) < sizes[length - 1]) add(length);
  }
}

RowMap Schedule::row_map(const Dims& strides) const noexcept {
  if (!step_rows_.empty()) {
    return {.per_sequence = strides[0], .per_step = strides[0], .step_rows = step_rows_.data()};
  }
  return padded_ ? RowMap{.per_sequence = strides[0], .per_step = strides[1]}
                 : RowMap::ragged(strides[0]);
}

std::vector<Group> Schedule::split(Index shares, Index most_sequences) const {
  std::vector<Group> groups;
  Group rest = sequences_;
  for (Index rows_left = rows_; !rest.empty(); --shares) {
    // A sequence joins this share if that brings the share nearer to its target.
    const Index target = rows_left / shares;
    Index count = 0;
    Index rows = 0;
    do {
      rows += rest[count++].length;
    } while (count < std::ssize(rest) && (shares == 1 || rows + rest[count].length / 2 < target));
    rows_left -= rows;

    for (Index pieces = ceil_div(count, most_sequences); pieces > 0; --pieces) {
      const Index size = ceil_div(count, pieces);
      groups.push_back(rest.first(size));
      rest = rest.subspan(size);
      count -= size;
    }
  }
  return groups;
}

}  // namespace raggedrnn::detail
