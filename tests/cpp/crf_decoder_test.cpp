#include "tagging/crf_decoder.h"

#include <limits>

#include "support.h"

namespace raggedrnn::test {
namespace {

using CrfDecoderTest = OnEveryIsa;
RUN_ON_EVERY_ISA(CrfDecoderTest);

TEST_P(CrfDecoderTest, FindsTheBestOfAllPaths) {
  const Index inputs = 5, tags = 18, length = 3;
  const Floats weights = uniform(random_, inputs * tags), bias = uniform(random_, tags);
  const Floats start = uniform(random_, tags), end = uniform(random_, tags);
  const Floats transitions = uniform(random_, tags * tags, 2);
  const detail::CrfDecoder decoder({{weights.data(), {inputs, tags}},
                                    {bias.data(), {tags}},
                                    {start.data(), {tags}},
                                    {end.data(), {tags}},
                                    {transitions.data(), {tags, tags}}},
                                   GetParam());

  for (int trial = 0; trial < 20; ++trial) {
    const Floats features = uniform(random_, length * inputs, 2);
    std::vector<std::int32_t> best;
    double best_score = -std::numeric_limits<double>::infinity();
    double second_score = best_score;
    for (int code = 0; code < tags * tags * tags; ++code) {
      const std::vector<std::int32_t> path{code % 18, code / 18 % 18, code / 18 / 18};
      double score = double{start[path.front()]} + end[path.back()];
      for (Index t = 0; t < length; ++t) {
        score += bias[path[t]] + (t > 0 ? transitions[path[t - 1] * tags + path[t]] : 0);
        for (Index k = 0; k < inputs; ++k) {
          score += features[t * inputs + k] * weights[k * tags + path[t]];
        }
      }
      second_score = std::max(second_score, std::min(score, best_score));
      if (score > best_score) std::tie(best_score, best) = std::tie(score, path);
    }
    std::vector<std::int32_t> found(length);
    Floats leads(length);
    decoder.decode({features.data(), {length, inputs}}, std::vector<Index>{0, 0, length}, found,
                   leads, {});
    EXPECT_EQ(found, best);
    EXPECT_NEAR(std::ranges::min(leads), best_score - second_score, 1e-5);
  }
}

}  // namespace
}  // namespace raggedrnn::test
