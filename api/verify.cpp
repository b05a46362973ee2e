#include "api/verify.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "engine/evaluate.h"
#include "pulse/plan/pulsify.h"
#include "pulse/run/clips.h"

namespace pl {
namespace {

/// `streamed` is [time, frame...], and `whole` is [1, time, frame...].
Comparison compare(std::string name, const Tensor& streamed, const Tensor& whole, double tolerance) {
  Comparison result{
      .name = std::move(name), .streamed_frames = streamed.shape()[0], .whole_frames = whole.shape()[1]};
  double peak = 0;
  for (Index i = 0; i < whole.size(); ++i) {
    if (std::isfinite(whole.at(i))) peak = std::max(peak, std::abs(whole.at(i)));
  }
  for (Index i = 0; i < std::min(streamed.size(), whole.size()); ++i) {
    const double found = streamed.at(i);
    const double wanted = whole.at(i);
    if (found == wanted || (std::isnan(found) && std::isnan(wanted))) continue;
    const double distance =
        std::isnan(found - wanted) ? INFINITY : std::abs(found - wanted) / (peak > 0 ? peak : 1);
    result.distance = std::max(result.distance, distance);
    if (distance > tolerance && !result.first_wrong_frame)
      result.first_wrong_frame = i / (whole.size() / result.whole_frames);
  }
  return result;
}

/// A batch of one clip, with NaN and infinity read as a stream reads them.
Tensor as_clean_clip(const Tensor& signal, const Port& port) {
  const DType dtype = port.type.dtype;
  const Index size = port.type.size();
  const Tensor rounded = signal.cast(dtype);
  Tensor clip(concatenated({1}, signal.shape()), dtype);
  for (Index i = 0; i < clip.size(); ++i) {
    const double stand_in = port.holds_last_finite() && i >= size ? clip.at(i - size) : 0;
    clip.set(i, std::isfinite(rounded.at(i)) ? rounded.at(i) : stand_in);
  }
  return clip;
}

/// Streams the value of every node of the rewritten graph, by name.
std::map<std::string, Tensor> stream_every_node(const Pipeline& pipeline, std::span<const Tensor> inputs) {
  Graph tapped = pipeline.optimised;
  tapped.clear_outputs();
  for (NodeId id = 0; id < tapped.size(); ++id) {
    if (tapped[id].op) tapped.add_output(tapped[id].name, id);
  }
  QueuedStream stream(pulsify(tapped, pipeline.plan->pulse));
  std::vector<Tensor> values = stream_clips(stream, inputs);
  std::map<std::string, Tensor> by_name;
  for (std::size_t i = 0; i < values.size(); ++i) by_name[tapped.outputs()[i].name] = std::move(values[i]);
  return by_name;
}

}  // namespace

bool Verification::passed() const {
  return std::all_of(outputs.begin(), outputs.end(), std::mem_fn(&Comparison::agrees));
}

const Comparison* Verification::first_wrong_node() const {
  const auto found = std::find_if_not(nodes.begin(), nodes.end(), std::mem_fn(&Comparison::agrees));
  return found == nodes.end() ? nullptr : &*found;
}

Verification verify_pipeline(const Pipeline& pipeline, std::span<const Tensor> inputs) {
  const DType dtype = pipeline.plan->inputs.front().type.dtype;
  Verification result{.tolerance = dtype == DType::Float32 ? 1e-4 : 1e-10};
  std::map<std::string, Tensor> streamed = stream_every_node(pipeline, inputs);

  std::vector<Tensor> clips;
  for (std::size_t i = 0; i < inputs.size(); ++i)
    clips.push_back(as_clean_clip(inputs[i], pipeline.plan->inputs[i]));
  const std::vector<Tensor> whole = evaluate(pipeline.source, clips, [&](NodeId id, const Tensor& value) {
    const Node& node = pipeline.source[id];
    const auto found = streamed.extract(node.name);
    if (!found) return;
    result.nodes.push_back(compare(node.name, found.mapped(), value, result.tolerance));
    result.nodes.back().op = node.op->name();
  });

  QueuedStream stream(pipeline.plan);
  const std::vector<Tensor> outputs = stream_clips(stream, inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    result.outputs.push_back(compare(pipeline.plan->outputs[i].name, outputs[i], whole[i], result.tolerance));
  }
  return result;
}

std::vector<Tensor> make_test_signals(const Pipeline& pipeline) {
  const Plan& plan = *pipeline.plan;
  // Enough for every delay line to fill, and for each output to give a few frames after that.
  Frames longest = 0;
  for (const Port& output : plan.outputs) {
    if (output.lookahead) longest = std::max(longest, *output.lookahead + output.ratio.inverse().ceil_of(2));
  }
  const Frames frames = longest + plan.receptive_field + 3 * plan.pulse + 17;

  std::mt19937 generator(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same signal on every run
  std::uniform_real_distribution<double> noise(-0.5, 0.5);
  std::vector<Tensor> signals;
  for (const Port& input : plan.inputs) {
    Tensor& signal =
        signals.emplace_back(concatenated({input.ratio.ceil_of(frames)}, input.type.shape), input.type.dtype);
    for (Index i = 0; i < signal.size(); ++i) signal.set(i, noise(generator));
  }
  return signals;
}

}  // namespace pl
