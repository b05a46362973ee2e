#include "ops/recurrent/feedback.h"

#include <algorithm>

#include "engine/evaluate.h"
#include "ops/recurrent/infinities.h"
#include "pulse/plan/enclosing.h"
#include "pulse/run/faint.h"
#include "pulse/run/sub_plan.h"

namespace pl {
namespace {

/// Makes state fit to feed back. False if it holds a NaN, or an infinity that is not `meant`.
bool tidy_state(std::byte* numbers, Index bytes, DType dtype, Infinities meant) {
  return with_type(dtype, [&]<class T>(T) {
    flush_faint(reinterpret_cast<T*>(numbers), bytes / size_of(dtype));
    return meant.allow(reinterpret_cast<const T*>(numbers), bytes / size_of(dtype));
  });
}

/// Its state is the fed-back frames, and then the body's own. If a call ruins any of those frames, all of
/// them start again from zero.
class FeedbackStep final : public Step {
 public:
  FeedbackStep(const Graph& body, Index states, Infinities meant, Index frame_bytes)
      : body_(body),
        meant_(meant),
        signals_(std::ssize(body_.inputs()) - states),
        results_(std::ssize(body_.outputs()) - states),
        frame_bytes_(frame_bytes),
        dtype_(body_.outputs().front().type.dtype) {
    Index offset = 0;
    for (Index i = 0; i < std::ssize(body_.outputs()); ++i) {
      if (i == results_) offset = 0;
      offsets_.push_back(offset);
      offset += body_.outputs()[i].type.bytes();
    }
    fed_back_bytes_ = round_up(offset, kAlignment);
  }

  void run(const Call& call) const noexcept override { run_batch({&call, 1}); }

  void run_batch(std::span<const Call> calls) const noexcept override {
    Frames frames = 0;
    for (const Call& call : calls) frames = std::max(frames, call.count);
    SubPlan::Calls batch(body_, std::ssize(calls), calls.front().work);
    for (Frames frame = 0; frame < frames; ++frame) {
      for (const Call& call : calls) {
        if (frame < call.count) add_call(batch, call, frame);
      }
      batch.finish();
      for (const Call& call : calls) {
        if (frame >= call.count || tidy_state(call.state, fed_back_bytes_, dtype_, meant_)) continue;
        std::fill_n(call.state, fed_back_bytes_, std::byte{0});
        call.note_restart(call.first + frame);
      }
    }
  }

  bool gains_from_batching() const override { return body_.gains_from_batching(); }
  Index state_bytes() const override { return fed_back_bytes_ + body_.state_bytes(); }
  Index saved_bytes() const override { return fed_back_bytes_; }
  void reset(std::byte* state) const noexcept override { body_.reset(state + fed_back_bytes_); }
  Index weight_bytes() const override { return body_.weight_bytes(); }
  Index work_bytes(Index streams) const override { return body_.work_bytes(streams); }

 private:
  void add_call(SubPlan::Calls& batch, const Call& call, Frames frame) const {
    const auto input_at = [&](Index i) {
      return i < signals_ ? call.in<std::byte>(i, call.first + frame)
                          : call.state + offsets_[results_ + i - signals_];
    };
    const auto output_at = [&](Index i) {
      return (i < results_ ? call.output + frame * frame_bytes_ : call.state) + offsets_[i];
    };
    batch.add(call, call.first + frame, call.state + fed_back_bytes_, input_at, output_at);
  }

  SubPlan body_;
  Infinities meant_;
  Index signals_;
  Index results_;
  Index frame_bytes_;
  DType dtype_;
  /// Where each of the body's outputs goes: in the output frame, or in the state.
  Shape offsets_;
  Index fed_back_bytes_ = 0;
};

class Feedback final : public Enclosing {
 public:
  Feedback(Graph graph, Index states, Infinities meant)
      : Enclosing(std::move(graph)), states_(states), meant_(meant) {}

  OpPtr with_body(Graph graph) const override {
    return std::make_shared<Feedback>(std::move(graph), states_, meant_);
  }
  std::string_view name() const override { return "model"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    Index size = 0;
    for (Index i = 0; i < results(); ++i) size += body()[body().outputs()[i].node].type.size();
    return {{size}, inputs[0].dtype};
  }

  double macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const override {
    return body_macs();
  }

  TimeRule time_rule() const override { return {.recurrent = true}; }

  Tensor evaluate(const Clips& clips) const override {
    const Index signals = std::ssize(clips.inputs);
    std::vector<Tensor> inputs = blank_inputs();
    const std::vector<Tensor> at_rest = inputs;
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) inputs = at_rest;
      for (Index i = 0; i < signals; ++i) copy_frame(clips, i, clip, t, inputs[i]);
      const std::vector<Tensor> outputs = pl::evaluate(body(), inputs);
      for (Index i = 0; i < results(); ++i)
        output = std::copy_n(outputs[i].data<T>(), outputs[i].size(), output);
      // A state may be an input passed straight on, so each is copied before that input is overwritten.
      for (Index i = 0; i < states_; ++i) inputs[signals + i] = outputs[results() + i].copy();
      const auto is_sound = [&](const Tensor& state) { return meant_.allow(state.data<T>(), state.size()); };
      if (!std::all_of(inputs.begin() + signals, inputs.end(), is_sound)) inputs = at_rest;
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<FeedbackStep>(body(), states_, meant_, context.output.bytes());
  }

 private:
  Index results() const { return std::ssize(body().outputs()) - states_; }

  Index states_;
  Infinities meant_;
};

}  // namespace

OpPtr make_feedback(Graph body, Index states) {
  const Infinities meant =
      meant_in_state(body, std::span(body.inputs()).last(states), std::span(body.outputs()).last(states));
  return std::make_shared<Feedback>(std::move(body), states, meant);
}

}  // namespace pl
