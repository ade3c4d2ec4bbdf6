#include "file/runs.h"

#include <algorithm>
#include <deque>
#include <utility>

namespace raggedrnn::detail {
namespace {

/// Sums wrap around, so that any step is valid. At a distance of 0 it is added to 0.
struct Run {
  Word count;
  Word distance;
  Word step;
};

Word earlier(const graph::Elements& elements, Word i, Word distance) {
  return distance == 0 ? 0 : static_cast<Word>(elements[i - distance]);
}

Run longest_run(const graph::Elements& elements, Word first, Word distance) {
  const auto step_at = [&](Word i) {
    return static_cast<Word>(elements[i]) - earlier(elements, i, distance);
  };
  Run run{1, distance, step_at(first)};
  while (first + run.count < elements.size() && step_at(first + run.count) == run.step) ++run.count;
  return run;
}

/// Steps of 0, -1, 1, -2 and so on become 0, 1, 2, 3.
Word folded(Word step) { return step << 1 ^ (0 - (step >> 31)); }
Word unfolded(Word number) { return number >> 1 ^ (0 - (number & 1)); }

}  // namespace

/// A view repeats itself from its beginning, and that is where one of the latest runs began.
void write_runs(FieldWriter& file, const graph::Elements& elements) {
  constexpr std::size_t kRemembered = 64;
  std::deque<Word> beginnings;
  file.small_number(static_cast<Word>(elements.size()));
  for (Word next = 0; next < elements.size();) {
    Run best = longest_run(elements, next, std::min(next, Word{1}));
    const auto consider = [&](Word beginning) {
      const Run run = longest_run(elements, next, next - beginning);
      if (run.count > best.count) best = run;
    };
    std::ranges::for_each(beginnings, consider);
    consider(0);
    for (const Word number : {best.count, best.distance, folded(best.step)})
      file.small_number(number);
    beginnings.push_front(next);
    if (beginnings.size() > kRemembered) beginnings.pop_back();
    next += best.count;
  }
}

graph::Elements read_runs(FieldReader& file, Index most) {
  const Word size = file.small_number();
  if (std::cmp_greater(size, most))
    malformed("expected a list of at most ", most, " elements, got ", size);
  graph::Elements elements(size);
  for (Word next = 0; next < size;) {
    const Run run{file.small_number(), file.small_number(), unfolded(file.small_number())};
    if (run.count == 0 || run.count > size - next || run.distance > next) {
      malformed("a run leaves its list");
    }
    for (const Word end = next + run.count; next < end; ++next) {
      elements[next] =
          static_cast<graph::Element>(earlier(elements, next, run.distance) + run.step);
    }
  }
  return elements;
}

}  // namespace raggedrnn::detail
