#pragma once

#include <set>

#include "engine/weight_trace.h"
#include "ops/spec/op_spec.h"

namespace pl {

/// What a pipeline calls a model that was loaded by itself.
constexpr std::string_view kBareModelName = "model";

/// The named tensors of a model: replaces those that its node gives under `weights`, and traces them.
class ModelWeights {
 public:
  explicit ModelWeights(const NodeRequest& request)
      : request_(request), given_(request.get_or<std::map<std::string, Tensor>>("weights", {})) {}

  /// The tensor to use for one that the model has.
  Tensor choose(const std::string& name, const Tensor& stored);
  /// Once all have been chosen, throws an Error if one that was given is not the model's, or has another
  /// shape.
  void check_all_used() const;

  /// Null unless the model is being loaded for training.
  WeightTrace* trace() const { return request_.trace; }
  /// With a trace, notes that a constant is one of the model's tensors.
  void note(const std::string& name, NodeId constant, std::vector<std::string> readers,
            bool by_default = true) const;

 private:
  const NodeRequest& request_;
  std::map<std::string, Tensor> given_;
  std::map<std::string, Shape> known_;
  std::set<std::string> used_;
};

}  // namespace pl
