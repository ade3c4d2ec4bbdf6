// The request loop that all native workers share. bench/worker.py specifies the protocol.
#include <chrono>
#include <exception>
#include <iostream>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "task.h"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

std::unique_ptr<Task> load(const std::string& problem, const Settings& settings) {
  try {
    auto task = make_task(problem, settings);
    std::cout << "ready " << task->description() << '\n';
    return task;
  } catch (const std::exception& error) {
    const std::string reason = error.what();
    std::cout << "refused " << reason.substr(0, reason.find('\n')) << '\n';
    return nullptr;
  }
}

void run(Task& task, Seconds budget) {
  std::vector<Seconds> times;
  for (Seconds spent{}; times.empty() || spent < budget; spent += times.back()) {
    const auto start = Clock::now();
    task.run();
    const auto end = Clock::now();
    times.emplace_back(end - start);
  }
  for (const Seconds time : times) std::cout << time.count() << ' ';
  std::cout << '\n';
}

void send(const Matrix& output) {
  std::cout << output.bytes() << '\n';
  std::cout.write(reinterpret_cast<const char*>(output.data()),
                  static_cast<std::streamsize>(output.bytes()));
}

void serve(const Settings& settings) {
  std::unique_ptr<Task> task;
  for (std::string verb, argument; std::cin >> verb && std::getline(std::cin, argument);) {
    if (verb == "load") {
      task = load(argument.substr(1), settings);
    } else if (verb == "unload") {
      task.reset();
      std::cout << '\n';
    } else if (verb == "run" && task) {
      run(*task, Seconds(std::stod(argument)));
    } else if (verb == "output" && task) {
      send(task->take_output());
    } else {
      throw std::invalid_argument("unexpected request " + verb);
    }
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
