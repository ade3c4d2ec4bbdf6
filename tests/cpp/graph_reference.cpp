#include "graph_reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "reference.h"

namespace raggedrnn::test {
namespace {

namespace graph = detail::graph;
using graph::Element;
using graph::Elements;
using Operands = std::vector<Doubles>;

Doubles results_of(const graph::Map& map, const Operands& x) {
  Doubles y;
  for (std::size_t i = 0; i < x[0].size(); ++i) {
    y.push_back(function_value(map.function->name, x[0][i], x[1 % x.size()][i], x.back()[i]));
  }
  return y;
}

Doubles results_of(const graph::Reduce& reduce, const Operands& x) {
  Doubles y;
  for (auto row = x[0].begin(); row != x[0].end(); row += reduce.width) {
    const double sum = std::accumulate(row, row + reduce.width, 0.0);
    y.push_back(
        reduce.reduction == graph::Reduction::maximum ? *std::max_element(row, row + reduce.width)
        : reduce.reduction == graph::Reduction::sum   ? sum
                                                      : sum / static_cast<double>(reduce.width));
  }
  return y;
}

Doubles results_of(const graph::Product& product, const Operands& x) {
  const auto [rows, groups, depth, width] = product;
  Doubles y(rows * groups * width);
  for (Index i = 0; i < rows * groups; ++i) {
    for (Index k = 0; k < depth; ++k) {
      for (Index j = 0; j < width; ++j)
        y[i * width + j] += x[0][i * depth + k] * x[1][(i % groups * depth + k) * width + j];
    }
  }
  return y;
}

Doubles results_of(const graph::Convolution& c, const Operands& x) {
  const auto meets = [](const graph::Window& w, Index output, Index tap, Index input) {
    return output * w.stride + tap * w.dilation - w.before == input;
  };
  const Index inputs = c.down.inputs * c.across.inputs;
  const Index outputs = c.down.outputs * c.across.outputs;
  const Index taps = c.down.taps * c.across.taps;
  Doubles y(c.batch * outputs * c.groups * c.width);
  for (Index n = 0; n < c.batch * outputs * taps * inputs; ++n) {
    const Index in = n % inputs, tap = n / inputs % taps, row = n / inputs / taps,
                out = row % outputs;
    if (!meets(c.down, out / c.across.outputs, tap / c.across.taps, in / c.across.inputs) ||
        !meets(c.across, out % c.across.outputs, tap % c.across.taps, in % c.across.inputs)) {
      continue;
    }
    for (Index i = 0; i < c.groups * c.channels; ++i) {
      const Index group = i / c.channels;
      for (Index j = 0; j < c.width; ++j) {
        y[(row * c.groups + group) * c.width + j] +=
            x[0][(row / outputs * inputs + in) * c.groups * c.channels + i] *
            x[1][((group * taps + tap) * c.channels + i % c.channels) * c.width + j];
      }
    }
  }
  return y;
}

Doubles results_of(const graph::Recurrence& recurrence, const Operands& x) {
  const Index batch = recurrence.batch;
  const Index outputs = std::ssize(x[1]) / batch;
  const Index memory = x.size() > 2 ? std::ssize(x[2]) / batch : 0;
  const Floats frames(x[0].begin(), x[0].end());
  const Index inputs = std::ssize(frames) / batch / recurrence.steps;
  Doubles y(recurrence.steps * batch * outputs);
  for (Index n = 0; n < batch; ++n) {
    Doubles state(x[1].begin() + n * outputs, x[1].begin() + (n + 1) * outputs);
    std::copy_n(x.back().begin() + n * memory, memory, std::back_inserter(state));
    for (Index row = n; row < recurrence.steps * batch; row += batch) {
      static_cast<const CellInDouble*>(recurrence.arrays.get())->step(&frames[row * inputs], state);
      std::copy_n(state.begin(), outputs, &y[row * outputs]);
    }
    y.insert(y.end(), state.begin() + outputs, state.end());
  }
  return y;
}

}  // namespace

double function_value(std::string_view name, double a, double b, double c) {
  using Function = double (*)(double, double, double);
  static const std::map<std::string_view, Function> kAll{
      {"add", [](double x, double y, double) { return x + y; }},
      {"subtract", [](double x, double y, double) { return x - y; }},
      {"multiply", [](double x, double y, double) { return x * y; }},
      {"divide", [](double x, double y, double) { return x / y; }},
      {"minimum", [](double x, double y, double) { return std::isnan(y) ? y : std::min(x, y); }},
      {"maximum", [](double x, double y, double) { return std::isnan(y) ? y : std::max(x, y); }},
      {"power", [](double x, double y, double) { return std::pow(x, y); }},
      {"less", [](double x, double y, double) { return x < y ? 1.0 : 0.0; }},
      {"less_equal", [](double x, double y, double) { return x <= y ? 1.0 : 0.0; }},
      {"equal", [](double x, double y, double) { return x == y ? 1.0 : 0.0; }},
      {"where", [](double x, double y, double z) { return x != 0 ? y : z; }},
      {"prelu", [](double x, double y, double) { return x < 0 ? x * y : x; }},
      {"absolute", [](double x, double, double) { return std::abs(x); }},
      {"sqrt", [](double x, double, double) { return std::sqrt(x); }},
      {"exp", [](double x, double, double) { return std::exp(x); }},
      {"log", [](double x, double, double) { return std::log(x); }},
      {"sin", [](double x, double, double) { return std::sin(x); }},
      {"cos", [](double x, double, double) { return std::cos(x); }},
      {"arctan", [](double x, double, double) { return std::atan(x); }},
      {"erf", [](double x, double, double) { return std::erf(x); }},
      {"sigmoid", [](double x, double, double) { return 1 / (1 + std::exp(-x)); }},
      {"tanh", [](double x, double, double) { return std::tanh(x); }},
      {"softplus", [](double x, double, double) { return x > 50 ? x : std::log1p(std::exp(x)); }},
  };
  return kAll.at(name)(a, b, c);
}

std::vector<Doubles> interpret(const graph::Graph& graph, const std::vector<Doubles>& inputs) {
  Doubles values(graph.size());
  const auto read = [&](const Elements& elements) {
    Doubles list;
    for (const Element e : elements)
      list.push_back(graph::is_constant(e) ? graph.constants()[~e] : values[e]);
    return list;
  };
  for (std::size_t i = 0; i < inputs.size(); ++i)
    std::ranges::copy(inputs[i], &values[graph.inputs()[i].elements[0]]);
  for (const graph::Operation& operation : graph.operations()) {
    Operands operands;
    for (const Elements& elements : operation.operands) operands.push_back(read(elements));
    std::ranges::copy(
        std::visit([&](const auto& kind) { return results_of(kind, operands); }, operation.kind),
        &values[operation.first_result]);
  }
  std::vector<Doubles> outputs;
  for (const graph::Port& port : graph.outputs()) outputs.push_back(read(port.elements));
  return outputs;
}

}  // namespace raggedrnn::test
