#include "ops/math/fused_elementwise.h"

#include <algorithm>

#include "ops/kernels/elementwise.h"

namespace pl {
namespace {

template <class T>
class FusedStep final : public Step {
 public:
  FusedStep(const std::vector<FusedElementwise::Term>& terms, const StepContext& context)
      : size_(context.output.size()),
        block_(std::min(kMostBlock, size_ * std::max<Frames>(context.most_frames, 1))) {
    for (const std::optional<Tensor>& constant : context.constants)
      inputs_.push_back(constant ? repeated(one_period(*constant, context.output.shape)) : Input{});
    for (const FusedElementwise::Term& term : terms) {
      // A term's result takes the place of an operand that nothing else will read.
      const FusedElementwise::Operand& spent = term.x.is_term ? term.x : term.y;
      Pass pass{term.x, term.y, spent.is_term ? passes_[spent.number].slot : slots_++};
      if (const auto* function = std::get_if<Unary>(&term.function)) {
        pass.function = *function;
        pass.unary = unary_kernel<T>(function->kind);
      } else {
        pass.binary = binary_kernel<T>(std::get<Binary>(term.function));
      }
      passes_.push_back(pass);
    }
  }

  void run(const Call& call) const noexcept override {
    const Index total = call.count * size_;
    for (Index at = 0; at < total; at += block_) {
      const Index count = std::min(block_, total - at);
      for (const Pass& pass : passes_) {
        T* result = &pass == &passes_.back() ? call.out<T>() + at : slot_of(call, pass);
        const Rows<T> x = find(call, pass.x, at);
        if (pass.unary != nullptr) {
          pass.unary(pass.function, x.data, result, count);
        } else {
          pass.binary(x, find(call, pass.y, at), result, 0, 1, count);
        }
      }
    }
  }

  Index work_bytes(Index /*streams*/) const override { return slots_ * slot_bytes(); }

 private:
  static constexpr Index kMostBlock = 4096 / sizeof(T);

  /// A constant is written out again and again, so that a block may start anywhere in its period and still
  /// be one plain run. A scale for each of 3 channels then fills whole vectors.
  struct Input {
    std::optional<Tensor> repeats;
    const T* first = nullptr;
    Index period = 0;
  };
  struct Pass {
    FusedElementwise::Operand x;
    FusedElementwise::Operand y;
    /// Which block of the work area holds its result.
    Index slot;
    Unary function{};
    UnaryKernel<T> unary = nullptr;
    BinaryKernel<T> binary = nullptr;
  };

  Input repeated(const Tensor& period) const {
    Tensor repeats({period.size() == 1 ? 1 : period.size() + block_}, kDTypeOf<T>);
    for (Index i = 0; i < repeats.size(); ++i) repeats.set(i, period.at(i % period.size()));
    return {repeats, repeats.data<T>(), period.size()};
  }

  Index slot_bytes() const { return round_up(block_ * Index{sizeof(T)}, kAlignment); }
  T* slot_of(const Call& call, const Pass& pass) const {
    return reinterpret_cast<T*>(call.work + pass.slot * slot_bytes());
  }

  Rows<T> find(const Call& call, FusedElementwise::Operand operand, Index at) const {
    if (operand.is_term) return {slot_of(call, passes_[operand.number])};
    const Input& input = inputs_[operand.number];
    if (input.first == nullptr) return {call.in<T>(operand.number, call.first) + at};
    if (input.period == 1) return {.data = input.first, .repeats = true};
    return {input.first + (at < input.period ? at : at % input.period)};
  }

  Index size_;
  Index block_;
  Index slots_ = 0;
  std::vector<Input> inputs_;
  std::vector<Pass> passes_;
};

}  // namespace

Shape repeating_axes(const Shape& constant, const Shape& frame) {
  const auto first = std::find_if(constant.begin(), constant.end(), [](Index size) { return size != 1; });
  return {frame.end() - (constant.end() - first), frame.end()};
}

Tensor one_period(const Tensor& constant, const Shape& frame) {
  const Shape axes = repeating_axes(constant.shape(), frame);
  const Shape own(constant.shape().end() - std::ssize(axes), constant.shape().end());
  return constant.reshaped(own).broadcast_to(axes);
}

Tensor FusedElementwise::evaluate(const Clips& clips) const {
  Clips spread = clips;
  for (Index i = 0; i < std::ssize(clips.inputs); ++i) {
    if (clips.is_constant[i])
      spread.inputs[i] = clips.inputs[i].reshaped(clips.frame_shape(i)).broadcast_to(shape_);
  }
  std::vector<double> results(terms_.size());
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    for (Index i = 0; i < clips.output.size(); ++i) {
      const auto value = [&](Operand operand) -> double {
        return operand.is_term ? results[operand.number] : spread.frame<T>(operand.number, clip, t)[i];
      };
      for (auto result = results.begin(); const Term& term : terms_) {
        const auto* unary = std::get_if<Unary>(&term.function);
        *result++ = static_cast<T>(
            unary != nullptr ? (*unary)(value(term.x))
                             : apply(std::get<Binary>(term.function), value(term.x), value(term.y)));
      }
      output[i] = static_cast<T>(results.back());
    }
  });
}

std::unique_ptr<Step> FusedElementwise::make_step(const StepContext& context) const {
  return make_typed_step<FusedStep>(context.output.dtype, terms_, context);
}

}  // namespace pl
