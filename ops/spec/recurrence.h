#pragma once

#include <cmath>

#include "pulse/plan/streamable.h"
#include "pulse/run/faint.h"

namespace pl {

/// An op that runs each element of its frames through a `Filter`, in float64. A filter has
///
///     std::string_view name() const;
///     Index state_bytes() const;  // For one element; a multiple of 8.
///     double operator()(std::byte* state, Frames t, double x) const noexcept;
///
/// and its state starts as zeros. If that holds positions, it checks saved ones in `accepts(state)`.
template <class Filter>
class Recurrence final : public Streamable {
 public:
  Recurrence(Filter filter, double macs) : filter_(std::move(filter)), macs_(macs) {}

  std::string_view name() const override { return filter_.name(); }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.recurrent = true}; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return macs_ * static_cast<double>(output.size());
  }

  Tensor evaluate(const Clips& clips) const override {
    const Index size = clips.output.size();
    Buffer state;
    return clips.for_each_frame(clips.length(0), [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) state = Buffer(checked_product(size, filter_.state_bytes()));
      filter_frame(filter_, state.data(), t, clips.frame<T>(0, clip, t), output, size);
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<FilterStep>(context.output.dtype, filter_, context.output.size());
  }

 private:
  template <class T>
  static void filter_frame(const Filter& filter, std::byte* state, Frames t, const T* input, T* output,
                           Index size) {
    for (Index i = 0; i < size; ++i)
      output[i] = unless_faint(static_cast<T>(filter(state + i * filter.state_bytes(), t, input[i])));
  }

  template <class T>
  class FilterStep final : public Step {
   public:
    FilterStep(Filter filter, Index size) : filter_(std::move(filter)), size_(size) {}

    void run(const Call& call) const noexcept override {
      const T* input = call.in<T>(0, call.first);
      for (Frames t = 0; t < call.count; ++t) {
        filter_frame(filter_, call.state, call.first + t, input + t * size_, call.out<T>() + t * size_,
                     size_);
      }
    }
    Index state_bytes() const override { return checked_product(size_, filter_.state_bytes()); }
    bool accepts([[maybe_unused]] const std::byte* saved) const override {
      if constexpr (requires { filter_.accepts(saved); }) {
        for (Index i = 0; i < size_; ++i) {
          if (!filter_.accepts(saved + i * filter_.state_bytes())) return false;
        }
      }
      return true;
    }

   private:
    Filter filter_;
    Index size_;
  };

  Filter filter_;
  double macs_;
};

/// `macs` counts the multiply-adds for one element.
template <class Filter>
OpPtr make_recurrence(Filter filter, double macs = 0) {
  return std::make_shared<Recurrence<Filter>>(std::move(filter), macs);
}

/// A NaN or an infinity that an earlier node has made would stay in a filter's state for good.
inline double finite_or_zero(double x) { return std::isfinite(x) ? x : 0; }

}  // namespace pl
