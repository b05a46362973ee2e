#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>

#include "ops/spec/op_spec.h"

// Attributes that live parameters may drive reach an op as one more input: a frame of settings.

namespace pl {

/// One number of an attribute: its `position`-th, if it is a list.
struct Setting {
  std::string_view attribute;
  /// What it is unless it is live.
  double value;
  Index position = 0;
};

/// A node whose frames hold these settings, in order. It is a constant unless some are live.
NodeId add_settings_frame(const NodeRequest& request, std::initializer_list<Setting> settings);

/// Copies a frame of settings to `kept`, and tells whether what depends on them must be worked out anew.
template <class T, std::size_t N>
bool take_settings(const T* frame, std::array<double, N>& kept, Frames t) noexcept {
  if (t > 0 && std::equal(kept.begin(), kept.end(), frame)) return false;
  std::copy_n(frame, N, kept.begin());
  return true;
}

/// As std::clamp, but a NaN becomes `least`.
inline double held_within(double x, double least, double most) noexcept {
  return x >= least ? std::min(x, most) : least;
}

}  // namespace pl
