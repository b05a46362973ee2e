#include <array>

#include "ops/kernels/slopes.h"
#include "ops/math/arithmetic.h"
#include "ops/spec/backward.h"

namespace pl {
namespace {

class ArithmeticBackward {
 public:
  ArithmeticBackward(Binary function, const BackwardContext& context)
      : function_(function), size_(context.output.size()) {
    for (const int side : {0, 1}) {
      sizes_[side] = context.inputs[side].size();
      for_each_offset(context.output.shape,
                      broadcast_strides(context.inputs[side].shape, context.output.shape),
                      [&](Index offset) { offsets_[side].push_back(offset); });
    }
  }

  template <class T>
  void operator()(const GradientKernels<T>& kernels, const BackwardCall& call) const {
    for (const int side : {0, 1}) {
      if (!call.wants(side)) continue;
      const Rows<T> dy{call.out_gradient<T>(call.first), size_};
      const Rows<T> slope = slopes<T>(call, side);
      T* dx = call.in_gradient<T>(side, call.first);
      const Index stride = stride_of<T>(call, side);
      if (sizes_[side] != size_) {
        add_broadcast(dy, slope, offsets_[side], dx, stride, call.count);
      } else if (stride == 0) {
        kernels.add_column_sums(dy, slope, dx, call.count, size_);
      } else {
        kernels.add_products(dy, slope, dx, stride, call.count, size_);
      }
    }
  }

 private:
  template <class T>
  static Index stride_of(const BackwardCall& call, int side) {
    return call.inputs[side].frame_bytes / Index{sizeof(T)};
  }

  /// Each output element's slope with respect to one side, with a row for each frame.
  template <class T>
  Rows<T> slopes(const BackwardCall& call, int side) const {
    static constexpr T kMinusOne = -1;
    if (function_ == Binary::Sub && side == 1) return {&kMinusOne, 0, true};
    if (function_ == Binary::Sub || function_ == Binary::Add) return GradientKernels<T>::ones();
    const int other = 1 - side;
    if (function_ == Binary::Mul && (sizes_[other] == size_ || sizes_[other] == 1))
      return {call.in<T>(other, call.first), stride_of<T>(call, other), sizes_[other] != size_};

    T* all = call.scratch.take<T>(call.count * size_);
    T* next = all;
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      const T* x = call.in<T>(0, t);
      const T* y = call.in<T>(1, t);
      for (Index i = 0; i < size_; ++i)
        *next++ = static_cast<T>(slope_of(function_, side, x[offsets_[0][i]], y[offsets_[1][i]]));
    }
    return {all, size_};
  }

  template <class T>
  void add_broadcast(Rows<T> dy, Rows<T> slope, const Shape& offsets, T* dx, Index stride,
                     Frames count) const {
    for (; count > 0; --count, dy.data += size_, slope.data += slope.row_stride, dx += stride) {
      for (Index i = 0; i < size_; ++i) dx[offsets[i]] += dy.data[i] * slope.data[slope.repeats ? 0 : i];
    }
  }

  Binary function_;
  Index size_;
  /// For each side: the elements in its frame, and which of them each output element reads.
  std::array<Index, 2> sizes_{};
  std::array<Shape, 2> offsets_;
};

}  // namespace

Backward Arithmetic::make_backward(const BackwardContext& context) const {
  return {kernel_pass(context.output.dtype, ArithmeticBackward(function_, context)),
          /*reads_inputs=*/function_ != Binary::Add && function_ != Binary::Sub};
}

}  // namespace pl
