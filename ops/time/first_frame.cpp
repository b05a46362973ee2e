#include "ops/time/first_frame.h"

#include <algorithm>
#include <cstring>

namespace pl {
namespace {

void write_frame(const std::byte* first, std::optional<Frames> run, Frames t, Index bytes,
                 std::byte* output) {
  if (run && t >= *run) {
    std::memset(output, 0, bytes);
  } else {
    std::memcpy(output, first + (run ? t * bytes : 0), bytes);
  }
}

class FirstFrameStep final : public Step {
 public:
  FirstFrameStep(std::optional<Frames> run, const StepContext& context)
      : run_(run), input_bytes_(context.inputs[0].bytes()), output_bytes_(context.output.bytes()) {}

  void run(const Call& call) const noexcept override {
    if (call.first == 0) std::memcpy(call.state, call.in<std::byte>(0, 0), input_bytes_);
    for (Frames i = 0; i < call.count; ++i)
      write_frame(call.state, run_, call.first + i, output_bytes_, call.output + i * output_bytes_);
  }
  Index state_bytes() const override { return input_bytes_; }

 private:
  std::optional<Frames> run_;
  Index input_bytes_;
  Index output_bytes_;
};

class FirstFrame final : public Streamable {
 public:
  explicit FirstFrame(FirstFrameParams params) : params_(std::move(params)) {}

  std::string_view name() const override { return "opening"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return params_.run ? FrameType{{inputs[0].size() / *params_.run}, inputs[0].dtype} : inputs[0];
  }
  /// With these pads the window is never what a frame waits for, so `length` alone decides when it is due.
  TimeRule time_rule() const override {
    return {.window = {.stride = params_.ratio.down,
                       .pad_before = params_.lead,
                       .pad_after = 1,
                       .upsample = params_.ratio.up},
            .least_to_start = 1,
            .length = params_.length,
            .recurrent = true,
            .counts_frames = true};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0) == 0 ? 0 : params_.length.frames_at(clips.graph_length);
    return clips.for_each_frame(length, [&]<class T>(Index clip, Frames t, T* output) {
      write_frame(reinterpret_cast<const std::byte*>(clips.frame<T>(0, clip, 0)), params_.run, t,
                  clips.output.bytes(), reinterpret_cast<std::byte*>(output));
    });
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<FirstFrameStep>(params_.run, context);
  }

 private:
  FirstFrameParams params_;
};

}  // namespace

OpPtr make_first_frame(FirstFrameParams params) { return std::make_shared<FirstFrame>(std::move(params)); }

}  // namespace pl
