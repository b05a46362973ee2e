#include "config/lowering/attention/band.h"

#include <algorithm>
#include <numeric>

#include "config/lowering/positions/evaluation.h"
#include "config/lowering/positions/trend.h"
#include "config/lowering/value.h"
#include "engine/error.h"

namespace pl::lowering {
namespace {

/// What a model adds to its scores, taken apart.
struct MaskedBias {
  /// 1 for a key that is hidden, and 0 for one that is seen.
  Formula hidden;
  /// What is added to the score of a key that is seen.
  Formula bias;
};

bool takes_few_values(const Formula& x) {
  const std::optional<Trend> trend = trend_of(x);
  return trend && trend->is_bounded();
}

/// Only a fill hides a key. A term that falls with distance, as ALiBi's does, never does so, however low it
/// gets.
MaskedBias split_mask(const Formula& x) {
  Formula fills = x.offset();
  MaskedBias result{0, x.length() ? Formula(*x.length()) : 0};
  for (const Formula::Term& term : x.terms()) {
    const Formula part(term);
    if (term.atom->kind == Atom::Kind::Select && !takes_few_values(part)) {
      const Formula& test = term.atom->operands[0];
      const MaskedBias a = split_mask(term.atom->operands[1] * term.factor);
      const MaskedBias b = split_mask(term.atom->operands[2] * term.factor);
      result.hidden = apply(Binary::Max, result.hidden, select(test, a.hidden, b.hidden));
      result.bias = result.bias + (a.hidden == 1   ? b.bias
                                   : b.hidden == 1 ? a.bias
                                                   : select(test, a.bias, b.bias));
    } else {
      Formula& sum = takes_few_values(part) ? fills : result.bias;
      sum = sum + part;
    }
  }
  return {apply(Binary::Max, result.hidden, apply(Binary::LessOrEqual, fills, kHidingBias)),
          result.bias + fills};
}

/// All that formulas with few values ever do: one period of rows, out to one period beyond their reach.
struct Pattern {
  Frames period = 1;
  /// Beyond this distance each row only repeats.
  Frames reach = 0;
  Stretch distances;
  Tensor values;

  static std::optional<Pattern> of(const Formulas& formulas) {
    constexpr Frames kLongest = 1 << 24;
    Pattern pattern;
    Frames far_period = 1;
    for (const Formula& formula : formulas) {
      const std::optional<Trend> trend = trend_of(formula);
      if (!trend || !trend->is_bounded()) return std::nullopt;
      pattern.period = std::lcm(pattern.period, trend->period);
      pattern.reach = std::max(pattern.reach, static_cast<Frames>(trend->reach));
      far_period = std::lcm(far_period, std::lcm(trend->sides[0]->period, trend->sides[1]->period));
      if (std::max({pattern.period, pattern.reach, far_period}) > kLongest) return std::nullopt;
    }
    const Frames farthest = pattern.reach + far_period;
    pattern.distances = {-farthest, 2 * farthest + 1};
    pattern.values = tabulate_period(formulas, pattern.period, pattern.distances);
    return pattern;
  }
};

/// For each row of one period, the least and the greatest distance at which some head sees a key.
struct Extents {
  Shape least;
  Shape greatest;
};

Extents find_extents(const Pattern& hidden) {
  Extents extents{Shape(hidden.period), Shape(hidden.period)};
  const Index heads = hidden.values.shape()[1];
  for (Index n = 0; n < hidden.values.size(); ++n) {
    const Index row = n / hidden.distances.count / heads;
    const Frames distance = hidden.distances.first + n % hidden.distances.count;
    if (hidden.values.at(n) == 0) {
      extents.least[row] = std::min(extents.least[row], distance);
      extents.greatest[row] = std::max(extents.greatest[row], distance);
    } else if (distance == 0) {
      refuse_streaming(
          "its mask hides a frame from itself, so a query near an end of the clip may see no key");
    }
  }
  return extents;
}

/// Chunks are runs of queries that all wait for the same last key. Treating them as a sliding band would be
/// exact, but each layer would then add its own wait.
Band fit_band(const Extents& extents) {
  const Frames period = std::ssize(extents.greatest);
  const auto ends_alike = [&](Frames chunk) {
    for (Frames row = 0; row < period; ++row) {
      if (row % chunk + extents.greatest[row] != extents.greatest[0]) return false;
    }
    return true;
  };
  Band band{.after = *std::max_element(extents.greatest.begin(), extents.greatest.end())};
  for (Frames chunk = 2; chunk <= period; ++chunk) {
    if (period % chunk == 0 && ends_alike(chunk))
      band = {.after = extents.greatest[0] - (chunk - 1), .chunk = chunk};
  }
  for (Frames row = 0; row < period; ++row)
    band.before = std::max(band.before, -extents.least[row] - row % band.chunk);
  return band;
}

/// The shortest run of a tensor's leading axis that the rest repeats.
Tensor shortest_period(const Tensor& table) {
  const std::vector<double> numbers = table.to_vector();
  const Index rows = table.shape()[0];
  for (Index period = 1; period < rows; ++period) {
    const Index shift = period * (table.size() / rows);
    if (rows % period == 0 && std::equal(numbers.begin() + shift, numbers.end(), numbers.begin()))
      return table.sliced(0, 0, period);
  }
  return table;
}

/// A softmax ignores what is added to all the scores of a query, so each row is counted from its own frame's
/// bias. That is how a bias of slope x j, which grows for ever, becomes one of slope x (j - i).
std::optional<Tensor> tabulate_bias(const Formulas& hidden, Formulas biases, const Band& band,
                                    Frames period) {
  period = std::lcm(period, band.chunk);
  for (Formula& bias : biases) {
    if (bias.length()) bias = bias - Formula(*bias.length());
    const std::optional<Trend> trend = trend_of(bias);
    if (!trend || period > INT32_MAX)
      refuse_streaming("what it adds to its scores does not repeat along the diagonal");
    period = std::lcm(period, trend->period);
  }
  const Stretch distances{-band.farthest_back(), band.distances()};
  const Tensor mask = tabulate_period(hidden, period, distances);
  const Tensor added = tabulate_period(biases, period, distances);
  Tensor table(added.shape(), DType::Float64);
  bool is_needed = false;
  for (Index line = 0; line < period * std::ssize(biases); ++line) {
    const Frames t = line / std::ssize(biases);
    const Index own = line * distances.count + band.farthest_back();
    for (Frames d = band.first(t) - t; d < band.end(t) - t; ++d) {
      const double entry = mask.at(own + d) != 0 ? -kUnbounded : added.at(own + d) - added.at(own);
      table.set(own + d, entry);
      is_needed = is_needed || entry != 0;
    }
  }
  return is_needed ? std::optional(shortest_period(table)) : std::nullopt;
}

/// A fill hides keys only by being far below the rest. It cannot if the frames that are seen are nearly as
/// low.
void check_fill_stands_out(const Formulas& biases, Frames period) {
  Formulas bounded;
  std::copy_if(biases.begin(), biases.end(), std::back_inserter(bounded), takes_few_values);
  for (const double own : tabulate_period(bounded, period, {}).to_vector()) {
    if (!(own > kHidingBias / 10))
      refuse_streaming("its bias is nearly as low for the keys that it sees as for the rest");
  }
}

}  // namespace

BandAndBias read_band(const Formulas& biases, std::optional<Frames> most_frames) {
  const bool is_shared = std::count(biases.begin(), biases.end(), biases[0]) == std::ssize(biases);
  Formulas hidden;
  Formulas added;
  for (const Formula& bias : std::span(biases).first(is_shared ? 1 : biases.size())) {
    const MaskedBias parts = split_mask(bias);
    hidden.push_back(parts.hidden);
    added.push_back(parts.bias);
  }
  const std::optional<Pattern> pattern = Pattern::of(hidden);
  if (!pattern) {
    refuse_streaming(
        "its mask is not a band: it singles out a place in the clip, as a global token does, or follows the "
        "clip's length");
  }
  const Extents extents = find_extents(*pattern);
  if (*std::max_element(extents.greatest.begin(), extents.greatest.end()) > pattern->reach)
    refuse_streaming(
        "it relates every frame to every other, as no mask hides the far future from its attention");
  check_fill_stands_out(added, pattern->period);

  Band band = fit_band(extents);
  if (*std::min_element(extents.least.begin(), extents.least.end()) < -pattern->reach) {
    if (!most_frames) {
      throw Error(
          "it attends to all of the past, so its cache would grow for ever",
          R"(state the longest stream with --max-frames ("max_frames" in a pipeline), or export the model with a sliding window in its mask)");
    }
    band.before = INT64_MAX;
  }
  if (most_frames) band.before = std::min(band.before, std::max<Frames>(*most_frames - 1, 0));
  return {band, tabulate_bias(hidden, std::move(added), band, pattern->period)};
}

bool holds_where_visible(const Formula& test, const Formula& bias) {
  const std::optional<Pattern> pattern = Pattern::of({apply(Binary::Max, test, split_mask(bias).hidden)});
  if (!pattern) return false;
  const std::vector<double> outcomes = pattern->values.to_vector();
  return std::count(outcomes.begin(), outcomes.end(), 0.0) == 0;
}

}  // namespace pl::lowering
