// The whole public API.
#pragma once

#include "raggedrnn/gru.h"      // IWYU pragma: export
#include "raggedrnn/lstm.h"     // IWYU pragma: export
#include "raggedrnn/ops.h"      // IWYU pragma: export
#include "raggedrnn/paddle.h"   // IWYU pragma: export
#include "raggedrnn/program.h"  // IWYU pragma: export
#include "raggedrnn/rnn.h"      // IWYU pragma: export
#include "raggedrnn/runtime.h"  // IWYU pragma: export
#include "raggedrnn/stream.h"   // IWYU pragma: export
#include "raggedrnn/view.h"     // IWYU pragma: export
