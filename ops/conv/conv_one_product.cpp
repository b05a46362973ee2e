// The streaming form of most convs: no window over space, so a tap is one run for all of a call's rows.

#include <algorithm>
#include <utility>

#include "ops/conv/conv_kernel.h"

namespace pl {
namespace {

/// At a pulse of one frame, describing the product costs as much as the arithmetic. So all that a call reads
/// of the step lies in the object itself.
template <class T>
class OneProductStep final : public Step {
 public:
  OneProductStep(ConvParams params, const StepContext& context)
      : OneProductStep(take_epilogue(params), params, context) {}

  void run(const Call& call) const noexcept override {
    packed_.multiply(describe(call));
    ending_.finish(call);
  }

  void run_batch(std::span<const Call> calls) const noexcept override {
    if (batches_) return run_gathered(calls);
    run_prefetching(*this, calls, time_);
  }

  bool gains_from_batching() const override { return batches_; }
  bool reads_whole_windows() const override { return patch_runs_ < time_.taps; }
  Index work_bytes(Index streams) const override {
    const Index gathered = batches_ && streams > 1 ? streams * kFewRows * (packed_.depth + 2 * columns_) : 0;
    return product_bytes() + gathered * Index{sizeof(T)};
  }
  Index weight_bytes() const override { return packed_.weight_bytes; }

 private:
  static constexpr Index kFewRows = 4;

  OneProductStep(const Epilogue& epilogue, const ConvParams& params, const StepContext& context)
      : time_(params.time()),
        side_channels_(side_channels(params)),
        columns_(params.out_channels()),
        positions_(context.output.size() / columns_),
        ending_(params, context) {
    const Index channels = params.in_channels();
    patch_runs_ = positions_ == 1 && taps_join(params) ? 1 : time_.taps;
    patch_run_bytes_ = round_up((patch_runs_ + 1) * Index{sizeof(PatchRun<T>)}, kAlignment);
    splits_at_wrap_ = is_depthwise(params) && patch_runs_ > 2 && positions_ == 1 && time_.dilation == 1;
    row_stride_ = time_.stride * channels;
    depth_ = params.weights.shape()[1] * time_.taps / patch_runs_;
    const ProductHints hints{
        .rows = context.usual_frames * positions_,
        .patch_run_depth = depth_,
        .is_square = time_.stride == 1 && channels == columns_ && channels >= 8 && side_channels_ <= 1,
        .packed_channels = time_.stride == 1 ? std::max(channels, side_channels_) : 0};
    packed_ = std::move(pack_conv<T>(params, epilogue, hints).front());
    batches_ = packed_.batches && hints.rows <= kFewRows && columns_ >= 32;
  }

  /// The work area begins with the runs and the kernel's own scratch memory.
  Index product_bytes() const { return patch_run_bytes_ + packed_.work_bytes; }

  [[gnu::always_inline]] Product<T> describe(const Call& call) const {
    auto* const patch_runs = reinterpret_cast<PatchRun<T>*>(call.work);
    const LineView line = call.lines[call.operands[0].line];
    const Frames dilation = time_.dilation;
    Frames source = time_.start(call.first) + call.operands[0].offset;
    PatchRun<T> tap{nullptr, row_stride_, 0, depth_};
    PatchRun<T>* next = patch_runs;
    if (splits_at_wrap_) {
      const Frames wrapped = std::clamp<Frames>(line.origin - source, 0, time_.taps);
      if (wrapped > 0) *next++ = {reinterpret_cast<const T*>(line.frame(source)), row_stride_, 0, wrapped};
      if (wrapped < time_.taps)
        *next++ = {reinterpret_cast<const T*>(line.frame(source + wrapped)), row_stride_, wrapped,
                   time_.taps - wrapped};
    } else {
      for (const PatchRun<T>* end = next + patch_runs_; next != end;
           source += dilation, tap.weight_row += tap.depth) {
        tap.input = reinterpret_cast<const T*>(line.frame(source));
        *next++ = tap;
      }
    }
    if (side_channels_ > 0)
      *next++ = {call.in<T>(1, call.first), side_channels_, tap.weight_row, side_channels_};
    return {{patch_runs, next},
            call.count * positions_,
            call.out<T>(),
            columns_,
            ending_.residual(call, call.first),
            columns_,
            call.work + patch_run_bytes_};
  }

  /// With a row or two a stream, reading the weights is the cost. So the rows of all the streams are
  /// gathered into one eager patch matrix, which gives the same sums in the same order.
  void run_gathered(std::span<const Call> calls) const {
    T* patches = reinterpret_cast<T*>(calls.front().work + product_bytes());
    T* residuals = patches + std::ssize(calls) * kFewRows * packed_.depth;
    T* results = residuals + std::ssize(calls) * kFewRows * columns_;
    const auto is_small = [&](const Call& call) { return call.count * positions_ <= kFewRows; };

    Index gathered = 0;
    bool has_residual = false;
    for (const Call& call : calls) {
      if (!is_small(call)) continue;
      const Product<T> own = describe(call);
      has_residual = own.residual != nullptr;
      for (Index row = 0; row < own.rows; ++row, ++gathered) {
        for (const PatchRun<T>& s : own.patch_runs)
          std::copy_n(s.input + row * s.row_stride, s.depth,
                      patches + gathered * packed_.depth + s.weight_row);
        if (has_residual)
          std::copy_n(own.residual + row * columns_, columns_, residuals + gathered * columns_);
      }
    }
    const PatchRun<T> all{patches, packed_.depth, 0, packed_.depth};
    packed_.multiply({{&all, 1},
                      gathered,
                      results,
                      columns_,
                      has_residual ? residuals : nullptr,
                      columns_,
                      calls.front().work + patch_run_bytes_});
    for (const Call& call : calls) {
      if (!is_small(call)) {
        run(call);
        continue;
      }
      const Index size = call.count * positions_ * columns_;
      std::copy_n(std::exchange(results, results + size), size, call.out<T>());
      ending_.finish(call);
    }
  }

  Window time_;
  /// The runs for the taps, and each one's row stride and depth.
  Index patch_runs_;
  Index patch_run_bytes_;
  Index row_stride_;
  Index depth_;
  Index side_channels_;
  Index columns_;
  Index positions_;
  PackedWeights<T> packed_;
  ConvEnding<T> ending_;
  bool batches_;
  /// Whether neighbouring taps need only two runs, one each side of where the ring wraps. The bits of a
  /// depthwise product do not depend on where that is.
  bool splits_at_wrap_;
};

}  // namespace

bool is_one_product(const ConvParams& params, const StepContext& context) {
  const std::vector<Window> space = params.space_axes();
  return std::all_of(space.begin(), space.end(), [](const Window& axis) { return axis.is_identity(); }) &&
         (params.groups == 1 || is_depthwise(params)) &&
         (params.time().stride == 1 || context.output.size() == params.out_channels());
}

std::unique_ptr<Step> make_one_product_step(const ConvParams& params, const StepContext& context) {
  return make_typed_step<OneProductStep>(context.output.dtype, params, context);
}

}  // namespace pl
