#pragma once

#include <functional>
#include <memory>

#include "apps/io/card/card_format.h"
#include "apps/io/card/devices.h"

namespace pl {

/// Running totals since a card started.
struct CardCounters {
  Frames frames = 0;
  /// The time spent in the callback.
  double busy_seconds = 0;
  /// The times that the card had nothing to play, or no room for what it recorded.
  Index dropouts = 0;
};

/// An open sound card. Its methods are for one thread, which is not the callback's.
class SoundCard {
 public:
  /// Gets one block, with a buffer for each chosen channel. It must be real-time safe.
  using Callback = std::function<void(const float* const* inputs, float* const* outputs)>;

  /// Once this returns, the callback is not running and will not run again.
  virtual ~SoundCard() = default;

  /// The block may differ from the buffer that was asked for: under JACK it is the server's.
  virtual const CardFormat& format() const = 0;
  /// Returns once sound is flowing, with a warning if its thread was denied real-time priority.
  virtual std::optional<std::string> start(Callback callback) = 0;
  /// Throws a Failure if the device has gone, or has stopped calling back. Call it often.
  virtual void check() = 0;

  virtual CardCounters counters() const = 0;
  /// The frames that the device and its server add to the one block that the callback costs, from input to
  /// output. Nothing if the back end does not tell.
  virtual std::optional<Frames> device_latency() const = 0;
};

/// Words a card's new dropouts as a warning, at most once in a few seconds.
class DropoutAlarm {
 public:
  std::optional<std::string> check(const SoundCard& card);

 private:
  Index told_ = 0;
  Frames quiet_until_ = 0;
};

/// Throws a Failure if the device refuses.
std::unique_ptr<SoundCard> open_sound_card(const CardSetup& setup);

}  // namespace pl
