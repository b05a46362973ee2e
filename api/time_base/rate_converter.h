#pragma once

#include "api/time_base/gap_filler.h"

namespace pl {

/// Brings a GapFiller's signal to another rate, part by part, with the filter of the `resample` op and its
/// `edges: hold`. Unlike the op it needs no plan, so each key can have its own ratio.
///
/// Frame m is the source's signal at (m - origin) x ratio. So at a ratio of 0.7 and an origin of 0, the
/// source's frames 0 to 69 give frames 0 to 99. Frames are made only as they are taken, and do not depend on
/// how many are taken at once.
class RateConverter {
 public:
  /// `ratio` is the source's rate over the result's, and `origin` the position of the source's frame 0.
  RateConverter(Index width, double ratio, double origin) : width_(width), ratio_(ratio), origin_(origin) {}

  double ratio() const { return ratio_; }
  double source_position(double position) const { return (position - origin_) * ratio_; }
  /// The first frame at or after one of the source's.
  Frames frame_from(Frames source_frame) const;

  /// These are as a GapFiller's, and take from `source` what they need.
  std::optional<Frames> ready(GapFiller& source);
  bool begins_part() const { return begins_part_; }
  Frames take(GapFiller& source, std::vector<double>& values, Frames most);

  /// Frames that are ready are not saved, so take them first.
  void exchange(Archive& archive);

 private:
  /// How far the filter reaches to each side, in the source's frames.
  double reach() const;
  Frames window_end() const { return window_start_ + std::ssize(window_) / width_; }
  void append_frame(std::vector<double>& values) const;

  Index width_;
  double ratio_;
  double origin_;

  /// The source's frames of this part that are still needed. It is empty between parts.
  std::vector<double> window_;
  Frames window_start_ = 0;
  Frames next_ = 0;
  bool begins_part_ = false;
};

}  // namespace pl
