#include "kernels/registry.h"

#include <cstdlib>
#include <string>
#include <vector>

#include "raggedrnn/runtime.h"
#include "runtime/cpu.h"
#include "views/errors.h"

namespace raggedrnn {
namespace kernels {

// CMake lists the ISAs that it builds, best first, as RAGGEDRNN_ISA(name) lines.
#define RAGGEDRNN_ISA(name) extern const Table name##_table;
#include "isas.inc"
#undef RAGGEDRNN_ISA

namespace {

const std::vector<Isa>& supported_isas() {
  static const std::vector<Isa> supported = [] {
    const detail::CpuFeatures cpu = detail::detect_cpu();
    std::vector<Isa> found;
#define RAGGEDRNN_ISA(name) \
  if (cpu.name) found.push_back({#name, name##_table});
#include "isas.inc"
#undef RAGGEDRNN_ISA
    return found;
  }();
  return supported;
}

}  // namespace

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
  detail::fail(source, ": expected one that this CPU runs (", choices, "), got '", name, "'");
}

}  // namespace kernels

std::vector<std::string_view> isas() {
  std::vector<std::string_view> names;
  for (const kernels::Isa& isa : kernels::supported_isas()) names.push_back(isa.name);
  return names;
}

}  // namespace raggedrnn
