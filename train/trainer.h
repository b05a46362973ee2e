#pragma once

#include <functional>
#include <optional>
#include <random>

#include "train/adam.h"
#include "train/affine_layers.h"
#include "train/levels.h"
#include "train/recordings.h"
#include "train/tape.h"
#include "train/whitening.h"

namespace pl {

/// Sums of squares over some frames, after the pre-emphasis.
struct Errors {
  double error = 0;
  double signal = 0;
  double samples = 0;

  Errors& operator+=(const Errors& other);
  double mean_square() const { return error / samples; }
  double error_to_signal() const { return error / signal; }
  double loss(Loss kind) const { return kind == Loss::MeanSquare ? mean_square() : error_to_signal(); }
};

/// Takes steps of Adam on batches of segments, and judges the weights on the held-out part. Each segment has
/// gradients of its own, and those are summed in order, so the bits do not depend on the threads.
class Trainer {
 public:
  /// Throws an Error if the recordings' lengths do not fit each other, or leave nothing to train on. With
  /// `skips_start`, no frame is used whose receptive field has padding in it.
  Trainer(TrainingGraph graph, std::span<const Recording> recordings, const FitOptions& options,
          Frames latency, bool skips_start);

  /// Returns the batch's errors from before the step.
  Errors step(double learning_rate);
  /// A pre-emphasis hides the output's offset from the loss, so it drifts. With physical units this puts it
  /// back.
  void restore_offset();
  /// The errors on the held-out part, or if there is none on everything.
  Errors judge();

  /// Copies of the tensors in TrainingGraph::trained, which are empty for those that are unused.
  std::vector<Tensor> weights() const;
  /// Returns to earlier weights, and forgets the momentum.
  void restore(const std::vector<Tensor>& weights);

  /// The steps in which the training part is seen about once.
  Index steps_an_epoch() const;
  /// The target's mean square over its variance, both after the pre-emphasis. An offset makes it more than 1.
  double power_over_variance() const { return power_ / emphasised_variance_; }
  /// Whether a signal has an offset, or is far from the size of audio.
  bool has_physical_units() const { return !is_like_audio(kQuietestForNetworks); }
  /// After the first step, what to change in a pipeline whose weights cannot take up the signals' units.
  const std::optional<std::string>& remedy_for_units() const { return remedy_for_units_; }

 private:
  /// The least deviations that are trained on as they are. A quiet guitar is about 0.01.
  static constexpr double kQuietestForLinear = 0.03, kQuietestForNetworks = 0.01;

  struct Take {
    GivenSignals given;
    Tensor target;
  };
  struct Segment {
    Index take;
    FrameRange frames;
  };

  void divide(const Recording& recording, bool skips_start, bool skips_end);
  void measure_target();
  bool is_like_audio(double quietest) const;
  Segment draw_segment();
  /// What to multiply the summed gradient by, so that its norm is at most twice the usual.
  double clip_factor(double norm);
  double gradient_norm() const;
  /// Puts the gradient of a new batch in `total_`, and returns the batch's errors.
  Errors find_gradient();
  /// Calls `work(tape, i)` for each i below `count`, on whichever thread is free.
  void share_out(Index count, const std::function<void(Tape&, Index)>& work);
  /// With `gradients`, adds those of `scale` times the squared error.
  Errors run(Tape& tape, const Segment& segment, Gradients* gradients, double scale) const;
  /// Without an `output`, the errors of silence.
  Errors compare(const Segment& segment, const FrameRun* output, double scale) const;

  // In trainer_whitened.cpp. A vector holds a number for each trained weight.
  void whiten();
  void balance_channels();
  void whiten_linear();
  /// Segments from all over the training part.
  std::vector<Segment> survey() const;
  /// Whether the output's slopes stay the same when the weights move.
  bool is_linear_in_weights(std::span<const Segment> segments);
  Sensitivity measure_sensitivity(std::span<const Segment> segments);
  /// The gradient of the weights when that of each output sample is `slope(its channel)`.
  std::vector<double> probe(std::span<const Segment> segments, const std::function<double(Index)>& slope);
  std::vector<double> flattened(const Gradients& tensors) const;
  std::vector<double> whitened_gradient() const;
  void start_whitened_steps();
  void take_whitened_step(double learning_rate);
  void move_weights(const std::vector<double>& step);
  void apply_exact_weights();

  // In trainer_layered.cpp. Levels are those of the survey.
  std::vector<AffineLayer> find_layers();
  void whiten_layers();
  SignalLevels levels_at(NodeId node, Index channels);
  SignalLevels target_levels(Index channels) const;
  /// For each row, how far its output is expected to move.
  std::vector<double> output_units(const AffineLayer& layer);
  std::vector<WhitenedGroup> whiten_rows(const AffineLayer& layer, std::span<const double> units);
  WhitenedGroup group_the_rest() const;
  /// Takes the layer's weights as meant for standardised signals, unless they suit the raw ones better.
  void convert_to_raw_units(const AffineLayer& layer);
  /// Moves a last layer so that the output has the target's means.
  void match_means();
  std::optional<std::string> find_remedy_for_units(bool is_linear);

  FitOptions options_;
  Network network_;
  std::vector<Take> takes_;
  Frames latency_;
  /// Output frames: those that have a target, and how they are divided.
  FrameRange usable_;
  FrameRange training_;
  FrameRange judged_;
  Frames segment_ = 0;
  /// The target's mean square over the training part.
  double power_ = 0;
  /// Its variance there, before the pre-emphasis and after. For a constant they are its mean square.
  double variance_ = 0;
  double emphasised_variance_ = 0;
  /// Of each input and target.
  std::vector<SignalLevels> levels_;
  bool has_stepped_ = false;
  std::optional<std::string> remedy_for_units_;
  /// Empty if the weights are stepped as they are.
  std::vector<WhitenedGroup> groups_;
  std::vector<AffineLayer> layers_;
  /// What the gradient of each element of an output frame is multiplied by.
  std::vector<double> channel_weights_;
  Adam whitened_adam_{0};
  /// Whitened steps add up in float64, since a step may be below the last bit of a large bias.
  std::vector<double> exact_weights_;

  ThreadPool pool_;
  std::vector<Tape> tapes_;
  std::vector<Gradients> of_segments_;
  Gradients total_;
  std::vector<Adam> adams_;
  /// A moving average of the gradient's norm. Zero until there has been one.
  double usual_norm_ = 0;
  std::mt19937_64 random_;
};

}  // namespace pl
