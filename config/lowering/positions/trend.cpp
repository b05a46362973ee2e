#include "config/lowering/positions/trend.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/limits.h"

namespace pl::lowering {
namespace {

using Side = Trend::Side;

/// A longer period counts as none.
constexpr Frames kLongestPeriod = 1 << 20;

Frames common_period(Frames a, Frames b) {
  return std::max(a, b) > kLongestPeriod ? kLongestPeriod + 1 : std::lcm(a, b);
}

/// Slopes are simple fractions, so anything this close is rounding.
double snapped(double slope) { return std::abs(slope) < 1e-12 ? 0 : slope; }

/// When floor(x / divisor) repeats, if the whole number x rises by `slope` a frame and repeats with `period`.
Frames period_of_quotient(double slope, Frames period, double divisor) {
  const double rise = slope * static_cast<double>(period);
  if (period > kLongestPeriod || std::max(std::abs(rise), divisor) > 0x1p40) return kLongestPeriod + 1;
  const auto whole = static_cast<Frames>(divisor);
  return period * (whole / std::gcd(whole, static_cast<Frames>(std::llround(rise))));
}

Trend constant_trend(double value) {
  const Side side{.offset = Formula(value).range()};
  return {.sides = {side, side}};
}

/// Adds `factor` x `term` to `sum`.
void add_trend(Trend& sum, const Trend& term, double factor) {
  sum.period = common_period(sum.period, term.period);
  sum.drift = snapped(sum.drift + factor * term.drift);
  sum.reach = std::max(sum.reach, term.reach);
  for (const int s : {0, 1}) {
    std::optional<Side>& side = sum.sides[s];
    const std::optional<Side>& more = term.sides[s];
    side = side && more ? std::optional(Side{snapped(side->slope + factor * more->slope),
                                             side->offset + more->offset * factor,
                                             common_period(side->period, more->period)})
                        : std::nullopt;
  }
}

Trend divided(Trend x, const Atom& atom) {
  const bool is_quotient = atom.kind == Atom::Kind::Quotient;
  x.period = period_of_quotient(x.drift, x.period, atom.divisor);
  x.drift = is_quotient ? x.drift / atom.divisor : 0;
  for (std::optional<Side>& side : x.sides) {
    if (!side) continue;
    side->period = period_of_quotient(side->slope, side->period, atom.divisor);
    side->slope = is_quotient ? side->slope / atom.divisor : 0;
    side->offset =
        is_quotient ? (side->offset + Range{1 - atom.divisor, 0}) * (1 / atom.divisor) : atom.range;
  }
  return x;
}

/// The sign that `gap` keeps far out on side `s`, or 0 if it may keep none. Widens `reach` to where that
/// holds.
int far_sign(const Side& gap, int s, double& reach) {
  if (gap.slope == 0) return gap.offset.least > 0 ? 1 : gap.offset.greatest < 0 ? -1 : 0;
  const double farthest = std::max(std::abs(gap.offset.least), std::abs(gap.offset.greatest));
  reach = std::max(reach, std::ceil(farthest / std::abs(gap.slope)));
  return (gap.slope > 0) == (s == 1) ? 1 : -1;
}

/// Far out, the result of one of two operands that cannot be told apart.
std::optional<Side> either_side(const std::optional<Side>& a, const std::optional<Side>& b, Frames period) {
  if (!a || !b || a->slope != b->slope) return std::nullopt;
  return Side{a->slope, a->offset.hull(b->offset),
              common_period(period, common_period(a->period, b->period))};
}

/// For a comparison, a minimum or a maximum: each follows the sign of x - y.
std::optional<Trend> ordered(const Atom& atom, const Trend& x, const Trend& y) {
  Trend result = x;
  add_trend(result, y, -1);
  if (result.drift != 0) return std::nullopt;
  result.drift = atom.is_comparison() ? 0 : x.drift;
  for (const int s : {0, 1}) {
    std::optional<Side>& side = result.sides[s];
    if (!side) continue;
    const int sign = far_sign(*side, s, result.reach);
    if (atom.is_comparison()) {
      const double outcome = pl::apply(atom.binary, sign, 0);
      side = sign == 0 ? Side{0, {0, 1}, side->period} : Side{0, {outcome, outcome}};
    } else if (sign == 0) {
      const Range a = x.sides[s]->offset;
      const Range b = y.sides[s]->offset;
      side->slope = x.sides[s]->slope;
      side->offset = {pl::apply(atom.binary, a.least, b.least),
                      pl::apply(atom.binary, a.greatest, b.greatest)};
    } else {
      side = ((sign > 0) == (atom.binary == Binary::Max) ? x : y).sides[s];
    }
  }
  return result;
}

std::optional<Trend> chosen(const Trend& condition, const Trend& a, const Trend& b) {
  if (condition.drift != 0 || snapped(a.drift - b.drift) != 0) return std::nullopt;
  Trend result{common_period(condition.period, common_period(a.period, b.period)), a.drift,
               std::max({condition.reach, a.reach, b.reach})};
  for (const int s : {0, 1}) {
    const std::optional<Side>& test = condition.sides[s];
    if (!test) continue;
    result.sides[s] = test->offset.is_point() ? (test->offset.least != 0 ? a : b).sides[s]
                                              : either_side(a.sides[s], b.sides[s], test->period);
  }
  return result;
}

/// Any function of operands that repeat also repeats.
std::optional<Trend> of_any_function(const Atom& atom, const std::vector<Trend>& operands) {
  Trend result{.sides = {Side{.offset = atom.range}, Side{.offset = atom.range}}};
  for (const Trend& operand : operands) {
    if (operand.drift != 0) return std::nullopt;
    for (const int s : {0, 1}) {
      if (operand.sides[s] && operand.sides[s]->slope != 0) result.sides[s].reset();
    }
    add_trend(result, operand, 0);
  }
  return result;
}

std::optional<Trend> trend_of_atom(const Atom& atom) {
  spend_work(cost::kObject);
  std::vector<Trend> operands;
  for (const Formula& operand : atom.operands) {
    const std::optional<Trend> trend = trend_of(operand);
    if (!trend) return std::nullopt;
    operands.push_back(*trend);
  }
  switch (atom.kind) {
    case Atom::Kind::Frame: {
      const Side side{.slope = static_cast<double>(atom.which), .offset = {0, 0}};
      return Trend{.drift = 1, .sides = {side, side}};
    }
    case Atom::Kind::Quotient:
    case Atom::Kind::Remainder: return divided(operands[0], atom);
    case Atom::Kind::Select: return chosen(operands[0], operands[1], operands[2]);
    case Atom::Kind::Binary:
      if (atom.is_ordering()) return ordered(atom, operands[0], operands[1]);
      break;
    default: break;
  }
  return of_any_function(atom, operands);
}

}  // namespace

bool Trend::is_bounded() const {
  return drift == 0 &&
         std::all_of(sides.begin(), sides.end(), [](auto& side) { return side && side->slope == 0; });
}

std::optional<Trend> trend_of(const Formula& x) {
  if (x.reads_length()) return std::nullopt;
  Trend sum = constant_trend(x.offset());
  for (const auto& [factor, atom] : x.terms()) {
    const std::optional<Trend> term = trend_of_atom(*atom);
    if (!term) return std::nullopt;
    add_trend(sum, *term, factor);
  }
  for (std::optional<Side>& side : sum.sides) {
    if (side && (side->period > kLongestPeriod || !(sum.reach < 0x1p40))) side.reset();
  }
  return sum.period <= kLongestPeriod ? std::optional(sum) : std::nullopt;
}

}  // namespace pl::lowering
