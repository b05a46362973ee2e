// With X the im2col matrix of the input and dY the output's gradient, the weights' gradient is X' dY, and the
// input's is dY W' added back to where the patches came from. X is never copied: its columns are pieces of
// the input, read in place.

#include "ops/conv/conv_backward.h"

#include <algorithm>

#include "ops/conv/conv_step.h"
#include "ops/conv/geometry.h"
#include "ops/conv/im2col.h"
#include "ops/kernels/gradients.h"
#include "ops/kernels/products/product.h"

namespace pl {
namespace {

/// Few enough rows to stay in cache while every piece goes by.
constexpr Index kBlockRows = 192;

/// Where a conv's im2col matrix lies in its input.
class Patches {
 public:
  /// Neighbouring columns that are neighbours in the input too.
  struct Piece {
    Index offset;
    Index column;
    Index depth;
  };
  /// Evenly spaced rows. Offsets and strides count elements, from a call's first frame.
  struct Block {
    std::span<const Piece> pieces;
    Index rows;
    Index input;
    Index input_stride;
    Index output;
    Index output_stride;
  };

  explicit Patches(const ConvParams& params)
      : channels_(params.in_channels()),
        columns_(params.out_channels()),
        input_frame_(element_count(params.space) * channels_),
        stride_(params.time().stride) {
    const std::vector<Window> axes = params.space_axes();
    const Geometry geometry(params.space, axes);
    strips_ = geometry.strips();
    positions_ = element_count(geometry.output());
    runs_on_ = stride_ == 1 && std::all_of(axes.begin(), axes.end(), std::mem_fn(&Window::is_identity));
    const Window time = params.time();
    const Index depth = params.weights.shape()[1];
    const Index columns_a_tap = params.weights.size() / columns_ / time.taps;
    for (const CountedVector<Tap>& taps : geometry.zones()) {
      std::vector<Piece>& pieces = zones_.emplace_back();
      for (Frames k = 0; k < time.taps; ++k) {
        for (const Tap& tap : taps) {
          const Piece next{k * time.dilation * input_frame_ + tap.offset * channels_,
                           k * columns_a_tap + tap.index * depth, 0};
          const bool joins = !pieces.empty() && pieces.back().offset + pieces.back().depth == next.offset &&
                             pieces.back().column + pieces.back().depth == next.column;
          if (!joins) pieces.push_back(next);
          deepest_ = std::max(deepest_, pieces.back().depth += depth);
        }
      }
    }
  }

  Index positions() const { return positions_; }
  Index deepest_piece() const { return deepest_; }

  /// Covers the rows of `frames` output frames with blocks of at most `most_rows`.
  template <class Visit>
  void for_each_block(Frames frames, Index most_rows, const Visit& visit) const {
    const auto cut = [&](Block block) {
      for (Index left = block.rows; left > 0; left -= most_rows) {
        block.rows = std::min(left, most_rows);
        visit(block);
        block.input += most_rows * block.input_stride;
        block.output += most_rows * block.output_stride;
      }
    };
    if (runs_on_) return cut({zones_.front(), frames * positions_, 0, channels_, 0, columns_});
    for (const Strip& strip : strips_) {
      // A block runs along time or along the strip, whichever is longer.
      struct Axis {
        Index count, input, output;
      };
      Axis along{frames, stride_ * input_frame_, positions_ * columns_};
      Axis across{strip.rows, strip.input_step * channels_, strip.output_step * columns_};
      if (across.count > along.count) std::swap(along, across);
      for (Index i = 0; i < across.count; ++i) {
        cut({zones_[strip.zone], along.count, strip.input * channels_ + i * across.input, along.input,
             strip.output * columns_ + i * across.output, along.output});
      }
    }
  }

 private:
  Index channels_;
  Index columns_;
  Index input_frame_;
  Frames stride_;
  Index positions_;
  Index deepest_ = 0;
  /// Whether each frame's rows follow evenly on those of the frame before.
  bool runs_on_;
  CountedVector<Strip> strips_;
  std::vector<std::vector<Piece>> zones_;
};

bool has_stride(const ConvParams& params) {
  return std::any_of(params.axes.begin(), params.axes.end(),
                     [](const Window& axis) { return axis.stride > 1; });
}

/// Without a stride, the input's gradient is itself a conv: of the output's gradient, with the kernel
/// mirrored and its channels exchanged. It has no padding in time, and adds to its second input.
ConvParams mirrored(const ConvParams& params) {
  Shape shape = params.weights.shape();
  const Index taps = element_count(shape, 2, std::ssize(shape));
  const Index inputs = shape[1];
  const Index outputs = shape[0] / params.groups;
  shape[0] = params.in_channels();
  shape[1] = outputs;
  ConvParams result{.weights = params.weights
                                   .strided({params.groups, inputs, outputs, taps},
                                            {outputs * inputs * taps, taps, inputs * taps, -1}, taps - 1)
                                   .reshaped(shape),
                    .bias = Tensor::filled({params.in_channels()}, 0),
                    .groups = params.groups,
                    .axes = params.axes,
                    .space = windowed_shape(params.space, params.space_axes()),
                    .residual = ConvParams::Residual::First};
  for (Window& axis : result.axes) {
    const bool is_time = &axis == &result.axes.front();
    axis.pad_before = is_time ? 0 : axis.extent() - 1 - axis.pad_before;
    axis.pad_after = is_time ? 0 : axis.extent() - 1 - axis.pad_after;
  }
  return result;
}

template <class T>
class ConvBackward {
 public:
  ConvBackward(const ConvParams& params, const BackwardContext& context)
      : patches_(params),
        time_(params.time()),
        groups_(params.groups),
        columns_(params.out_channels()),
        group_inputs_(params.weights.shape()[1]),
        group_outputs_(columns_ / groups_),
        depth_(params.weights.size() / columns_) {
    if (!context.wanted[0]) return;
    if (!has_stride(params)) {
      mirror_ = make_conv_step(mirrored(params), {.inputs = {context.output, context.inputs[0]},
                                                  .constants = {std::nullopt, std::nullopt},
                                                  .output = context.inputs[0],
                                                  .usual_frames = kBlockRows});
      return;
    }
    const Tensor matrix = weight_matrix(params.weights).transposed({1, 0});
    for (Index first = 0; first < columns_; first += group_outputs_) {
      transposed_.push_back(pack_matrix<T>(matrix.sliced(0, first, first + group_outputs_),
                                           Tensor::filled({depth_}, 0), {},
                                           {.rows = kBlockRows, .patch_run_depth = group_outputs_}));
    }
  }

  void run(const BackwardCall& call) const {
    if (call.wants(kBias)) {
      kernels_.add_column_sums({call.out_gradient<T>(call.first), columns_}, kernels_.ones(),
                               call.in_gradient<T>(kBias, 0), call.count * patches_.positions(), columns_);
    }
    if (call.wants(kWeights)) add_to_weights(call);
    if (call.wants(kSignal)) mirror_ ? convolve_back(call) : scatter_back(call);
  }

 private:
  enum Input { kSignal, kWeights, kBias };

  void add_to_weights(const BackwardCall& call) const {
    const T* x = call.in<T>(kSignal, time_.start(call.first));
    const T* dy = call.out_gradient<T>(call.first);
    const bool is_depthwise = groups_ > 1 && group_inputs_ == 1 && group_outputs_ == 1;
    // Vectors run along the output channels, into sums of [depth, out], unless those are too few.
    const bool along_depth = group_outputs_ < 8 && patches_.deepest_piece() > group_outputs_;
    T* sums = call.scratch.take<T>(depth_ * columns_);
    std::fill_n(sums, depth_ * columns_, T{0});
    const Index most_rows = is_depthwise || along_depth ? 8 * kBlockRows : kBlockRows;
    patches_.for_each_block(call.count, most_rows, [&](const Patches::Block& block) {
      for (const Patches::Piece& piece : block.pieces) {
        Rows<T> in{x + (block.input + piece.offset), block.input_stride};
        Rows<T> out{dy + block.output, block.output_stride};
        if (is_depthwise) {
          kernels_.add_column_sums(in, out, sums + piece.column * columns_, block.rows, columns_);
          continue;
        }
        for (Index first = 0; first < columns_; first += group_outputs_) {
          if (along_depth) {
            kernels_.add_outer_products(out, in, sums + first * depth_ + piece.column, depth_, block.rows,
                                        group_outputs_, piece.depth);
          } else {
            kernels_.add_outer_products(in, out, sums + piece.column * columns_ + first, columns_, block.rows,
                                        piece.depth, group_outputs_);
          }
          in.data += group_inputs_;
          out.data += group_outputs_;
        }
      }
    });

    T* next = call.in_gradient<T>(kWeights, 0);
    for (Index out = 0; out < columns_; ++out) {
      for (Index in = 0; in < group_inputs_; ++in) {
        for (Index k = in; k < depth_; k += group_inputs_)
          *next++ += sums[along_depth ? out * depth_ + k : k * columns_ + out];
      }
    }
  }

  void convolve_back(const BackwardCall& call) const {
    const Frames reach = time_.extent() - 1;
    const Index size = patches_.positions() * columns_;
    const Index work_bytes = round_up(mirror_->work_bytes(1), kAlignment);
    const Index padded_bytes = reach == 0 ? 0 : (call.count + 2 * reach) * size * Index{sizeof(T)};
    auto* work = call.scratch.take<std::byte>(work_bytes + padded_bytes);
    std::byte* dy = call.output.gradient + call.output.offset(call.first);
    if (reach > 0) {
      T* next = std::fill_n(reinterpret_cast<T*>(work + work_bytes), reach * size, T{0});
      next = std::copy_n(call.out_gradient<T>(call.first), call.count * size, next);
      std::fill_n(next, reach * size, T{0});
      dy = work + work_bytes;
    }
    auto* dx = call.in_gradient<std::byte>(kSignal, time_.start(call.first));
    const LineView lines[] = {{dy, 0, 0, size * Index{sizeof(T)}},
                              {dx, 0, 0, call.inputs[kSignal].frame_bytes}};
    const Operand operands[] = {{0, 0, 0}, {1, 0, 0}};
    mirror_->run({.first = 0,
                  .count = call.count + reach,
                  .output = dx,
                  .work = work,
                  .operands = operands,
                  .lines = lines});
  }

  void scatter_back(const BackwardCall& call) const {
    T* dx = call.in_gradient<T>(kSignal, time_.start(call.first));
    const T* dy = call.out_gradient<T>(call.first);
    const Index most_rows = std::clamp<Index>((1 << 15) / depth_, 8, kBlockRows);
    T* patches = call.scratch.take<T>(most_rows * depth_);
    patches_.for_each_block(call.count, most_rows, [&](const Patches::Block& block) {
      for (Index group = 0; group < groups_; ++group) {
        const PatchRun<T> rows{dy + block.output + group * group_outputs_, block.output_stride, 0,
                               group_outputs_};
        transposed_[group].multiply({{&rows, 1}, block.rows, patches, depth_});
        for (const Patches::Piece& piece : block.pieces) {
          kernels_.add_products({patches + piece.column, depth_}, kernels_.ones(),
                                dx + (block.input + piece.offset + group * group_inputs_), block.input_stride,
                                block.rows, piece.depth);
        }
      }
    });
  }

  Patches patches_;
  Window time_;
  Index groups_;
  Index columns_;
  Index group_inputs_;
  Index group_outputs_;
  /// The columns of one group's im2col matrix.
  Index depth_;
  /// For the input's gradient: the mirrored conv, or with a stride each group's W'.
  std::unique_ptr<Step> mirror_;
  std::vector<PackedWeights<T>> transposed_;
  GradientKernels<T> kernels_ = gradient_kernels<T>();
};

}  // namespace

Backward make_conv_backward(const ConvParams& params, const BackwardContext& context) {
  assert(params.is_plain());
  return with_type(context.output.dtype, [&]<class T>(T) -> Backward {
    const auto pass = std::make_shared<const ConvBackward<T>>(params, context);
    return {[pass](const BackwardCall& call) { pass->run(call); }, /*reads_inputs=*/true};
  });
}

}  // namespace pl
