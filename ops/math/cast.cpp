#include "ops/math/cast.h"

#include <algorithm>

#include "engine/gradient.h"
#include "ops/spec/frame_op.h"

namespace pl {
namespace {

class Cast final : public FrameOp<Cast>, public Differentiable {
 public:
  explicit Cast(Index size) : size_(size) {}

  std::string_view name() const override { return "cast"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    return {inputs[0].shape, inputs[0].dtype == DType::Float32 ? DType::Float64 : DType::Float32};
  }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    using Other = std::conditional_t<std::is_same_v<T, float>, double, float>;
    std::transform(inputs.get<Other>(0), inputs.get<Other>(0) + size_, output,
                   [](Other x) { return static_cast<T>(x); });
  }

  Backward make_backward(const BackwardContext& context) const override {
    return {typed_pass(context.output.dtype, [size = size_]<class T>(T, const BackwardCall& call) {
      using Other = std::conditional_t<std::is_same_v<T, float>, double, float>;
      const T* dy = call.out_gradient<T>(call.first);
      auto* dx = call.in_gradient<Other>(0, call.first);
      for (Index i = 0; i < call.count * size; ++i) dx[i] += static_cast<Other>(dy[i]);
    })};
  }

 private:
  Index size_;
};

}  // namespace

OpPtr make_cast(const FrameType& input) { return std::make_shared<Cast>(input.size()); }

}  // namespace pl
