#include <algorithm>

#include "ops/filters/moving_median.h"
#include "ops/spec/recurrence.h"
#include "ops/spec/signal_attributes.h"
#include "ops/time/crop.h"
#include "ops/time/pad.h"

namespace pl {
namespace {

enum class Statistic { Mean, Rms, Min, Max };

/// A statistic of the last `size` frames, leaving out NaNs. The frames are the leaves of a binary tree, and
/// each new one updates its path to the root. So every frame costs O(log size), and unlike a running sum it
/// keeps no rounding error from frames that have left the window.
template <Statistic kStatistic>
struct MovingTree {
  struct Summary {
    double value;
    double count;
  };

  std::string_view op_name;
  Frames size;

  std::string_view name() const { return op_name; }
  Index state_bytes() const { return 2 * size * Index{sizeof(Summary)}; }

  double operator()(std::byte* state, Frames t, double x) const noexcept {
    auto* tree = reinterpret_cast<Summary*>(state);
    Summary summary = std::isnan(x) ? Summary{} : Summary{kStatistic == Statistic::Rms ? x * x : x, 1};
    for (Index node = size + t % size; node > 1; node /= 2) {
      tree[node] = summary;
      summary = merged(summary, tree[node ^ 1]);
    }
    if (summary.count == 0) return NAN;
    if (kStatistic == Statistic::Mean) return summary.value / summary.count;
    return kStatistic == Statistic::Rms ? std::sqrt(summary.value / summary.count) : summary.value;
  }

  static Summary merged(Summary a, Summary b) {
    const double count = a.count + b.count;
    if (kStatistic == Statistic::Mean || kStatistic == Statistic::Rms) return {a.value + b.value, count};
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    return {kStatistic == Statistic::Min ? std::min(a.value, b.value) : std::max(a.value, b.value), count};
  }
};

using MakeMoving = OpPtr (*)(std::string_view name, Frames size);

template <Statistic kStatistic>
OpPtr make_tree(std::string_view name, Frames size) {
  return make_recurrence(MovingTree<kStatistic>{name, size});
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
  add("moving_mean", "mean", make_tree<Statistic::Mean>);
  add("moving_rms", "root mean square", make_tree<Statistic::Rms>);
  add("moving_min", "least value", make_tree<Statistic::Min>);
  add("moving_max", "greatest value", make_tree<Statistic::Max>);
  add("moving_median", "median",
      [](std::string_view /*name*/, Frames size) { return make_recurrence(MovingMedian{size}); });
}

}  // namespace pl
