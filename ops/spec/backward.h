#pragma once

#include "engine/gradient.h"
#include "ops/kernels/gradients.h"

// What the ops' backward passes share.

namespace pl {

/// Makes a Backward's `run` from a lambda of the form
/// `[]<class T>(const GradientKernels<T>&, const BackwardCall&) {...}`.
template <class Pass>
std::function<void(const BackwardCall&)> kernel_pass(DType dtype, Pass pass) {
  return with_type(dtype, [&]<class T>(T) -> std::function<void(const BackwardCall&)> {
    return [kernels = gradient_kernels<T>(), pass](const BackwardCall& call) { pass(kernels, call); };
  });
}

/// For an op whose frame t is a copy of its input's frame t + shift.
inline Backward copying_backward(const FrameType& frame, Frames shift = 0) {
  return {kernel_pass(frame.dtype, [shift, size = frame.size()]<class T>(const GradientKernels<T>& kernels,
                                                                         const BackwardCall& call) {
    kernels.add(call.out_gradient<T>(call.first), call.in_gradient<T>(0, call.first + shift),
                call.count * size);
  })};
}

}  // namespace pl
