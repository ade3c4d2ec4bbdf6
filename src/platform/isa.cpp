#include "platform/isa.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "platform/cpu.h"
#include "raggedrnn/runtime.h"
#include "views/errors.h"

namespace raggedrnn {
namespace kernels {

// CMake lists the ISAs that it builds as RAGGEDRNN_ISA(name, base) lines, each after its base.
#define RAGGEDRNN_ISA(name, base) extern const Table name##_table;
#include "isas.inc"
#undef RAGGEDRNN_ISA

}  // namespace kernels

namespace detail {
namespace {

/// Adds an ISA as the best so far. Kernels that its table lacks come from the ISA that it extends.
void prefer(std::vector<Isa>& isas, std::string_view name, kernels::Table table,
            std::string_view base_name) {
  if (const auto base = std::ranges::find(isas, base_name, &Isa::name); base != isas.end()) {
    if (table.f32 == nullptr) table.f32 = base->table.f32;
    if (table.bf16 == nullptr) table.bf16 = base->table.bf16;
    if (table.int8 == nullptr) table.int8 = base->table.int8;
    if (table.fine_int8 == nullptr) table.fine_int8 = base->table.fine_int8;
    if (table.any_int8 == nullptr) table.any_int8 = base->table.any_int8;
    if (table.int16 == nullptr) table.int16 = base->table.int16;
    if (table.cells == nullptr) table.cells = base->table.cells;
    if (table.vector == nullptr) table.vector = base->table.vector;
    if (table.program == nullptr) table.program = base->table.program;
  }
  const auto half = std::ranges::find(isas, "avx2", &Isa::name);
  const bool has_half = half != isas.end() && half->table.f32->lanes < table.f32->lanes;
  isas.insert(isas.begin(), {name, table, has_half ? half->table : table, name == "portable"});
}

#define RAGGEDRNN_ISA(name, base) #name,
constexpr std::array kBuiltIsas = std::to_array<std::string_view>({
#include "isas.inc"
});
#undef RAGGEDRNN_ISA

std::span<const Isa> supported_isas() {
  // Models point into this array until the process is gone, so it has no destructor.
  static constinit std::array<Isa, kBuiltIsas.size()> supported{};
  static const std::size_t count = [] {
    const CpuFeatures cpu = detect_cpu();
    std::vector<Isa> found;
#define RAGGEDRNN_ISA(name, base) \
  if (cpu.name) prefer(found, #name, kernels::name##_table, #base);
#include "isas.inc"
#undef RAGGEDRNN_ISA
    std::ranges::copy(found, supported.begin());
    return found.size();
  }();
  return std::span(supported).first(count);
}

}  // namespace

const kernels::VectorKernels& baseline_kernels() noexcept {
#define RAGGEDRNN_ISA(name, base) &kernels::name##_table,
  constexpr const kernels::Table* kBuiltTables[] = {
#include "isas.inc"
  };
#undef RAGGEDRNN_ISA
  return *kBuiltTables[0]->vector;
}

const Isa& find_isa(std::string_view name) {
  const char* source = "isa";
  if (name.empty()) {
    source = "RAGGEDRNN_ISA";
    const char* setting = std::getenv(source);
    if (setting == nullptr || *setting == '\0') return supported_isas().front();
    name = setting;
  }
  for (const Isa& isa : supported_isas()) {
    if (isa.name == name) return isa;
  }
  std::string choices;
  for (const Isa& isa : supported_isas()) {
    choices.append(choices.empty() ? "" : ", ").append(isa.name);
  }
  fail(source, ": expected one that this CPU runs (", choices, "), got '", name, "'");
}

}  // namespace detail

std::vector<std::string_view> isas() {
  std::vector<std::string_view> names;
  for (const detail::Isa& isa : detail::supported_isas()) names.push_back(isa.name);
  return names;
}

}  // namespace raggedrnn
