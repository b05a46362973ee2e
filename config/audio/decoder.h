#pragma once

#include <memory>
#include <optional>
#include <string>

#include "config/audio/byte_source.h"
#include "engine/op.h"

namespace pl {

struct AudioInfo {
  Index channels = 0;
  double rate = 0;
  /// The length according to the header, which nothing has checked.
  std::optional<Frames> frames;
  /// Float32 if that holds the samples exactly.
  DType precision = DType::Float32;
};

/// What is wrong with audio that could be read all the same.
struct AudioDamage {
  std::string cause;
  std::string remedy;

  static AudioDamage truncated(Frames frames_read);
  /// Some of it was lost, and what follows may be out of place.
  static AudioDamage gaps();
};

/// Audio from start to end, in flat memory, scaled to [-1, 1). It prints nothing. Errors leave the file's
/// name to the caller. Its ByteSource must outlive it.
class AudioDecoder {
 public:
  virtual ~AudioDecoder() = default;

  const AudioInfo& info() const { return info_; }
  /// Reads up to `most` interleaved frames, and returns how many. Zero means the end. On a pipe it waits only
  /// for one.
  virtual Frames read(DType dtype, void* target, Frames most) = 0;
  /// How much has been read, from 0 to 1, if that can be told.
  virtual std::optional<double> progress() const = 0;
  /// The first damage met. It is final once all the frames are read.
  const std::optional<AudioDamage>& damage() const { return damage_; }

 protected:
  void note(AudioDamage damage);
  /// Throws an Error unless a later part of a joined file, which starts at `frame`, has the first's format.
  void check_continues(const AudioInfo& part, Frames frame) const;

  AudioInfo info_;
  std::optional<AudioDamage> damage_;
};

/// Plain WAV is always read, from a pipe too. Other audio needs a file, and a build with the codecs.
std::unique_ptr<AudioDecoder> open_audio(ByteSource& source);

/// `done` out of `total`, for `progress`.
inline std::optional<double> fraction_of(Index done, std::optional<Index> total) {
  if (!total || *total == 0) return std::nullopt;
  return static_cast<double>(done) / static_cast<double>(*total);
}

}  // namespace pl
