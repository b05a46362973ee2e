// Stands in for the rest of this folder in a build with PULSELINE_SOUND_CARDS off.

#include "apps/io/card/sound_card.h"
#include "engine/error.h"

namespace pl {
namespace {

[[noreturn]] void refuse() {
  throw Error("this pulseline was built without sound cards",
              "build it on Linux with RtAudio installed, as scripts/build does");
}

}  // namespace

DeviceList list_devices(const std::string& /*backend*/) { refuse(); }

std::unique_ptr<SoundCard> open_sound_card(const CardSetup& /*setup*/) { refuse(); }

}  // namespace pl
