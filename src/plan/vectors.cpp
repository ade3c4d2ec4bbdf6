#include "plan/vectors.h"

#include <algorithm>
#include <bit>
#include <string>
#include <unordered_map>

namespace raggedrnn::detail::plan {
namespace {

constexpr int kMostLanes = 16;

template <class T>
using Lanes = std::array<T, kMostLanes>;

/// Numbers the distinct vectors that it is shown.
class Distinct {
 public:
  /// The vector's number, and whether that is new.
  template <class T>
  std::pair<Index, bool> operator()(const Lanes<T>& lanes) {
    const auto [place, is_new] = numbers_.try_emplace(
        std::string(reinterpret_cast<const char*>(lanes.data()), sizeof lanes), size());
    return {place->second, is_new};
  }

  Index size() const { return std::ssize(numbers_); }

 private:
  std::unordered_map<std::string, Index> numbers_;
};

/// Vectors of constants that a step needs, each once, in the order of their first use.
class Pool {
 public:
  explicit Pool(Emitter& emitter) : emitter_(emitter) {}

  template <class T>
  Address address_of(const Lanes<T>& lanes) {
    const auto [number, is_new] = distinct_(lanes);
    if (is_new) {
      const auto floats = std::bit_cast<Lanes<float>>(lanes);
      addresses_.push_back(emitter_.constant(std::span(floats).first(emitter_.lanes)));
    }
    return addresses_[number];
  }

 private:
  Emitter& emitter_;
  Distinct distinct_;
  std::vector<Address> addresses_;
};

/// Spare lanes repeat the first, so that a short piece of a broadcast is like a whole one.
template <class Of>
auto lanes_of(std::span<const Element> elements, Of of) {
  Lanes<std::remove_cvref_t<decltype(of(Element{}))>> lanes;
  lanes.fill(of(elements.front()));
  std::ranges::transform(elements, lanes.begin(), of);
  return lanes;
}

bool are_side_by_side(const Emitter& emitter, std::span<const Element> elements) {
  const auto apart = [&](Element a, Element b) { return !emitter.are_neighbours(a, b); };
  return !is_constant(elements.front()) &&
         std::ranges::adjacent_find(elements, apart) == elements.end();
}

/// Collects vectors to be made, and adds a step for each way of making one.
class Shuffles {
 public:
  explicit Shuffles(Emitter& emitter) : emitter_(emitter), pool_(emitter) {}

  /// The address of a vector that exists already, if there is one.
  std::optional<Address> find(std::span<const Element> elements) {
    if (are_side_by_side(emitter_, elements)) return emitter_.address_of(elements.front());
    if (!std::ranges::all_of(elements, is_constant)) return std::nullopt;
    return pool_.address_of(
        lanes_of(elements, [&](Element e) { return emitter_.flow.value_of(e); }));
  }

  void make(std::span<const Element> elements, Address target, int stored_lanes) {
    if (const auto source = find(elements))
      return copies_.push_back({stored_lanes, target, {*source}});
    const auto from = lanes_of(elements, [&](Element e) { return emitter_.address_of(e); });
    const auto [low, high] = std::ranges::minmax(from);
    if (low == high) return splats_.push_back({stored_lanes, target, {low}});

    const int lanes = emitter_.lanes;
    Address second = high;
    for (const Address address : from)
      second = address >= low + lanes ? std::min(second, address) : second;
    if (high >= second + lanes) {
      return gathers_.push_back({target, stored_lanes, from});
    }
    Lanes<std::int32_t> pattern{};
    std::ranges::transform(from, pattern.begin(), [&, first = low](Address address) {
      return address < first + lanes ? address - first : address - second + lanes;
    });
    const Address lanes_at = pool_.address_of(pattern);
    if (high < low + lanes) return permutes_.push_back({stored_lanes, target, {lanes_at, low}});
    permutes_of_two_.push_back({stored_lanes, target, {lanes_at, low, second}});
  }

  void add_steps() {
    const MapKernels& maps = emitter_.kernels.maps;
    add_map(emitter_, maps.copy, copies_);
    add_map(emitter_, maps.splat, splats_);
    add_map(emitter_, maps.permute, permutes_);
    add_map(emitter_, maps.permute_two, permutes_of_two_);
    if (gathers_.empty()) return;
    // A large transpose then reads its source once, instead of once for each column.
    std::ranges::sort(gathers_, {}, [](const Gather& each) {
      return std::pair(each.sources[0] >> 12, each.target);
    });
    std::vector<Address> tape;
    for (const auto& [target, lanes, sources] : gathers_) {
      tape.insert(tape.end(), {target, lanes});
      tape.insert(tape.end(), sources.begin(), sources.begin() + emitter_.lanes);
    }
    emitter_.add_step(emitter_.kernels.gather,
                      {emitter_.keep(tape), static_cast<int>(gathers_.size())});
  }

 private:
  struct Gather {
    Address target;
    int lanes;
    Lanes<Address> sources;
  };

  Emitter& emitter_;
  Pool pool_;
  std::vector<Access> copies_, splats_, permutes_, permutes_of_two_;
  std::vector<Gather> gathers_;
};

/// Appends an access to a run, if it goes on with the run's strides.
bool lengthen(kernels::Run& run, const Access& access) {
  kernels::Run longer = run;
  const auto follows = [&](kernels::Track& track, Address address) {
    if (run.vectors == 1) track.stride = address - track.first;
    return track.first + Index{run.vectors} * track.stride == address;
  };
  bool fits = access.lanes == run.lanes && follows(longer.result, access.result);
  for (int i = 0; i < kernels::kMostMapOperands; ++i) {
    fits = fits && follows(longer.operands[i], access.operands[i]);
  }
  ++longer.vectors;
  if (fits) run = longer;
  return fits;
}

/// Takes every access `period` apart, and then those one further on, and so on.
std::vector<kernels::Run> runs_of(std::span<const Access> accesses, Index period) {
  std::vector<kernels::Run> runs;
  for (Index phase = 0; phase < period; ++phase) {
    for (Index i = phase; i < std::ssize(accesses); i += period) {
      if (i != phase && lengthen(runs.back(), accesses[i])) continue;
      const auto& [lanes, result, operands] = accesses[i];
      runs.push_back(
          {1, lanes, {result, 0}, {{operands[0], 0}, {operands[1], 0}, {operands[2], 0}}});
    }
  }
  return runs;
}

Index count_pieces(const Cuts& cuts, int lanes) {
  Index count = 0;
  int filled = lanes;
  for (const char cut : cuts) {
    if (cut != 0 || filled == lanes) {
      ++count;
      filled = 0;
    }
    ++filled;
  }
  return count;
}

}  // namespace

Pieces pieces_of(const Cuts& cuts, int lanes) {
  Pieces pieces;
  for (Index i = 0; i < std::ssize(cuts); ++i) {
    if (i == 0 || cuts[i] != 0 || pieces.back().lanes == lanes) pieces.push_back({i, 0});
    ++pieces.back().lanes;
  }
  return pieces;
}

void cut_at_jumps(const Emitter& emitter, const Elements& operand, Cuts& cuts) {
  Cuts more = cuts;
  for (std::size_t i = 1; i < operand.size(); ++i) {
    const bool is_padding = is_constant(operand[i - 1]) && is_constant(operand[i]);
    if (!is_padding && !emitter.are_neighbours(operand[i - 1], operand[i])) more[i] = 1;
  }
  if (more == cuts) return;
  // Half as many vectors again cost about as much as a copy.
  if (2 * count_pieces(more, emitter.lanes) <= 3 * count_pieces(cuts, emitter.lanes)) cuts = more;
}

std::vector<Address> vectors_of(Emitter& emitter, const Elements& elements, const Pieces& pieces) {
  const auto elements_of = [&](Index i) {
    return std::span(elements).subspan(pieces[i].first, pieces[i].lanes);
  };
  Shuffles shuffles(emitter);
  std::vector<Address> addresses(pieces.size());
  Distinct distinct;
  std::vector<std::pair<Index, Index>> missing;  // A piece, and the number of its copy.
  for (Index i = 0; i < std::ssize(pieces); ++i) {
    if (const auto found = shuffles.find(elements_of(i))) {
      addresses[i] = *found;
    } else {
      missing.emplace_back(i, distinct(lanes_of(elements_of(i), std::identity{})).first);
    }
  }
  if (missing.empty()) return addresses;

  const Address copies = emitter.take_scratch(distinct.size() * emitter.lanes);
  Index made = 0;
  for (const auto& [i, number] : missing) {
    addresses[i] = static_cast<Address>(copies + number * emitter.lanes);
    if (number < made) continue;
    // A longer piece may share this copy, if it goes on as the spare lanes do.
    const auto whole = lanes_of(elements_of(i), std::identity{});
    shuffles.make(std::span(whole).first(emitter.lanes), addresses[i], emitter.lanes);
    ++made;
  }
  shuffles.add_steps();
  return addresses;
}

void add_map(Emitter& emitter, kernels::MapKernel kernel, std::span<const Access> accesses,
             bool in_order) {
  constexpr Index kLongestPeriod = 16;
  constexpr Index kStretch = 720;  // It stays in the cache through all the phases of a period.
  std::vector<kernels::Run> runs;
  for (Index first = 0; first < std::ssize(accesses); first += kStretch) {
    const auto stretch =
        accesses.subspan(first, std::min<Index>(kStretch, std::ssize(accesses) - first));
    std::vector<kernels::Run> best = runs_of(stretch, 1);
    for (Index period = 2; !in_order && period <= kLongestPeriod && period < std::ssize(best);
         ++period) {
      if (auto other = runs_of(stretch, period); other.size() < best.size())
        best = std::move(other);
    }
    runs.insert(runs.end(), best.begin(), best.end());
  }
  if (!runs.empty()) emitter.add_step(kernel, {emitter.keep(runs), static_cast<int>(runs.size())});
}

void copy_to(Emitter& emitter, const Elements& elements, std::span<const Address> targets) {
  Cuts cuts(elements.size());
  for (std::size_t i = 1; i < targets.size(); ++i)
    cuts[i] = targets[i] != targets[i - 1] + 1 ? 1 : 0;
  cut_at_jumps(emitter, elements, cuts);
  Shuffles shuffles(emitter);
  for (const auto [first, lanes] : pieces_of(cuts, emitter.lanes)) {
    shuffles.make(std::span(elements).subspan(first, lanes), targets[first], lanes);
  }
  shuffles.add_steps();
}

void copy_to(Emitter& emitter, const Elements& elements, Index width, Rows targets) {
  std::vector<Address> addresses;
  addresses.reserve(elements.size());
  for (Index row = 0; row * width < std::ssize(elements); ++row) {
    for (Index j = 0; j < width; ++j) {
      addresses.push_back(static_cast<Address>(targets.first + row * targets.stride + j));
    }
  }
  copy_to(emitter, elements, addresses);
}

namespace {

/// Empty unless every row is side by side.
std::vector<Address> find_each_row(Emitter& emitter, const Elements& elements, Index width) {
  std::vector<Address> rows;
  for (Index first = 0; first < std::ssize(elements); first += width) {
    if (!are_side_by_side(emitter, std::span(elements).subspan(first, width))) return {};
    rows.push_back(emitter.address_of(elements[first]));
  }
  return rows;
}

}  // namespace

std::optional<Rows> find_rows(Emitter& emitter, const Elements& elements, Index width) {
  const std::vector<Address> rows = find_each_row(emitter, elements, width);
  if (rows.empty()) return std::nullopt;
  const Index stride = rows.size() > 1 ? rows[1] - rows[0] : width;
  const auto uneven = [&](Address a, Address b) { return b - a != stride; };
  if (std::ranges::adjacent_find(rows, uneven) != rows.end()) return std::nullopt;
  return Rows{rows.front(), stride};
}

Rows rows_of(Emitter& emitter, const Elements& elements, Index width) {
  if (const auto found = find_rows(emitter, elements, width)) return *found;
  const Rows copy{emitter.take_scratch(std::ssize(elements)), width};
  copy_to(emitter, elements, width, copy);
  return copy;
}

std::vector<Address> each_row_of(Emitter& emitter, const Elements& elements, Index width) {
  std::vector<Address> rows = find_each_row(emitter, elements, width);
  if (!rows.empty()) return rows;
  const Address first = rows_of(emitter, elements, width).first;
  for (Index at = 0; at < std::ssize(elements); at += width)
    rows.push_back(static_cast<Address>(first + at));
  return rows;
}

}  // namespace raggedrnn::detail::plan
