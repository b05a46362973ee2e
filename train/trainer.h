#pragma once

#include <random>

#include "train/adam.h"
#include "train/recordings.h"
#include "train/tape.h"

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
  double clip_gradient();
  /// Calls `work(tape, i)` for each i below `count`, on whichever thread is free.
  void share_out(Index count, const std::function<void(Tape&, Index)>& work);
  /// With `gradients`, adds those of `scale` times the squared error.
  Errors run(Tape& tape, const Segment& segment, Gradients* gradients, double scale) const;
  /// Without an `output`, the errors of silence.
  Errors compare(const Segment& segment, const FrameRun* output, double scale) const;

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
