#include "ops/math/prefix_sum.h"

#include "engine/gradient.h"
#include "ops/spec/frame_op.h"

namespace pl {
namespace {

class PrefixSum final : public FrameOp<PrefixSum>, public Differentiable {
 public:
  PrefixSum(const Shape& shape, Index axis)
      : size_(element_count(shape)),
        inner_(element_count(shape, axis + 1, std::ssize(shape))),
        block_(inner_ * shape[axis]) {}

  std::string_view name() const override { return "prefix_sum"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    for (Index start = 0; start < size_; start += block_) {
      for (Index i = start; i < start + block_; ++i)
        output[i] = inputs.get<T>(0)[i] + (i < start + inner_ ? 0 : output[i - inner_]);
    }
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [size = size_, inner = inner_, block = block_]<class T>(T, const BackwardCall& call) {
      const T* dy = call.out_gradient<T>(call.first);
      T* dx = call.in_gradient<T>(0, call.first);
      for (Index start = 0; start < call.count * size; start += block) {
        for (Index last = start + block - inner; last < start + block; ++last) {
          T later = 0;
          for (Index i = last; i >= start; i -= inner) {
            later += dy[i];
            dx[i] += later;
          }
        }
      }
    };
    return {typed_pass(context.output.dtype, pass)};
  }

 private:
  Index size_;
  Index inner_;
  Index block_;
};

}  // namespace

OpPtr make_prefix_sum(const Shape& shape, Index axis) { return std::make_shared<PrefixSum>(shape, axis); }

}  // namespace pl
