#include "tagging/crf_decoder.h"

#include <algorithm>
#include <array>
#include <limits>

#include "platform/float_mode.h"
#include "threads/team.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

constexpr Index kScoredRows = 64;
constexpr Index kLeastRowsPerThread = 128;

}  // namespace

CrfDecoder::CrfDecoder(const CrfWeights& crf, std::string_view isa) : table_(&find_isa(isa).table) {
  const Dims& shape = crf.weights.shape();
  if (shape.rank() != 2 || std::ranges::min(shape) < 1 || std::ranges::max(shape) > kMaxWidth) {
    fail("output weights: expected shape [C, tags], each from 1 to ", kMaxWidth, ", got ", shape);
  }
  inputs_ = shape[0];
  tags_ = shape[1];
  stride_ = round_up(tags_, table_->f32->lanes);
  output_layer_ = PackedMatrix(
      {"output weights", inputs_, tags_, read_weights("output weights", crf.weights, shape),
       read_weights("output bias", crf.bias, {tags_})},
      {table_->f32});
  start_ = read_weights("start scores", crf.start, {tags_});
  end_ = read_weights("end scores", crf.end, {tags_});

  const std::vector<float> transitions =
      read_weights("transitions", crf.transitions, {tags_, tags_});
  outgoing_.resize(tags_ * stride_);
  incoming_.resize(tags_ * tags_);
  for (Index from = 0; from < tags_; ++from) {
    for (Index to = 0; to < tags_; ++to) {
      outgoing_[from * stride_ + to] = incoming_[to * tags_ + from] =
          transitions[from * tags_ + to];
    }
  }
}

CrfDecoder::Workspace CrfDecoder::take_workspace(Arena& arena, Index longest) const noexcept {
  return {output_layer_.take_operands(arena, kScoredRows), arena.take<float>(longest * stride_)};
}

/// scores[t][j]: the best score of a path that has tag j at t, less a constant for each t.
bool CrfDecoder::score(const float* features, Index length, const Workspace& workspace,
                       Progress& progress) const noexcept {
  std::array<Index, kScoredRows> offsets;
  for (Index row = 0; row < kScoredRows; ++row) offsets[row] = row * inputs_;
  for (Index first = 0; first < length; first += kScoredRows) {
    const auto rows = static_cast<int>(std::min(kScoredRows, length - first));
    table_->f32->encode({features + first * inputs_, offsets.data()}, rows,
                        static_cast<int>(inputs_), workspace.operands, false);
    table_->f32->multiply({workspace.operands, rows, output_layer_.weights(), false},
                          output_layer_.area(rows), workspace.scores + first * stride_, stride_);
    if (progress.stop_after(rows * inputs_ * stride_)) return false;
  }

  for (Index tag = 0; tag < tags_; ++tag) workspace.scores[tag] += start_[tag];
  for (Index t = 1; t < length; ++t) {
    float* previous = workspace.scores + (t - 1) * stride_;
    if (t % 16 == 0) {
      // Scores that grew along a long line would leave too few bits to tell paths apart.
      const float best = *std::max_element(previous, previous + tags_);
      for (Index tag = 0; tag < tags_; ++tag) previous[tag] -= best;
    }
    table_->vector->viterbi_step(previous, outgoing_.data(), static_cast<int>(tags_),
                                 static_cast<int>(stride_), previous + stride_);
    if (progress.stop_after(tags_ * stride_)) return false;
  }
  return true;
}

/// Finding the one predecessor that the path needs again is cheaper than recording all of them.
void CrfDecoder::trace_back(const float* scores, std::span<std::int32_t> tags,
                            float* leads) const noexcept {
  const float* onward = end_.data();
  for (Index t = std::ssize(tags) - 1; t >= 0; --t) {
    const float* score = scores + t * stride_;
    std::int32_t best = 0;
    float best_score = score[0] + onward[0];
    float second_score = -std::numeric_limits<float>::infinity();
    for (std::int32_t tag = 1; tag < tags_; ++tag) {
      second_score = std::max(second_score, std::min(best_score, score[tag] + onward[tag]));
      if (score[tag] + onward[tag] > best_score) {
        best_score = score[tag] + onward[tag];
        best = tag;
      }
    }
    tags[t] = best;
    leads[t] = best_score - second_score;
    onward = &incoming_[best * tags_];
  }
}

void CrfDecoder::decode(const ConstView& features, std::span<const Index> offsets,
                        std::span<std::int32_t> tags, std::span<float> leads,
                        const Threads& threads) const {
  check_view("features", features, {DataType::f32});
  check_shape("features", features, {std::ssize(tags), inputs_});
  if (leads.size() != tags.size()) fail("leads: expected one for each tag");
  const Schedule schedule(Batch::from_offsets(offsets), features.shape());
  Team team(threads);
  if (schedule.rows() == 0) return;

  const Group sequences = schedule.sequences();
  const int members = team.members_for(schedule.rows(), kLeastRowsPerThread);
  Arena measure;
  take_workspace(measure, sequences.front().length);
  const Scratch scratch(members * measure.used());

  team.run(members, std::ssize(sequences), [&](Member& member, Index task) {
    const Sequence& sequence = sequences[task];
    if (sequence.length == 0) return;
    const FlushSubnormals flush;
    Arena arena(scratch.data() + member.number * measure.used());
    const Workspace workspace = take_workspace(arena, sequence.length);
    const float* rows = static_cast<const float*>(features.data()) + sequence.first_row * inputs_;
    if (!score(rows, sequence.length, workspace, member.progress)) return;
    trace_back(workspace.scores, tags.subspan(sequence.first_row, sequence.length),
               &leads[sequence.first_row]);
  });
}

}  // namespace raggedrnn::detail
