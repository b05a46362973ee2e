#include "config/audio/decoder.h"

#include <fmt/format.h>

#include "config/audio/codecs/codecs.h"
#include "config/audio/wav.h"
#include "config/foreign_file.h"
#include "engine/error.h"

namespace pl {

AudioDamage AudioDamage::truncated(Frames frames_read) {
  return {fmt::format("the file is truncated after {} frame{}", frames_read, frames_read == 1 ? "" : "s"),
          "copy it again for the rest"};
}

AudioDamage AudioDamage::gaps() {
  return {"the file is damaged, so some of its sound is missing, and what follows may come early",
          "copy it again for the rest"};
}

void AudioDecoder::note(AudioDamage damage) {
  if (!damage_) damage_ = std::move(damage);
}

void AudioDecoder::check_continues(const AudioInfo& part, Frames frame) const {
  if (part.rate == info_.rate && part.channels == info_.channels) return;
  const auto describe = [](const AudioInfo& info) {
    return fmt::format("{} channel{} at {} Hz", info.channels, info.channels == 1 ? "" : "s", info.rate);
  };
  throw Error(
      fmt::format("at frame {} the audio changes from {} to {}", frame, describe(info_), describe(part)),
      "run its parts one by one, or convert them to one format before joining them");
}

std::unique_ptr<AudioDecoder> open_audio(ByteSource& source) {
  constexpr std::string_view kUseAFile = "name the file instead of piping it, or convert it to plain PCM";
  const bool is_pipe = !source.size();
  if (!starts_as_wav(source)) {
    refuse_placeholder(source.peek(1));
    if (is_pipe) throw Error("audio on a pipe must be WAV, and this is not", kUseAFile);
    return open_with_codecs(source, std::nullopt);
  }
  std::optional<WavHeader> header;
  try {
    header = peek_wav_header(source);
  } catch (const Error&) {
    if (is_pipe) throw;  // In a file, libsndfile may make sense of it.
  }
  if (header && header->sample) return open_wav(source, *header);
  if (is_pipe)
    throw Error(fmt::format("a WAV of encoding {} cannot be read as a stream", header->encoding), kUseAFile);
  return open_with_codecs(source, header);
}

}  // namespace pl
