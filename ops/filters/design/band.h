#pragma once

namespace pl {

/// What a filter lets through. Frequencies are in cycles a frame, so below 0.5.
struct FilterBand {
  enum class Type { Lowpass, Highpass, Bandpass, Bandstop };

  Type type = Type::Lowpass;
  /// The edges. A low-pass or high-pass filter has one, which both hold.
  double low = 0;
  double high = 0;

  bool has_two_edges() const { return type == Type::Bandpass || type == Type::Bandstop; }
};

}  // namespace pl
