#pragma once

#include "config/json/json_values.h"
#include "config/model_weights.h"
#include "ops/kernels/functions.h"
#include "ops/spec/op_spec.h"

namespace pl::nam {

/// A value of the network. An amplifier has been on for a while before the first note, so each value also
/// carries what it holds after a long silence, and that is the past that convs start from.
struct Signal {
  NodeId node;
  /// [channels]
  Tensor at_rest;

  Index channels() const { return at_rest.size(); }
};

/// A count of channels in the file, and how many of them a slimmed model keeps: the first ones.
struct Width {
  Width(Index all) : stored(all), used(all) {}  // NOLINT(google-explicit-constructor)
  Width(Index all, Index kept) : stored(all), used(kept) {}
  Width operator*(Index factor) const { return {stored * factor, used * factor}; }

  Index stored;
  Index used;
};

/// A run of the file's weights that can be replaced and trained.
struct NamedTensor {
  Tensor values;
  /// Its node, if the model is being traced.
  std::optional<NodeId> constant;
};

struct Filter {
  std::string name;
  /// [out, in / groups, taps] and [out].
  Tensor weights;
  Tensor bias;
  Index groups;
  /// Where those two come from, if the model is being traced.
  std::map<Index, WeightTrace::Copy> copies;
};

class Network;

/// Hands out a model's flat list of weights in order. The names that they are given here are in users'
/// files, so they cannot change.
class Weights {
 public:
  /// Each name begins with `prefix`.
  Weights(Network& network, const Json& model, std::string prefix);

  const std::string& prefix() const { return prefix_; }

  Tensor take(const Shape& shape);
  NamedTensor take(const std::string& name, const Shape& shape, bool trained_by_default = true);
  /// Its tensors are NAME.weights and NAME.bias.
  Filter take_filter(const std::string& name, Width in, Width out, Index taps, bool has_bias,
                     Index groups = 1);
  /// Throws if any are left.
  void finish() const;

 private:
  Network& network_;
  std::string prefix_;
  std::vector<double> values_;
  Index next_ = 0;
};

/// Adds ops to the graph, and works out what silence leaves in each.
class Network {
 public:
  Network(NodeRequest& request, double rate, double size)
      : request_(request), named_(request), rate_(rate), size_(size) {}

  /// Any model, by its architecture. The names of its weights begin with `prefix`.
  Signal build(const Json& model, const Signal& input, const std::string& prefix = "");

  double rate() const { return rate_; }
  /// Which size of a slimmable model, from 0 to 1.
  double size() const { return size_; }
  NodeRequest& request() const { return request_; }
  ModelWeights& named_weights() { return named_; }

  Signal add(const OpPtr& op, const std::vector<Signal>& inputs);
  /// An op's result on constants, through which training can still reach them.
  Signal fold(const OpPtr& op, const std::vector<Signal>& constants);
  Signal constant(const Tensor& value);
  Signal constant(const NamedTensor& tensor);
  /// Traces that the op of `node` holds `tensor` as its next weights.
  void note_holder(NodeId node, const NamedTensor& tensor) const;
  /// A causal convolution.
  Signal conv(const Signal& x, const Filter& filter, Index dilation = 1);
  Signal apply(Binary function, const Signal& x, const Signal& y);
  Signal apply(Binary function, const Signal& x, double y) {
    return apply(function, x, constant(Tensor::filled({1}, y)));
  }
  /// The first or the second half of the channels.
  Signal half(const Signal& x, Index which);
  /// An activation as the file describes it.
  Signal activate(const Json& activation, const Signal& x);

 private:
  NodeRequest& request_;
  ModelWeights named_;
  double rate_;
  double size_;
};

/// A count in a model's configuration.
Index count_at(const Json& config, const std::string& key, std::optional<Index> fallback = {});
bool flag_at(const Json& config, const std::string& key, bool fallback);
Shape counts_at(const Json& config, const std::string& key);
bool is_set(const Json& config, const std::string& key);

Signal build_linear(Network& network, const Json& config, Weights& weights, const Signal& input);
Signal build_convnet(Network& network, const Json& config, Weights& weights, const Signal& input);
Signal build_lstm(Network& network, const Json& config, Weights& weights, const Signal& input);
Signal build_wavenet(Network& network, const Json& config, Weights& weights, const Signal& input);

}  // namespace pl::nam
