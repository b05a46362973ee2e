#include "train/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "train/selection.h"
#include "train/trainer.h"

namespace pl {
namespace {

using Ending = FitResult::Ending;

/// An error-to-signal ratio. A millionth of the signal's amplitude is as near as float32 gets.
constexpr double kExact = 1e-12;
/// Shares of the target's variance that are left unexplained.
constexpr double kGoodFit = 0.01, kNoFit = 0.8;

TrainingGraph open_for_training(const Trainable& model, const std::vector<NamedWeights>& chosen) {
  std::vector<NodeId> constants;
  for (const NamedWeights& tensor : chosen) constants.push_back(tensor.constant);
  TrainingGraph graph(model.graph, model.trace, constants);
  if (!graph.varies(graph.output())) {
    throw Error(fmt::format("output '{}' depends on none of the weights that are trained",
                            model.graph.outputs().front().name),
                "--train others, or name another output, as in --target NAME=FILE");
  }
  return graph;
}

/// Checks the weights now and then, keeps the best, and lowers the learning rate when they stop improving.
class Training {
 public:
  Training(Trainer& trainer, const FitOptions& options) : trainer_(trainer), options_(options) {
    result_.best = judge();
    best_weights_ = trainer_.weights();
    if (!std::isfinite(result_.best.held_out)) {
      throw Error("the pipeline gives NaN or infinity before any training",
                  "look for a 'log', 'sqrt' or 'div' that meets a zero, or for weights that are too large");
    }
  }

  FitResult run(const FitObserver& observer) {
    constexpr Index kFewestBetweenChecks = 100;
    const Index interval = std::max(std::min(kFewestBetweenChecks, ceil_div(options_.steps, 20)),
                                    std::min(trainer_.steps_an_epoch() / 2, options_.steps / 20));
    std::optional<Ending> ending;
    double recent = result_.best.held_out;
    while (!ending && result_.steps < options_.steps) {
      const Errors errors = trainer_.step(learning_rate());
      ++result_.steps;
      since_check_ += errors;
      if (errors.signal > 0) recent += 0.1 * (errors.loss(options_.loss) - recent);
      const bool goes_on = !observer || observer({result_.steps, recent, result_.best});
      if (!std::isfinite(errors.error)) {
        ending = Ending::Diverged;
      } else if (!goes_on || result_.steps % interval == 0 || result_.steps == options_.steps) {
        ending = check();
      }
      if (!goes_on && ending != Ending::Diverged) ending = Ending::Stopped;
    }
    result_.ending = ending.value_or(Ending::OutOfSteps);
    result_.unexplained = result_.best.error_to_signal * trainer_.power_over_variance();
    if (result_.unexplained > kGoodFit) result_.remedy_for_units = trainer_.remedy_for_units();
    if (result_.ending == Ending::Settled && trainer_.has_physical_units() &&
        (result_.remedy_for_units || result_.unexplained >= kNoFit))
      result_.ending = Ending::Stalled;
    return result_;
  }

  const std::vector<Tensor>& best_weights() const { return best_weights_; }

 private:
  /// It rises while Adam's averages form, and falls to nothing as the steps run out.
  double learning_rate() const {
    const auto steps = static_cast<double>(options_.steps);
    const auto done = static_cast<double>(result_.steps);
    const double ramp =
        std::min({(done + 1) / std::min(50.0, steps / 10), 1.0, (steps - done) / (0.4 * steps)});
    return options_.learning_rate * slowing_ * ramp;
  }

  Checkpoint judge() {
    const Errors errors = trainer_.judge();
    Checkpoint point{result_.steps, std::nullopt, errors.loss(options_.loss), errors.error_to_signal()};
    if (since_check_.signal > 0) point.training = since_check_.loss(options_.loss);
    since_check_ = {};
    return result_.curve.emplace_back(point);
  }

  std::optional<Ending> check() {
    constexpr double kHopeless = 1e6;
    trainer_.restore_offset();
    const Checkpoint point = judge();
    const double best = result_.best.held_out;
    if (!(point.error_to_signal < kHopeless * std::max(result_.curve.front().error_to_signal, 1.0)))
      return Ending::Diverged;
    idle_checks_ = point.held_out < 0.999 * best ? 0 : idle_checks_ + 1;
    if (point.held_out < best) {
      result_.best = point;
      best_weights_ = trainer_.weights();
    }
    const bool is_stalled = idle_checks_ > 0 && idle_checks_ % ceil_div(options_.patience, 4) == 0;
    if (is_stalled) slowing_ /= 2;
    if (point.held_out > 10 * best) slowing_ /= 4;
    // Ever smaller steps would not find the way back.
    if (point.held_out > (is_stalled ? 2 : 10) * best) trainer_.restore(best_weights_);
    if (idle_checks_ >= options_.patience || point.error_to_signal * trainer_.power_over_variance() < kExact)
      return Ending::Settled;
    return std::nullopt;
  }

  Trainer& trainer_;
  const FitOptions& options_;
  FitResult result_;
  std::vector<Tensor> best_weights_;
  Errors since_check_;
  Index idle_checks_ = 0;
  double slowing_ = 1;
};

}  // namespace

std::string FitResult::describe_divergence(const FitOptions& options) const {
  return fmt::format("the loss diverged at step {}; lower --learning-rate from {:g} to, say, {:g}", steps,
                     options.learning_rate, std::min(options.learning_rate / 10, FitOptions{}.learning_rate));
}

std::optional<std::string> FitResult::describe_doubt() const {
  if (ending == Ending::Stopped || steps == 0 || unexplained < kExact) return std::nullopt;
  // With an offset, the ratio to the signal looks better than the fit is.
  const std::string error =
      unexplained > 2 * best.error_to_signal
          ? fmt::format("the error is still {:.2g} times the target's variance", unexplained)
          : fmt::format("the error-to-signal ratio is still {:.2g}", best.error_to_signal);
  if (remedy_for_units) return fmt::format("{}; {}", error, *remedy_for_units);
  if (best.step == 0) {
    return "no step improved on the first weights; check the latency (--align), lower --learning-rate, and "
           "start at most one layer of a chain from zeros";
  }
  if (unexplained < kNoFit) return std::nullopt;
  return error + "; check the latency (--align), the receptive field and --steps";
}

FitResult fit(const Trainable& model, std::span<const Recording> recordings, const FitOptions& options,
              const FitObserver& observer) {
  options.check();
  const std::string place = model.path.string();
  const auto chosen = at_place(place, [&] { return select_weights(model.trace.tensors, options); });
  TrainingGraph graph = at_place(place, [&] { return open_for_training(model, chosen); });
  check_recordings(*model.pipeline.plan, recordings);
  const Frames latency = options.align ? measure_latency(model.pipeline, recordings, graph.context())
                                       : options.latency.value_or(0);
  constexpr double kMostBytesAhead = 1 << 29;
  const Frames frames = recordings.front().inputs.front().frames.shape()[0];
  graph.compute_ahead(kMostBytesAhead / static_cast<double>(frames * std::ssize(recordings)));

  Trainer trainer(std::move(graph), recordings, options, latency, model.trace.pads_from_weights);
  Training training = at_place(place, [&] { return Training(trainer, options); });
  FitResult result = training.run(observer);
  result.latency = latency;
  std::map<std::string, Tensor> trained;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const Tensor& best = training.best_weights()[i];
    if (best.size() > 0) trained[chosen[i].key()] = best;
    result.weight_count += best.size();
  }
  result.pipeline = with_weights(model.text, model.graph, model.trace, trained);
  return result;
}

}  // namespace pl
