#include "ops/filters/fir.h"

#include <fmt/format.h>

#include "engine/error.h"
#include "ops/conv/conv.h"
#include "ops/filters/design/impulse_response.h"
#include "ops/filters/design/windowed_sinc.h"
#include "ops/filters/partitioned_fir.h"
#include "ops/math/arithmetic.h"
#include "ops/shape/rearrange.h"
#include "ops/spec/signal_attributes.h"
#include "ops/spectra/plain_fft.h"
#include "pulse/plan/timing.h"

namespace pl {
namespace {

/// A larger block is used once there are enough taps to pay for its transforms.
std::vector<Frames> choose_blocks(Frames taps) {
  if (taps <= 256) return {};
  if (taps <= 4096) return {64};
  if (taps <= 256 * 1024) return {64, 1024};
  return {64, 1024, 16384};
}

/// What a whole filter and the tail of one have in common.
class Filter : public Streamable {
 public:
  Filter(const Tensor& taps, std::vector<Frames> blocks)
      : taps_(taps.reshaped({taps.shape()[0], taps.size() / taps.shape()[0]})), blocks_(std::move(blocks)) {}

  FrameType infer(std::span<const FrameType> inputs) const override {
    const Index channels = inputs[0].shape.empty() ? 1 : inputs[0].shape.back();
    if (columns() != 1 && columns() != channels) {
      throw Error(fmt::format("its taps are for {} channels, but its input has {}", columns(), channels),
                  "give the taps as [taps] for every channel alike, or as [taps, channels]");
    }
    return inputs[0];
  }

  TimeRule time_rule() const override { return {.window = {.taps = count(), .pad_before = count() - 1}}; }

  Tensor evaluate(const Clips& clips) const override {
    const Frames length = clips.length(0);
    const Index size = clips.output.size();
    if (blocks_.empty()) {
      return clips.for_each_frame(length, [&]<class T>(Index clip, Frames t, T* output) {
        const T* newest = clips.frame<T>(0, clip, t);
        for (Index i = 0; i < size; ++i) {
          double sum = 0;
          for (Frames k = 0; k < std::min(count(), t + 1); ++k) sum += tap(k, i) * newest[i - k * size];
          output[i] = static_cast<T>(sum);
        }
      });
    }
    Tensor output = clips.make_output(length);
    for (Index i = 0; i < clips.batch * size; ++i) {
      const Index start = i / size * length * size + i % size;
      const std::vector<double> filtered =
          plain_convolution(clips.inputs[0].strided({length}, {size}, start).to_vector(),
                            taps_.strided({count()}, {columns()}, i % columns()).to_vector());
      for (Frames t = 0; t < length; ++t) output.set(start + t * size, filtered[t]);
    }
    return output;
  }

 protected:
  Frames count() const { return taps_.shape()[0]; }
  Index columns() const { return taps_.shape()[1]; }
  double tap(Frames k, Index element) const { return taps_.at(k * columns() + element % columns()); }

  Tensor taps_;
  std::vector<Frames> blocks_;
};

/// A filter whose first block of taps is zero.
class FirTail final : public Filter {
 public:
  using Filter::Filter;

  std::string_view name() const override { return "partitioned_fir"; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return static_cast<double>(output.size()) * partitioned_fir_macs(count(), blocks_);
  }
  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_partitioned_fir_step(taps_, blocks_, context.output);
  }
};

/// Streams its first taps as a depthwise conv, which adds no delay, and any others in FFT blocks.
class Fir final : public Filter, public Weighted {
 public:
  using Filter::Filter;

  std::string_view name() const override { return "fir"; }
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    return static_cast<double>(output.size()) *
           (static_cast<double>(head()) + partitioned_fir_macs(count(), blocks_));
  }

  std::optional<NodeId> lower(Graph& graph, const Node& node) const override {
    if (blocks_.empty()) return graph.add(node.name, head_conv(node.type), node.inputs);
    const Tensor late_taps =
        concatenate({Tensor({head(), columns()}, taps_.dtype()), taps_.sliced(0, head(), count())}, 0);
    const NodeId late =
        graph.add(node.name + "/tail", std::make_shared<FirTail>(late_taps, blocks_), node.inputs);
    const NodeId early = graph.add(node.name + "/head", head_conv(node.type), node.inputs);
    return graph.add(node.name, make_arithmetic(Binary::Add), {early, late});
  }

  std::vector<Tensor> weights() const override { return {taps_}; }
  /// Without FFT blocks it is lowered to one conv, which has a gradient.
  OpPtr with_weights(std::span<const Tensor> weights) const override { return make_fir(weights[0], {}); }

 private:
  Frames head() const { return blocks_.empty() ? count() : blocks_.front(); }

  OpPtr head_conv(const FrameType& frame) const {
    const Frames taps = head();
    Tensor weights({frame.size(), 1, taps}, DType::Float64);
    for (Index i = 0; i < weights.size(); ++i) weights.set(i, tap(taps - 1 - i % taps, i / taps));
    return make_conv({.weights = weights,
                      .bias = Tensor::filled({frame.size()}, 0),
                      .groups = frame.size(),
                      .axes = {{.taps = taps, .pad_before = taps - 1}},
                      .output_shape = frame.shape.size() == 1 ? std::nullopt : std::optional(frame.shape)});
  }
};

/// A response that is played at another rate has all its resonances in the wrong places. The request keeps
/// the resampled taps, so that those are what `fit` trains and saves.
void match_recorded_rate(NodeRequest& request) {
  const std::optional<double> rate = request.timing().rate(request.inputs[0]);
  if (!rate || request.get_or("taps.rate", *rate) == *rate) return;
  request.attributes["taps"] =
      resample_response(request.get<Tensor>("taps"), *rate / request.get<double>("taps.rate"));
  request.attributes["taps.rate"] = *rate;
}

Tensor read_taps(NodeRequest& request) {
  if (!request.has("taps")) {
    require(request, {"frequency", "size"}, "give 'taps', or a design's 'frequency' and 'size'");
    const std::vector<double> taps =
        windowed_sinc(read_band(request), request.get<Index>("size"),
                      window_named(request.get_or<std::string>("window", "hamming")));
    return {{std::ssize(taps)}, taps};
  }
  forbid(request, {"type", "frequency", "size", "window"}, "'taps'");
  const auto& taps = request.get<Tensor>("taps");
  if (taps.rank() > 2 || taps.size() == 0) {
    throw Error(fmt::format("the taps are {}", to_string(taps.shape())), "give [taps] or [taps, channels]");
  }
  check_finite(taps, "taps");
  if (taps.rank() == 0) return taps.reshaped({1});
  match_recorded_rate(request);
  return request.get<Tensor>("taps");
}

NodeId build_fir(NodeRequest& request) {
  const Tensor taps = read_taps(request);
  const Index columns = taps.size() / taps.shape()[0];
  NodeId input = request.inputs[0];
  if (columns > 1 && request.graph[input].type.size() == 1) {
    if (taps.shape()[0] == 1) {
      throw Error(fmt::format("the taps are {}, which is one tap for each of {} channels",
                              to_string(taps.shape()), columns),
                  "put time first: [taps] or [taps, channels]");
    }
    input = request.add(make_remap(Tensor::filled({columns}, 0)), {input});
  }
  return request.add(make_fir(taps), {input});
}

}  // namespace

OpPtr make_fir(const Tensor& taps) { return make_fir(taps, choose_blocks(taps.shape()[0])); }
OpPtr make_fir(const Tensor& taps, std::vector<Frames> blocks) {
  return std::make_shared<Fir>(taps, std::move(blocks));
}

void add_fir_ops(std::vector<OpSpec>& table) {
  table.push_back(
      {.name = "fir",
       .summary = "A finite impulse response filter of any length, with no added delay.",
       .time_rule = "window",
       .attributes = {{.name = "taps",
                       .kind = AttributeKind::Tensor,
                       .doc = "The impulse response: [taps], or [taps, channels], which also spreads one "
                              "channel to many."},
                      band_type_attribute(),
                      {.name = "frequency",
                       .kind = AttributeKind::Numbers,
                       .doc = "In place of `taps`: a design's cutoff in Hz, or a band's [low, high]."},
                      {.name = "size",
                       .kind = AttributeKind::Integer,
                       .doc = "A design's count of taps.",
                       .minimum = 1},
                      {.name = "window",
                       .kind = AttributeKind::Text,
                       .doc = "A design's window; by default \"hamming\", as in SciPy's firwin.",
                       .choices = window_names()}},
       .build = build_fir});
}

}  // namespace pl
