#include "config/onnx/remedies/window_search.h"

#include <cmath>

// A traced model may declare any length and still hold its example's, as in Reshape(x, [1, 8, 50]). Windows
// of 64 and 256 then fail at that node, where x has, say, 32 and 128 frames. It would have 50 for a window of
// 100, so that is tried next. With strides that do not divide the windows, this takes a few rounds to settle.

namespace pl::onnx {
namespace {

/// A short window fails at these ops only for being short.
bool needs_enough_frames(const std::string& type) {
  return type.find("Conv") != std::string::npos || type.ends_with("Pool") || type == "STFT" ||
         type == "Pad" || type == "Slice";
}

class WindowSearcher {
 public:
  WindowSearcher(OnnxFile& file, const Change& base) : file_(file), base_(base) {}

  WindowSearch run(std::optional<Frames> fixed_length) && {
    if (fixed_length) {
      attempt(*fixed_length);
    } else {
      climb(kTrialWindows[0]);
    }
    return std::move(result_);
  }

 private:
  struct Failure {
    Frames window;
    Obstacle obstacle;
  };

  /// Tries ever longer windows.
  void climb(Frames shortest) {
    std::optional<Failure> before;
    for (Frames window = shortest; window <= std::end(kTrialWindows)[-1] && !is_over(); window *= 4) {
      const Failure now = attempt(window);
      const auto& node = now.obstacle.node;
      if (before && !node.name.empty() && node.name == before->obstacle.node.name) {
        solve(*before, now);
        trim(now);
        if (!needs_enough_frames(node.type)) return;
      }
      before = now;
    }
  }

  /// Tries each window that would give an input of the refused node one of the sizes that its constants name.
  void solve(const Failure& shorter, const Failure& longer) {
    const Lengths& sizes = longer.obstacle.node.sizes;
    if (sizes.size() != shorter.obstacle.node.sizes.size()) return;
    std::set<Index> numbers = longer.obstacle.node.numbers;
    // A number that differs between the two was computed from the length, and one that a size has anyway is
    // no length.
    std::erase_if(
        numbers, [&](Index number) { return number < 2 || !shorter.obstacle.node.numbers.contains(number); });
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (size_of(shorter, i) == size_of(longer, i)) numbers.erase(std::llround(size_of(longer, i)));
    }
    // The product of all the axes comes last, and the greatest number is the likeliest to be that.
    for (std::size_t i = sizes.size(); i-- > 0;) {
      if (size_of(shorter, i) == size_of(longer, i)) continue;
      if (!numbers.empty()) approach(shorter, longer, i, static_cast<double>(*numbers.rbegin()));
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (size_of(shorter, i) == size_of(longer, i)) continue;
      for (const Index number : numbers) approach(shorter, longer, i, static_cast<double>(number));
    }
  }

  /// A U-Net takes only lengths that its strides leave nothing over from. Where a skip of 66 frames meets 64
  /// that came up from below, at a quarter of the input's rate, the window is 8 too long.
  void trim(Failure latest) {
    while (!is_over() && latest.obstacle.node.operands == 2) {
      const std::size_t half = latest.obstacle.node.sizes.size() / 2;
      std::optional<std::pair<double, double>> nearest;
      for (std::size_t i = 0; i + 1 < half; ++i) {
        const std::pair<double, double> sizes = std::minmax({size_of(latest, i), size_of(latest, half + i)});
        const auto share = [](const auto& pair) { return pair.first / pair.second; };
        if (sizes.first != sizes.second && (!nearest || share(sizes) > share(*nearest))) nearest = sizes;
      }
      if (!nearest) return;
      const double stride = std::round(static_cast<double>(latest.window) / nearest->second);
      const Frames window = latest.window - std::llround((nearest->second - nearest->first) * stride);
      if (window < 1 || tried_.contains(window)) return;
      latest = attempt(window);
    }
  }

  /// The secant method, for the window at which size `i` is `wanted`.
  void approach(const Failure& shorter, Failure latest, std::size_t i, double wanted) {
    constexpr int kRounds = 4;
    for (int round = 0; round < kRounds && !is_over() && size_of(latest, i) != size_of(shorter, i); ++round) {
      const double slope =
          static_cast<double>(latest.window - shorter.window) / (size_of(latest, i) - size_of(shorter, i));
      const double guess = static_cast<double>(latest.window) + (wanted - size_of(latest, i)) * slope;
      if (!(guess >= 1 && guess <= INT32_MAX / 2) || tried_.contains(std::llround(guess))) return;
      latest = attempt(std::llround(guess));
      if (result_.change) {
        result_.is_baked_in = !Attempt(file_, with_window(2 * latest.window).variant()).works();
      } else if (latest.obstacle.node.name != shorter.obstacle.node.name) {
        // It may take any multiple of this, and need more than one.
        if (needs_enough_frames(latest.obstacle.node.type)) climb(4 * latest.window);
        return;
      }
      if (latest.obstacle.node.sizes.size() != shorter.obstacle.node.sizes.size()) return;
    }
  }

  static double size_of(const Failure& failure, std::size_t i) {
    return failure.obstacle.node.sizes[i].at(0);
  }

  Change with_window(Frames window) const {
    Change change = base_;
    change.set("window", window);
    if (!base_.has("window") && !base_.has("hop") && !base_.has("context")) change.set("hop", window);
    return change;
  }

  Failure attempt(Frames window) {
    tried_.insert(window);
    Change change = with_window(window);
    Attempt outcome(file_, change.variant());
    if (outcome.says("--quantize") && change.variant().quantize != Quantize::Int8)
      outcome = Attempt(file_, change.quantize().variant());
    if (outcome.works()) result_ = {change, window, outcome.rate()};
    result_.error = outcome.error;
    return {window, outcome};
  }

  bool is_over() const {
    constexpr std::size_t kMostAttempts = 24;
    return result_.change || tried_.size() >= kMostAttempts ||
           (result_.error && result_.error->is_over_limit());
  }

  OnnxFile& file_;
  const Change& base_;
  std::set<Frames> tried_;
  WindowSearch result_;
};

}  // namespace

WindowSearch search_windows(OnnxFile& file, const Change& base, std::optional<Frames> fixed_length) {
  return WindowSearcher(file, base).run(fixed_length);
}

}  // namespace pl::onnx
