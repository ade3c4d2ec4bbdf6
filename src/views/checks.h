// Validation of the views that cross the public boundary. Each check throws or returns.
#pragma once

#include <initializer_list>
#include <string_view>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// The view has one of these types, and describes memory that could exist: sizes that are not
/// negative and do not overflow, and an aligned pointer unless it is empty. The other checks
/// assume that this one has passed.
void check_view(std::string_view name, const ConstView& view,
                std::initializer_list<DataType> types);

/// check_view, and no two elements share an address.
void check_output(std::string_view name, const ConstView& view,
                  std::initializer_list<DataType> types);

void check_shape(std::string_view name, const ConstView& view, const Dims& expected);

/// check_view for a model's input: f32 or bf16, and [rows, width] or [N, S, width].
void check_rows(const ConstView& x, Index width);

/// The views share no byte. Side-by-side columns of one array pass; more intricate interleavings
/// may be refused although they are disjoint.
void check_disjoint(std::string_view output_name, const ConstView& output,
                    std::string_view other_name, const ConstView& other);

/// check_disjoint, unless the output is the very same view.
void check_in_place_or_disjoint(std::string_view output_name, const ConstView& output,
                                std::string_view other_name, const ConstView& other);

/// Whether every element has the same address and type in both.
bool same_elements(const ConstView& a, const ConstView& b) noexcept;

Index element_count(const Dims& shape) noexcept;

}  // namespace raggedrnn::detail
