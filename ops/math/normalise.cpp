#include "ops/math/normalise.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace pl {
namespace {

void standardise_plainly(const NormaliseParams& params, std::vector<double>& run) {
  const auto size = static_cast<double>(run.size());
  const double mean = std::accumulate(run.begin(), run.end(), 0.0) / size;
  if (params.kind == Normalisation::Layer) {
    for (double& x : run) x -= mean;
  }
  const double mean_square = std::inner_product(run.begin(), run.end(), run.begin(), 0.0) / size;
  for (Index i = 0; i < params.size; ++i) {
    run[i] /= std::sqrt(mean_square + params.epsilon);
    if (params.scales) run[i] *= params.scales->at(i);
    if (params.shifts) run[i] += params.shifts->at(i);
  }
}

void softmax_plainly(Normalisation kind, std::vector<double>& run) {
  const double greatest = *std::max_element(run.begin(), run.end());
  double total = 0;
  for (const double x : run) total += std::exp(x - greatest);
  for (double& x : run)
    x = kind == Normalisation::Softmax ? std::exp(x - greatest) / total : x - greatest - std::log(total);
}

template <class T>
class NormaliseStep final : public Step {
 public:
  NormaliseStep(const NormaliseParams& params, const StepContext& context)
      : scales_(params.scales.value_or(Tensor::filled({params.size}, 1)).cast(kDTypeOf<T>)),
        shifts_(params.shifts.value_or(Tensor::filled({params.size}, 0)).cast(kDTypeOf<T>)),
        runs_{params.size, static_cast<T>(params.epsilon), scales_.data<T>(), shifts_.data<T>()},
        runs_a_frame_(context.output.size() / params.size),
        kernel_(normalise_kernel<T>(params.kind)) {}

  void run(const Call& call) const noexcept override {
    kernel_(runs_, call.in<T>(0, call.first), call.out<T>(), call.count * runs_a_frame_);
  }

 private:
  Tensor scales_;
  Tensor shifts_;
  NormalisedRuns<T> runs_;
  Index runs_a_frame_;
  NormaliseKernel<T> kernel_;
};

}  // namespace

std::string_view Normalise::name() const {
  constexpr std::array kNames{"layer_norm", "rms_norm", "softmax", "log_softmax"};
  return kNames[static_cast<std::size_t>(params_.kind)];
}

Tensor Normalise::evaluate(const Clips& clips) const {
  Tensor output = clips.make_output(clips.length(0));
  std::vector<double> run(params_.size);
  for (Index first = 0; first < output.size(); first += params_.size) {
    for (Index i = 0; i < params_.size; ++i) run[i] = clips.inputs[0].at(first + i);
    if (params_.kind == Normalisation::Layer || params_.kind == Normalisation::Rms) {
      standardise_plainly(params_, run);
    } else {
      softmax_plainly(params_.kind, run);
    }
    for (Index i = 0; i < params_.size; ++i) output.set(first + i, run[i]);
  }
  return output;
}

std::unique_ptr<Step> Normalise::make_step(const StepContext& context) const {
  return make_typed_step<NormaliseStep>(context.output.dtype, params_, context);
}

}  // namespace pl
