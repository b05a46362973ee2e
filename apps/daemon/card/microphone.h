#pragma once

#include <thread>

#include "apps/io/card/sound_card.h"
#include "apps/live/frame_ring.h"
#include "apps/net/event_loop.h"

namespace pl {

/// What a card has recorded lately, from one opening of it.
struct Take {
  explicit Take(const CardFormat& card) : rate(card.rate), ring(card.inputs, card.ring_frames()) {}

  double rate;
  FrameRing ring;
};

/// A sound card's input. A thread of its own watches the device, and opens it again whenever it comes back.
class Microphone {
 public:
  /// Both are called on the event loop.
  struct Listener {
    std::function<void(const std::shared_ptr<const Take>&)> on_take;
    /// Sound was lost, or is being lost.
    std::function<void(const std::string&)> on_fault;
  };

  /// A device that is missing or busy is waited for. Throws an Error if the flags do not suit one that is
  /// there.
  Microphone(EventLoop& loop, CardChoice choice, CardNeeds needs, Listener listener);

 private:
  void open();
  void watch(const std::stop_token& stop);
  void report(std::string fault);
  void report_absence(const std::exception& fault);

  EventLoop& loop_;
  CardChoice choice_;
  CardNeeds needs_;
  Listener listener_;
  std::unique_ptr<SoundCard> card_;
  DropoutAlarm alarm_;
  /// Why there is no card. It is reported once, however many attempts it defeats.
  std::string absence_;
  /// Last, so that it stops first.
  std::jthread thread_;
};

}  // namespace pl
