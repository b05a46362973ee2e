#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/error.h"
#include "ops/kernels/recurrences/adaptation.h"
#include "ops/spec/op_spec.h"
#include "pulse/plan/streamable.h"

namespace pl {
namespace {

struct AdaptiveParams {
  Frames size;
  double step;
  double floor;
};

/// Normalised least mean squares: each element of the desired signal has a filter over every element of the
/// reference. The state is the taps [desired, size, reference], oldest first, and then the reference's last
/// `size` frames twice over, so that they are one run wherever the ring begins. Frame t is at t % size.
template <class T>
class Nlms {
 public:
  Nlms(const AdaptiveParams& params, Index references, Index outputs, AdaptationKernels<T> kernels)
      : size_(params.size),
        references_(references),
        outputs_(outputs),
        depth_(checked_product(size_, references)),
        step_(static_cast<T>(params.step)),
        least_energy_(static_cast<T>(params.floor * static_cast<double>(depth_))),
        kernels_(kernels) {}

  Index state_bytes() const { return checked_product(checked_product(outputs_ + 2, depth_), sizeof(T)); }

  void run(T* state, Frames t, const T* reference, const T* desired, T* error) const noexcept {
    T* newest = state + outputs_ * depth_ + t % size_ * references_;
    for (Index i = 0; i < references_; ++i) newest[i] = newest[depth_ + i] = if_finite(reference[i]);
    const T* past = newest + references_;
    T* taps = state;
    for (Index i = 0; i < outputs_; ++i, taps += depth_) {
      const auto [estimate, energy] = kernels_.measure(taps, past, depth_);
      // Taps that have overflowed would stay so for good.
      if (!std::isfinite(estimate)) std::fill_n(taps, depth_, T{0});
      error[i] = if_finite(desired[i]) - if_finite(estimate);
      kernels_.adapt(taps, past, if_finite(step_ * error[i] / (energy + least_energy_)), depth_);
    }
  }

 private:
  static T if_finite(T x) { return std::isfinite(x) ? x : 0; }

  Frames size_;
  Index references_;
  Index outputs_;
  Index depth_;
  T step_;
  T least_energy_;
  AdaptationKernels<T> kernels_;
};

/// The kernels' plain definition.
template <class T>
AdaptationKernels<T> plain_kernels() {
  return {[](const T* taps, const T* x, Index count) -> typename AdaptationKernels<T>::Sums {
            double estimate = 0, energy = 0;
            for (Index i = 0; i < count; ++i) {
              estimate += double{taps[i]} * x[i];
              energy += double{x[i]} * x[i];
            }
            return {static_cast<T>(estimate), static_cast<T>(energy)};
          },
          [](T* taps, const T* x, T gain, Index count) {
            for (Index i = 0; i < count; ++i) taps[i] += gain * x[i];
          }};
}

template <class T>
class AdaptiveFirStep final : public Step {
 public:
  AdaptiveFirStep(const AdaptiveParams& params, const StepContext& context)
      : filter_(params, context.inputs[0].size(), context.output.size(), adaptation_kernels<T>()),
        size_(context.output.size()) {}

  void run(const Call& call) const noexcept override {
    T* error = call.out<T>();
    for (Frames t = call.first; t < call.first + call.count; ++t, error += size_)
      filter_.run(reinterpret_cast<T*>(call.state), t, call.in<T>(0, t), call.in<T>(1, t), error);
  }
  Index state_bytes() const override { return filter_.state_bytes(); }

 private:
  Nlms<T> filter_;
  Index size_;
};

class AdaptiveFir final : public Streamable {
 public:
  explicit AdaptiveFir(const AdaptiveParams& params) : params_(params) {}

  std::string_view name() const override { return "adaptive_fir"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[1]; }
  TimeRule time_rule() const override { return {.recurrent = true}; }
  double macs(std::span<const FrameType> inputs, const FrameType& output) const override {
    return 3 * static_cast<double>(params_.size) * static_cast<double>(inputs[0].size() * output.size());
  }

  Tensor evaluate(const Clips& clips) const override {
    const Index references = element_count(clips.frame_shape(0));
    Buffer state;
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* error) {
      const Nlms<T> filter(params_, references, clips.output.size(), plain_kernels<T>());
      if (t == 0) state = Buffer(filter.state_bytes());
      filter.run(state.data<T>(), t, clips.frame<T>(0, clip, t), clips.frame<T>(1, clip, t), error);
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<AdaptiveFirStep>(context.output.dtype, params_, context);
  }

 private:
  AdaptiveParams params_;
};

NodeId build_adaptive_fir(NodeRequest& request) {
  const AdaptiveParams params{request.get<Index>("size"), request.get<double>("step"),
                              request.get<double>("floor")};
  if (params.step <= 0 || params.step >= 2) {
    throw Error(fmt::format("'step' is {}, with which the filter would never settle", params.step),
                "use a number above 0 and below 2");
  }
  return request.add(std::make_shared<AdaptiveFir>(params), request.inputs);
}

}  // namespace

void add_adaptive_fir_ops(std::vector<OpSpec>& table) {
  using enum AttributeKind;
  table.push_back(
      {.name = "adaptive_fir",
       .summary = "Cancels an echo or a noise. Of its inputs, [reference, desired], it gives the second less "
                  "what a filter, learnt by normalised LMS, predicts from the first.",
       .time_rule = "recurrent",
       .least_inputs = 2,
       .most_inputs = 2,
       .attributes = {{.name = "size",
                       .kind = Integer,
                       .doc = "The taps for each channel of the reference.",
                       .required = true,
                       .minimum = 1},
                      {.name = "step",
                       .kind = Number,
                       .doc = "From 0 to 2. It learns fastest at 1; less is steadier in noise.",
                       .fallback = "0.5"},
                      {.name = "floor",
                       .kind = Number,
                       .doc = "The reference's mean square below which learning slows down.",
                       .fallback = "1e-6",
                       .minimum = 0}},
       .build = build_adaptive_fir});
}

}  // namespace pl
