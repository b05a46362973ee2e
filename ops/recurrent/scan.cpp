#include "ops/recurrent/scan.h"

#include <algorithm>
#include <map>

#include "engine/evaluate.h"
#include "pulse/run/sub_plan.h"

namespace pl {
namespace {

/// Its memory is the scan's state, and then the body's own.
template <class T>
class ScanStep final : public Step {
 public:
  ScanStep(const Graph& body, const ScanParams& params, const StepContext& context)
      : body_(body),
        params_(params),
        output_size_(context.output.size()),
        size_(context.inputs[kInitialState].size()),
        body_offset_(round_up(ScanState<T>::bytes(size_), kAlignment)) {
    for (Index offset = 0; const Port& part : body_.outputs()) {
      offsets_.push_back(offset);
      offset += part.type.size();
    }
  }

  void run(const Call& call) const noexcept override { run_batch({&call, 1}); }

  void run_batch(std::span<const Call> calls) const noexcept override {
    Frames frames = 0;
    for (const Call& call : calls) frames = std::max(frames, call.count);
    SubPlan::Calls batch(body_, std::ssize(calls), calls.front().work);
    for (Frames frame = 0; frame < frames; ++frame) {
      for (const Call& call : calls) {
        if (frame < call.count) begin_step(batch, call, frame);
      }
      batch.finish();
      for (const Call& call : calls) {
        const Frames t = call.first + frame;
        if (frame < call.count && !state_of(call).keep(output_of(call, frame), call.in<T>(kInitialState, t)))
          call.note_restart(t);
      }
    }
  }

  bool gains_from_batching() const override { return body_.gains_from_batching(); }
  Index state_bytes() const override { return body_offset_ + body_.state_bytes(); }
  Index saved_bytes() const override { return ScanState<T>::saved_bytes(params_, size_); }
  void reset(std::byte* state) const noexcept override { body_.reset(state + body_offset_); }
  Index weight_bytes() const override { return body_.weight_bytes(); }
  Index work_bytes(Index streams) const override { return body_.work_bytes(streams); }

 private:
  ScanState<T> state_of(const Call& call) const { return {params_, size_, call.state}; }
  T* output_of(const Call& call, Frames frame) const { return call.out<T>() + frame * output_size_; }

  void begin_step(SubPlan::Calls& batch, const Call& call, Frames frame) const {
    const Frames t = call.first + frame;
    const T* before = state_of(call).before(t, call.in<T>(kInitialState, t));
    T* output = output_of(call, frame);
    if (params_.emits_previous) std::copy_n(before, size_, output + size_);
    const Index parts = std::ssize(offsets_);
    const auto input_at = [&](Index i) -> const void* {
      return i < parts ? before + offsets_[i] : call.in<T>(kFirstScanned + i - parts, t);
    };
    batch.add(call, t, call.state + body_offset_, input_at, [&](Index i) { return output + offsets_[i]; });
  }

  SubPlan body_;
  ScanParams params_;
  Index output_size_;
  Index size_;
  Index body_offset_;
  /// Where each part of the state begins.
  Shape offsets_;
};

}  // namespace

Tensor Scan::evaluate(const Clips& clips) const {
  std::vector<Tensor> inputs = blank_inputs();
  const Index parts = std::ssize(body().outputs());
  return evaluate_scan(params_, clips, [&]<class T>(Index clip, Frames t, const T* before, T* after) {
    for (Index i = 0; i < parts; before += inputs[i++].size())
      std::copy_n(before, inputs[i].size(), inputs[i].data<T>());
    for (Index i = parts; i < std::ssize(inputs); ++i)
      copy_frame(clips, kFirstScanned + i - parts, clip, t, inputs[i]);
    for (const Tensor& part : pl::evaluate(body(), inputs))
      after = std::copy_n(part.data<T>(), part.size(), after);
  });
}

std::unique_ptr<Step> Scan::make_step(const StepContext& context) const {
  return make_typed_step<ScanStep>(context.output.dtype, body(), params_, context);
}

Infinities meant_in_scan(const Graph& body, const Graph& graph, std::span<const NodeId> inputs) {
  const Index parts = std::ssize(body.outputs());
  std::map<NodeId, Infinities> given{{body.inputs()[0].node, meant_infinities(graph, inputs[kInitialState])}};
  for (Index i = parts; i < std::ssize(body.inputs()); ++i)
    given[body.inputs()[i].node] = meant_infinities(graph, inputs[kFirstScanned + i - parts]);
  return meant_in_state(body, std::span(body.inputs()).first(parts), body.outputs(), std::move(given));
}

}  // namespace pl
