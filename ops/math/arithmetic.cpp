#include "ops/math/arithmetic.h"

#include <fmt/format.h>

#include <array>

#include "engine/counted_vector.h"
#include "engine/error.h"
#include "ops/kernels/elementwise.h"
#include "ops/spec/signal_attributes.h"

namespace pl {
namespace {

/// An axis of the output, and how far each operand moves along it.
struct Loop {
  Index size;
  Index x;
  Index y;
};

/// The frame's axes, innermost first, with neighbours merged where both operands run on.
std::vector<Loop> merged_loops(const StepContext& context) {
  const Shape& shape = context.output.shape;
  const Shape x = broadcast_strides(context.inputs[0].shape, shape);
  const Shape y = broadcast_strides(context.inputs[1].shape, shape);
  std::vector<Loop> loops;
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    if (shape[axis] == 1) continue;
    Loop* inner = loops.empty() ? nullptr : &loops.back();
    if (inner && x[axis] == inner->x * inner->size && y[axis] == inner->y * inner->size) {
      inner->size *= shape[axis];
    } else {
      loops.push_back({shape[axis], x[axis], y[axis]});
    }
  }
  if (loops.empty()) loops.push_back({1, context.frame_stride(0), context.frame_stride(1)});
  return loops;
}

template <class T>
class ArithmeticStep final : public Step {
 public:
  ArithmeticStep(Binary function, const StepContext& context)
      : kernel_(binary_kernel<T>(function)),
        time_{context.output.size(), context.frame_stride(0), context.frame_stride(1)} {
    const std::vector<Loop> loops = merged_loops(context);
    columns_ = loops[0];
    if (loops.size() == 1) return;
    rows_ = loops[1];
    Shape sizes, x, y;
    for (std::size_t i = loops.size() - 1; i > 1; --i) {
      sizes.push_back(loops[i].size);
      x.push_back(loops[i].x);
      y.push_back(loops[i].y);
    }
    blocks_.reserve(element_count(sizes));
    for_each_offset(sizes, x, [&](Index offset) { blocks_.push_back({offset, 0}); });
    for_each_offset(sizes, y, [block = blocks_.begin()](Index offset) mutable { (*block++)[1] = offset; });
  }

  void run(const Call& call) const noexcept override {
    const T* x = call.in<T>(0, call.first);
    const T* y = call.in<T>(1, call.first);
    T* output = call.out<T>();
    const Index width = columns_.size;
    if (blocks_.empty()) {
      const bool runs_on = time_.x == columns_.x * width && time_.y == columns_.y * width;
      kernel_({x, time_.x, columns_.x == 0}, {y, time_.y, columns_.y == 0}, output, width,
              runs_on ? 1 : call.count, runs_on ? call.count * width : width);
      return;
    }
    for (Frames t = 0; t < call.count; ++t, x += time_.x, y += time_.y) {
      for (const auto& [x_at, y_at] : blocks_) {
        kernel_({x + x_at, rows_.x, columns_.x == 0}, {y + y_at, rows_.y, columns_.y == 0}, output, width,
                rows_.size, width);
        output += rows_.size * width;
      }
    }
  }

 private:
  BinaryKernel<T> kernel_;
  Loop time_;
  Loop rows_{};
  Loop columns_{};
  /// Where each operand's matrices begin in a frame. None if a frame is a single row.
  CountedVector<std::array<Index, 2>> blocks_;
};

template <class T>
class SumStep final : public Step {
 public:
  explicit SumStep(const StepContext& context)
      : terms_(std::ssize(context.inputs)), size_(context.output.size()) {}

  void run(const Call& call) const noexcept override {
    auto* terms = reinterpret_cast<const T**>(call.work);
    for (Index i = 0; i < terms_; ++i) terms[i] = call.in<T>(i, call.first);
    kernel_({terms, terms + terms_}, call.out<T>(), call.count * size_);
  }
  Index work_bytes(Index /*streams*/) const override { return terms_ * Index{sizeof(T*)}; }

 private:
  SumKernel<T> kernel_ = sum_kernel<T>();
  Index terms_;
  Index size_;
};

NodeId build_arithmetic(NodeRequest& request, Binary function, bool is_swapped) {
  std::vector<NodeId> operands = inputs_and_value(request);
  if (operands.size() < 2 || (request.has("value") && operands.size() > 2)) {
    throw Error(
        fmt::format("it has {} and {} 'value'", request.inputs.size() == 1 ? "one input" : "several inputs",
                    request.has("value") ? "a" : "no"),
        "give two 'inputs', or one and a 'value'");
  }
  if (is_swapped) std::swap(operands[0], operands[1]);
  NodeId result = operands.front();
  for (const NodeId operand : std::span(operands).subspan(1))
    result = request.add(make_arithmetic(function), {result, operand});
  return result;
}

}  // namespace

std::string_view Arithmetic::name() const {
  constexpr std::array kNames{"add",   "sub",     "mul",    "div",           "minimum", "maximum",
                              "prelu", "equal",   "less",   "less_or_equal", "pow",     "fmod",
                              "mod",   "bit_and", "bit_or", "bit_xor"};
  return kNames[static_cast<std::size_t>(function_)];
}

Tensor Arithmetic::evaluate(const Clips& clips) const {
  std::array<Shape, 2> offsets;
  for (const Index i : {0, 1}) {
    offsets[i].reserve(clips.output.size());
    for_each_offset(clips.output.shape, broadcast_strides(clips.frame_shape(i), clips.output.shape),
                    [&](Index offset) { offsets[i].push_back(offset); });
  }
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    const T* x = clips.frame<T>(0, clip, t);
    const T* y = clips.frame<T>(1, clip, t);
    for (std::size_t i = 0; i < offsets[0].size(); ++i) {
      output[i] = static_cast<T>(apply(function_, x[offsets[0][i]], y[offsets[1][i]]));
    }
  });
}

std::unique_ptr<Step> Arithmetic::make_step(const StepContext& context) const {
  return make_typed_step<ArithmeticStep>(context.output.dtype, function_, context);
}

Tensor Sum::evaluate(const Clips& clips) const {
  const Index size = clips.output.size();
  return clips.for_each_frame(clips.shortest(), [&]<class T>(Index clip, Frames t, T* output) {
    for (Index term = 0; term < std::ssize(clips.inputs); ++term) {
      const T* x = clips.frame<T>(term, clip, t);
      for (Index i = 0; i < size; ++i) output[i] += x[i];
    }
  });
}

std::unique_ptr<Step> Sum::make_step(const StepContext& context) const {
  return make_typed_step<SumStep>(context.output.dtype, context);
}

void add_arithmetic_ops(std::vector<OpSpec>& table) {
  const Attribute value{.name = "value",
                        .kind = AttributeKind::Tensor,
                        .doc = "y, in place of a second input. It broadcasts over the frame.",
                        .may_be_live = true};
  const auto add = [&](Binary function, std::string summary, Index most_inputs) {
    table.push_back(
        {std::string(Arithmetic(function).name()),
         std::move(summary),
         "framewise",
         1,
         most_inputs,
         {value},
         [function](NodeRequest& request) { return build_arithmetic(request, function, false); }});
  };
  add(Binary::Add, "x + y, and any further inputs.", kAnyInputs);
  add(Binary::Sub, "x - y.", 2);
  add(Binary::Mul, "x * y, and any further inputs.", kAnyInputs);
  add(Binary::Div, "x / y.", 2);
  add(Binary::Min, "The lesser of x and y.", 2);
  add(Binary::Max, "The greater of x and y.", 2);
  add(Binary::Pow, "x to the power y.", 2);
  add(Binary::PRelu, "x, or y * x below zero.", 2);
  add(Binary::Equal, "1 where x = y, and otherwise 0.", 2);
  add(Binary::Less, "1 where x < y, and otherwise 0.", 2);
  table.push_back(
      {"greater", "1 where x > y, and otherwise 0.", "framewise", 1, 2, {value}, [](NodeRequest& request) {
         return build_arithmetic(request, Binary::Less, true);
       }});
}

}  // namespace pl
