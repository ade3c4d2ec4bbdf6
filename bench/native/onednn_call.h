// A oneDNN primitive, prepared so that a call costs nothing but its execution.
#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <string>
#include <utility>
#include <vector>

#include "elements.h"

namespace bench::onednn {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using DataType = dnnl::memory::data_type;

inline DataType data_type(Type type) {
  if (type == Type::f32) return DataType::f32;
  return type == Type::bf16 ? DataType::bf16 : DataType::u8;
}

inline std::string name_and_version() {
  const dnnl::version_t& version = *dnnl::version();
  return "oneDNN " + std::to_string(version.major) + "." + std::to_string(version.minor) + "." +
         std::to_string(version.patch);
}

class Call {
 public:
  Call(dnnl::primitive primitive, dnnl::stream stream)
      : primitive_(std::move(primitive)), stream_(std::move(stream)) {}

  void bind(int argument, const dnnl::memory& memory) {
    memories_.push_back(memory);
    arguments_.push_back({argument, memory.get()});
  }

  // The C++ wrapper would rebuild the argument list on every call. An OpenMP build of oneDNN has
  // finished when this returns, so there is nothing to wait for.
  void operator()() const {
    dnnl::error::wrap_c_api(
        dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()),
                               arguments_.data()),
        "could not execute a primitive");
  }

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

}  // namespace bench::onednn
