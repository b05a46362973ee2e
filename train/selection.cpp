#include "train/selection.h"

#include <fmt/format.h>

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

/// Whether all of `name` fits `pattern`, in which * stands for any run of characters.
bool fits_pattern(std::string_view pattern, std::string_view name) {
  const std::size_t first = pattern.find('*');
  if (first == pattern.npos) return name == pattern;
  if (!name.starts_with(pattern.substr(0, first))) return false;
  name.remove_prefix(first);
  pattern.remove_prefix(first + 1);
  // Taking each piece between two stars as early as possible leaves the most for the rest.
  for (std::size_t star = pattern.find('*'); star != pattern.npos; star = pattern.find('*')) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == name.npos) return false;
    name.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return name.ends_with(pattern);
}

bool matches(const std::string& pattern, const NamedWeights& tensor) {
  const std::vector<std::string> names = names_of(tensor);
  return std::any_of(names.begin(), names.end(), [&](const std::string& name) {
    return fits_pattern(pattern, name) || fits_pattern(pattern + ".*", name) ||
           fits_pattern(pattern + "/*", name);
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
