#include "config/model_weights.h"

#include <fmt/format.h>

#include "engine/error.h"

namespace pl {

Tensor ModelWeights::choose(const std::string& name, const Tensor& stored) {
  known_[name] = stored.shape();
  const auto found = given_.find(name);
  if (found == given_.end() || without_unit_axes(found->second.shape()) != without_unit_axes(stored.shape()))
    return stored;
  used_.insert(name);
  return found->second.reshaped(stored.shape());
}

void ModelWeights::check_all_used() const {
  for (const auto& [name, tensor] : given_) {
    if (used_.contains(name)) continue;
    if (known_.contains(name)) {
      throw Error("'weights'",
                  fmt::format("'{}' is {}, and the model's is {}", name, to_string(tensor.shape()),
                              to_string(known_.at(name))),
                  "use the model that these weights were trained in");
    }
    std::vector<std::string> names;
    for (const auto& entry : known_) names.push_back(entry.first);
    throw Error("'weights'", fmt::format("the model has no weights '{}'", name), suggest(name, names));
  }
}

void ModelWeights::note(const std::string& name, NodeId constant, std::vector<std::string> readers,
                        bool by_default) const {
  if (trace() == nullptr) return;
  const std::string node = request_.name.empty() ? std::string(kBareModelName) : request_.name;
  trace()->tensors.push_back({node, name, /*in_model=*/true, constant, std::move(readers), by_default});
}

}  // namespace pl
