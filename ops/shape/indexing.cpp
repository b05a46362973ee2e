#include "ops/shape/indexing.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/gradient.h"
#include "ops/spec/frame_op.h"

namespace pl {
namespace {

Index within(double index, Index size) {
  return index > 0 ? static_cast<Index>(std::min<double>(index, size - 1)) : 0;
}

class Lookup final : public FrameOp<Lookup>, public Differentiable {
 public:
  Lookup(Index data_size, Shape shape)
      : data_size_(data_size), shape_(std::move(shape)), size_(element_count(shape_)) {}

  std::string_view name() const override { return "lookup"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return {shape_, inputs[0].dtype}; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    for (Index i = 0; i < size_; ++i)
      output[i] = inputs.get<T>(0)[within(inputs.get<double>(1)[i], data_size_)];
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [size = size_, data_size = data_size_]<class T>(T, const BackwardCall& call) {
      for (Frames t = call.first; call.wants(0) && t < call.first + call.count; ++t) {
        for (Index i = 0; i < size; ++i)
          call.in_gradient<T>(0, t)[within(call.in<double>(1, t)[i], data_size)] +=
              call.out_gradient<T>(t)[i];
      }
    };
    return {typed_pass(context.output.dtype, pass), /*reads_inputs=*/true};
  }

 private:
  Index data_size_;
  Shape shape_;
  Index size_;
};

class Scatter final : public FrameOp<Scatter> {
 public:
  Scatter(Index data_size, Index updates, std::optional<Binary> combine)
      : data_size_(data_size), updates_(updates), combine_(combine) {}

  std::string_view name() const override { return "scatter"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[0]; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    std::copy_n(inputs.get<T>(0), data_size_, output);
    for (Index i = 0; i < updates_; ++i) {
      T& element = output[within(inputs.get<double>(1)[i], data_size_)];
      const T update = inputs.get<T>(2)[i];
      element = combine_ ? static_cast<T>(pl::apply(*combine_, element, update)) : update;
    }
  }

 private:
  Index data_size_;
  Index updates_;
  std::optional<Binary> combine_;
};

class Where final : public FrameOp<Where>, public Differentiable {
 public:
  explicit Where(Index size) : size_(size) {}

  std::string_view name() const override { return "where"; }
  FrameType infer(std::span<const FrameType> inputs) const override { return inputs[1]; }

  template <class T>
  void apply(const Operands& inputs, T* output, std::byte* /*work*/) const noexcept {
    for (Index i = 0; i < size_; ++i) output[i] = inputs.get<T>(inputs.get<T>(0)[i] != 0 ? 1 : 2)[i];
  }

  Backward make_backward(const BackwardContext& context) const override {
    const auto pass = [size = size_]<class T>(T, const BackwardCall& call) {
      for (Frames t = call.first; t < call.first + call.count; ++t) {
        for (Index i = 0; i < size; ++i) {
          const Index chosen = call.in<T>(0, t)[i] != 0 ? 1 : 2;
          if (call.wants(chosen)) call.in_gradient<T>(chosen, t)[i] += call.out_gradient<T>(t)[i];
        }
      }
    };
    return {typed_pass(context.output.dtype, pass), /*reads_inputs=*/true};
  }

 private:
  Index size_;
};

class Ranking final : public FrameOp<Ranking> {
 public:
  Ranking(const FrameType& input, Index count, bool largest, bool prefer_last)
      : dtype_(input.dtype),
        size_(input.shape.back()),
        rows_(element_count(input.shape, 0, std::ssize(input.shape) - 1)),
        count_(count),
        largest_(largest),
        prefer_last_(prefer_last) {}

  std::string_view name() const override { return "ranking"; }
  FrameType infer(std::span<const FrameType> inputs) const override {
    Shape shape = inputs[0].shape;
    shape.back() = count_;
    return {shape, DType::Float64};
  }
  Index work_bytes() const { return size_ * Index{sizeof(Index)}; }

  template <class Out>
  void apply(const Operands& inputs, Out* output, std::byte* work) const noexcept {
    auto* order = reinterpret_cast<Index*>(work);
    with_type(dtype_, [&]<class T>(T) {
      const T* row = inputs.get<T>(0);
      // A NaN ranks as the greatest, which keeps the order a strict one.
      const auto key = [&](Index i) {
        return (std::isnan(row[i]) ? T{INFINITY} : row[i]) * (largest_ ? 1 : -1);
      };
      for (Index r = 0; r < rows_; ++r, row += size_) {
        std::iota(order, order + size_, 0);
        std::partial_sort(order, order + count_, order + size_, [&](Index a, Index b) {
          return key(a) != key(b) ? key(a) > key(b) : (prefer_last_ ? a > b : a < b);
        });
        output = std::transform(order, order + count_, output, [](Index i) { return static_cast<Out>(i); });
      }
    });
  }

 private:
  DType dtype_;
  Index size_;
  Index rows_;
  Index count_;
  bool largest_;
  bool prefer_last_;
};

}  // namespace

OpPtr make_lookup(Index data_size, Shape shape) {
  return std::make_shared<Lookup>(data_size, std::move(shape));
}

OpPtr make_scatter(Index data_size, Index updates, std::optional<Binary> combine) {
  return std::make_shared<Scatter>(data_size, updates, combine);
}

OpPtr make_where(Index size) { return std::make_shared<Where>(size); }

OpPtr make_ranking(const FrameType& input, Index count, bool largest, bool prefer_last) {
  return std::make_shared<Ranking>(input, count, largest, prefer_last);
}

}  // namespace pl
