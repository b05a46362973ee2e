#include "ops/math/reduce.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "ops/kernels/elementwise.h"
#include "ops/kernels/normalise.h"

namespace pl {
namespace {

template <class T>
class AxisSumStep final : public Step {
 public:
  AxisSumStep(Reduction reduction, Index outer, Index size, Index inner)
      : outer_(outer),
        size_(size),
        inner_(inner),
        divisor_(reduction == Reduction::Mean ? static_cast<T>(size) : 1) {}

  void run(const Call& call) const noexcept override {
    kernel_(call.in<T>(0, call.first), call.out<T>(), call.count * outer_, size_, inner_, divisor_);
  }

 private:
  Index outer_;
  Index size_;
  Index inner_;
  T divisor_;
  AxisSumKernel<T> kernel_ = axis_sum_kernel<T>();
};

/// For the reductions that are not sums.
template <class T>
class ReduceStep final : public Step {
 public:
  ReduceStep(Reduction reduction, Index outer, Index size, Index inner)
      : reduction_(reduction),
        outer_(outer),
        size_(size),
        inner_(inner),
        kernel_(binary_kernel<T>(reduction == Reduction::Max   ? Binary::Max
                                 : reduction == Reduction::Min ? Binary::Min
                                                               : Binary::Mul)) {}

  void run(const Call& call) const noexcept override {
    const T* input = call.in<T>(0, call.first);
    T* output = call.out<T>();
    for (Index i = 0; i < call.count * outer_; ++i, input += size_ * inner_, output += inner_) {
      if (inner_ == 1) {
        *output = reduce_run(input);
      } else {
        std::fill_n(output, inner_, static_cast<T>(neutral_of(reduction_)));
        kernel_({output}, {input, inner_}, output, 0, size_, inner_);
      }
    }
  }

 private:
  /// Reduces neighbouring elements as the rows of a matrix, so that the kernel's vectors do most of it.
  T reduce_run(const T* input) const {
    constexpr Index kWidth = 16;
    double result = neutral_of(reduction_);
    const auto take = [&](T x) { result = combine(reduction_, result, x); };
    const Index rows = size_ >= 4 * kWidth ? size_ / kWidth : 0;
    if (rows > 0) {
      std::array<T, kWidth> partial;
      partial.fill(static_cast<T>(result));
      kernel_({partial.data()}, {input, kWidth}, partial.data(), 0, rows, kWidth);
      std::for_each(partial.begin(), partial.end(), take);
    }
    std::for_each(input + rows * kWidth, input + size_, take);
    return static_cast<T>(result);
  }

  Reduction reduction_;
  Index outer_;
  Index size_;
  Index inner_;
  BinaryKernel<T> kernel_;
};

class Reduce final : public Streamable, public Differentiable {
 public:
  explicit Reduce(ReduceParams params) : params_(params) {}
  const ReduceParams& params() const { return params_; }

  std::string_view name() const override { return "reduce"; }

  FrameType infer(std::span<const FrameType> inputs) const override {
    FrameType type = inputs[0];
    std::fill(type.shape.begin() + params_.first, type.shape.begin() + params_.end, 1);
    return type;
  }

  Tensor evaluate(const Clips& clips) const override {
    const auto [outer, size, inner] = split(clips.frame_shape(0));
    Tensor output = clips.make_output(clips.length(0));
    for (Index i = 0; i < output.size(); ++i) {
      double result = neutral_of(params_.reduction);
      for (Index k = 0; k < size; ++k) {
        result = combine(params_.reduction, result,
                         clips.inputs[0].at((i / inner * size + k) * inner + i % inner));
      }
      output.set(i, params_.reduction == Reduction::Mean ? result / static_cast<double>(size) : result);
    }
    return output;
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    const auto [outer, size, inner] = split(context.inputs[0].shape);
    if (params_.reduction == Reduction::Sum || params_.reduction == Reduction::Mean)
      return make_typed_step<AxisSumStep>(context.output.dtype, params_.reduction, outer, size, inner);
    return make_typed_step<ReduceStep>(context.output.dtype, params_.reduction, outer, size, inner);
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [reduction = params_.reduction, axes = split(context.inputs[0].shape)]<class T>(
                          T, const BackwardCall& call) {
      const auto [outer, size, inner] = axes;
      const T* x = call.in<T>(0, call.first);
      T* dx = call.in_gradient<T>(0, call.first);
      const T* dy = call.out_gradient<T>(call.first);
      for (Index row = 0; row < call.count * outer; ++row, x += size * inner, dx += size * inner) {
        for (Index i = 0; i < inner; ++i) reduce_back(reduction, x + i, dx + i, size, inner, *dy++);
      }
    };
    return {typed_pass(context.output.dtype, pass), /*reads_inputs=*/true};
  }

 private:
  std::array<Index, 3> split(const Shape& shape) const {
    return {element_count(shape, 0, params_.first), element_count(shape, params_.first, params_.end),
            element_count(shape, params_.end, std::ssize(shape))};
  }

  ReduceParams params_;
};

}  // namespace

double neutral_of(Reduction reduction) noexcept {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return reduction == Reduction::Max || reduction == Reduction::LogSumExp ? -kInfinity
         : reduction == Reduction::Min                                    ? kInfinity
         : reduction == Reduction::Product                                ? 1
                                                                          : 0;
}

double combine(Reduction reduction, double so_far, double x) noexcept {
  switch (reduction) {
    case Reduction::Max: return std::isnan(x) ? x : std::max(so_far, x);
    case Reduction::Min: return std::isnan(x) ? x : std::min(so_far, x);
    case Reduction::Product: return so_far * x;
    case Reduction::Last: return x;
    case Reduction::LogSumExp:
      // Equal infinities have no difference.
      return std::max(so_far, x) + std::log1p(so_far == x ? 1 : std::exp(-std::abs(so_far - x)));
    default: return so_far + x;
  }
}

template <class T>
void reduce_back(Reduction reduction, const T* x, T* dx, Index count, Index stride, T dy) {
  const Index end = count * stride;
  if (reduction == Reduction::Sum || reduction == Reduction::Mean) {
    if (reduction == Reduction::Mean) dy /= static_cast<T>(count);
    for (Index i = 0; i < end; i += stride) dx[i] += dy;
  } else if (reduction == Reduction::Product) {
    // Dividing the product by each factor would fail at a zero.
    Index zeros = 0;
    for (Index i = 0; i < end; i += stride) {
      zeros += x[i] == 0 ? 1 : 0;
      dy *= x[i] == 0 ? 1 : x[i];
    }
    for (Index i = 0; i < end; i += stride)
      dx[i] += zeros == 0 ? dy / x[i] : zeros == 1 && x[i] == 0 ? dy : 0;
  } else if (count > 0) {
    Index chosen = 0;
    for (Index i = stride; i < end; i += stride) {
      if (reduction == Reduction::Last || combine(reduction, x[chosen], x[i]) != x[chosen]) chosen = i;
    }
    dx[chosen] += dy;
  }
}

template void reduce_back(Reduction, const float*, float*, Index, Index, float);
template void reduce_back(Reduction, const double*, double*, Index, Index, double);

OpPtr make_reduce(Reduction reduction, Index first, Index end) {
  return std::make_shared<Reduce>(ReduceParams{reduction, first, end});
}

const ReduceParams* reduce_params(const Node& node) {
  const auto* reduce = node.as<Reduce>();
  return reduce != nullptr ? &reduce->params() : nullptr;
}

}  // namespace pl
