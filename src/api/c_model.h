// A model of either kind, with its description in the forms that C reads.
#pragma once

#include <array>
#include <cstddef>
#include <list>
#include <variant>
#include <vector>

#include "file/envelope.h"
#include "raggedrnn/c_api.h"
#include "raggedrnn/program.h"

namespace raggedrnn::c_api {

struct RowSizes {
  Index inputs;
  Index outputs;
  Index states;
};

}  // namespace raggedrnn::c_api

// NOLINTNEXTLINE(readability-identifier-naming): it is C's name.
struct raggedrnn_model {
  raggedrnn_model(const raggedrnn::detail::Body& body, const raggedrnn::LoadOptions& options);
  raggedrnn_model(const raggedrnn_model&) = delete;
  raggedrnn_model& operator=(const raggedrnn_model&) = delete;

  std::variant<raggedrnn::Rnn, raggedrnn::Program> kind;
  raggedrnn::c_api::RowSizes sizes{};
  double sample_rate = 0;
  std::size_t delay = 0;
  const raggedrnn::Metadata* metadata = nullptr;
  std::vector<const char*> keys;
  std::array<std::vector<raggedrnn_part>, 3> parts;  ///< By RAGGEDRNN_INPUTS and its like.

 private:
  void add_part(int row, const char* name, const raggedrnn::Dims& shape);

  std::list<std::vector<std::size_t>> shapes_;
};
