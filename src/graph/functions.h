// The functions that a graph can apply element by element.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "kernels/table.h"

namespace raggedrnn::detail::graph {

struct Function {
  std::string_view name;
  std::size_t operands;
  kernels::MapKernel kernels::MapKernels::* kernel;
};

/// They are NumPy's functions of these names, unless a comment says more. Truth is 1 or 0.
/// Files store a function's position, so a new one goes last.
inline constexpr auto kFunctions = std::to_array<Function>({
    {"add", 2, &kernels::MapKernels::add},
    {"subtract", 2, &kernels::MapKernels::subtract},
    {"multiply", 2, &kernels::MapKernels::multiply},
    {"divide", 2, &kernels::MapKernels::divide},
    {"minimum", 2, &kernels::MapKernels::minimum},
    {"maximum", 2, &kernels::MapKernels::maximum},
    {"power", 2, &kernels::MapKernels::power},
    {"less", 2, &kernels::MapKernels::less},
    {"less_equal", 2, &kernels::MapKernels::less_or_equal},
    {"equal", 2, &kernels::MapKernels::equal},
    {"where", 3, &kernels::MapKernels::select},
    {"prelu", 2, &kernels::MapKernels::prelu},  // x < 0 ? x * slope : x
    {"absolute", 1, &kernels::MapKernels::abs},
    {"sqrt", 1, &kernels::MapKernels::sqrt},
    {"exp", 1, &kernels::MapKernels::exp},
    {"log", 1, &kernels::MapKernels::log},
    {"sin", 1, &kernels::MapKernels::sin},
    {"cos", 1, &kernels::MapKernels::cos},
    {"arctan", 1, &kernels::MapKernels::atan},
    {"erf", 1, &kernels::MapKernels::erf},
    {"sigmoid", 1, &kernels::MapKernels::sigmoid},  // 1 / (1 + e^-x)
    {"tanh", 1, &kernels::MapKernels::tanh},
    {"softplus", 1, &kernels::MapKernels::softplus},  // ln(1 + e^x)
});

/// Throws for an unknown name.
const Function& function_named(std::string_view name);

}  // namespace raggedrnn::detail::graph
