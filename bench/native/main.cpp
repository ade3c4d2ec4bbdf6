// The timing loop that all workers share. bench/worker.py specifies the protocol.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <limits>
#include <span>
#include <vector>

#include "contender.h"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::vector<Seconds> time_runs(Contender& contender, Seconds budget) {
  std::vector<Seconds> times;
  for (Seconds spent{}; times.empty() || spent < budget; spent += times.back()) {
    const auto start = Clock::now();
    contender.run();
    const auto end = Clock::now();
    times.emplace_back(end - start);
  }
  return times;
}

/// Returns the output as [rows, directions * H]. It leaves NaN behind, so that a value which the
/// next turn fails to write cannot pass the check.
Matrix take_output(Contender& contender, const Problem& problem) {
  const Index hidden = problem.hidden_size;
  Matrix output(problem.rows(), problem.output_size());
  for (Index row = 0; row < problem.rows(); ++row) {
    for (Index direction = 0; direction < problem.directions; ++direction) {
      float* values = contender.output(row, direction);
      std::copy_n(values, hidden, output.row(row) + direction * hidden);
      std::fill_n(values, hidden, std::numeric_limits<float>::quiet_NaN());
    }
  }
  return output;
}

void serve(const Settings& settings) {
  const Problem problem = Problem::load(settings.text("problem"));
  const auto contender = make_contender(problem, settings);
  contender->run();  // Code generation, page faults and thread creation happen here, untimed.
  take_output(*contender, problem);
  std::cout << contender->description() << '\n' << std::flush;

  for (double budget = 0; std::cin >> budget;) {
    const std::vector<Seconds> times = time_runs(*contender, Seconds(budget));
    const Matrix output = take_output(*contender, problem);
    for (const Seconds time : times) std::cout << time.count() << ' ';
    std::cout << '\n';
    std::cout.write(reinterpret_cast<const char*>(output.data()),
                    static_cast<std::streamsize>(output.bytes()));
    std::cout.flush();
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    bench::serve(bench::Settings(std::span(argv + 1, argv + argc)));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}
