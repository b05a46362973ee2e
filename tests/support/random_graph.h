#pragma once

#include <cmath>

#include "ops/conv/conv.h"
#include "ops/conv/conv_transpose.h"
#include "ops/conv/pool.h"
#include "ops/math/activation.h"
#include "ops/math/arithmetic.h"
#include "ops/math/cast.h"
#include "ops/shape/rearrange.h"
#include "ops/time/crop.h"
#include "ops/time/framing.h"
#include "ops/time/global_pool.h"
#include "ops/time/pad.h"
#include "ops/time/parameter.h"
#include "pulse/plan/timing.h"
#include "support/signals.h"

namespace pl::test {

/// Grows a graph whose frames are all [channels] or all [width, channels].
class RandomGraph {
 public:
  explicit RandomGraph(unsigned seed)
      : random_(seed), dtype_(random_.one_in(4) ? DType::Float64 : DType::Float32) {
    const bool has_width = random_.one_in(3);
    for (Index i = random_.one_in(4) ? 2 : 1; i > 0; --i) {
      const Shape shape = has_width ? Shape{random_.between(1, 7), channels()} : Shape{channels()};
      const double rate = values_.empty() ? 6 : random_.pick<double>({2, 3, 6, 6, 9, 12});
      values_.push_back(graph.add_input("in" + std::to_string(i), {shape, dtype_}, rate));
    }
    for (Index i = random_.between(1, 10); i > 0; --i) {
      const NodeId x = random_.one_in(4) ? random_.pick(values_) : values_.back();
      const Ratio ratio = Timing(graph).ratio(x);
      values_.push_back(grow(x, ratio.value() < 4));
    }
    graph.add_output("last", values_.back());
    if (random_.one_in(3)) graph.add_output("other", random_.pick(values_));
    if (random_.one_in(6)) {
      const NodeId pooled = add(make_global_pool(random_.one_in(2) ? Reduction::Mean : Reduction::Max),
                                {random_.pick(values_)});
      graph.add_output("pooled", random_.one_in(3) ? scaled_by_parameter(pooled) : activation(pooled));
    }
  }

  /// Inputs end at about the same time, but not exactly.
  std::vector<Tensor> signals(Frames length) {
    std::vector<Tensor> inputs;
    for (const GraphInput& input : graph.inputs()) {
      const auto frames = static_cast<Frames>(static_cast<double>(length) * *input.rate / 6) +
                          (inputs.empty() ? 0 : random_.between(0, 3));
      inputs.push_back(random_.tensor(concatenated({frames}, shape(input.node)), dtype_));
    }
    return inputs;
  }

  Graph graph;

 private:
  NodeId add(OpPtr op, std::vector<NodeId> inputs) {
    return graph.add("n" + std::to_string(graph.size()), std::move(op), std::move(inputs));
  }
  Shape shape(NodeId id) const { return graph[id].type.shape; }
  Index channels() { return random_.pick<Index>({1, 1, 2, 3, 4, 6, 8, 12, 16, 19, 40}); }
  Tensor weights(const Shape& of) {
    return random_.tensor(of, dtype_, 1.5 / std::sqrt(element_count(of) / of[0]));
  }

  Window window(std::optional<Index> size, bool mostly_unstrided = true) {
    Window w{random_.between(1, 4), random_.one_in(mostly_unstrided ? 4 : 1) ? random_.between(1, 3) : 1,
             random_.pick<Index>({1, 1, 2, size ? 3 : 11})};
    w.pad_before = random_.pick<Index>({0, w.extent() - 1, random_.between(0, 5)});
    w.pad_after = random_.one_in(2) ? 0 : random_.between(0, 5);
    if (size) w.pad_after = std::max(w.pad_after, w.extent() - *size - w.pad_before);
    return w;
  }

  std::vector<Window> windows(NodeId x) {
    std::vector<Window> axes{window(std::nullopt)};
    if (shape(x).size() > 1) axes.push_back(random_.one_in(4) ? Window{} : window(shape(x)[0]));
    return axes;
  }

  Index groups_of(NodeId x) {
    const Index in = shape(x).back();
    return random_.pick<Index>({1, 1, in, in % 2 == 0 ? 2 : 1});
  }

  NodeId conv(NodeId x) {
    const Shape in = shape(x);
    const Index groups = groups_of(x);
    const Index out = groups == 1 ? channels() : groups * (groups > 2 ? random_.between(1, 2) : channels());
    ConvParams params{.bias = random_.tensor({out}),
                      .groups = groups,
                      .axes = windows(x),
                      .space = {in.begin(), in.end() - 1}};
    Shape size{out, in.back() / groups};
    for (const Window& axis : params.axes) size.push_back(axis.taps);
    params.weights = weights(size);
    if (random_.one_in(6)) params.fill = random_.tensor(in);
    return add(make_conv(std::move(params)), {x});
  }

  NodeId conv_transpose(NodeId x) {
    const Index groups = groups_of(x);
    Shape size{shape(x).back(), random_.between(1, 3)};
    std::vector<Window> axes;
    for (std::size_t axis = 0; axis < shape(x).size(); ++axis) {
      Window w{random_.between(1, 5), random_.between(1, 3), random_.between(1, 3)};
      w.pad_before = random_.between(0, axis == 0 ? 4 : (w.extent() - 1) / 2);
      w.pad_after = random_.between(-2, axis == 0 ? 4 : (w.extent() - 1) / 2);
      size.push_back(axes.emplace_back(w).taps);
    }
    return add_conv_transpose(
        [&](OpPtr op, std::vector<NodeId> inputs) { return add(std::move(op), std::move(inputs)); }, x,
        {weights(size), random_.tensor({size[1] * groups}), groups, axes});
  }

  NodeId pool(NodeId x) {
    std::vector<Window> axes = windows(x);
    // The maximum of padding alone is minus infinity, which would drown all that follows.
    const bool averages = random_.one_in(2);
    for (Window& axis : axes) {
      if (!averages)
        axis = {axis.taps, axis.stride, 1, std::min(axis.pad_before, axis.taps - 1), axis.taps - 1};
    }
    const NodeId pooled = add(make_pool({averages ? PoolParams::Kind::Average : PoolParams::Kind::Max, axes,
                                         random_.one_in(2), random_.one_in(2)}),
                              {x});
    return averages ? pooled : add(make_activation({Unary::Kind::Clip, -9, 9}), {pooled});
  }

  NodeId activation(NodeId x) {
    using Kind = Unary::Kind;
    return add(
        make_activation(
            {random_.pick<Kind>({Kind::Relu, Kind::LeakyRelu, Kind::Tanh, Kind::Sigmoid, Kind::Silu}), 0.2}),
        {x});
  }

  NodeId dense(NodeId x, Index out) {
    return add(make_dense(shape(x), weights({out, shape(x).back()}), random_.tensor({out})), {x});
  }

  NodeId join(NodeId x) {
    const Timing timing(graph);
    std::vector<NodeId> partners;
    for (const NodeId y : values_) {
      if (timing.ratio(y) == timing.ratio(x) && (shape(x).size() == 1 || shape(y)[0] == shape(x)[0]))
        partners.push_back(y);
    }
    NodeId y = random_.pick(partners);
    if (random_.one_in(5)) {
      const Tensor first = positions(shape(x));
      return add(make_remap(concatenate({first, positions(shape(y), first.size())}, first.rank() - 1)),
                 {x, y});
    }
    if (shape(y) != shape(x)) y = dense(y, random_.one_in(5) ? 1 : shape(x).back());
    return add(make_arithmetic(
                   random_.pick<Binary>({Binary::Add, Binary::Add, Binary::Add, Binary::Sub, Binary::Mul})),
               {x, y});
  }

  NodeId scaled_by_parameter(NodeId x) {
    const Index parameter = std::ssize(graph.parameters());
    graph.add_parameter({"p" + std::to_string(parameter), random_.number()});
    NodeId gain = add(std::make_shared<Parameter>(parameter), {});
    if (dtype_ == DType::Float32) gain = add(make_cast(graph[gain].type), {gain});
    return add(make_arithmetic(Binary::Mul), {x, random_.one_in(2) ? gain : activation(gain)});
  }

  NodeId grow(NodeId x, bool may_expand) {
    switch (random_.between(0, 15)) {
      case 0: return may_expand && element_count(shape(x)) < 200 ? conv_transpose(x) : conv(x);
      case 1: return pool(x);
      case 2: return add(make_crop(random_.between(0, 6), random_.between(0, 6)), {x});
      case 3:
        return add(make_pad({random_.between(0, 9), random_.between(0, 9),
                             random_.pick<PadMode>({PadMode::Constant, PadMode::Reflect, PadMode::Edge}),
                             random_.pick<double>({0, 0.5})}),
                   {x});
      case 4: return dense(x, channels());
      case 5: {
        const NodeId value = graph.add_constant(
            "value", random_.tensor(random_.pick<Shape>({{}, {shape(x).back()}, shape(x)}), dtype_));
        return add(
            make_arithmetic(random_.pick<Binary>({Binary::Add, Binary::Sub, Binary::Mul, Binary::Max})),
            {x, value});
      }
      case 6: {
        const Window w = window(std::nullopt);
        const NodeId sums = add(make_reduce(Reduction::Mean, 0, 1), {add(make_frame(w), {x})});
        return add(make_reshape(shape(x)), {sums});
      }
      case 7:
      case 8: return activation(x);
      case 9:
      case 10:
      case 11: return join(x);
      case 12: return add(make_running(Reduction::Mean), {x});
      case 13: return scaled_by_parameter(x);
      default: return conv(x);
    }
  }

  Random random_;
  DType dtype_;
  std::vector<NodeId> values_;
};

}  // namespace pl::test
