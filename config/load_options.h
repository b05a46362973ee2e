#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/error.h"
#include "engine/limits.h"
#include "engine/op.h"
#include "engine/quantize.h"

namespace pl {

/// Attributes of the `model` op by name, each as JSON text. See model_settings.h.
using ModelSettings = std::map<std::string, std::string>;

/// A file that is about to be fed to a bare model.
struct FedFile {
  /// The input that it is for, or empty for the next that has none.
  std::string input;
  /// The shape of its frames, if that can be told beforehand.
  std::optional<Shape> frame;
};

/// What a caller may choose about a pipeline, beyond what its file says.
struct LoadOptions {
  /// Overrides the file's pulse.
  std::optional<Frames> pulse;
  /// Overrides the file's `quantize`, unless it is None.
  Quantize quantize = Quantize::None;
  /// The outputs to keep, in this order; "" is the first. None means all.
  std::vector<std::string> outputs;
  /// Rates for inputs whose file states none, by name; "" stands for all that are not named.
  std::map<std::string, double> rates;
  /// Whether those rates also hold for inputs that state another, which are then resampled to it.
  bool resample = false;
  /// Whether inputs below 4 kHz, which may carry an offset such as gravity, are resampled with `edges: hold`.
  bool holds_sensor_edges = true;
  /// The inputs, named as in `rates`, that are resampled so at any rate, as tables are.
  std::set<std::string> held_edges;
  /// For a bare model. Paths in them are from the working directory.
  ModelSettings model;
  /// These settle what a bare model leaves open: which inputs are signals, and whether a leading axis is
  /// time.
  std::vector<FedFile> fed_files;
  /// Bytes that stand for the files with these paths. They need last only until the load is done.
  std::map<std::filesystem::path, std::string_view> files;
  /// Arrays that a pipeline may name in place of a tensor file.
  std::map<std::string, Tensor> tensors;
  /// If set, the only folder under which files may be read from disk. An empty path allows none.
  std::optional<std::filesystem::path> root;
  Limits limits;
  /// If no pulse is stated, plans for Pipeline::long_pulse.
  bool prefers_long_pulse = false;

  std::optional<double> rate_of(const std::string& input) const {
    const auto found = rates.find(rates.contains(input) ? input : "");
    return found == rates.end() ? std::nullopt : std::optional(found->second);
  }
};

/// Those of `all`, things with a `name`, that `wanted` asks for as LoadOptions::outputs does.
template <class Named>
std::vector<Named> select_outputs(const std::vector<Named>& all, const std::vector<std::string>& wanted) {
  if (wanted.empty()) return all;
  std::vector<std::string> names;
  for (const Named& output : all) names.push_back(output.name);
  std::vector<Named> selected;
  for (const std::string& name : wanted) {
    const auto found = name.empty() ? names.begin() : std::find(names.begin(), names.end(), name);
    if (found == names.end()) throw Error("there is no output '" + name + "'", suggest(name, names));
    selected.push_back(all[found - names.begin()]);
  }
  return selected;
}

}  // namespace pl
