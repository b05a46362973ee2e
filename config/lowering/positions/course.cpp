#include "config/lowering/positions/course.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "config/lowering/positions/evaluation.h"
#include "config/lowering/positions/trend.h"

namespace pl::lowering {
namespace {

/// A longer start or period counts as none.
constexpr Frames kLongestCourse = 1 << 20;

/// Given the difference of an ordering's operands, the sign that it keeps: 1, -1, or 0 to leave it undecided.
/// Nothing gives up on the formula.
using SignOf = std::function<std::optional<int>(const Atom& ordering, const Formula& difference)>;

/// `x` with the comparisons, minima and maxima that `sign_of` decides replaced by their outcomes, innermost
/// first.
std::optional<Formula> with_orderings_decided(const Formula& x, const SignOf& sign_of) {
  Formula result = x.length() ? Formula(*x.length()) + x.offset() : x.offset();
  for (const auto& [factor, atom] : x.terms()) {
    std::vector<Formula> in;
    for (const Formula& operand : atom->operands) {
      std::optional<Formula> decided = with_orderings_decided(operand, sign_of);
      if (!decided) return std::nullopt;
      in.push_back(std::move(*decided));
    }
    const std::optional<int> sign = atom->is_ordering() ? sign_of(*atom, in[0] - in[1]) : 0;
    if (!sign) return std::nullopt;
    const Formula term = *sign == 0              ? rebuilt(*atom, in)
                         : atom->is_comparison() ? Formula(pl::apply(atom->binary, *sign, 0))
                                                 : in[(*sign > 0) == (atom->binary == Binary::Max) ? 0 : 1];
    result = result + term * factor;
  }
  return result;
}

/// The least value of x(i) - drift x i, for a formula that takes this course.
double least_offset(const Formula& x, const Course& course) {
  const Tensor values = tabulate({x}, {0, course.frames()});
  double least = kUnbounded;
  for (Frames i = 0; i < course.frames(); ++i) {
    const double offset = values.at(i) - course.drift * static_cast<double>(i);
    least = std::isnan(offset) ? -kUnbounded : std::min(least, offset);
  }
  return least;
}

std::optional<Course> course_of_one(const Formula& x) {
  if (x.reads_length() || x.reads_frame(1)) return std::nullopt;
  Frames start = 0;
  // A difference that drifts keeps one sign from some frame on.
  const SignOf final_sign = [&](const Atom& /*ordering*/, const Formula& difference) -> std::optional<int> {
    const std::optional<Trend> trend = trend_of(difference);
    if (!trend) return std::nullopt;
    if (trend->drift == 0) return 0;
    const int sign = trend->drift > 0 ? 1 : -1;
    const Course rising{.period = trend->period, .drift = trend->drift * sign};
    const double crossing = -least_offset(difference * sign, rising) / rising.drift;
    if (!(crossing < kLongestCourse)) return std::nullopt;
    start = std::max<Frames>(start, std::llround(std::max(crossing, -1.0)) + 1);
    return sign;
  };
  const std::optional<Formula> steady = with_orderings_decided(x, final_sign);
  const std::optional<Trend> trend = steady ? trend_of(*steady) : std::nullopt;
  return trend ? std::optional(Course{start, trend->period, trend->drift}) : std::nullopt;
}

/// Decides the orderings that read the clip's length, and notes how long each takes to be certain.
class EndFinder {
 public:
  explicit EndFinder(const Length& count)
      : rate_(count.slope()),
        shortest_clip_(std::max(std::floor((1 - count.range().second) / rate_), 1.0)),
        length_period_(count.period()) {}

  std::optional<int> sign_before_end(const Atom& ordering, const Formula& difference) {
    if (!difference.length()) return 0;
    const Length& length = *difference.length();
    const Formula rest = difference - Formula(length);
    const std::optional<Course> course = course_of_one(rest);
    if (!course || length.slope() == 0) return std::nullopt;

    // Turned so that it grows with T, the difference is at least `room` + `drift` x i.
    const int sign = length.slope() > 0 ? 1 : -1;
    const double drift = course->drift * sign;
    const double least = least_offset(rest * sign, {course->start, course->period, drift});
    if (!std::isfinite(least)) return std::nullopt;
    const Length room = length * sign + least;
    const bool tie_agrees =
        !ordering.is_comparison() || pl::apply(ordering.binary, 0, 0) == pl::apply(ordering.binary, sign, 0);
    if (drift >= 0) {
      // No frame is nearer to changing it than the first, so it must hold for the shortest clip: T - 1 >= 0.
      const double narrowest = room.of(Length::variable() + shortest_clip_).range().first;
      return narrowest > 0 || (narrowest == 0 && tie_agrees) ? std::optional(sign) : std::nullopt;
    }
    const Length settled = tie_agrees ? (room / -drift).floor() + 1 : (room / -drift).ceil();
    const Length wait = Length::variable() - settled / rate_;
    if (wait.slope() > kSlack || wait.range().second > kLongestCourse) return std::nullopt;

    wait_ = std::max(wait_, wait.range().second);
    length_period_ = std::lcm(length_period_, length.period());
    frame_period_ = std::lcm(frame_period_, course->period);
    return std::max(length_period_, frame_period_) > kLongestCourse ? std::nullopt : std::optional(sign);
  }

  Frames wait() const { return std::llround(std::ceil(wait_ - kSlack)); }
  /// The clip grows by whole periods of the lengths, until the frames have grown by whole periods too.
  Frames period() const {
    const Frames growth = std::llround(rate_ * static_cast<double>(length_period_));
    return length_period_ * (frame_period_ / std::gcd(frame_period_, growth));
  }

 private:
  static constexpr double kSlack = 1e-9;

  double rate_;
  /// No shorter clip gives the formulas a frame.
  double shortest_clip_;
  double wait_ = 0;
  Frames length_period_;
  Frames frame_period_ = 1;
};

}  // namespace

std::optional<Course> course_of(const Formulas& formulas) {
  std::optional<Course> all;
  for (const Formula& formula : formulas) {
    const std::optional<Course> own = course_of_one(formula);
    if (!own || (all && std::abs(own->drift - all->drift) > 1e-12)) return std::nullopt;
    all =
        all ? Course{std::max(all->start, own->start), std::lcm(all->period, own->period), all->drift} : own;
    if (all->period > kLongestCourse) return std::nullopt;
  }
  return all;
}

std::optional<Interior> interior_of(const Formulas& formulas, const Length& count) {
  if (count.slope() <= 0) return std::nullopt;
  EndFinder finder(count);
  const SignOf sign_of = std::bind_front(&EndFinder::sign_before_end, &finder);
  Formulas inside;
  for (const Formula& formula : formulas) {
    std::optional<Formula> decided = with_orderings_decided(formula, sign_of);
    if (!decided || decided->reads_length()) return std::nullopt;
    inside.push_back(std::move(*decided));
  }
  return Interior{std::move(inside), finder.wait(), finder.period()};
}

}  // namespace pl::lowering
