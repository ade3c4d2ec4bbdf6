// raggedrnn's small operators through the public API, which checks its arguments on every call.
#include <memory>
#include <string>
#include <vector>

#include "operator_task.h"
#include "raggedrnn/ops.h"
#include "raggedrnn_view.h"

namespace bench {
namespace {

class RaggedrnnOperator : public OperatorTask {
 public:
  RaggedrnnOperator(const std::filesystem::path& directory, const Settings& settings)
      : OperatorTask(directory, settings),
        out_(view(output_, {rows_, columns_})),
        options_{.isa = settings.text("isa"),
                 .threads = {.count = static_cast<int>(settings.number("threads"))}},
        norm_options_{.scale = view(scale_.data(), {columns_}),
                      .bias = view(bias_.data(), {columns_}),
                      .isa = options_.isa,
                      .threads = options_.threads} {
    for (const Elements input : inputs_) xs_.emplace_back(view(input, {rows_, columns_}));
  }

  void run() override {
    if (name_ == "cast") {
      for (Index i = 0; i < calls_; ++i) rr::cast(xs_.front(), out_, options_);
    } else if (name_ == "layer_norm") {
      for (Index i = 0; i < calls_; ++i) rr::layer_norm(xs_.front(), out_, norm_options_);
    } else {
      for (Index i = 0; i < calls_; ++i) rr::add_n(xs_, out_, options_);
    }
  }

  std::string description() const override {
    return "raggedrnn, " + std::string(options_.isa.empty() ? rr::isas().front() : options_.isa);
  }

 private:
  std::vector<rr::ConstView> xs_;
  rr::View out_;
  rr::OpOptions options_;
  rr::LayerNormOptions norm_options_;
};

}  // namespace

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  return std::make_unique<RaggedrnnOperator>(problem, settings);
}

}  // namespace bench
