// Compiled once per ISA. The table named by RAGGEDRNN_TABLE is the object's only external symbol.
#include "kernels/table.h"

#include "kernels/encode.h"
#include "kernels/gru_step.h"
#include "kernels/tile.h"
#include "kernels/viterbi.h"

namespace raggedrnn::kernels {
namespace {

template <class Dot>
constexpr GruKernels gru_kernels() {
  return {
      .lanes = kLanes,
      .group = Dot::kGroup,
      .operand_bytes = sizeof(typename Dot::Operand),
      .encode = encode<Dot>,
      .encode_reset_state = encode_reset_state<Dot>,
      .project = project<Dot>,
      .step_reset_after = recur<Dot, kGates, finish_reset_after>,
      .gates_reset_before = recur<Dot, 1, finish_gates>,
      .candidate_reset_before = recur<Dot, 1, finish_candidate>,
  };
}

}  // namespace

extern constinit const Table RAGGEDRNN_TABLE = {
    .f32 = gru_kernels<F32Dot>(),
    .viterbi_step = viterbi_step,
};

}  // namespace raggedrnn::kernels
