#include <set>

#include "support.h"
#include "views/checks.h"

namespace raggedrnn::test {
namespace {

std::multiset<const float*> addresses(const ConstView& view) {
  std::multiset<const float*> all;
  for (Index i = 0; i < view.shape()[0]; ++i) {
    for (Index j = 0; j < view.shape()[1]; ++j) {
      all.insert(static_cast<const float*>(view.data()) + i * view.strides()[0] +
                 j * view.strides()[1]);
    }
  }
  return all;
}

TEST(Overlap, IsNeverMissed) {
  std::mt19937 random(1);
  const Floats memory(200);
  const auto pick = [&](Index least, Index most) {
    return std::uniform_int_distribution<Index>(least, most)(random);
  };
  const auto random_view = [&] {
    return ConstView(&memory[pick(95, 105)], {pick(1, 4), pick(1, 4)}, {pick(-8, 8), pick(-3, 3)});
  };
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    const ConstView output = random_view();
    const ConstView input = random_view();
    const std::string verdict = refusal([&] {
      detail::check_output("output", output, {DataType::f32});
      detail::check_disjoint("output", output, "input", input);
    });
    if (verdict != "(accepted)") continue;
    ++accepted;
    const auto written = addresses(output);
    const auto read = addresses(input);
    for (const float* address : written)
      ASSERT_EQ(written.count(address) + read.count(address), 1U);
  }
  EXPECT_GT(accepted, 500);
}

TEST(Sizes, ThatPass32BitAddressesAreRefused) {
  if (sizeof(void*) > 4) GTEST_SKIP() << "these addresses are wider";
  const float zero = 0;
  const ConstView repeated(&zero, {65536, 65536}, {0, 0});  // Its count would wrap to 0.
  EXPECT_REFUSED(Rnn({{ElmanCell{repeated, repeated}}}), "too large to address");
  const Rnn wide({{ElmanCell{{&zero, {1, 1024}, {0, 0}}, {&zero, {1024, 1024}, {0, 0}}}}});
  EXPECT_THROW(Stream(wide, 1 << 20), std::bad_alloc);
}

TEST(Dims, RefuseARankPastTheLimit) {
  EXPECT_REFUSED(Dims(std::vector<Index>(kMaxRank + 1)), "rank of at most 12, got 13");
}

}  // namespace
}  // namespace raggedrnn::test
