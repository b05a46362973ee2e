#include "ops/conv_step.h"

#include <algorithm>
#include <utility>

#include "ops/geometry.h"
#include "ops/im2col.h"
#include "ops/kernels/elementwise.h"
#include "ops/kernels/product.h"
#include "ops/rearrange.h"

namespace pl {
namespace {

bool is_depthwise(const ConvParams& params) {
  return params.groups == params.in_channels() && params.groups == params.out_channels() &&
         !params.side_weights;
}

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

/// Moves the first activation into the epilogue if the kernel can apply it.
Epilogue take_epilogue(ConvParams& params) {
  Epilogue epilogue{.residual_first = params.residual == ConvParams::Residual::First};
  if (params.activations.empty()) return epilogue;
  const Unary first = params.activations.front();
  if (first.kind != Unary::Kind::Relu && first.kind != Unary::Kind::LeakyRelu) return epilogue;
  epilogue.activation =
      first.kind == Unary::Kind::Relu ? Epilogue::Activation::Relu : Epilogue::Activation::LeakyRelu;
  epilogue.slope = first.a;
  params.activations.erase(params.activations.begin());
  return epilogue;
}

template <class T>
class ConvStep final : public Step {
 public:
  ConvStep(const ConvParams& written, const StepContext& context) {
    ConvParams params = simplified(written);
    const Epilogue epilogue = take_epilogue(params);
    time_ = params.time();
    channels_ = params.in_channels();
    columns_ = params.out_channels();
    input_frame_ = context.inputs[0].size();
    positions_ = context.output.size() / columns_;
    side_channels_ = params.side_weights ? params.side_weights->shape()[1] : 0;
    residual_input_ = std::ssize(context.inputs) - 1;
    for (const Unary& function : params.activations)
      passes_.push_back({function, unary_kernel<T>(function.kind)});
    adds_late_ = params.residual == ConvParams::Residual::Last && !passes_.empty();
    adds_in_kernel_ = params.residual != ConvParams::Residual::None && !adds_late_;
    plan_pieces(params);

    const Strip* longest =
        &*std::max_element(strips_.begin(), strips_.end(), [](auto& a, auto& b) { return a.rows < b.rows; });
    const Index rows =
        runs_on_ ? context.usual_frames * positions_ : std::max(context.usual_frames, longest->rows);
    const std::vector<Piece>& pieces = zones_[longest->zone];
    pack(params, epilogue,
         {.rows = rows,
          .segment_depth = pieces.empty() ? 1 : pieces.front().depth,
          .even_depth = group_inputs_ % 2 == 0 ? time_.taps * weight_rows_a_tap_ : 0,
          .is_square = runs_on_ && time_.stride == 1 && params.groups == 1 && channels_ == columns_ &&
                       channels_ >= 8 && side_channels_ <= 1});
    is_one_product_ = runs_on_ && groups_.size() == 1;
    if (is_one_product_) whole_ = {nullptr, strips_.front().input_step * channels_, 0, pieces.front().depth};
    batches_ = is_one_product_ && groups_[0].batches && rows <= kFewRows && columns_ >= 32;
  }

  void run(const Call& call) const noexcept override {
    if (is_one_product_) {
      groups_.front().multiply(describe_whole(call));
      return finish(call);
    }
    for (Index group = 0; group < std::ssize(groups_); ++group) {
      for (const Strip& strip : strips_) run_strip(call, group, strip);
    }
    finish(call);
  }

  /// With a row or two a stream, reading the weights is the cost. So the rows of all the streams are
  /// gathered into one eager patch matrix, which gives the same sums in the same order.
  void run_batch(std::span<const Call> calls) const noexcept override {
    if (!batches_) {
      for (std::size_t i = 0; i < calls.size(); ++i) {
        if (i + 1 < calls.size()) prefetch_history(calls[i + 1]);
        run(calls[i]);
      }
      return;
    }
    const PackedWeights<T>& packed = groups_.front();
    T* patches = reinterpret_cast<T*>(calls.front().work + segment_bytes());
    T* residuals = patches + std::ssize(calls) * kFewRows * packed.depth;
    T* results = residuals + std::ssize(calls) * kFewRows * columns_;
    const auto is_small = [&](const Call& call) { return call.count * positions_ <= kFewRows; };

    Index gathered = 0;
    for (const Call& call : calls) {
      if (!is_small(call)) continue;
      const Product<T> own = describe_whole(call);
      for (Index row = 0; row < own.rows; ++row, ++gathered) {
        for (const Segment<T>& s : own.segments) {
          std::copy_n(s.input + row * s.row_stride, s.depth,
                      patches + gathered * packed.depth + s.weight_row);
        }
        if (own.residual)
          std::copy_n(own.residual + row * columns_, columns_, residuals + gathered * columns_);
      }
    }
    const Segment<T> all{patches, packed.depth, 0, packed.depth};
    packed.multiply(
        {{&all, 1}, gathered, results, columns_, adds_in_kernel_ ? residuals : nullptr, columns_});
    for (const Call& call : calls) {
      if (!is_small(call)) {
        run(call);
        continue;
      }
      const Index size = call.count * positions_ * columns_;
      std::copy_n(std::exchange(results, results + size), size, call.out<T>());
      finish(call);
    }
  }

  bool gains_from_batching() const override { return batches_; }
  bool reads_whole_windows() const override { return time_pieces_ < time_.taps; }
  Index work_bytes(Index streams) const override {
    const Index gathered =
        batches_ && streams > 1 ? streams * kFewRows * (groups_[0].depth + 2 * columns_) : 0;
    return segment_bytes() + gathered * Index{sizeof(T)};
  }

 private:
  /// A Segment, less the frame that it lies in.
  struct Piece {
    Index offset;
    Index weight_row;
    Index depth;
  };
  /// An activation that runs over the output once the kernel has written it.
  struct Pass {
    Unary function;
    UnaryKernel<T> kernel;
  };
  /// Whether a product's rows are a strip's positions, or one position in successive frames.
  enum Direction { kAcross, kAlongTime };
  static constexpr Index kFewRows = 4;

  Index segment_bytes() const {
    return round_up((time_pieces_ * most_pieces_ + 1) * sizeof(Segment<T>), kAlignment);
  }

  /// Lists each zone's taps, joining those that are neighbours in memory.
  void plan_pieces(const ConvParams& params) {
    const Geometry geometry(params.space, params.space_axes());
    strips_ = geometry.strips();
    const Index tap_depth = params.weights.shape()[1];
    const bool neighbours_join = params.groups == 1 || is_depthwise(params);
    group_inputs_ = tap_depth;
    weight_rows_a_tap_ = params.weights.size() / columns_ / time_.taps;
    for (const std::vector<Tap>& taps : geometry.zones()) {
      std::vector<Piece>& pieces = zones_.emplace_back();
      for (std::size_t i = 0; i < taps.size(); ++i) {
        const bool joins = neighbours_join && i > 0 && taps[i].index == taps[i - 1].index + 1 &&
                           taps[i].offset == taps[i - 1].offset + 1;
        if (!joins) pieces.push_back({taps[i].offset * channels_, taps[i].index * tap_depth, 0});
        pieces.back().depth += tap_depth;
      }
      most_pieces_ = std::max(most_pieces_, std::ssize(pieces));
    }
    const bool pointwise = params.axes.size() == 2 && params.axes[1].is_identity();
    runs_on_ = pointwise && (positions_ == 1 || time_.stride == 1);
    if (runs_on_ && positions_ == 1) strips_.front().input_step = time_.stride;
    // Taps of a few channels each are too short to be segments of their own.
    const bool time_joins =
        pointwise && positions_ == 1 && neighbours_join && time_.dilation == 1 && channels_ < 8;
    time_pieces_ = time_joins ? 1 : time_.taps;
    if (time_joins) zones_.front().front().depth *= time_.taps;
  }

  void pack(const ConvParams& params, const Epilogue& epilogue, ProductHints hints) {
    Tensor matrix = weight_matrix(params.weights);
    if (is_depthwise(params)) {
      groups_.push_back(pack_depthwise<T>(matrix, params.bias, epilogue));
      return;
    }
    if (params.side_weights) matrix = concatenate({matrix, weight_matrix(*params.side_weights)}, 0);
    const Index width = columns_ / params.groups;
    for (Index first = 0; first < columns_; first += width) {
      groups_.push_back(pack_matrix<T>(matrix.sliced(1, first, first + width),
                                       params.bias.sliced(0, first, first + width), epilogue, hints));
    }
  }

  /// The product for all of a call. At a pulse of one frame, this costs as much as the arithmetic.
  [[gnu::always_inline]] Product<T> describe_whole(const Call& call) const {
    auto* const segments = reinterpret_cast<Segment<T>*>(call.work);
    const LineView line = call.lines[call.operands[0].line];
    const Frames dilation = time_.dilation;
    Frames source = time_.start(call.first) + call.operands[0].offset;
    Segment<T> tap = whole_;
    Segment<T>* next = segments;
    for (const Segment<T>* end = next + time_pieces_; next != end;
         source += dilation, tap.weight_row += tap.depth) {
      tap.input = reinterpret_cast<const T*>(line.frame(source));
      *next++ = tap;
    }
    if (side_channels_ > 0)
      *next++ = {call.in<T>(1, call.first), side_channels_, tap.weight_row, side_channels_};
    const T* residual = adds_in_kernel_ ? call.in<T>(residual_input_, call.first) : nullptr;
    return {{segments, next}, call.count * positions_, call.out<T>(), columns_, residual, columns_};
  }

  /// The product for `rows` outputs from row `row` of a strip in output frame `t`.
  Product<T> describe(const Call& call, Index group, const Strip& strip, Frames t, Index row, Index rows,
                      Direction direction, Segment<T>* segments) const {
    const Index input_stride =
        direction == kAcross ? strip.input_step * channels_ : time_.stride * input_frame_;
    const Index position_step = direction == kAcross ? strip.output_step : positions_;
    const Index origin = (strip.input + row * strip.input_step) * channels_ + group * group_inputs_;
    const Index position = strip.output + row * strip.output_step;
    const Operand& operand = call.operands[0];
    const LineView line = call.lines[operand.line];
    const std::span<const Piece> pieces = zones_[strip.zone];

    Segment<T>* next = segments;
    Frames source = time_.start(t) + operand.offset;
    for (Index tap = 0; tap < time_pieces_; ++tap, source += time_.dilation) {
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
    return {{segments, next},
            rows,
            call.out<T>() + (t - call.first) * positions_ * columns_ + at,
            position_step * columns_,
            adds_in_kernel_ ? call.in<T>(residual_input_, t) + at : nullptr,
            position_step * columns_};
  }

  /// Among hundreds of streams, a line has left the cache by the time that its turn comes again.
  void prefetch_history(const Call& call) const {
    constexpr Index kMostBytes = 16 << 10;
    const Index frame_bytes = input_frame_ * Index{sizeof(T)};
    if (frame_bytes < kAlignment || time_.taps * frame_bytes > kMostBytes) return;
    for (Frames tap = 0; tap + 1 < time_.taps; ++tap) {
      const auto* frame = call.in<std::byte>(0, time_.start(call.first) + tap * time_.dilation);
      for (Index byte = 0; byte < frame_bytes; byte += kAlignment) __builtin_prefetch(frame + byte, 0, 2);
    }
  }

  void run_strip(const Call& call, Index group, const Strip& strip) const {
    auto* segments = reinterpret_cast<Segment<T>*>(call.work);
    const PackedWeights<T>& packed = groups_[group];
    if (runs_on_) {
      packed.multiply(
          describe(call, group, strip, call.first, 0, call.count * positions_, kAcross, segments));
    } else if (call.count > strip.rows) {
      for (Index row = 0; row < strip.rows; ++row) {
        packed.multiply(describe(call, group, strip, call.first, row, call.count, kAlongTime, segments));
      }
    } else {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        packed.multiply(describe(call, group, strip, t, 0, strip.rows, kAcross, segments));
      }
    }
  }

  void finish(const Call& call) const {
    T* output = call.out<T>();
    const Index size = call.count * positions_ * columns_;
    for (const Pass& pass : passes_) pass.kernel(pass.function, output, output, size);
    if (adds_late_) add_({output}, {call.in<T>(residual_input_, call.first)}, output, 0, 1, size);
  }

  Window time_;
  Index channels_;
  Index columns_;
  Index input_frame_;
  Index positions_;
  Index side_channels_;
  Index residual_input_;
  Index group_inputs_ = 0;
  Index weight_rows_a_tap_ = 0;
  Index time_pieces_ = 0;
  Index most_pieces_ = 0;
  /// Whether one strip runs on from each frame into the next, so that all of a call's rows are evenly spaced.
  bool runs_on_ = false;
  /// And with one group, a call is one product, whose segments are all like `whole_`.
  bool is_one_product_;
  Segment<T> whole_{};
  bool adds_in_kernel_;
  bool adds_late_;
  bool batches_;
  std::vector<Strip> strips_;
  std::vector<std::vector<Piece>> zones_;
  std::vector<PackedWeights<T>> groups_;
  std::vector<Pass> passes_;
  BinaryKernel<T> add_ = binary_kernel<T>(Binary::Add);
};

}  // namespace

std::unique_ptr<Step> make_conv_step(const ConvParams& params, const StepContext& context) {
  return make_typed_step<ConvStep>(context.output.dtype, params, context);
}

}  // namespace pl
