// What the C++ tests share: refusals, guarded memory and a fixture for every ISA.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "raggedrnn/raggedrnn.h"
#include "reference.h"

namespace raggedrnn::test {

inline constexpr std::array kPrecisions{Precision::f32, Precision::bf16, Precision::int8,
                                        Precision::int16};

#ifdef __wasm__
inline constexpr bool kIsWasm = true;  ///< It has no rounding modes, and no other ISA.
#else
inline constexpr bool kIsWasm = false;
#endif

/// The message of the std::invalid_argument that the call throws, or a note that it threw none.
std::string refusal(const std::function<void()>& call);

#define EXPECT_REFUSED(call, text) \
  EXPECT_PRED_FORMAT2(testing::IsSubstring, text, test::refusal([&] { call; }))

/// For the code that a function of the C interface has just returned.
void expect_c_refusal(int code, const char* cause);

/// Bytes that end where an inaccessible page begins, so that one access too many faults.
class GuardedBytes {
 public:
  explicit GuardedBytes(std::size_t bytes);
  ~GuardedBytes();
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;

  void* data() const { return data_; }

 private:
  std::size_t mapped_;
  void* mapping_;
  void* data_;
};

template <class T>
class Guarded {
 public:
  explicit Guarded(const std::vector<T>& values)
      : bytes_(values.size() * sizeof(T)), size_(values.size()) {
    std::ranges::copy(values, data());
  }

  T* data() const { return static_cast<T*>(bytes_.data()); }
  std::vector<T> values() const { return {data(), data() + size_}; }

 private:
  GuardedBytes bytes_;
  std::size_t size_;
};

void expect_in_a_forked_child(const std::function<bool()>& holds);

/// The output of a ragged batch.
Floats output_of(const Rnn& net, const Floats& x, std::span<const Index> lengths,
                 const Threads& threads = {});

/// Runs each of its tests on every ISA of this CPU.
class OnEveryIsa : public testing::TestWithParam<std::string_view> {
 protected:
  std::mt19937 random_{1};
};

#define RUN_ON_EVERY_ISA(suite)                                   \
  INSTANTIATE_TEST_SUITE_P(Isa, suite, testing::ValuesIn(isas()), \
                           [](const auto& isa) { return std::string(isa.param); })

}  // namespace raggedrnn::test
