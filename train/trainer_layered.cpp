// The part of Trainer for a network of several layers, with signals in physical units.
//
// One would standardise such signals, train, and fold the scaling into the first and the last layer.
// Whitening each row of each layer by the levels of its input and its output comes to the same, but the
// weights are in the user's units throughout. With pascals in (mean 101,325, deviation 10) a fresh weight of
// 0.3 becomes 0.03, and the bias falls by 3,040 to cancel the offset. A row without a bias cancels it among
// its weights.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "train/trainer.h"

namespace pl {
namespace {

/// How each weight of a row, and then its bias, moves the row's output, in multiples of `unit`.
Sensitivity sensitivity_of(const AffineLayer& layer, const AffineLayer::Row& row, const SignalLevels& input,
                           double unit) {
  Sensitivity sensitivity{.means = {{}}};
  for (const AffineLayer::Weight& weight : row.weights) {
    // A hidden channel that is quiet now may wake up.
    const double deviation = input.deviations[weight.channel];
    const double size = layer.is_first && deviation > 0 ? deviation : std::max(deviation, 1.0);
    sensitivity.means[0].push_back(input.means[weight.channel] / unit);
    sensitivity.variances.push_back(std::pow(size / unit, 2));
  }
  if (row.bias) {
    sensitivity.means[0].push_back(layer.bias_sign / unit);
    sensitivity.variances.push_back(0);
  }
  return sensitivity;
}

std::vector<Index> places_of(const AffineLayer::Row& row) {
  std::vector<Index> places;
  for (const AffineLayer::Weight& weight : row.weights) places.push_back(weight.place);
  if (row.bias) places.push_back(*row.bias);
  return places;
}

/// How far a layer's output is from a deviation of one unit and, unless it is the last, from a mean of zero.
double misfit(const AffineLayer& layer, const SignalLevels& output, std::span<const double> units) {
  constexpr double kSilence = 1e-30;
  double sum = 0;
  for (std::size_t r = 0; r < units.size(); ++r) {
    sum += std::abs(std::log(output.deviations[r] / units[r] + kSilence));
    if (!layer.is_last()) sum += std::log(std::hypot(1.0, output.means[r] / units[r]));
  }
  return sum;
}

}  // namespace

std::vector<AffineLayer> Trainer::find_layers() {
  start_whitened_steps();
  const std::vector<double> original = exact_weights_;
  std::iota(exact_weights_.begin(), exact_weights_.end(), 1.0);
  apply_exact_weights();
  std::vector<Tensor> numbered;
  for (NodeId id = 0; id < network_.graph().graph().size(); ++id)
    numbered.push_back(network_.constant(id).copy());
  exact_weights_ = original;
  apply_exact_weights();
  return find_affine_layers(network_, original, numbered);
}

SignalLevels Trainer::levels_at(NodeId node, Index channels) {
  const FrameType& type = network_.graph().graph()[node].type;
  std::vector<double> samples;
  const auto collect = [&](NodeId id, const FrameRun& run, FrameRange range) {
    if (id != node) return;
    with_type(type.dtype, [&]<class T>(T) {
      const T* first = reinterpret_cast<const T*>(run.values);
      samples.insert(samples.end(), first, first + range.count() * type.size());
    });
  };
  for (const Segment& segment : survey())
    tapes_.front().forward(takes_[segment.take].given, segment.frames, false, collect);
  return measure_levels(samples, channels);
}

SignalLevels Trainer::target_levels(Index channels) const {
  std::vector<double> samples;
  for (const auto& [take, frames] : survey()) {
    const std::vector<double> part =
        takes_[take].target.sliced(0, frames.begin + latency_, frames.end + latency_).to_vector();
    samples.insert(samples.end(), part.begin(), part.end());
  }
  return measure_levels(samples, channels);
}

std::vector<double> Trainer::output_units(const AffineLayer& layer) {
  const Index rows = std::ssize(layer.rows);
  std::vector<double> units =
      (layer.is_last() ? target_levels(rows) : levels_at(layer.output, rows)).deviations;
  for (Index r = 0; r < rows; ++r) {
    if (layer.is_last()) {
      units[r] = (units[r] > 0 ? units[r] : std::sqrt(variance_)) / std::abs(layer.gains[r]);
    } else if (layer.has_weights() || !layer.is_first || units[r] == 0) {
      units[r] = std::max(units[r], 1.0);
    }
  }
  return units;
}

std::vector<WhitenedGroup> Trainer::whiten_rows(const AffineLayer& layer, std::span<const double> units) {
  const SignalLevels input = levels_at(layer.input, layer.in_channels);
  std::vector<WhitenedGroup> groups;
  for (std::size_t r = 0; r < units.size(); ++r)
    groups.push_back(
        {places_of(layer.rows[r]), Whitening(sensitivity_of(layer, layer.rows[r], input, units[r]))});
  return groups;
}

void Trainer::convert_to_raw_units(const AffineLayer& layer) {
  const Index rows = std::ssize(layer.rows);
  const std::vector<double> units = layer.is_last() ? output_units(layer) : std::vector<double>(rows, 1);
  const double before = misfit(layer, levels_at(layer.output, rows), units);
  const std::vector<double> given = exact_weights_;
  for (const WhitenedGroup& row : whiten_rows(layer, units))
    row.put(row.whitening.weight_step(row.take(given)), exact_weights_);
  apply_exact_weights();
  if (before < misfit(layer, levels_at(layer.output, rows), units)) {
    exact_weights_ = given;
    apply_exact_weights();
  }
}

void Trainer::match_means() {
  const AffineLayer* last = nullptr;
  for (const AffineLayer& layer : layers_) {
    if (layer.is_last() && (last == nullptr || layer.has_bias())) last = &layer;
  }
  if (last == nullptr) return;
  const Index rows = std::ssize(last->rows);
  const SignalLevels input = levels_at(last->input, last->in_channels);
  const SignalLevels output = levels_at(network_.graph().output(), rows), target = target_levels(rows);
  const std::vector<double> units = output_units(*last);
  for (Index r = 0; r < rows; ++r) {
    const Sensitivity sensitivity = sensitivity_of(*last, last->rows[r], input, units[r]);
    const Whitening whitening(sensitivity);
    std::vector<double> gradient = sensitivity.means[0];
    for (double& slope : gradient)
      slope *= 2 * (output.means[r] - target.means[r]) / (last->gains[r] * units[r]);
    const std::vector<double> step =
        whitening.weight_step(whitening.step_to_means(whitening.whiten_gradient(gradient)));
    const std::vector<Index> places = places_of(last->rows[r]);
    for (std::size_t i = 0; i < places.size(); ++i) exact_weights_[places[i]] += step[i];
  }
  apply_exact_weights();
}

void Trainer::restore_offset() {
  const auto sets_offset = [](const AffineLayer& layer) { return layer.is_last() && layer.has_bias(); };
  if (options_.pre_emphasis != 0 && std::any_of(layers_.begin(), layers_.end(), sets_offset)) match_means();
}

WhitenedGroup Trainer::group_the_rest() const {
  std::vector<bool> is_taken(exact_weights_.size());
  for (const WhitenedGroup& group : groups_) {
    for (const Index place : group.places) is_taken[place] = true;
  }
  std::vector<Index> places;
  Sensitivity sensitivity;
  Index first = 0;
  for (const NodeId id : network_.graph().trained()) {
    const auto own = std::span(exact_weights_).subspan(first, total_[id].size());
    const double squares = std::inner_product(own.begin(), own.end(), own.begin(), 0.0);
    for (const Index end = first + std::ssize(own); first < end; ++first) {
      if (is_taken[first]) continue;
      places.push_back(first);
      // As in plain Adam, a tensor whose root mean square is above 1 moves that many times as far.
      sensitivity.variances.push_back(1 / std::max(squares / static_cast<double>(own.size()), 1.0));
    }
  }
  return {places, Whitening(sensitivity)};
}

void Trainer::whiten_layers() {
  // Weights that explain much of the target, but for its offset, are in the user's units already.
  const std::vector<double> given = exact_weights_;
  match_means();
  if (!(judge().mean_square() < variance_ / 2)) {
    exact_weights_ = given;
    apply_exact_weights();
    for (const AffineLayer& layer : layers_) {
      if (layer.has_weights()) convert_to_raw_units(layer);
    }
    match_means();
  }
  for (const AffineLayer& layer : layers_) {
    const std::vector<WhitenedGroup> rows = whiten_rows(layer, output_units(layer));
    groups_.insert(groups_.end(), rows.begin(), rows.end());
  }
  groups_.push_back(group_the_rest());
}

std::optional<std::string> Trainer::find_remedy_for_units(bool is_linear) {
  constexpr double kLargeOffset = 1;
  const Graph& graph = network_.graph().graph();
  const SignalLevels target = target_levels(graph[network_.graph().output()].type.size());
  bool can_scale = is_linear, can_shift = false;
  for (const AffineLayer& layer : layers_) {
    can_scale = can_scale || (layer.is_last() && layer.has_weights());
    can_shift = can_shift || (layer.is_last() && layer.has_bias());
  }
  if (!can_scale && !target.is_like_audio(kQuietestForNetworks))
    return "end the pipeline with a trained 'mul' and 'add', which can give the target's scale and offset";
  if (!can_shift && target.offset() > kLargeOffset)
    return R"(the target has an offset, so give the last layer a "bias" and train it)";
  for (const AffineLayer& layer : layers_) {
    if (!layer.is_first || layer.has_bias() || (is_linear && can_shift)) continue;
    if (levels_at(layer.input, layer.in_channels).offset() > kLargeOffset)
      return fmt::format(R"(the input of {} has an offset, so give it a "bias" and train it)",
                         graph[layer.output].place());
  }
  return std::nullopt;
}

}  // namespace pl
