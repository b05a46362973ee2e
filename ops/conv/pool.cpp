#include "ops/conv/pool.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/gradient.h"
#include "engine/limits.h"
#include "ops/conv/geometry.h"
#include "ops/kernels/elementwise.h"
#include "ops/spec/window_attributes.h"

namespace pl {
namespace {

/// The pools' shared arithmetic: the windows that really slide, and what an average divides by.
struct Pooling {
  explicit Pooling(PoolParams written) : params(std::move(written)), axes(params.axes) {
    if (params.ceil_mode) std::transform(axes.begin(), axes.end(), axes.begin(), with_ceil_mode);
  }

  bool averages() const { return params.kind == PoolParams::Kind::Average; }
  double neutral() const { return averages() ? 0 : -std::numeric_limits<double>::infinity(); }
  std::span<const Window> space_axes() const { return std::span(axes).subspan(1); }

  /// The taps that an average counts at `position` along an axis of `size`. What ceil_mode adds is never
  /// counted.
  Index counted(std::size_t axis, Index position, Index size) const {
    const Window& window = params.axes[axis];
    const Index begin = params.count_padding ? -window.pad_before : 0;
    const Index end = params.count_padding ? size + window.pad_after : size;
    const auto taps_before = [&](Index edge) {
      return std::clamp<Index>(ceil_div(edge - window.start(position), window.dilation), 0, window.taps);
    };
    return std::max<Index>(taps_before(end) - taps_before(begin), 1);
  }

  /// The product of those counts over the frame's axes, for each output position.
  CountedVector<double> counts_in_space(const Shape& space) const {
    const Shape output = windowed_shape(space, space_axes());
    CountedVector<double> counts(element_count(output), 1);
    Shape at(output.size());
    for (double& count : counts) {
      for (std::size_t axis = 0; axis < at.size(); ++axis)
        count *= static_cast<double>(counted(axis + 1, at[axis], space[axis]));
      next_position(at, output);
    }
    return counts;
  }

  PoolParams params;
  std::vector<Window> axes;
};

Shape space_of(const Shape& frame) { return {frame.begin(), frame.end() - 1}; }

template <class T>
class PoolStep final : public Step {
 public:
  PoolStep(const Pooling& pooling, const StepContext& context)
      : pooling_(pooling),
        geometry_(space_of(context.inputs[0].shape), pooling.space_axes()),
        counts_(pooling.counts_in_space(space_of(context.inputs[0].shape))),
        channels_(context.output.shape.back()),
        input_size_(context.inputs[0].size()),
        size_(context.output.size()),
        combine_(binary_kernel<T>(pooling.averages() ? Binary::Add : Binary::Max)) {}

  void run(const Call& call) const noexcept override {
    const Window& time = pooling_.axes[0];
    std::fill_n(call.out<T>(), call.count * size_, static_cast<T>(pooling_.neutral()));
    for (Frames lag = 0; lag < time.extent(); lag += time.dilation) {
      const T* frames = call.in<T>(0, time.start(call.first) + lag);
      for (const Strip& strip : geometry_.strips()) {
        for (const Tap& tap : geometry_.zones()[strip.zone]) {
          combine(strip, frames + (strip.input + tap.offset) * channels_,
                  call.out<T>() + strip.output * channels_, call.count);
        }
      }
    }
    if (!pooling_.averages()) return;
    T* next = call.out<T>();
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      const auto in_time = static_cast<double>(pooling_.counted(0, t, call.input_end()));
      for (const double in_space : counts_) {
        const auto count = static_cast<T>(in_time * in_space);
        for (Index c = 0; c < channels_; ++c) *next++ /= count;
      }
    }
  }

 private:
  /// Takes one tap into a strip's outputs in each of `frames` frames.
  void combine(const Strip& strip, const T* input, T* output, Frames frames) const {
    const Index frame_step = pooling_.axes[0].stride * input_size_;
    if (size_ == channels_) {
      const bool runs_on = frame_step == size_;
      return combine_({output, size_}, {input, frame_step}, output, size_, runs_on ? 1 : frames,
                      runs_on ? frames * size_ : size_);
    }
    const Index step = strip.output_step * channels_;
    for (; frames > 0; --frames, input += frame_step, output += size_) {
      combine_({output, step}, {input, strip.input_step * channels_}, output, step, strip.rows, channels_);
    }
  }

  Pooling pooling_;
  Geometry geometry_;
  CountedVector<double> counts_;
  Index channels_;
  Index input_size_;
  Index size_;
  BinaryKernel<T> combine_;
};

/// An average shares its gradient among its taps. A maximum gives it to the first tap that has its value.
class PoolBackward {
 public:
  PoolBackward(const Pooling& pooling, const Shape& input)
      : pooling_(pooling),
        geometry_(space_of(input), pooling.space_axes()),
        counts_(pooling.counts_in_space(space_of(input))),
        channels_(input.back()) {}

  template <class T>
  void operator()(T /*type*/, const BackwardCall& call) const {
    T* shares = call.scratch.take<T>(channels_);
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      const auto in_time = static_cast<double>(pooling_.counted(0, t, call.input_end));
      for (const Strip& strip : geometry_.strips()) {
        for (Index row = 0; row < strip.rows; ++row) {
          const Index position = strip.output + row * strip.output_step;
          const auto count = static_cast<T>(pooling_.averages() ? in_time * counts_[position] : 1);
          const T* dy = call.out_gradient<T>(t) + position * channels_;
          for (Index c = 0; c < channels_; ++c) shares[c] = dy[c] / count;
          share_out(call, t, strip, row, shares);
        }
      }
    }
  }

 private:
  template <class T>
  void share_out(const BackwardCall& call, Frames t, const Strip& strip, Index row, T* shares) const {
    const Window& time = pooling_.axes[0];
    const T* y = call.out<T>(t) + (strip.output + row * strip.output_step) * channels_;
    for (Frames source = time.start(t); source < time.start(t) + time.extent(); source += time.dilation) {
      for (const Tap& tap : geometry_.zones()[strip.zone]) {
        const Index at = (strip.input + row * strip.input_step + tap.offset) * channels_;
        const T* x = call.in<T>(0, source) + at;
        T* dx = call.in_gradient<T>(0, source) + at;
        for (Index c = 0; c < channels_; ++c)
          dx[c] += pooling_.averages() ? shares[c] : x[c] == y[c] ? std::exchange(shares[c], 0) : 0;
      }
    }
  }

  Pooling pooling_;
  Geometry geometry_;
  CountedVector<double> counts_;
  Index channels_;
};

class Pool final : public Streamable, public Differentiable {
 public:
  explicit Pool(PoolParams params) : pooling_(std::move(params)) {}

  std::string_view name() const override { return pooling_.averages() ? "average_pool" : "max_pool"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    Shape shape = windowed_shape(space_of(inputs[0].shape), pooling_.space_axes());
    shape.push_back(inputs[0].shape.back());
    return {shape, inputs[0].dtype};
  }

  TimeRule time_rule() const override {
    return {.window = pooling_.axes[0], .fill = Tensor::filled({}, pooling_.neutral())};
  }

  /// A tap's sum or comparison counts as one.
  double macs(std::span<const FrameType> /*inputs*/, const FrameType& output) const override {
    auto total = static_cast<double>(output.size());
    for (const Window& axis : pooling_.axes) total *= static_cast<double>(axis.taps);
    return total;
  }

  Tensor evaluate(const Clips& clips) const override {
    const Shape space = space_of(clips.frame_shape(0));
    const Geometry geometry(concatenated({clips.length(0)}, space), pooling_.axes);
    const CountedVector<double> counts = pooling_.counts_in_space(space);
    const Tensor& input = clips.inputs[0];
    Tensor output = clips.make_output(geometry.output()[0]);
    const Index channels = clips.output.shape.back();
    for (Index clip = 0; clip < clips.batch; ++clip) {
      for (const Strip& strip : geometry.strips()) {
        spend_work(static_cast<double>(strip.rows * channels) *
                   static_cast<double>(geometry.zones()[strip.zone].size()) * 2 * cost::kMultiplyAdd);
        for (Index i = 0; i < strip.rows * channels; ++i) {
          const Index origin = strip.input + i / channels * strip.input_step;
          const Index position = strip.output + i / channels * strip.output_step;
          double result = pooling_.neutral();
          for (const Tap& tap : geometry.zones()[strip.zone]) {
            const double x = input.at(clip * (input.size() / clips.batch) + (origin + tap.offset) * channels +
                                      i % channels);
            result = pooling_.averages() ? result + x : pl::apply(Binary::Max, result, x);
          }
          if (pooling_.averages()) {
            const Index in_time = pooling_.counted(0, position / std::ssize(counts), clips.length(0));
            result /= static_cast<double>(in_time) * counts[position % counts.size()];
          }
          output.set(clip * (output.size() / clips.batch) + position * channels + i % channels, result);
        }
      }
    }
    return output;
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<PoolStep>(context.output.dtype, pooling_, context);
  }

  Backward make_backward(const BackwardContext& context) const override {
    return {typed_pass(context.output.dtype, PoolBackward(pooling_, context.inputs[0].shape)),
            /*reads_inputs=*/true, /*reads_output=*/true};
  }

 private:
  Pooling pooling_;
};

NodeId build_pool(NodeRequest& request, PoolParams::Kind kind) {
  const WindowRequest window(request, std::nullopt);
  const Shape size = window.per_axis("size", 1);
  const Shape stride = request.has("stride") ? window.per_axis("stride", 1) : size;
  return window.finish(
      request.add(make_pool({kind, window.padded_windows(size, stride), request.get<bool>("ceil_mode"),
                             request.get_or("count_padding", false)}),
                  {window.input()}));
}

}  // namespace

OpPtr make_pool(PoolParams params) { return std::make_shared<Pool>(std::move(params)); }

void add_pool_ops(std::vector<OpSpec>& table) {
  std::vector<Attribute> attributes = with_window_attributes({
      {.name = "size",
       .kind = AttributeKind::Integers,
       .doc = "The window's taps along time and each frame axis but the channels.",
       .required = true,
       .minimum = 1},
      {.name = "stride",
       .kind = AttributeKind::Integers,
       .doc = "The distance between windows; by default, `size`.",
       .minimum = 1},
      {.name = "ceil_mode",
       .kind = AttributeKind::Boolean,
       .doc = "Whether a last, partial window counts.",
       .fallback = "false"},
  });
  table.push_back({"max_pool", "The greatest value in each window.", "window", 1, 1, attributes,
                   [](NodeRequest& request) { return build_pool(request, PoolParams::Kind::Max); }});
  attributes.push_back({.name = "count_padding",
                        .kind = AttributeKind::Boolean,
                        .doc = "Whether padding counts as zeros in the mean.",
                        .fallback = "false"});
  table.push_back({"average_pool", "The mean of each window.", "window", 1, 1, attributes,
                   [](NodeRequest& request) { return build_pool(request, PoolParams::Kind::Average); }});
}

}  // namespace pl
