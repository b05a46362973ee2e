#pragma once

#include <functional>
#include <optional>
#include <random>

#include "train/adam.h"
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
  /// The errors on the held-out part, or if there is none on everything.
  Errors judge();

  /// Copies of the tensors in TrainingGraph::trained, which are empty for those that are unused.
  std::vector<Tensor> weights() const;
  /// Returns to earlier weights, and forgets the momentum.
  void restore(const std::vector<Tensor>& weights);

  /// The steps in which the training part is seen about once.
  Index steps_an_epoch() const;
  /// The target's mean square over its variance, which an offset makes more than 1.
  double power_over_variance() const { return variance_ > 0 ? power_ / variance_ : 1; }

 private:
  struct Take {
    GivenSignals given;
    Tensor target;
  };
  struct Segment {
    Index take;
    FrameRange frames;
  };

  void divide(const Recording& recording, bool skips_start);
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
  void whiten_if_linear();
  /// Whether the output's slopes stay the same when the weights move.
  bool is_linear_in_weights(std::span<const Segment> segments);
  Sensitivity measure_sensitivity(std::span<const Segment> segments);
  /// The gradient of the weights when that of each output sample is `slope(its channel)`.
  std::vector<double> probe(std::span<const Segment> segments, const std::function<double(Index)>& slope);
  std::vector<double> flattened(const Gradients& tensors) const;
  std::vector<double> whitened_gradient(const Whitening& whitening) const;
  void start_whitened_steps();
  void take_whitened_step(const Whitening& whitening, double learning_rate);
  void move_weights(const std::vector<double>& step);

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
  /// Its variance there, or with a pre-emphasis its mean square.
  double variance_ = 0;
  /// Set until the first step, if a signal is not like audio.
  bool needs_whitening_ = false;
  std::optional<Whitening> whitening_;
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
