// The head of a sequence tagger: a linear layer, then Viterbi decoding of a linear-chain CRF.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "engine/schedule.h"
#include "matrix/packed_matrix.h"
#include "platform/isa.h"
#include "raggedrnn/runtime.h"
#include "threads/interruption.h"

namespace raggedrnn::detail {

struct CrfWeights {
  ConstView weights;      ///< [C, tags]
  ConstView bias;         ///< [tags]
  ConstView start;        ///< [tags]
  ConstView end;          ///< [tags]
  ConstView transitions;  ///< [from, to]
};

class CrfDecoder {
 public:
  CrfDecoder(const CrfWeights& crf, std::string_view isa);

  /// Writes the best path through each sequence of dense f32 features [rows, C]. Of equal scores,
  /// the lowest tag wins. `leads` gets, at each row, how far that path is ahead of the best one
  /// that has another tag there and the same tags after it. A sequence's least lead is thus the
  /// one over its second-best path.
  void decode(const ConstView& features, std::span<const Index> offsets,
              std::span<std::int32_t> tags, std::span<float> leads, const Threads& threads) const;

 private:
  struct Workspace {
    kernels::Operands operands;
    float* scores;  ///< [length][stride_]
  };

  Workspace take_workspace(Arena& arena, Index longest) const noexcept;
  /// Returns false if it was told to stop.
  bool score(const float* features, Index length, const Workspace& workspace,
             Progress& progress) const noexcept;
  void trace_back(const float* scores, std::span<std::int32_t> tags, float* leads) const noexcept;

  const kernels::Table* table_;
  Index inputs_;
  Index tags_;
  Index stride_;  ///< tags_, rounded up to whole vectors.
  PackedMatrix output_layer_;
  std::vector<float> start_;
  std::vector<float> end_;
  std::vector<float> outgoing_;  ///< [from][stride_]
  std::vector<float> incoming_;  ///< [to][tags_]
};

}  // namespace raggedrnn::detail
