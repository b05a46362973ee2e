#include "train/selection.h"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "engine/error.h"

namespace pl {
namespace {

/// Within a model, names count with the model's node before them and without.
std::vector<std::string> names_of(const NamedWeights& tensor) {
  std::vector<std::string> names{tensor.node, tensor.key()};
  if (tensor.in_model) names.push_back(tensor.name);
  for (const std::string& reader : tensor.readers)
    names.insert(names.end(), {reader, tensor.node + "/" + reader});
  return names;
}

bool matches(const std::string& pattern, const NamedWeights& tensor) {
  std::string glob;
  for (const char letter : pattern) glob += letter == '*' ? std::string("*") : std::string{'\\', letter};
  const std::vector<std::string> names = names_of(tensor);
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return fnmatch(glob.c_str(), name.c_str(), 0) == 0 ||
           fnmatch((glob + "[./]*").c_str(), name.c_str(), 0) == 0;
  });
}

void check_patterns(const std::vector<std::string>& patterns, const std::vector<NamedWeights>& tensors) {
  for (const std::string& pattern : patterns) {
    if (std::any_of(tensors.begin(), tensors.end(), [&](auto& tensor) { return matches(pattern, tensor); }))
      continue;
    std::set<std::string> known;
    for (const NamedWeights& tensor : tensors) {
      known.insert({tensor.node, tensor.in_model ? tensor.name : tensor.key()});
      known.insert(tensor.readers.begin(), tensor.readers.end());
    }
    throw Error(fmt::format("'{}' names no tensor, and no node that has weights", pattern),
                suggest(pattern, std::vector(known.begin(), known.end())));
  }
}

}  // namespace

std::vector<NamedWeights> select_weights(const std::vector<NamedWeights>& tensors,
                                         const FitOptions& options) {
  if (tensors.empty())
    throw Error("it has no weights to train",
                "add a node that has some, such as a 'conv', or a 'fir' with 'taps'");
  at_place("--train", [&] { check_patterns(options.train, tensors); });
  at_place("--freeze", [&] { check_patterns(options.freeze, tensors); });
  std::vector<NamedWeights> chosen = tensors;
  std::erase_if(chosen, [&](const NamedWeights& tensor) {
    const auto is_among = [&](const std::vector<std::string>& patterns) {
      return std::any_of(patterns.begin(), patterns.end(),
                         [&](auto& pattern) { return matches(pattern, tensor); });
    };
    return !(options.train.empty() ? tensor.by_default : is_among(options.train)) || is_among(options.freeze);
  });
  if (chosen.empty())
    throw Error("no weights are left to train", "name some with --train, or --freeze fewer");
  return chosen;
}

}  // namespace pl
