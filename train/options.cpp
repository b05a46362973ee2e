#include "train/options.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/error.h"

namespace pl {
namespace {

template <class Number>
void require(bool holds, std::string_view flag, Number value, std::string_view wanted) {
  if (!holds) throw Error(flag, fmt::format("'{}' is not allowed", value), fmt::format("give {}", wanted));
}

void require_between(std::string_view flag, Index value, Index least, Index most) {
  require(value >= least && value <= most, flag, value,
          fmt::format("a whole number from {} to {}", least, most));
}

}  // namespace

Loss loss_named(const std::string& name) {
  require(name == "mse" || name == "esr", "--loss", name, "'mse' or 'esr'");
  return name == "mse" ? Loss::MeanSquare : Loss::ErrorToSignal;
}

void FitOptions::check() const {
  require(pre_emphasis >= 0 && pre_emphasis <= 1, "--pre-emphasis", pre_emphasis, "a number from 0 to 1");
  require(learning_rate > 0 && std::isfinite(learning_rate), "--learning-rate", learning_rate,
          "a number above 0");
  require(held_out >= 0 && held_out < 1, "--held-out", held_out, "a share that is 0 or more, and below 1");
  require_between("--steps", steps, 0, INT32_MAX);
  require_between("--batch", batch, 1, 4096);
  require_between("--segment", segment.value_or(1), 1, INT32_MAX);
  require_between("--patience", patience, 1, INT32_MAX);
  require_between("--seed", seed, 0, UINT32_MAX);
  require_between("--threads", threads.value_or(1), 1, 1024);
  require_between("--latency", latency.value_or(0), INT32_MIN, INT32_MAX);
  if (align && latency)
    throw Error("--align measures the latency that --latency states", "give one of the two");
}

}  // namespace pl
