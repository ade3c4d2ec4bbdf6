// From lists of elements to vectors. What lies side by side is read in place, and the rest is
// copied first, with as few instructions as its pattern allows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "plan/emitter.h"

namespace raggedrnn::detail::plan {

/// Entries of a list that go into one vector.
struct Piece {
  Index first;
  int lanes;
};

using Pieces = std::vector<Piece>;

/// Marks the entries of a list at which a new piece must begin.
using Cuts = std::vector<char>;

Pieces pieces_of(const Cuts& cuts, int lanes);

/// Adds a cut wherever the operand's addresses jump, unless that leaves the vectors too empty.
void cut_at_jumps(const Emitter& emitter, const Elements& operand, Cuts& cuts);

/// For each piece, the address of a vector that begins with its elements.
std::vector<Address> vectors_of(Emitter& emitter, const Elements& elements, const Pieces& pieces);

/// One vector's worth of a map.
struct Access {
  int lanes;
  Address result;
  std::array<Address, kernels::kMostMapOperands> operands;
};

/// Adds one step for them all, or none for none. Unless `in_order`, it picks the order that has the
/// longest runs of even strides.
void add_map(Emitter& emitter, kernels::MapKernel kernel, std::span<const Access> accesses,
             bool in_order = false);

/// Copies each element to its target. No target may be the address of one of the elements.
void copy_to(Emitter& emitter, const Elements& elements, std::span<const Address> targets);

struct Rows {
  Address first;
  Index stride;
};

void copy_to(Emitter& emitter, const Elements& elements, Index width, Rows targets);

/// Where rows of `width` elements lie, if each is side by side and they are evenly spaced.
std::optional<Rows> find_rows(Emitter& emitter, const Elements& elements, Index width);

/// The same, in a copy if need be.
Rows rows_of(Emitter& emitter, const Elements& elements, Index width);

/// The address of each such row, where they need not be evenly spaced.
std::vector<Address> each_row_of(Emitter& emitter, const Elements& elements, Index width);

}  // namespace raggedrnn::detail::plan
