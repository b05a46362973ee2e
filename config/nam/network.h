#pragma once

#include "config/json/json_values.h"
#include "ops/kernels/functions.h"
#include "ops/op_spec.h"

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

struct Filter {
  /// [out, in / groups, taps] and [out].
  Tensor weights;
  Tensor bias;
  Index groups;
};

/// Hands out a model's flat list of weights in order.
class Weights {
 public:
  explicit Weights(const Json& model);

  Tensor take(const Shape& shape);
  Filter take_filter(Width in, Width out, Index taps, bool has_bias, Index groups = 1);
  /// Throws if any are left.
  void finish() const;

 private:
  std::vector<double> values_;
  Index next_ = 0;
};

/// Adds ops to the graph, and works out what silence leaves in each.
class Network {
 public:
  Network(NodeRequest& request, double rate, double size) : request_(request), rate_(rate), size_(size) {}

  /// Any model, by its architecture.
  Signal build(const Json& model, const Signal& input);

  double rate() const { return rate_; }
  /// Which size of a slimmable model, from 0 to 1.
  double size() const { return size_; }
  NodeRequest& request() const { return request_; }

  Signal add(const OpPtr& op, const std::vector<Signal>& inputs);
  Signal constant(const Tensor& value);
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
  double rate_;
  double size_;
};

/// A count in a model's configuration.
Index count_at(const Json& config, const std::string& key, std::optional<Index> fallback = {});
bool flag_at(const Json& config, const std::string& key, bool fallback);
Shape counts_at(const Json& config, const std::string& key);
bool is_set(const Json& config, const std::string& key);

Signal build_wavenet(Network& network, const Json& config, Weights& weights, const Signal& input);

}  // namespace pl::nam
