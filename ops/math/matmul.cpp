#include "ops/math/matmul.h"

#include "ops/kernels/products/matmul.h"
#include "ops/spec/backward.h"

namespace pl {
namespace {

struct Sizes {
  Sizes(const Shape& a, const Shape& b) : batch(a[0]), rows(a[1]), depth(a[2]), columns(b[2]) {}
  Index batch;
  Index rows;
  Index depth;
  Index columns;
};

template <class T>
class MatmulStep final : public Step {
 public:
  explicit MatmulStep(const StepContext& context)
      : sizes_(context.inputs[0].shape, context.inputs[1].shape) {}

  void run(const Call& call) const noexcept override {
    const auto [batch, rows, depth, columns] = sizes_;
    T* output = call.out<T>();
    for (Frames t = call.first; t < call.first + call.count; ++t) {
      for (Index i = 0; i < batch; ++i, output += rows * columns) {
        kernel_(call.in<T>(0, t) + i * rows * depth, call.in<T>(1, t) + i * depth * columns, output, rows,
                depth, columns);
      }
    }
  }

 private:
  Sizes sizes_;
  MatmulKernel<T> kernel_ = matmul_kernel<T>();
};

/// For product `i` of frame `t`, C = A B: dA += dC B' and dB += A' dC.
template <class T>
void multiply_back(const GradientKernels<T>& kernels, const Sizes& sizes, const BackwardCall& call, Frames t,
                   Index i) {
  const auto [batch, rows, depth, columns] = sizes;
  const Index a = i * rows * depth;
  const Index b = i * depth * columns;
  const T* dc = call.out_gradient<T>(t) + i * rows * columns;
  if (call.wants(1)) {
    kernels.add_outer_products({call.in<T>(0, t) + a, depth}, {dc, columns}, call.in_gradient<T>(1, t) + b,
                               columns, rows, depth, columns);
  }
  if (!call.wants(0)) return;
  T* dc_turned = call.scratch.take<T>(columns * (rows + depth));
  T* b_turned = dc_turned + columns * rows;
  for (Index column = 0; column < columns; ++column) {
    for (Index row = 0; row < rows; ++row) dc_turned[column * rows + row] = dc[row * columns + column];
    for (Index k = 0; k < depth; ++k)
      b_turned[column * depth + k] = call.in<T>(1, t)[b + k * columns + column];
  }
  kernels.add_outer_products({dc_turned, rows}, {b_turned, depth}, call.in_gradient<T>(0, t) + a, depth,
                             columns, rows, depth);
}

class Matmul final : public Streamable, public Differentiable {
 public:
  std::string_view name() const override { return "matmul"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    const Sizes sizes(inputs[0].shape, inputs[1].shape);
    return {{sizes.batch, sizes.rows, sizes.columns}, inputs[0].dtype};
  }
  double macs(std::span<const FrameType> inputs, const FrameType& output) const override {
    return static_cast<double>(output.size()) * static_cast<double>(inputs[0].shape[2]);
  }

  Tensor evaluate(const Clips& clips) const override {
    const Sizes sizes(clips.frame_shape(0), clips.frame_shape(1));
    return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
      const T* a = clips.frame<T>(0, clip, t);
      for (Index row = 0; row < sizes.batch * sizes.rows; ++row, output += sizes.columns) {
        const T* b = clips.frame<T>(1, clip, t) + row / sizes.rows * sizes.depth * sizes.columns;
        for (Index k = 0; k < sizes.depth; ++k, ++a) {
          for (Index column = 0; column < sizes.columns; ++column) output[column] += *a * *b++;
        }
      }
    });
  }

  std::unique_ptr<Step> make_step(const StepContext& context) const override {
    return make_typed_step<MatmulStep>(context.output.dtype, context);
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [sizes = Sizes(context.inputs[0].shape, context.inputs[1].shape)]<class T>(
                          const GradientKernels<T>& kernels, const BackwardCall& call) {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        for (Index i = 0; i < sizes.batch; ++i) multiply_back(kernels, sizes, call, t, i);
      }
    };
    return {kernel_pass(context.output.dtype, pass), /*reads_inputs=*/true};
  }
};

}  // namespace

OpPtr make_matmul() { return std::make_shared<Matmul>(); }

}  // namespace pl
