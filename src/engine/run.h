// Runs a whole stack over a batch.
#pragma once

#include "engine/model.h"
#include "engine/schedule.h"

namespace raggedrnn::detail {

/// The views are valid and agree with the model and the schedule, as Rnn::run describes them.
/// All memory is allocated before anything is written. After that, only an interruption or a
/// host's executor can throw.
void run_model(const Model& model, const Schedule& schedule, const ConstView& x, const View& y,
               const RunOptions& options);

}  // namespace raggedrnn::detail
