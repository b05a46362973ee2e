#include "ops/time/counter.h"

#include <numeric>

namespace pl {
namespace {

class CounterStep final : public Step {
 public:
  void run(const Call& call) const noexcept override {
    std::iota(call.out<double>(), call.out<double>() + call.count, static_cast<double>(call.first));
  }
};

class Counter final : public Streamable {
 public:
  Counter(Ratio ratio, Length length) : ratio_(ratio), length_(std::move(length)) {}

  std::string_view name() const override { return "counter"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override { return {{}, DType::Float64}; }
  /// A clock holds `length` to what the input gives, unless its window has a pad at the end.
  TimeRule time_rule() const override {
    return {.window = {.stride = ratio_.down, .pad_after = 1, .upsample = ratio_.up},
            .length = length_,
            .counts_frames = true};
  }
  Tensor evaluate(const Clips& clips) const override {
    return clips.for_each_frame(
        length_.frames_at(clips.graph_length),
        []<class T>(Index /*clip*/, Frames t, T* output) { *output = static_cast<T>(t); });
  }
  std::unique_ptr<Step> make_step(const StepContext& /*context*/) const override {
    return std::make_unique<CounterStep>();
  }

 private:
  Ratio ratio_;
  Length length_;
};

}  // namespace

OpPtr make_counter(Ratio ratio, Length length) { return std::make_shared<Counter>(ratio, std::move(length)); }

}  // namespace pl
