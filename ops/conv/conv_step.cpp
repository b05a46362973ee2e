#include "ops/conv/conv_step.h"

#include <algorithm>

#include "ops/conv/conv_kernel.h"
#include "ops/conv/geometry.h"

namespace pl {
namespace {

/// The same convolution in the form that runs fastest.
ConvParams simplified(ConvParams params) {
  // Groups narrower than a vector would waste its lanes, so a few are cheaper as one matrix with zeros.
  if (params.groups > 1 && !is_depthwise(params) && (params.out_channels() <= 16 || params.side_weights)) {
    Shape shape = params.weights.shape();
    const Index row = params.weights.size() / shape[0];
    shape[1] *= params.groups;
    Tensor full(shape, params.weights.dtype());
    for (Index i = 0; i < params.weights.size(); ++i) {
      const Index out = i / row;
      full.set((out * params.groups + out / (shape[0] / params.groups)) * row + i % row,
               params.weights.at(i));
    }
    params.weights = full;
    params.groups = 1;
  }
  const std::vector<Window> space_axes = params.space_axes();
  if (std::all_of(space_axes.begin(), space_axes.end(),
                  [](const Window& axis) { return axis.is_identity(); })) {
    params.space = {element_count(params.space)};
    params.axes = {params.time(), Window{}};
  }
  return params;
}

/// The general form: a product for each group, and for each strip of positions that share their valid taps.
template <class T>
class StripStep final : public Step {
 public:
  StripStep(ConvParams params, const StepContext& context)
      : StripStep(take_epilogue(params), params, context) {}

  void run(const Call& call) const noexcept override {
    for (Index group = 0; group < std::ssize(groups_); ++group) {
      for (const Strip& strip : strips_) run_strip(call, group, strip);
    }
    ending_.finish(call);
  }

  void run_batch(std::span<const Call> calls) const noexcept override {
    run_prefetching(*this, calls, time_);
  }

  Index work_bytes(Index /*streams*/) const override {
    Index most = 0;
    for (const PackedWeights<T>& packed : groups_) most = std::max(most, packed.work_bytes);
    return patch_run_bytes() + most;
  }
  Index weight_bytes() const override {
    Index total = 0;
    for (const PackedWeights<T>& packed : groups_) total += packed.weight_bytes;
    return total;
  }

 private:
  /// A PatchRun, less the frame that it lies in.
  struct Piece {
    Index offset;
    Index weight_row;
    Index depth;
  };
  /// Whether a product's rows are a strip's positions, or one position in successive frames.
  enum Direction { kAcross, kAlongTime };

  StripStep(const Epilogue& epilogue, const ConvParams& params, const StepContext& context)
      : time_(params.time()),
        channels_(params.in_channels()),
        columns_(params.out_channels()),
        input_frame_(context.inputs[0].size()),
        positions_(context.output.size() / columns_),
        side_channels_(side_channels(params)),
        group_inputs_(params.weights.shape()[1]),
        weight_rows_a_tap_(params.weights.size() / columns_ / time_.taps),
        ending_(params, context) {
    plan_pieces(params);
    const Strip& longest =
        *std::max_element(strips_.begin(), strips_.end(), [](auto& a, auto& b) { return a.rows < b.rows; });
    const std::vector<Piece>& pieces = zones_[longest.zone];
    groups_ = pack_conv<T>(
        params, epilogue,
        {.rows = runs_on_ ? context.usual_frames * positions_ : std::max(context.usual_frames, longest.rows),
         .patch_run_depth = pieces.empty() ? 1 : pieces.front().depth});
  }

  Index patch_run_bytes() const { return (time_.taps * most_pieces_ + 1) * Index{sizeof(PatchRun<T>)}; }

  /// Lists each zone's taps, joining those that are neighbours in memory.
  void plan_pieces(const ConvParams& params) {
    const Geometry geometry(params.space, params.space_axes());
    strips_ = geometry.strips();
    const bool neighbours_join = params.groups == 1 || is_depthwise(params);
    for (const CountedVector<Tap>& taps : geometry.zones()) {
      std::vector<Piece>& pieces = zones_.emplace_back();
      for (std::size_t i = 0; i < taps.size(); ++i) {
        const bool joins = neighbours_join && i > 0 && taps[i].index == taps[i - 1].index + 1 &&
                           taps[i].offset == taps[i - 1].offset + 1;
        if (!joins) pieces.push_back({taps[i].offset * channels_, taps[i].index * group_inputs_, 0});
        pieces.back().depth += group_inputs_;
      }
      most_pieces_ = std::max<Index>(most_pieces_, std::ssize(pieces));
    }
    const bool pointwise = params.axes.size() == 2 && params.axes[1].is_identity();
    runs_on_ = pointwise && (positions_ == 1 || time_.stride == 1);
    if (runs_on_ && positions_ == 1) strips_.front().input_step = time_.stride;
  }

  /// The product for `rows` outputs from row `row` of a strip in output frame `t`.
  Product<T> describe(const Call& call, Index group, const Strip& strip, Frames t, Index row, Index rows,
                      Direction direction, PatchRun<T>* patch_runs) const {
    const Index input_stride =
        direction == kAcross ? strip.input_step * channels_ : time_.stride * input_frame_;
    const Index position_step = direction == kAcross ? strip.output_step : positions_;
    const Index origin = (strip.input + row * strip.input_step) * channels_ + group * group_inputs_;
    const Index position = strip.output + row * strip.output_step;
    const Operand& operand = call.operands[0];
    const LineView line = call.lines[operand.line];
    const std::span<const Piece> pieces = zones_[strip.zone];

    PatchRun<T>* next = patch_runs;
    Frames source = time_.start(t) + operand.offset;
    for (Index tap = 0; tap < time_.taps; ++tap, source += time_.dilation) {
      const T* frame = reinterpret_cast<const T*>(line.frame(source));
      for (const Piece& piece : pieces) {
        *next++ = {frame + (origin + piece.offset), input_stride, tap * weight_rows_a_tap_ + piece.weight_row,
                   piece.depth};
      }
    }
    if (side_channels_ > 0) {
      *next++ = {call.in<T>(1, t) + position * side_channels_, position_step * side_channels_,
                 time_.taps * weight_rows_a_tap_, side_channels_};
    }
    const Index at = position * columns_ + group * groups_[group].columns;
    const T* residual = ending_.residual(call, t);
    return {{patch_runs, next},
            rows,
            call.out<T>() + (t - call.first) * positions_ * columns_ + at,
            position_step * columns_,
            residual != nullptr ? residual + at : nullptr,
            position_step * columns_,
            call.work + patch_run_bytes()};
  }

  void run_strip(const Call& call, Index group, const Strip& strip) const {
    auto* patch_runs = reinterpret_cast<PatchRun<T>*>(call.work);
    const PackedWeights<T>& packed = groups_[group];
    if (runs_on_) {
      packed.multiply(
          describe(call, group, strip, call.first, 0, call.count * positions_, kAcross, patch_runs));
    } else if (call.count > strip.rows) {
      for (Index row = 0; row < strip.rows; ++row) {
        packed.multiply(describe(call, group, strip, call.first, row, call.count, kAlongTime, patch_runs));
      }
    } else {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        packed.multiply(describe(call, group, strip, t, 0, strip.rows, kAcross, patch_runs));
      }
    }
  }

  Window time_;
  Index channels_;
  Index columns_;
  Index input_frame_;
  Index positions_;
  Index side_channels_;
  Index group_inputs_;
  Index weight_rows_a_tap_;
  Index most_pieces_ = 0;
  /// Whether one strip runs on from each frame into the next, so that all of a call's rows are evenly spaced.
  bool runs_on_ = false;
  CountedVector<Strip> strips_;
  std::vector<std::vector<Piece>> zones_;
  std::vector<PackedWeights<T>> groups_;
  ConvEnding<T> ending_;
};

}  // namespace

std::unique_ptr<Step> make_conv_step(const ConvParams& written, const StepContext& context) {
  const ConvParams params = simplified(written);
  if (!is_one_product(params, context))
    return make_typed_step<StripStep>(context.output.dtype, params, context);
  return is_one_row(params, context) ? make_one_row_step(params, context)
                                     : make_one_product_step(params, context);
}

}  // namespace pl
