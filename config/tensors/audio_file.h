#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "engine/op.h"

struct sf_private_tag;

namespace pl {

/// An audio file in any format that libsndfile reads, scaled to [-1, 1).
class AudioFile {
 public:
  /// A file's bytes, and how far libsndfile has read them.
  struct InMemory {
    std::string_view bytes;
    std::int64_t position = 0;
  };

  /// These throw an Error with the cause, to which the caller adds the path.
  explicit AudioFile(const std::filesystem::path& path);
  explicit AudioFile(InMemory contents);

  Index channels() const { return channels_; }
  double rate() const { return rate_; }
  /// The length according to the header, which nothing has checked.
  std::optional<Frames> frames() const { return frames_; }
  /// Float32 if that holds the samples exactly.
  DType precision() const { return precision_; }

  /// Reads up to `most` interleaved frames, and returns how many. Zero means the end.
  Frames read(DType dtype, void* target, Frames most);

  /// Whether the samples stopped short of what the header promised. Known once all are read.
  bool is_truncated() const { return is_truncated_; }

 private:
  template <class Open>
  void open(const Open& open_sound);

  std::unique_ptr<InMemory> contents_;
  std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> file_;
  Index channels_ = 0;
  double rate_ = 0;
  std::optional<Frames> frames_;
  DType precision_ = DType::Float32;
  Frames frames_read_ = 0;
  bool length_is_exact_ = false;
  bool is_truncated_ = false;
};

/// sox writes just under 2^31 (rounded down to whole frames), arecord 2^31, and ffmpeg 2^32 - 1.
constexpr std::int64_t kLeastUnknownWavSize = 0x7FFF'0000;

/// Whether a WAV's data size is what a program writes when it cannot know the length, as on a pipe.
constexpr bool is_unknown_wav_size(std::int64_t bytes) {
  return (bytes >= kLeastUnknownWavSize && bytes <= 0x8000'0000) || bytes == 0xFFFF'FFFF;
}

}  // namespace pl
