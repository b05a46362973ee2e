#include "apps/io/card/sound_card.h"

#include "apps/io/text.h"

namespace pl {

std::optional<std::string> DropoutAlarm::check(const SoundCard& card) {
  constexpr double kQuietSeconds = 5;
  const CardCounters now = card.counters();
  if (now.dropouts == told_ || now.frames < quiet_until_) return std::nullopt;
  told_ = now.dropouts;
  quiet_until_ = now.frames + static_cast<Frames>(kQuietSeconds * card.format().rate);
  return count_of(told_, "dropout") + " so far; use a larger buffer";
}

}  // namespace pl
