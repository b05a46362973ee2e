// The Linear, ConvNet and LSTM architectures. WaveNet has a file of its own.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "config/nam/network.h"
#include "engine/limits.h"
#include "ops/conv/conv.h"
#include "ops/filters/fir.h"
#include "ops/math/arithmetic.h"
#include "ops/math/reduce.h"
#include "ops/recurrent/recurrent.h"
#include "ops/shape/rearrange.h"

namespace pl::nam {
namespace {

/// Filters each channel. A FIR's past is zeros, so it is given the difference from what silence leaves.
Signal filter_with(Network& network, const NamedTensor& response, const Signal& x) {
  const std::vector<double> rest = x.at_rest.to_vector();
  const bool rests_at_zero = std::count(rest.begin(), rest.end(), 0.0) == std::ssize(rest);
  const Signal moving = rests_at_zero ? x : network.apply(Binary::Sub, x, network.constant(x.at_rest));
  Signal filtered{network.request().add(make_fir(response.values), {moving.node}), moving.at_rest};
  network.note_holder(filtered.node, response);
  if (rests_at_zero) return filtered;
  const Signal gain = network.fold(make_reduce(Reduction::Sum, 0, 1), {network.constant(response)});
  const Signal level = network.fold(make_arithmetic(Binary::Mul), {network.constant(x.at_rest), gain});
  return network.apply(Binary::Add, filtered, level);
}

}  // namespace

/// As many outputs as inputs share one response and one bias. One input to several outputs, or several inputs
/// summed into one output, have a response for each in turn, and then a bias for each output.
Signal build_linear(Network& network, const Json& config, Weights& weights, const Signal& input) {
  const Index taps = count_at(config, "receptive_field");
  const Index inputs = input.channels();
  const Index outputs = count_at(config, "out_channels", 1);
  Signal y = input;
  if (inputs == outputs) {
    y = filter_with(network, weights.take("taps", {taps}), input);
  } else if (inputs == 1 || outputs == 1) {
    std::vector<Signal> parts;
    for (Index i = 0; i < std::max(inputs, outputs); ++i) {
      const NamedTensor response = weights.take(fmt::format("taps.{}", i), {taps});
      parts.push_back(filter_with(network, response,
                                  inputs == 1 ? input : network.add(make_remap(positions({1}, i)), {input})));
    }
    y = network.add(make_remap(positions({std::ssize(parts)})), parts);
    if (outputs == 1) y = network.add(make_reduce(Reduction::Sum, 0, 1), {y});
  } else {
    throw Error(fmt::format("a Linear model cannot make {} channels of {}", outputs, inputs),
                "use as many outputs as inputs, or one of either");
  }
  if (!flag_at(config, "bias", false)) return y;
  return network.apply(Binary::Add, y,
                       network.constant(weights.take("bias", {inputs == outputs ? 1 : outputs})));
}

Signal build_convnet(Network& network, const Json& config, Weights& weights, const Signal& input) {
  const Index channels = count_at(config, "channels");
  const bool normalises = flag_at(config, "batchnorm", false);
  Signal x = input;
  for (Index block = 0; const Index dilation : counts_at(config, "dilations")) {
    const std::string name = fmt::format("blocks.{}.", block++);
    x = network.conv(x,
                     weights.take_filter(name + "conv", x.channels(), channels, 2, !normalises,
                                         count_at(config, "groups", 1)),
                     dilation);
    if (normalises) {
      const Tensor mean = weights.take({channels});
      const Tensor variance = weights.take({channels});
      const NamedTensor scale = weights.take(name + "batchnorm.weights", {channels});
      const NamedTensor shift = weights.take(name + "batchnorm.bias", {channels});
      const double epsilon = weights.take({}).at(0);
      Tensor standardise({channels}, DType::Float64), centre({channels}, DType::Float64);
      for (Index i = 0; i < channels; ++i) {
        standardise.set(i, 1 / std::sqrt(variance.at(i) + epsilon));
        centre.set(i, -mean.at(i));
      }
      x = network.apply(Binary::Add, x, network.constant(centre));
      x = network.apply(Binary::Mul, x, network.constant(standardise));
      x = network.apply(Binary::Mul, x, network.constant(scale));
      x = network.apply(Binary::Add, x, network.constant(shift));
    }
    x = read_key(config, "activation",
                 [&](const Json& activation) { return network.activate(activation, x); });
  }
  return network.conv(x, weights.take_filter("head", channels, count_at(config, "out_channels", 1), 1, true));
}

/// Each layer starts from its stored state, and then has half a second of silence to settle.
Signal build_lstm(Network& network, const Json& config, Weights& weights, const Signal& input) {
  NodeRequest& request = network.request();
  const Index size = count_at(config, "hidden_size");
  const Frames settling = std::max<Frames>(static_cast<Frames>(network.rate() / 2), 1);
  const auto evaluate = [&](const OpPtr& op, const std::vector<Tensor>& clips, Index width) {
    std::vector<bool> is_constant(clips.size(), true);
    is_constant[0] = false;
    return op->evaluate({clips, is_constant, {{1, 1, width}, request.dtype}});
  };
  const auto as_clip = [&](const Tensor& state) {
    return state.cast(request.dtype).reshaped({1, 1, 1, size});
  };
  Signal x = input;
  Tensor silence = input.at_rest.broadcast_to({1, settling, 1, 1, input.channels()});
  for (Index layer = 0; layer < count_at(config, "num_layers"); ++layer) {
    // The file's gates are input, forget, candidate, output.
    const Shape gate_order{0, 3, 1, 2};
    const Index inputs = x.channels();
    const NamedTensor stored =
        weights.take(fmt::format("layers.{}.weights", layer), {4 * size, inputs + size});
    const NamedTensor stored_bias = weights.take(fmt::format("layers.{}.bias", layer), {4 * size});
    const auto reordered = [&](const Tensor& gates) {
      return take(gates.reshaped({4, gates.size() / 4}), 0, gate_order).reshaped(gates.shape());
    };
    const Tensor matrix = reordered(stored.values);
    const Tensor bias = reordered(stored_bias.values);
    const Tensor hidden = weights.take({size});
    const Tensor cell = weights.take({size});

    spend_work(static_cast<double>(settling) *
               (static_cast<double>(matrix.size()) * cost::kVectorMultiplyAdd / 2 +
                static_cast<double>(size) * cost::kFunction));
    const OpPtr project = make_dense({1, 1, inputs}, matrix.sliced(1, 0, inputs), bias);
    RecurrentParams params{RecurrentParams::Cell::Lstm, matrix.sliced(1, inputs, inputs + size),
                           Tensor::filled({4 * size}, 0)};
    const OpPtr lstm = make_recurrent(params);
    params.emits_cell = true;
    const Tensor states =
        evaluate(make_recurrent(params),
                 {evaluate(project, {silence}, 4 * size), as_clip(hidden), as_clip(cell)}, 2 * size);
    silence = states.sliced(4, 0, size);
    const Tensor settled = states.sliced(1, settling - 1, settling).reshaped({2, size});

    const NodeId projected = request.add(project, {x.node});
    const NodeId first_hidden = request.add_constant(settled.sliced(0, 0, 1));
    const NodeId frames =
        request.add(lstm, {projected, first_hidden, request.add_constant(settled.sliced(0, 1, 2))});
    network.note_holder(frames, stored);
    network.note_holder(frames, stored_bias);
    x = {request.add(make_reshape({size}), {frames}), settled.sliced(0, 0, 1).reshaped({size})};
  }
  return network.conv(x, weights.take_filter("head", size, count_at(config, "out_channels", 1), 1, true));
}

}  // namespace pl::nam
