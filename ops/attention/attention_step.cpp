#include <algorithm>
#include <array>

#include "ops/attention/attention.h"
#include "ops/kernels/attend.h"

namespace pl {
namespace {

/// So many queries share one pass over the cache.
constexpr Frames kQueriesAtOnce = 8;

template <class T>
class AttentionStep final : public Step {
 public:
  AttentionStep(const AttentionParams& params, const StepContext& context)
      : band_(params.band),
        has_varying_bias_(context.inputs.size() > 2),
        caps_varying_bias_(params.caps_varying_bias),
        group_(std::min(kQueriesAtOnce, context.most_frames)),
        heads_{.heads = params.heads,
               .key_heads = params.key_heads,
               .depth = params.depth,
               .value_depth = params.value_depth,
               .scale = static_cast<T>(params.scale),
               .cap = static_cast<T>(params.cap.value_or(0)),
               .score_stride = round_up(band_.keys(), kAlignment / sizeof(T))},
        score_bytes_(checked_product(checked_product(group_, params.heads),
                                     checked_product(heads_.score_stride, sizeof(T)))),
        attend_(attend_kernel<T>()) {
    if (params.bias) bias_ = params.bias->cast(kDTypeOf<T>);
  }

  void run(const Call& call) const noexcept override {
    for (Frames done = 0; done < call.count; done += group_)
      run_group(call, call.first + done, std::min(group_, call.count - done));
  }

  /// The scores, and then the address of each frame that a group sees.
  Index work_bytes(Index /*streams*/) const override {
    return score_bytes_ + (band_.distances() + group_) * static_cast<Index>(sizeof(T*));
  }

 private:
  void run_group(const Call& call, Frames first, Frames count) const noexcept {
    const auto first_key = [&](Frames t) { return std::max<Frames>(band_.first(t), 0); };
    const auto end_of_keys = [&](Frames t) { return std::min(band_.end(t), call.input_end()); };
    const Frames origin = first_key(first);
    const Frames keys = end_of_keys(first + count - 1) - origin;
    const auto** cache = reinterpret_cast<const T**>(call.work + score_bytes_);
    for (Frames key = 0; key < keys; ++key) cache[key] = call.in<T>(0, origin + key);

    std::array<Query<T>, kQueriesAtOnce> queries;
    for (Frames t = first; t < first + count; ++t) {
      Query<T>& query = queries[t - first];
      query = {.numbers = call.in<T>(1, t),
               .first = first_key(t) - origin,
               .end = end_of_keys(t) - origin,
               .output = call.out<T>() + (t - call.first) * heads_.heads * heads_.value_depth};
      const Index place = first_key(t) - t + band_.farthest_back();
      if (bias_) {
        const Shape& shape = bias_->shape();
        query.biases[0] = {bias_->template data<T>() + t % shape[0] * shape[1] * shape[2] + place,
                           shape[1] == 1 ? 0 : shape[2]};
      }
      if (has_varying_bias_) {
        auto& varying = caps_varying_bias_ ? query.capped_bias : query.biases[1];
        varying = {call.in<T>(2, t) + place, band_.distances()};
      }
    }
    attend_(heads_, std::span(queries).first(count), cache, reinterpret_cast<T*>(call.work));
  }

  Band band_;
  bool has_varying_bias_;
  bool caps_varying_bias_;
  Frames group_;
  Heads<T> heads_;
  Index score_bytes_;
  std::optional<Tensor> bias_;
  AttendKernel<T> attend_;
};

}  // namespace

std::unique_ptr<Step> Attention::make_step(const StepContext& context) const {
  return make_typed_step<AttentionStep>(context.output.dtype, params_, context);
}

}  // namespace pl
