#include "api/verify.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <random>

#include "engine/error.h"
#include "engine/evaluate.h"
#include "ops/math/activation.h"
#include "ops/rewrites/rewrites.h"
#include "pulse/plan/pulsify.h"
#include "pulse/run/clips.h"

namespace pl {
namespace {

double peak_of(const Tensor& signal) {
  double peak = 0;
  for (Index i = 0; i < signal.size(); ++i) {
    if (std::isfinite(signal.at(i))) peak = std::max(peak, std::abs(signal.at(i)));
  }
  return peak;
}

/// `streamed` is [time, frame...], and `whole` is [1, time, frame...].
Comparison compare(std::string name, const Tensor& streamed, const Tensor& whole, double tolerance) {
  Comparison result{
      .name = std::move(name), .streamed_frames = streamed.shape()[0], .whole_frames = whole.shape()[1]};
  const double peak = peak_of(whole);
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

std::vector<Tensor> as_clean_clips(std::span<const Tensor> signals, const Plan& plan) {
  std::vector<Tensor> clips;
  for (std::size_t i = 0; i < signals.size(); ++i) clips.push_back(as_clean_clip(signals[i], plan.inputs[i]));
  return clips;
}

/// Stands for another order of summation: it moves each number by up to a few units in its last place. Whole
/// numbers stay, since they may be indices or booleans.
class Jitter final : public Op {
 public:
  explicit Jitter(unsigned seed) : seed_(seed) {}

  std::string_view name() const override { return "jitter"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }
  bool is_framewise() const override { return true; }

  Tensor evaluate(const Clips& clips) const override {
    const double size = 4 * with_type(clips.output.dtype,
                                      []<class T>(T) -> double { return std::numeric_limits<T>::epsilon(); });
    std::minstd_rand generator(seed_);
    std::uniform_real_distribution<double> error(-size, size);
    Tensor moved = clips.inputs[0].copy();
    for (Index i = 0; i < moved.size(); ++i) {
      if (const double x = moved.at(i); x != std::round(x)) moved.set(i, x + x * error(generator));
    }
    return moved;
  }

 private:
  unsigned seed_;
};

/// The same graph, with a Jitter after each op.
Graph with_jitter(const Graph& graph) {
  Graph jittered;
  std::vector<NodeId> moved(graph.size());
  for (const GraphInput& input : graph.inputs())
    moved[input.node] = jittered.add_input(input.name, graph[input.node].type, input.rate);
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    if (node.constant) moved[id] = jittered.add_constant(node.name, *node.constant);
    if (!node.op) continue;
    std::vector<NodeId> inputs;
    for (const NodeId input : node.inputs) inputs.push_back(moved[input]);
    moved[id] =
        jittered.add(node.name, std::make_shared<Jitter>(id + 1), {jittered.add(node.name, node.op, inputs)});
  }
  for (const GraphOutput& output : graph.outputs()) jittered.add_output(output.name, moved[output.node]);
  return jittered;
}

/// A quiet result may be the small difference of large numbers: an LSTM whose state is near 1 can give 1e-3.
/// Rounding of 1e-6 in the state is then 1e-3 of the peak, and that is no fault of streaming. A distance is
/// put down to rounding only if all of these hold:
///
///  - jitter in the graph as written, with no streaming at all, moves the result about as far;
///  - the output is within the tolerance on loud noise;
///  - the difference would be within the tolerance of that loud result too.
void excuse_rounding(const Pipeline& pipeline, std::span<const Tensor> clips, std::span<const Tensor> whole,
                     Verification& result) {
  // A recurrent node rounds at each step and remembers it, and its jitter is only that of one step.
  constexpr double kMargin = 16;
  const std::vector<Tensor> noise = make_test_signals(pipeline);
  std::vector<Tensor> jittered, loud_whole, loud_streamed;
  try {
    jittered = evaluate(with_jitter(pipeline.source), clips);
    loud_whole = evaluate(pipeline.source, as_clean_clips(noise, *pipeline.plan));
    QueuedStream stream(pipeline.plan);
    loud_streamed = stream_clips(stream, noise);
  } catch (const Error& error) {
    if (error.is_of_stream()) return;  // Noise is no input for this pipeline, so nothing can be excused.
    throw;
  }
  for (std::size_t i = 0; i < whole.size(); ++i) {
    Comparison& output = result.outputs[i];
    if (!output.first_wrong_frame) continue;
    const Shape frames(whole[i].shape().begin() + 1, whole[i].shape().end());
    const double spread = compare("", jittered[i].reshaped(frames), whole[i], result.tolerance).distance;
    output.is_rounding = output.distance <= kMargin * spread &&
                         compare("", loud_streamed[i], loud_whole[i], result.tolerance).agrees() &&
                         output.distance * peak_of(whole[i]) <= result.tolerance * peak_of(loud_whole[i]);
  }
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

Verification compare_with_whole_clip(const Pipeline& pipeline, std::span<const Tensor> inputs) {
  const DType dtype = pipeline.plan->inputs.front().type.dtype;
  Verification result{.tolerance = dtype == DType::Float32 ? 1e-4 : 1e-10};
  std::map<std::string, Tensor> streamed = stream_every_node(pipeline, inputs);

  const std::vector<Tensor> clips = as_clean_clips(inputs, *pipeline.plan);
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
  if (!result.passed()) excuse_rounding(pipeline, clips, whole, result);
  return result;
}

bool is_round_op(const Node& node) {
  const auto* activation = node.as<Activation>();
  return activation != nullptr && activation->function().kind == Unary::Kind::Round;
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
  const Verification as_planned = compare_with_whole_clip(pipeline, inputs);
  // A model that rounds its own signals takes a whole step the other way wherever a last bit tips a tie.
  const std::vector<Node>& nodes = pipeline.source.nodes();
  const bool may_have_ties = !as_planned.passed() && std::any_of(nodes.begin(), nodes.end(), is_round_op);
  if (pipeline.plan->quantize == Quantize::None && !may_have_ties) return as_planned;

  const Graph smooth = rewrite(pipeline.source, [](Rewriter& /*rewriter*/, const Node& node) {
    return is_round_op(node) ? std::optional(node.inputs.front()) : std::nullopt;
  });
  Pipeline unquantised{.source = smooth, .optimised = optimise(smooth)};
  unquantised.plan = pulsify(unquantised.optimised, pipeline.plan->pulse);
  Verification result = compare_with_whole_clip(unquantised, inputs);
  result.quantised_outputs = as_planned.outputs;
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
