#include "ops/shape/rearrange.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/error.h"
#include "ops/kernels/shuffle.h"
#include "ops/shape/moves.h"
#include "ops/spec/backward.h"
#include "ops/spec/op_spec.h"

namespace pl {
namespace {

template <class T>
class RemapStep final : public Step {
 public:
  RemapStep(std::vector<Moves> moves, const StepContext& context)
      : size_(context.output.size()), moves_(std::move(moves)) {
    for (Index i = 0; i < std::ssize(context.inputs); ++i) strides_.push_back(context.frame_stride(i));
  }

  void run(const Call& call) const noexcept override {
    for (Index i = 0; i < std::ssize(moves_); ++i) {
      const T* input = call.in<T>(i, call.first);
      for (Frames t = 0; t < call.count; ++t)
        moves_[i].apply(input + t * strides_[i], call.out<T>() + t * size_);
    }
  }

 private:
  Index size_;
  Shape strides_;
  std::vector<Moves> moves_;
};

class ShuffleStep final : public Step {
 public:
  ShuffleStep(Shuffle shuffle, const StepContext& context)
      : shuffle_(std::move(shuffle)), inputs_(std::ssize(context.inputs)), size_(context.output.size()) {}

  void run(const Call& call) const noexcept override {
    const auto** frames = reinterpret_cast<const float**>(call.work);
    for (Frames t = 0; t < call.count; ++t) {
      for (Index i = 0; i < inputs_; ++i) frames[i] = call.in<float>(i, call.first + t);
      shuffle_.kernel(shuffle_.pieces, frames, call.out<float>() + t * size_);
    }
  }
  Index work_bytes(Index /*streams*/) const override { return inputs_ * Index{sizeof(float*)}; }

 private:
  Shuffle shuffle_;
  Index inputs_;
  Index size_;
};

void check_numbers_fit(const Shape& shape, Index first = 0) {
  if (first + element_count(shape) <= INT32_MAX) return;
  throw Error(fmt::format("frames of {} are too large to rearrange", to_string(shape)), "use smaller frames");
}

NodeId build_concat(NodeRequest& request) {
  const Index rank = std::ssize(request.input_shape());
  const Index axis = request.get<Index>("axis");
  if (axis < -rank || axis >= rank) {
    throw Error(fmt::format("axis is {}, but the frames are {}", axis, to_string(request.input_shape())),
                fmt::format("use an axis from {} to {}", -rank, rank - 1));
  }
  std::vector<Tensor> parts;
  Index first = 0;
  for (Index i = 0; i < std::ssize(request.inputs); ++i) {
    first += parts.emplace_back(positions(request.input_shape(i), first)).size();
  }
  return request.add(make_remap(concatenate(parts, (axis + rank) % rank)), request.inputs);
}

NodeId build_reshape(NodeRequest& request) {
  Shape shape = request.get<Shape>("shape");
  if (const auto rest = std::find(shape.begin(), shape.end(), -1); rest != shape.end()) {
    *rest = 1;
    *rest = element_count(request.input_shape()) / std::max<Index>(element_count(shape), 1);
  }
  return request.add(make_reshape(shape), request.inputs);
}

NodeId build_transpose(NodeRequest& request) {
  const Shape shape = request.input_shape();
  Shape axes = identity_order(std::ssize(shape));
  std::reverse(axes.begin(), axes.end());
  const Shape order = request.get_or("order", axes);
  if (!std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end())) {
    throw Error(fmt::format("the order is {}, but the frames are {}", to_string(order), to_string(shape)),
                "list each of the frame's axes once, from 0");
  }
  return request.add(make_transpose(shape, order), request.inputs);
}

}  // namespace

Tensor positions(const Shape& shape, Index first) {
  check_numbers_fit(shape, first);
  Tensor tensor(shape, DType::Float64);
  std::iota(tensor.data<double>(), tensor.data<double>() + tensor.size(), static_cast<double>(first));
  return tensor;
}

Tensor concatenate(const std::vector<Tensor>& parts, Index axis) {
  Shape shape = parts.front().shape();
  Index total = 0;
  for (const Tensor& part : parts) {
    if (part.rank() > axis) shape[axis] = part.shape()[axis];
    if (part.shape() != shape) {
      throw Error(fmt::format("the shapes {} and {} differ beyond axis {}", to_string(parts.front().shape()),
                              to_string(part.shape()), axis),
                  "give the inputs the same size on every other axis");
    }
    total += shape[axis];
  }
  shape[axis] = total;
  const bool any_wide =
      std::any_of(parts.begin(), parts.end(), [](auto& part) { return part.dtype() == DType::Float64; });
  Tensor result(shape, any_wide ? DType::Float64 : DType::Float32);
  Index next = 0;
  for (Index outer = 0; outer < element_count(shape, 0, axis); ++outer) {
    for (const Tensor& part : parts) {
      const Index size = element_count(part.shape(), axis, part.rank());
      for (Index i = 0; i < size; ++i) result.set(next++, part.at(outer * size + i));
    }
  }
  return result;
}

Tensor take(const Tensor& tensor, Index axis, std::span<const Index> indices) {
  Shape shape = tensor.shape();
  const Index size = std::exchange(shape[axis], std::ssize(indices));
  const Index bytes = element_count(shape, axis + 1, tensor.rank()) * size_of(tensor.dtype());
  Tensor result(shape, tensor.dtype());
  std::byte* next = result.bytes();
  for (Index outer = 0, outers = element_count(shape, 0, axis); outer < outers; ++outer) {
    for (const Index index : indices)
      next = std::copy_n(tensor.bytes() + (outer * size + index) * bytes, bytes, next);
  }
  return result;
}

Tensor Remap::evaluate(const Clips& clips) const {
  Shape sizes;
  for (Index i = 0; i < std::ssize(clips.inputs); ++i) sizes.push_back(element_count(clips.frame_shape(i)));
  const std::vector<Moves> moves = plan_moves(sources_, sizes);
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    for (Index i = 0; i < std::ssize(moves); ++i) moves[i].apply(clips.frame<T>(i, clip, t), output);
  });
}

std::unique_ptr<Step> Remap::make_step(const StepContext& context) const {
  Shape sizes;
  for (const FrameType& input : context.inputs) sizes.push_back(input.size());
  std::vector<Moves> moves = plan_moves(sources_, sizes);
  // Past this size a shuffle's table would not stay in the cache.
  constexpr Index kLargestShuffle = 1 << 14;
  if (context.output.dtype == DType::Float32 && context.output.size() <= kLargestShuffle) {
    Index cycles = 0;
    for (const Moves& from_input : moves) cycles += from_input.cycles();
    Shuffle shuffle = plan_shuffle(sources_, sizes, cycles / Shuffle::kCyclesAPiece);
    if (shuffle.kernel != nullptr) return std::make_unique<ShuffleStep>(std::move(shuffle), context);
  }
  if (context.output.dtype == DType::Float32)
    return std::make_unique<RemapStep<float>>(std::move(moves), context);
  return std::make_unique<RemapStep<double>>(std::move(moves), context);
}

Backward Remap::make_backward(const BackwardContext& context) const {
  Shape sizes;
  for (const FrameType& input : context.inputs) sizes.push_back(input.size());
  const auto pass = [moves = plan_moves(sources_, sizes)]<class T>(const GradientKernels<T>& kernels,
                                                                   const BackwardCall& call) {
    for (Index i = 0; i < std::ssize(moves); ++i) {
      for (Frames t = call.first; call.wants(i) && t < call.first + call.count; ++t)
        moves[i].add_back(kernels, call.out_gradient<T>(t), call.in_gradient<T>(i, t));
    }
  };
  return {kernel_pass(context.output.dtype, pass)};
}

FrameType Reshape::infer(std::span<const FrameType> inputs) const {
  if (element_count(shape_) != inputs[0].size() ||
      std::any_of(shape_.begin(), shape_.end(), [](Index n) { return n < 0; })) {
    throw Error(
        fmt::format("frames of {} cannot be reshaped to {}", to_string(inputs[0].shape), to_string(shape_)),
        fmt::format("give a shape of {} elements", inputs[0].size()));
  }
  return {shape_, inputs[0].dtype};
}

Tensor Reshape::evaluate(const Clips& clips) const {
  return clips.inputs[0].reshaped(concatenated({clips.batch, clips.length(0)}, shape_));
}

Backward Reshape::make_backward(const BackwardContext& context) const {
  return copying_backward(context.output);
}

OpPtr make_remap(const Tensor& sources) {
  Remap::Sources table(sources.size());
  for (Index i = 0; i < sources.size(); ++i) table[i] = static_cast<std::int32_t>(sources.at(i));
  return std::make_shared<Remap>(sources.shape(), std::move(table));
}

OpPtr make_transpose(const Shape& shape, const Shape& order) {
  Shape moved = order;
  std::erase_if(moved, [&](Index axis) { return shape[axis] == 1; });
  if (std::is_sorted(moved.begin(), moved.end())) return make_reshape(permuted(shape, order));
  return make_remap(positions(shape).transposed(order));
}

OpPtr make_take(const Shape& shape, Index axis, std::span<const Index> indices) {
  check_numbers_fit(shape);
  Shape result = shape;
  result[axis] = std::ssize(indices);
  Remap::Sources sources(element_count(result));
  const Index inner = element_count(shape, axis + 1, std::ssize(shape));
  auto next = sources.begin();
  for (Index outer = 0; next != sources.end(); ++outer) {
    for (const Index index : indices) {
      std::iota(next, next + inner, static_cast<std::int32_t>((outer * shape[axis] + index) * inner));
      next += inner;
    }
  }
  return std::make_shared<Remap>(std::move(result), std::move(sources));
}

void add_rearrange_ops(std::vector<OpSpec>& table) {
  table.push_back({"concat",
                   "Joins its inputs along an axis of the frame.",
                   "framewise",
                   1,
                   kAnyInputs,
                   {{.name = "axis",
                     .kind = AttributeKind::Integer,
                     .doc = "The frame's axis; -1 is the last.",
                     .fallback = "-1"}},
                   build_concat});
  table.push_back({"reshape",
                   "Gives each frame another shape.",
                   "framewise",
                   1,
                   1,
                   {{.name = "shape",
                     .kind = AttributeKind::Integers,
                     .doc = "The frame's new shape; one size may be -1.",
                     .required = true,
                     .minimum = -1}},
                   build_reshape});
  table.push_back({"transpose",
                   "Reorders the axes of each frame.",
                   "framewise",
                   1,
                   1,
                   {{.name = "order",
                     .kind = AttributeKind::Integers,
                     .doc = "The old axis for each new one; by default, reversed."}},
                   build_transpose});
}

}  // namespace pl
