// Maps, and the copies that end a frame.
#include <algorithm>

#include "plan/emit.h"
#include "plan/vectors.h"

namespace raggedrnn::detail::plan {

void emit(Emitter& emitter, const Node& node, const Map& map) {
  const Address results = emitter.place_results(node.results);
  Cuts cuts(node.results.size());
  for (const Elements& operand : node.operands) cut_at_jumps(emitter, operand, cuts);
  const Pieces pieces = pieces_of(cuts, emitter.lanes);

  std::vector<Access> accesses;
  for (const auto [first, lanes] : pieces)
    accesses.push_back({lanes, static_cast<Address>(results + first), {}});
  // The block ends on a whole vector, so a last piece that begins on one may as well fill it.
  if (pieces.back().first % emitter.lanes == 0) accesses.back().lanes = emitter.lanes;
  for (std::size_t n = 0; n < node.operands.size(); ++n) {
    const bool repeats = n > 0 && node.operands[n] == node.operands[n - 1];
    const auto vectors =
        repeats ? std::vector<Address>() : vectors_of(emitter, node.operands[n], pieces);
    for (std::size_t i = 0; i < accesses.size(); ++i) {
      accesses[i].operands[n] = repeats ? accesses[i].operands[n - 1] : vectors[i];
    }
  }
  add_map(emitter, emitter.kernels.maps.*map.kernel, accesses);
}

Address emit_output(Emitter& emitter, const Elements& elements) {
  const Index size = std::ssize(elements);
  const auto found = find_rows(emitter, elements, size);
  if (found && found->first >= emitter.state_floats()) return found->first;
  const Address copy = emitter.take_scratch(size);
  copy_to(emitter, elements, size, {copy, size});
  return copy;
}

/// A cache's frames move down in place, in rising order, and then new values are copied in. Any
/// other old value that a state takes is set aside first.
void emit_next_states(Emitter& emitter, const Flow& flow) {
  std::vector<std::pair<Address, Element>> changes;
  for (std::size_t i = 0; i < flow.states.size(); ++i) {
    if (flow.next_states[i] != flow.states[i])
      changes.emplace_back(flow.state_addresses[i], flow.next_states[i]);
  }
  std::ranges::sort(changes);

  std::vector<Access> moves;
  Elements sources;
  std::vector<Address> targets;
  std::vector<std::size_t> in_the_way;
  for (const auto& [target, source] : changes) {
    const bool is_old = !is_constant(source) && emitter.address_of(source) < emitter.state_floats();
    if (const Address from = is_old ? emitter.address_of(source) : 0; from > target) {
      const Access* last = moves.empty() ? nullptr : &moves.back();
      if (last == nullptr || last->lanes == emitter.lanes || last->result + last->lanes != target ||
          last->operands[0] + last->lanes != from) {
        moves.push_back({0, target, {from}});
      }
      ++moves.back().lanes;
      continue;
    }
    if (is_old) in_the_way.push_back(sources.size());
    sources.push_back(source);
    targets.push_back(target);
  }

  Elements old;
  for (const std::size_t i : in_the_way) old.push_back(sources[i]);
  const Elements aside = emitter.flow.new_elements(std::ssize(old));
  emitter.place(aside, emit_output(emitter, old), std::ssize(aside), 0);
  for (std::size_t i = 0; i < aside.size(); ++i) sources[in_the_way[i]] = aside[i];
  add_map(emitter, emitter.kernels.maps.copy, moves, /*in_order=*/true);
  copy_to(emitter, sources, targets);
}

}  // namespace raggedrnn::detail::plan
