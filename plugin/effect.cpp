#include "plugin/effect.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace pl::plugin {
namespace {

/// Short enough to feel immediate, and long enough that a jump in gain is no click.
constexpr double kGlideSeconds = 0.02;
constexpr Frames kShortestSlice = 1024;
/// A bundle passed its limits at 48 kHz. Planning at a rate such as 191,999 Hz takes more work, as the
/// strides then repeat only after seconds, and a host has no way to raise a limit.
constexpr Index kWorkMargin = 16;
constexpr Index kMostWork = Index{1} << 48;

}  // namespace

std::shared_ptr<const Plan> plan_effect(const SoundGraph& sound, double host_rate) {
  // A stated pulse keeps its duration: 256 frames at 16 kHz are 768 at 48 kHz.
  std::optional<Frames> pulse;
  if (sound.pulse)
    pulse = std::llround(std::ceil(static_cast<double>(*sound.pulse) * host_rate / sound.rate()));
  auto plan = plan_for_host(sound, std::ssize(sound.graph.outputs()), host_rate, pulse);
  const Port& output = plan->outputs.front();
  if (!output.lookahead) {
    throw Error(fmt::format("output '{}' waits for the end of the signal, which a plug-in never reaches",
                            output.name),
                "run the model on a sliding window");
  }
  if (output.ratio != Ratio{}) {
    throw Error(fmt::format("output '{}' cannot be brought to exactly {} Hz", output.name, host_rate),
                "give the pipeline rates that are whole numbers");
  }
  return plan;
}

std::shared_ptr<const Plan> plan_bundle(const Bundle& bundle, double host_rate) {
  // Half a Hz is far below what anyone hears, and a whole number keeps the resamplers' periods short.
  const double rate = std::round(host_rate);
  if (!std::isnormal(rate) || rate < 0)
    throw Error(fmt::format("the host's rate is {} Hz", host_rate), "set it to a rate of sound");

  const auto plan_with = [&](double unstated_rate) {
    std::vector<std::filesystem::path> files;
    SoundGraph sound = read_sound_graph(bundle.pipeline, bundle.load_options(), unstated_rate, files);
    sound.limits.set(
        fmt::format("load_work={}", std::min(kMostWork, kWorkMargin * sound.limits[Limit::LoadWork])));
    auto plan = plan_effect(sound, rate);
    if (count_ports(*plan, bundle.copies) != bundle.ports)
      throw Error("the pipeline's ports are not those described", "make the bundle again");
    return plan;
  };
  try {
    return plan_with(rate);
  } catch (const Error&) {
    // A pipeline that states no rate may not suit the host's, as a filter at 10 kHz does not suit 16 kHz. It
    // then runs at the rate that it was tried at, between resamplers.
    if (rate == kUsualRate) throw;
    return plan_with(kUsualRate);
  }
}

PortCounts count_ports(const Plan& plan, Index copies) {
  PortCounts counts{.outputs = copies * plan.outputs.front().type.size(),
                    .controls = std::ssize(plan.parameters)};
  for (const Port& input : plan.inputs) counts.inputs += copies * input.type.size();
  return counts;
}

Effect::Effect(const std::shared_ptr<const Plan>& plan, Index copies)
    : counts_(count_ports(*plan, copies)),
      glide_(std::llround(kGlideSeconds * plan->inputs.front().rate.value_or(0))),
      ports_(counts_.inputs + counts_.outputs + counts_.controls + 1),
      slice_(ceil_div(kShortestSlice, plan->pulse) * plan->pulse),
      input_runs_(counts_.inputs * slice_),
      discarded_(slice_),
      outputs_(counts_.outputs) {
  // The host promises nothing about its blocks, so the latency is the one that serves blocks of one frame.
  for (Index copy = 0; copy < copies; ++copy) streams_.emplace_back(plan, /*block=*/1);
  for (Index i = 0; i < counts_.inputs; ++i) inputs_.push_back(&input_runs_[i * slice_]);
}

void Effect::connect(std::size_t port, float* buffer) noexcept {
  if (port < ports_.size()) ports_[port] = buffer;
}

void Effect::reset() noexcept {
  for (PacedStream& stream : streams_) stream.reset();
  has_begun_ = false;
}

void Effect::run(Frames frames) noexcept {
  for (PacedStream& stream : streams_) follow_controls(stream.state());
  for (Frames first = 0; first < frames; first += slice_) run_slice(first, std::min(slice_, frames - first));
  if (float* reported = ports_.back()) *reported = static_cast<float>(latency());
}

void Effect::follow_controls(StreamState& state) noexcept {
  for (Index i = 0; i < counts_.controls; ++i) {
    const float* control = ports_[counts_.inputs + counts_.outputs + i];
    if (control == nullptr || !std::isfinite(*control)) continue;
    const GraphParameter& declared = state.plan().parameters[i];
    // A port is a float, which cannot hold a default of 0.4 exactly.
    const double wanted = *control == static_cast<float>(declared.value)
                              ? declared.value
                              : std::clamp<double>(*control, declared.min, declared.max);
    if (wanted != state.parameter(i)) state.set(i, wanted, has_begun_ ? glide_ : 0);
  }
}

void Effect::run_slice(Frames first, Frames frames) noexcept {
  for (Index i = 0; i < counts_.inputs; ++i) {
    if (ports_[i] != nullptr) {
      std::copy_n(ports_[i] + first, frames, &input_runs_[i * slice_]);
    } else {
      std::fill_n(&input_runs_[i * slice_], frames, 0.0F);
    }
  }
  for (Index i = 0; i < counts_.outputs; ++i) {
    float* buffer = ports_[counts_.inputs + i];
    outputs_[i] = buffer ? buffer + first : discarded_.data();
  }
  const Index copies = std::ssize(streams_);
  for (Index copy = 0; copy < copies; ++copy) {
    PacedStream& stream = streams_[copy];
    stream.process_planar(&inputs_[copy * counts_.inputs / copies],
                          &outputs_[copy * counts_.outputs / copies], frames);
    // A plug-in has no way to report a fault, and a microphone must not stay silent for good.
    if (stream.state().incidents().fault) stream.reset();
  }
  for (float* output : outputs_) silence_non_finite(std::span(output, frames));
  has_begun_ = true;
}

}  // namespace pl::plugin
