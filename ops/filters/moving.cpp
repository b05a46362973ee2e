#include "ops/filters/moving.h"

#include <algorithm>

#include "ops/filters/moving_median.h"
#include "ops/filters/moving_moments.h"
#include "ops/spec/recurrence.h"
#include "ops/spec/signal_attributes.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

enum class Statistic { Mean, Rms, Min, Max };

/// What the plain statistics keep of some frames.
template <Statistic kStatistic>
struct Summary {
  double value;
  double count;

  static Summary of(double x) { return {kStatistic == Statistic::Rms ? x * x : x, 1}; }

  static Summary merged(Summary a, Summary b) {
    const double count = a.count + b.count;
    if (kStatistic == Statistic::Mean || kStatistic == Statistic::Rms) return {a.value + b.value, count};
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    return {kStatistic == Statistic::Min ? std::min(a.value, b.value) : std::max(a.value, b.value), count};
  }

  double result() const {
    if (kStatistic == Statistic::Mean) return value / count;
    return kStatistic == Statistic::Rms ? std::sqrt(value / count) : value;
  }
};

/// A statistic of the last `size` frames, leaving out NaNs. The frames are the leaves of a binary tree, and
/// each new one updates its path to the root. So every frame costs O(log size), and unlike a running sum it
/// keeps no rounding error from frames that have left the window. A `Part` of all zeros stands for no frames.
template <class Part>
struct MovingTree {
  std::string_view op_name;
  Frames size;

  std::string_view name() const { return op_name; }
  Index state_bytes() const { return 2 * size * Index{sizeof(Part)}; }

  double operator()(std::byte* state, Frames t, double x) const noexcept {
    auto* tree = reinterpret_cast<Part*>(state);
    Part part = std::isnan(x) ? Part{} : Part::of(x);
    for (Index node = size + t % size; node > 1; node /= 2) {
      tree[node] = part;
      part = Part::merged(part, tree[node ^ 1]);
    }
    return part.count == 0 ? NAN : part.result();
  }
};

using MakeMoving = OpPtr (*)(std::string_view name, Frames size);

template <class Part>
OpPtr make_tree(std::string_view name, Frames size) {
  return make_recurrence(MovingTree<Part>{name, size});
}

NodeId build_moving(NodeRequest& request, std::string_view name, MakeMoving make) {
  const Frames size = std::max<Frames>(read_frames_or_seconds(request, "size"), 1);
  const Frames ahead = request.get<bool>("center") ? (size - 1) / 2 : 0;
  if (ahead == 0) return request.add(make(name, size), request.inputs);
  // A centred window is a trailing one, read later. What lies past the end is NaN, and so is left out.
  const NodeId padded = request.add(make_pad({.after = ahead, .value = NAN}), request.inputs);
  return request.add(make_crop(ahead, 0), {request.add(make(name, size), {padded})});
}

}  // namespace

OpPtr make_moving_max(Frames size) { return make_tree<Summary<Statistic::Max>>("moving_max", size); }

void add_moving_ops(std::vector<OpSpec>& table) {
  const std::vector<Attribute> attributes{
      {.name = "size",
       .kind = AttributeKind::Integer,
       .doc = "The window, in frames. At the signal's ends it holds fewer.",
       .minimum = 1},
      {.name = "seconds",
       .kind = AttributeKind::Number,
       .doc = "The window, in place of `size`.",
       .minimum = 0},
      {.name = "center",
       .kind = AttributeKind::Boolean,
       .doc = "Whether the window is centred on each frame, rather than ending there.",
       .fallback = "false"}};
  const auto add = [&](std::string_view name, const std::string& statistic, MakeMoving make) {
    table.push_back({.name = std::string(name),
                     .summary = "Each channel's " + statistic + " over a sliding window.",
                     .time_rule = "recurrent",
                     .attributes = attributes,
                     .build = [=](NodeRequest& request) { return build_moving(request, name, make); }});
  };
  add("moving_mean", "mean", make_tree<Summary<Statistic::Mean>>);
  add("moving_rms", "root mean square", make_tree<Summary<Statistic::Rms>>);
  add("moving_min", "least value", make_tree<Summary<Statistic::Min>>);
  add("moving_max", "greatest value", make_tree<Summary<Statistic::Max>>);
  add("moving_std", "standard deviation", make_tree<SecondMoment>);
  add("moving_kurtosis", "excess kurtosis", make_tree<FourthMoment>);
  add("moving_median", "median",
      [](std::string_view /*name*/, Frames size) { return make_recurrence(MovingMedian{size}); });
}

}  // namespace pl
