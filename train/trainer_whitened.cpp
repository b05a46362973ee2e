// The part of Trainer that steps in whitened coordinates, and finds them for a model that is linear in its
// weights.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "train/trainer.h"

namespace pl {

std::vector<double> Trainer::flattened(const Gradients& tensors) const {
  std::vector<double> all;
  for (const NodeId id : network_.graph().trained()) {
    if (tensors[id].size() == 0) continue;
    const std::vector<double> own = tensors[id].to_vector();
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

void Trainer::move_weights(const std::vector<double>& step) {
  for (std::size_t i = 0; i < step.size(); ++i) exact_weights_[i] += step[i];
  apply_exact_weights();
}

void Trainer::apply_exact_weights() {
  Index next = 0;
  for (const NodeId id : network_.graph().trained()) {
    for (Index i = 0; i < total_[id].size(); ++i) network_.constant(id).set(i, exact_weights_[next++]);
  }
  network_.update(pool_);
}

void Trainer::start_whitened_steps() {
  Gradients weights(total_.size());
  for (const NodeId id : network_.graph().trained()) {
    if (total_[id].size() > 0) weights[id] = network_.constant(id);
  }
  exact_weights_ = flattened(weights);
  whitened_adam_ = Adam(std::ssize(exact_weights_));
}

std::vector<double> Trainer::probe(std::span<const Segment> segments,
                                   const std::function<double(Index)>& slope) {
  Gradients sum = network_.make_gradients(true);
  const FrameType& type = network_.graph().graph()[network_.graph().output()].type;
  for (const Segment& segment : segments) {
    const FrameRun output = tapes_.front().forward(takes_[segment.take].given, segment.frames, true);
    with_type(type.dtype, [&]<class T>(T) {
      T* dy = reinterpret_cast<T*>(output.gradient + output.offset(segment.frames.begin));
      for (Index i = 0; i < segment.frames.count() * type.size(); ++i)
        dy[i] = static_cast<T>(slope(i % type.size()) * std::sqrt(channel_weights_[i % type.size()]));
    });
    tapes_.front().backward(sum);
  }
  network_.carry_back(sum);
  return flattened(sum);
}

bool Trainer::is_linear_in_weights(std::span<const Segment> segments) {
  const auto slopes = [&] { return probe(segments.first(1), [](Index) { return 1.0; }); };
  const std::vector<double> before = slopes();
  const std::vector<Tensor> original = weights();
  start_whitened_steps();
  std::vector<double> nudge(before.size());
  for (std::size_t i = 0; i < nudge.size(); ++i) nudge[i] = std::sin(static_cast<double>(i + 1));
  move_weights(nudge);
  const bool is_linear = slopes() == before;
  restore(original);
  return is_linear;
}

Sensitivity Trainer::measure_sensitivity(std::span<const Segment> segments) {
  constexpr Index kProbes = 16;
  const Index channels = network_.graph().graph()[network_.graph().output()].type.size();
  const auto frames = static_cast<double>(std::ssize(segments) * segment_);
  Sensitivity sensitivity;
  for (Index c = 0; c < channels; ++c)
    sensitivity.means.push_back(
        probe(segments, [&](Index channel) { return channel == c ? 1 / frames : 0; }));
  // With random signs as the output's gradient, the square of a weight's gradient is on average the sum of
  // the squares of its slopes.
  sensitivity.variances.resize(sensitivity.means.front().size());
  const double samples = frames * static_cast<double>(channels);
  for (Index i = 0; i < kProbes; ++i) {
    std::vector<double> sums(channels);
    const std::vector<double> gradient = probe(segments, [&](Index channel) {
      const double sign = random_() % 2 == 0 ? 1 : -1;
      sums[channel] += sign;
      return sign;
    });
    for (std::size_t w = 0; w < gradient.size(); ++w) {
      double centred = gradient[w];
      for (Index c = 0; c < channels; ++c) centred -= sums[c] * sensitivity.means[c][w];
      sensitivity.variances[w] += centred * centred / (kProbes * samples * variance_);
    }
  }
  for (std::vector<double>& mean : sensitivity.means) {
    for (double& slope : mean) slope /= std::sqrt(variance_ * static_cast<double>(channels));
  }
  return sensitivity;
}

std::vector<Trainer::Segment> Trainer::survey() const {
  constexpr Index kSegments = 32;
  std::vector<Segment> segments;
  for (Index i = 0; i < kSegments; ++i) {
    const Frames begin = training_.begin + (training_.count() - segment_) * i / (kSegments - 1);
    segments.push_back({i % std::ssize(takes_), {begin, begin + segment_}});
  }
  return segments;
}

void Trainer::whiten() {
  constexpr Index kWidestOutput = 256;
  const bool is_linear = network_.graph().graph()[network_.graph().output()].type.size() <= kWidestOutput &&
                         is_linear_in_weights(survey());
  if (!is_linear && !has_physical_units()) return;
  // The start is chosen by the plain mean square, since a pre-emphasis hides the offset.
  const FitOptions asked = std::exchange(options_, {.batch = options_.batch});
  balance_channels();
  layers_ = find_layers();
  is_linear ? whiten_linear() : whiten_layers();
  remedy_for_units_ = find_remedy_for_units(is_linear);
  options_ = asked;
}

/// Beside pascals, a channel of degrees would count for nothing. Many channels are more likely a spectrum, in
/// one unit.
void Trainer::balance_channels() {
  constexpr Index kMostSensors = 16;
  constexpr double kUnlike = 10;
  if (std::ssize(channel_weights_) > kMostSensors) return;
  const std::vector<double> deviations = target_levels(std::ssize(channel_weights_)).deviations;
  const double largest = *std::max_element(deviations.begin(), deviations.end());
  const auto is_small = [&](double deviation) { return deviation > 0 && deviation < largest / kUnlike; };
  if (std::none_of(deviations.begin(), deviations.end(), is_small)) return;
  for (std::size_t c = 0; c < deviations.size(); ++c) {
    if (deviations[c] > 0) channel_weights_[c] = variance_ / (deviations[c] * deviations[c]);
  }
}

void Trainer::whiten_linear() {
  std::vector<Index> all(exact_weights_.size());
  std::iota(all.begin(), all.end(), 0);
  groups_.push_back({all, Whitening(measure_sensitivity(survey()))});
  const Whitening& whitening = groups_.front().whitening;
  if (judge().mean_square() < variance_) return;

  // Weights that do worse than the target's mean may be any distance away, so start from that mean instead.
  std::vector<double> to_zero = exact_weights_;
  for (double& weight : to_zero) weight = -weight;
  move_weights(to_zero);
  constexpr Index kNewtonSteps = 3;
  for (Index i = 0; i < kNewtonSteps; ++i) {
    find_gradient();
    move_weights(whitening.weight_step(whitening.step_to_means(whitened_gradient())));
  }
}

std::vector<double> Trainer::whitened_gradient() const {
  std::vector<double> gradient = flattened(total_);
  for (double& slope : gradient) slope *= power_ / variance_;
  for (const WhitenedGroup& group : groups_)
    group.put(group.whitening.whiten_gradient(group.take(gradient)), gradient);
  return gradient;
}

void Trainer::take_whitened_step(double learning_rate) {
  const std::vector<double> gradient = whitened_gradient();
  double squares = 0;
  for (const double slope : gradient) squares += slope * slope;
  Tensor step({std::ssize(gradient)}, DType::Float64);
  whitened_adam_.step(step, Tensor(step.shape(), gradient, DType::Float64), clip_factor(std::sqrt(squares)),
                      learning_rate);
  std::vector<double> moves = step.to_vector();
  for (const WhitenedGroup& group : groups_) group.put(group.whitening.weight_step(group.take(moves)), moves);
  move_weights(moves);
}

}  // namespace pl
