#include "ops/matmul.h"

#include "ops/kernels/matmul.h"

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

class Matmul final : public Streamable {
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
};

}  // namespace

OpPtr make_matmul() { return std::make_shared<Matmul>(); }

}  // namespace pl
