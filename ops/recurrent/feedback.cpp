#include "ops/recurrent/feedback.h"

#include <array>
#include <utility>

#include "engine/evaluate.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/plan/pulsify.h"
#include "pulse/run/runner.h"

namespace pl {
namespace {

/// Holds a plan of the body for pulses of one frame. Its state is the fed-back frames, then that plan's own;
/// its work area is the chunks of each stream, then that plan's workspace.
class FeedbackStep final : public Step {
 public:
  FeedbackStep(const Graph& body, Index states, Index frame_bytes)
      : plan_(pulsify(optimise(body), 1, NonFinite::PassesThrough)),
        signals_(std::ssize(plan_->inputs) - states),
        results_(std::ssize(plan_->outputs) - states),
        frame_bytes_(frame_bytes) {
    Index offset = 0;
    for (Index i = 0; i < std::ssize(plan_->outputs); ++i) {
      if (i == results_) offset = 0;
      offsets_.push_back(offset);
      offset += plan_->outputs[i].type.bytes();
    }
    fed_back_bytes_ = round_up(offset, kAlignment);
  }

  void run(const Call& call) const noexcept override { run_batch({&call, 1}); }

  void run_batch(std::span<const Call> calls) const noexcept override {
    const Program& program = *plan_->program;
    std::byte* work = calls.front().work;
    std::byte* workspace = work + chunk_bytes() * std::min(std::ssize(calls), program.lanes);
    std::array<Lane, kMostLanes> lanes;
    for (Frames step = 0;; ++step) {
      Index waiting = 0;
      bool any = false;
      for (const Call& call : calls) {
        if (step >= call.count) continue;
        any = true;
        lanes[waiting] = make_lane(call, step, work + waiting * chunk_bytes());
        if (++waiting == program.lanes)
          push(program, std::span(lanes).first(std::exchange(waiting, 0)), workspace);
      }
      if (waiting > 0) push(program, std::span(lanes).first(waiting), workspace);
      if (!any) return;
    }
  }

  bool gains_from_batching() const override { return plan_->program->lanes > 1; }
  Index state_bytes() const override { return fed_back_bytes_ + plan_->stream_bytes; }
  Index saved_bytes() const override { return fed_back_bytes_; }
  void reset(std::byte* state) const noexcept override {
    reset_state(*plan_->program, state + fed_back_bytes_);
  }
  Index work_bytes(Index streams) const override {
    const Index lanes = std::min(streams, plan_->program->lanes);
    return lanes * chunk_bytes() + workspace_bytes(*plan_->program, lanes);
  }

 private:
  Index chunk_bytes() const {
    return round_up(plan_->inputs.size() * sizeof(InputChunk) + plan_->outputs.size() * sizeof(OutputChunk),
                    kAlignment);
  }

  /// The plan takes in all its inputs before it writes an output, so state is read and written in one place.
  Lane make_lane(const Call& call, Frames step, std::byte* chunks) const {
    const std::span inputs(reinterpret_cast<InputChunk*>(chunks), plan_->inputs.size());
    const std::span outputs(reinterpret_cast<OutputChunk*>(inputs.data() + inputs.size()),
                            plan_->outputs.size());
    for (Index i = 0; i < std::ssize(inputs); ++i) {
      inputs[i] = {i < signals_ ? call.in<std::byte>(i, call.first + step)
                                : call.state + offsets_[results_ + i - signals_],
                   1};
    }
    for (Index i = 0; i < std::ssize(outputs); ++i) {
      outputs[i] = {(i < results_ ? call.output + step * frame_bytes_ : call.state) + offsets_[i], 1};
    }
    return {call.state + fed_back_bytes_, inputs, outputs};
  }

  std::shared_ptr<const Plan> plan_;
  Index signals_;
  Index results_;
  Index frame_bytes_;
  /// Where each of the body's outputs goes: in the output frame, or in the state.
  Shape offsets_;
  Index fed_back_bytes_ = 0;
};

class Feedback final : public Streamable {
 public:
  Feedback(Graph body, Index states) : body_(std::move(body)), states_(states) {}

  std::string_view name() const override { return "model"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    Index size = 0;
    for (Index i = 0; i < results(); ++i) size += body_[body_.outputs()[i].node].type.size();
    return {{size}, inputs[0].dtype};
  }

  double macs(std::span<const FrameType> /*inputs*/, const FrameType& /*output*/) const override {
    double total = 0;
    for (const Node& node : body_.nodes())
      total += node.op ? node.op->macs(body_.types_of(node.inputs), node.type) : 0;
    return total;
  }

  TimeRule time_rule() const override { return {.recurrent = true}; }

  Tensor evaluate(const Clips& clips) const override {
    const Index signals = std::ssize(clips.inputs);
    std::vector<Tensor> inputs;
    for (const GraphInput& input : body_.inputs())
      inputs.emplace_back(concatenated({1, 1}, body_[input.node].type.shape), clips.output.dtype);
    const std::vector<Tensor> at_rest = inputs;
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      if (t == 0) inputs = at_rest;
      for (Index i = 0; i < signals; ++i)
        std::copy_n(clips.frame<T>(i, clip, t), inputs[i].size(), inputs[i].data<T>());
      const std::vector<Tensor> outputs = pl::evaluate(body_, inputs);
      for (Index i = 0; i < results(); ++i)
        output = std::copy_n(outputs[i].data<T>(), outputs[i].size(), output);
      // A state may be an input passed straight on, so each is copied before that input is overwritten.
      for (Index i = 0; i < states_; ++i) inputs[signals + i] = outputs[results() + i].copy();
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<FeedbackStep>(body_, states_, context.output.bytes());
  }

 private:
  Index results() const { return std::ssize(body_.outputs()) - states_; }

  Graph body_;
  Index states_;
};

}  // namespace

OpPtr make_feedback(Graph body, Index states) { return std::make_shared<Feedback>(std::move(body), states); }

}  // namespace pl
