#include "ops/time/parameter.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/error.h"

namespace pl {
namespace {

class ParameterSignalStep final : public Step {
 public:
  ParameterSignalStep(Index count, Ratio to_first_input) : count_(count), to_first_input_(to_first_input) {}

  void run(const Call& call) const noexcept override {
    auto* output = call.out<double>();
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      const Frames frame = to_first_input_.floor_of(t);
      for (Index i = 0; i < count_; ++i) *output++ = call.parameters[i].at(frame);
    }
  }

 private:
  Index count_;
  Ratio to_first_input_;
};

class ParameterSignal final : public Streamable {
 public:
  ParameterSignal(std::vector<double> values, Ratio to_first_input, Frames extra)
      : values_(std::move(values)), to_first_input_(to_first_input), extra_(extra) {}

  std::string_view name() const override { return "parameters"; }
  FrameType infer(std::span<const FrameType> /*inputs*/) const override {
    return {{std::ssize(values_)}, DType::Float64};
  }
  /// The past values cannot be computed again, so like a recurrent node's they are saved.
  TimeRule time_rule() const override { return {.window = {.pad_after = extra_}, .recurrent = true}; }

  Tensor evaluate(const Clips& clips) const override {
    return Tensor({std::ssize(values_)}, values_)
        .broadcast_to({clips.batch, clips.length(0) + extra_, std::ssize(values_)});
  }
  std::unique_ptr<Step> make_step(const StepContext& /*context*/) const override {
    return std::make_unique<ParameterSignalStep>(std::ssize(values_), to_first_input_);
  }

 private:
  std::vector<double> values_;
  Ratio to_first_input_;
  Frames extra_;
};

class SampleStep final : public Step {
 public:
  SampleStep(const TimeRule& rule, Index frame_bytes)
      : window_(rule.window), keeps_last_(rule.whole_stream), frame_bytes_(frame_bytes) {}

  void run(const Call& call) const noexcept override {
    for (Frames i = 0; i < call.count; ++i) {
      std::memcpy(call.output + (keeps_last_ ? 0 : i * frame_bytes_),
                  call.in<std::byte>(0, window_.start(call.first + i)), frame_bytes_);
    }
  }

 private:
  Window window_;
  bool keeps_last_;
  Index frame_bytes_;
};

class Sample final : public Streamable {
 public:
  explicit Sample(Ratio ratio) : ratio_(ratio) {}

  std::string_view name() const override { return "sample"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  TimeRule time_rule() const override {
    if (ratio_.up == 0) return {.whole_stream = true};
    return {.window = {.stride = ratio_.down, .upsample = ratio_.up}};
  }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    if (ratio_.up == 0) return clips.inputs[0].sliced(1, std::max<Frames>(length - 1, 0), length);
    const Window window = time_rule().window;
    return clips.for_each_frame(window.length(length), [&]<class T>(Index clip, Frames t, T* output) {
      std::copy_n(clips.frame<T>(0, clip, window.start(t)), clips.output.size(), output);
    });
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return std::make_unique<SampleStep>(time_rule(), context.output.bytes());
  }

 private:
  Ratio ratio_;
};

}  // namespace

Tensor Parameter::evaluate(const Clips& /*clips*/) const {
  throw Error("a parameter has no value until it is bound", "evaluate the pipeline's source graph");
}

Index find_parameter(const std::vector<GraphParameter>& parameters, std::string_view name) {
  std::vector<std::string> names;
  for (const GraphParameter& parameter : parameters) {
    if (parameter.name == name) return std::ssize(names);
    names.push_back(parameter.name);
  }
  throw Error(fmt::format("there is no parameter '{}'", name),
              names.empty() ? R"(declare it under "parameters" in the pipeline file)" : suggest(name, names));
}

OpPtr make_parameter_signal(const std::vector<GraphParameter>& parameters, Ratio to_first_input,
                            Frames extra) {
  std::vector<double> values;
  for (const GraphParameter& parameter : parameters) values.push_back(parameter.value);
  return std::make_shared<ParameterSignal>(std::move(values), to_first_input, extra);
}

OpPtr make_sample(Ratio ratio) { return std::make_shared<Sample>(ratio); }

}  // namespace pl
