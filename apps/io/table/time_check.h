#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/shape.h"

namespace pl {

/// Holds a table's times against its rate. Real loggers jitter, so only a step backwards, or one of over
/// 1.5 periods, counts as uneven.
class TimeCheck {
 public:
  /// `unit` is the seconds that a time of 1 stands for. Without it, whichever of s, ms, us and ns fits best.
  TimeCheck(double rate, std::optional<double> unit);

  void add(double time, Index line);

  /// The first uneven step so far, with its line, and how many there are.
  std::optional<std::string> uneven_steps() const;
  /// For a whole table: that its rows come much faster than the rate, though no one step is uneven.
  std::optional<std::string> wrong_rate() const;

 private:
  /// What the times would mean in one unit.
  struct Reading {
    double unit = 1;
    Index uneven_steps = 0;
    Index first_line = 0;
    double first_step = 0;
    /// The steps that are within a factor of 30 of a period, and so are nearest to one in this unit.
    Index votes = 0;
  };

  const Reading& best_reading() const;

  double rate_;
  std::vector<Reading> readings_;
  Index rows_ = 0;
  double first_time_ = 0;
  double last_time_ = 0;
};

}  // namespace pl
