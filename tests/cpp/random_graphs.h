// Graphs to test with, and their files.
#pragma once

#include <random>
#include <vector>

#include "graph/graph.h"

namespace raggedrnn::test {

/// Its first input and output are the only ones that are no states. With `is_large`, some products
/// are large enough for the low precisions.
detail::graph::Graph random_graph(std::mt19937& random, bool is_large = false);

/// A padded convolution, three kinds of cell and a dense layer, with so many weights for its values
/// that slots take their steps together. It maps 210 inputs to 37 outputs.
detail::graph::Graph heavy_graph(std::mt19937& random);

/// For 16,000 Hz, with a delay of 7.
std::vector<std::byte> file_of(const detail::graph::Graph& graph, const Metadata& metadata = {});

}  // namespace raggedrnn::test
