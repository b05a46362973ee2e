#include "ops/time/global_pool.h"

#include <algorithm>
#include <cmath>

#include "engine/finite.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/window_attributes.h"

namespace pl {
namespace {

/// Takes frame `t` into the running results, which are float64 so that hours of signal lose nothing, and
/// writes them out.
template <class T>
void accumulate(Reduction reduction, Frames t, const T* frame, std::span<double> running, T* output) {
  const double count = reduction == Reduction::Mean ? static_cast<double>(t + 1) : 1;
  for (std::size_t i = 0; i < running.size(); ++i) {
    running[i] = t == 0 ? frame[i] : combine(reduction, running[i], frame[i]);
    output[i] = static_cast<T>(running[i] / count);
  }
}

/// A running result that has turned NaN or has overflowed would stay so, and therefore starts again. True if
/// any has.
bool restart_if_ruined(Reduction reduction, Infinities meant, std::span<double> running) {
  const double neutral = neutral_of(reduction);
  bool has_restarted = false;
  for (double& so_far : running) {
    if (meant.allow(so_far) || so_far == neutral) continue;
    so_far = neutral;
    has_restarted = true;
  }
  return has_restarted;
}

template <class T>
class TimeReduceStep final : public Step {
 public:
  TimeReduceStep(Reduction reduction, bool every_frame, Infinities meant, Index size)
      : reduction_(reduction), meant_(meant), size_(size), output_step_(every_frame ? size : 0) {}

  void run(const Call& call) const noexcept override {
    const std::span running(reinterpret_cast<double*>(call.state), size_);
    const T* input = call.in<T>(0, call.first);
    for (Frames t = 0; t < call.count; ++t) {
      accumulate(reduction_, call.first + t, input + t * size_, running, call.out<T>() + t * output_step_);
      if (output_step_ > 0 && !all_finite(running.data(), size_) &&
          restart_if_ruined(reduction_, meant_, running))
        call.note_restart(call.first + t);
    }
  }
  Index state_bytes() const override { return size_ * Index{sizeof(double)}; }

 private:
  Reduction reduction_;
  Infinities meant_;
  Index size_;
  Index output_step_;
};

class TimeReduce final : public Streamable, public Differentiable {
 public:
  TimeReduce(Reduction reduction, bool every_frame, Infinities meant = {})
      : reduction_(reduction), every_frame_(every_frame), meant_(meant) {}
  std::optional<Reduction> running() const { return every_frame_ ? std::optional(reduction_) : std::nullopt; }

  std::string_view name() const override { return every_frame_ ? "running" : "global_pool"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override { return {.recurrent = every_frame_, .whole_stream = !every_frame_}; }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    std::vector<double> running(clips.output.size());
    const Tensor all = clips.for_each_frame(length, [&]<class T>(Index clip, Frames t, T* output) {
      accumulate<T>(reduction_, t, clips.frame<T>(0, clip, t), running, output);
      if (every_frame_) restart_if_ruined(reduction_, meant_, running);
    });
    return every_frame_ ? all : all.sliced(1, std::max<Frames>(length - 1, 0), length);
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<TimeReduceStep>(context.output.dtype, reduction_, every_frame_, meant_,
                                           context.output.size());
  }

  /// For the global pool. A running result is recurrent, and so is never asked.
  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [reduction = reduction_, size = context.output.size()]<class T>(
                          T, const BackwardCall& call) {
      for (Index i = 0; i < size; ++i) {
        reduce_back(reduction, call.in<T>(0, 0) + i, call.in_gradient<T>(0, 0) + i, call.input_end, size,
                    call.out_gradient<T>(0)[i]);
      }
    };
    return {typed_pass(context.output.dtype, pass), /*reads_inputs=*/true};
  }

 private:
  Reduction reduction_;
  bool every_frame_;
  Infinities meant_;
};

NodeId build_global_pool(NodeRequest& request, Reduction reduction) {
  const Index rank = std::ssize(request.input_shape());
  NodeId input = request.inputs[0];
  if (rank > 1) {
    const Index first = request.get<std::string>("layout") == "channels_first" ? 1 : 0;
    input = request.add(make_reduce(reduction, first, first + rank - 1), {input});
    input = request.add(make_reshape({request.graph[input].type.size()}), {input});
  }
  return request.add(make_global_pool(reduction), {input});
}

}  // namespace

OpPtr make_global_pool(Reduction reduction) { return std::make_shared<TimeReduce>(reduction, false); }
OpPtr make_running(Reduction reduction, Infinities meant) {
  return std::make_shared<TimeReduce>(reduction, true, meant);
}

std::optional<Reduction> running_reduction(const Node& node) {
  const auto* reduce = node.as<TimeReduce>();
  return reduce != nullptr ? reduce->running() : std::nullopt;
}

void add_global_pool_ops(std::vector<OpSpec>& table) {
  table.push_back({"global_average_pool",
                   "Each channel's mean over time and space: one frame, at flush.",
                   "whole stream",
                   1,
                   1,
                   {layout_attribute()},
                   [](NodeRequest& request) { return build_global_pool(request, Reduction::Mean); }});
  table.push_back({"global_max_pool",
                   "Each channel's greatest value over time and space: one frame, at flush.",
                   "whole stream",
                   1,
                   1,
                   {layout_attribute()},
                   [](NodeRequest& request) { return build_global_pool(request, Reduction::Max); }});
}

}  // namespace pl
