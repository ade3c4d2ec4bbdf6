// What any graph means, in double precision.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace raggedrnn::test {

using Doubles = std::vector<double>;

/// What a recurrence of a random graph owns.
struct CellInDouble {
  std::function<void(const float*, Doubles&)> step;
};

double function_value(std::string_view name, double a, double b, double c);

/// The outputs of one frame, from all its inputs. Its cells must be those of a random graph.
std::vector<Doubles> interpret(const detail::graph::Graph& graph,
                               const std::vector<Doubles>& inputs);

}  // namespace raggedrnn::test
