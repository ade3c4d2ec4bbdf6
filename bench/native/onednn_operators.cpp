// The small operators as oneDNN's reorder, layer normalization and sum, each made once.
#include <memory>
#include <string>
#include <vector>

#include "onednn_call.h"
#include "operator_task.h"

namespace bench {
namespace onednn {
namespace {

class Operator : public OperatorTask {
 public:
  using OperatorTask::OperatorTask;

  void run() override {
    for (Index i = 0; i < calls_; ++i) call_();
  }

  std::string description() const override {
    return name_and_version() + ", " + desc_.impl_info_str();
  }

 private:
  Desc matrix(Elements elements) const {
    return {{rows_, columns_}, data_type(elements.type()), Tag::ab};
  }

  dnnl::primitive_desc_base describe() const {
    const Desc x = matrix(inputs_.front());
    const Desc y = matrix(output_);
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    if (name_ == "cast") return dnnl::reorder::primitive_desc(engine_, x, engine_, y, attributes);
    if (name_ == "layer_norm") {
      return dnnl::layer_normalization_forward::primitive_desc(
          engine_, dnnl::prop_kind::forward_inference, x, y, 1e-5F,
          dnnl::normalization_flags::use_scale | dnnl::normalization_flags::use_shift, attributes);
    }
    return dnnl::sum::primitive_desc(engine_, y, std::vector(inputs_.size(), 1.0F),
                                     std::vector(inputs_.size(), x), attributes);
  }

  Call prepare() const {
    Call call(dnnl::primitive(desc_.get()), dnnl::stream(engine_));
    int argument = name_ == "add_n" ? DNNL_ARG_MULTIPLE_SRC : DNNL_ARG_SRC;
    for (const Elements x : inputs_) call.bind(argument++, {matrix(x), engine_, x.data()});
    call.bind(DNNL_ARG_DST, {matrix(output_), engine_, output_.data()});
    call.bind(DNNL_ARG_SCRATCHPAD, {desc_.scratchpad_desc(), engine_});
    if (name_ == "layer_norm") {
      const Desc vector({columns_}, DataType::f32, Tag::a);
      call.bind(DNNL_ARG_SCALE, {vector, engine_, scale_.data()});
      call.bind(DNNL_ARG_SHIFT, {vector, engine_, bias_.data()});
    }
    return call;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::primitive_desc_base desc_ = describe();
  Call call_ = prepare();
};

}  // namespace
}  // namespace onednn

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  return std::make_unique<onednn::Operator>(problem, settings);
}

}  // namespace bench
