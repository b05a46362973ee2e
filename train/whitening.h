#pragma once

#include <vector>

#include "engine/tensor.h"

namespace pl {

/// How a linear model's output depends on each of its weights, in units of the target's standard deviation.
struct Sensitivity {
  /// For each channel of the output, the mean of each weight's slope, over the root of the count of channels.
  std::vector<std::vector<double>> means;
  /// The variance of each weight's slope about those means.
  std::vector<double> variances;
};

/// A change of coordinates in which a linear model trains as if its signals had no offset and unit variance.
///
/// Adam moves every weight about equally far. Take watts in (mean 250, deviation 140) and degrees out
/// (deviation 11). A step of 0.004 in each of 80 taps moves the output's mean by 80 degrees, and the same
/// step in the bias moves it by 0.004. So each weight first gets a unit of its own, 11 / 140 for a tap. Then
/// the direction that moves the output's mean is shrunk, after which a step in a tap comes with the step in
/// the bias that cancels its offset. The weights themselves stay in the user's units.
class Whitening {
 public:
  explicit Whitening(const Sensitivity& sensitivity);

  /// From a gradient by the weights to one by the new coordinates.
  std::vector<double> whiten_gradient(std::vector<double> gradient) const;
  /// From a step in the new coordinates to one of the weights.
  std::vector<double> weight_step(std::vector<double> step) const;
  /// Newton's step in the directions that move the output's means, for a whitened gradient of the mean
  /// square.
  std::vector<double> step_to_means(const std::vector<double>& gradient) const;

 private:
  struct Direction {
    /// Of length 1, and orthogonal to the others.
    std::vector<double> axis;
    double shrinking;
  };

  void shrink(std::vector<double>& vector) const;

  std::vector<double> units_;
  std::vector<Direction> directions_;
};

/// Some of the trained weights, which are whitened together.
struct WhitenedGroup {
  /// Among all the trained numbers.
  std::vector<Index> places;
  Whitening whitening;

  /// The group's part of a vector that has a number for each trained weight.
  std::vector<double> take(const std::vector<double>& all) const;
  void put(const std::vector<double>& own, std::vector<double>& all) const;
};

}  // namespace pl
