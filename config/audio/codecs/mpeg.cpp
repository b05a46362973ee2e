#include "config/audio/codecs/mpeg.h"

#include <mpg123.h>

#include <new>
#include <span>

#include "engine/error.h"

// An MP3 is a row of packets (MPEG calls them frames). The first may be a header that states their count and
// the encoder's delay and padding. Files that were joined have such a header each, so mpg123 is told to stop
// at the stated count, and is opened again on what follows. Each part then loses its own delay and padding.

namespace pl {
namespace {

class MpegDecoder final : public AudioDecoder {
 public:
  MpegDecoder(const ByteSource& source, ByteRange range)
      : source_(source), range_(range), packets_end_(range.begin) {
    if (!handle_) throw std::bad_alloc();
    mpg123_param(
        handle_.get(), MPG123_ADD_FLAGS,
        MPG123_QUIET | MPG123_GAPLESS | MPG123_NO_FRANKENSTEIN | MPG123_SKIP_ID3V2 | MPG123_FORCE_FLOAT, 0);
    mpg123_param(handle_.get(), MPG123_RESYNC_LIMIT, -1, 0);
    mpg123_replace_reader_handle(
        handle_.get(),
        [](void* cursor, void* target, std::size_t most) -> mpg123_ssize_t {
          return static_cast<Cursor*>(cursor)->read(target, static_cast<Index>(most));
        },
        [](void* cursor, off_t offset, int whence) -> off_t {
          return static_cast<Cursor*>(cursor)->seek(offset, whence);
        },
        nullptr);
    const std::optional<AudioInfo> first = open_part();
    if (!first) {
      throw Error("cannot read the file as audio (it holds no MP3 data)",
                  "copy it again if it is damaged, or convert it to WAV or FLAC");
    }
    info_ = *first;
  }

  Frames read(DType dtype, void* target, Frames most) override {
    Frames frames = 0;
    while (frames < most && (!decoded_.empty() || decode_packet())) {
      const Index samples = std::min<Index>((most - frames) * info_.channels, std::ssize(decoded_));
      with_type(dtype, [&]<class T>(T) {
        std::copy_n(decoded_.begin(), samples, static_cast<T*>(target) + frames * info_.channels);
      });
      decoded_ = decoded_.subspan(samples);
      frames += samples / info_.channels;
    }
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(packets_end_, range_.end); }

 private:
  /// Opens what follows the last packet, if there is more audio.
  std::optional<AudioInfo> open_part() {
    mpg123_close(handle_.get());
    part_begin_ = packets_end_;
    part_frames_ = 0;
    cursor_ = std::make_unique<Cursor>(source_, ByteRange{part_begin_, range_.end});
    long rate = 0;
    int channels = 0, encoding = 0;
    const bool is_open = mpg123_open_handle(handle_.get(), cursor_.get()) == MPG123_OK &&
                         mpg123_getformat(handle_.get(), &rate, &channels, &encoding) == MPG123_OK &&
                         encoding == MPG123_ENC_FLOAT_32;
    cursor_->rethrow_failure();
    if (!is_open) return std::nullopt;
    // Without the file's size, mpg123 makes no estimate.
    mpg123_set_filesize(handle_.get(), 0);
    const Frames stated = mpg123_length(handle_.get());
    stated_frames_ = stated > 0 ? std::optional(stated) : std::nullopt;
    return AudioInfo{channels, static_cast<double>(rate)};
  }

  bool decode_packet() {
    while (!has_ended_) {
      off_t number = 0;
      unsigned char* audio = nullptr;
      std::size_t bytes = 0;
      const int status = mpg123_decode_frame(handle_.get(), &number, &audio, &bytes);
      cursor_->rethrow_failure();
      if (status != MPG123_OK) {
        end_part();
        continue;
      }
      follow_packet();
      decoded_ = {reinterpret_cast<const float*>(audio), bytes / sizeof(float)};
      part_frames_ += std::ssize(decoded_) / info_.channels;
      frames_ += std::ssize(decoded_) / info_.channels;
      if (!decoded_.empty()) return true;
    }
    return false;
  }

  /// mpg123 passes over damage without a word, but the packet that it found is not where the last one ended.
  void follow_packet() {
    mpg123_frameinfo packet{};
    mpg123_info(handle_.get(), &packet);
    const Index begin = part_begin_ + mpg123_framepos(handle_.get());
    // A part that states its length begins with its header, and with packets that hold only the delay.
    const bool is_first = packets_end_ == part_begin_ && (stated_frames_ || part_begin_ == range_.begin);
    if (!is_first && begin != packets_end_ && !is_tag(source_.bytes_at(packets_end_, 8)))
      note(AudioDamage::gaps());
    packets_end_ = std::max(begin + packet.framesize, packets_end_ + 1);
  }

  void end_part() {
    const bool is_short = part_frames_ < stated_frames_;
    const std::optional<AudioInfo> next = packets_end_ > part_begin_ ? open_part() : std::nullopt;
    if (next) {
      if (is_short) note(AudioDamage::gaps());
      return check_continues(*next, frames_);
    }
    has_ended_ = true;
    const std::string rest =
        source_.bytes_at(packets_end_, std::min<Index>(range_.end - packets_end_, 1 << 16));
    if (is_short || rest.starts_with('\xFF')) {
      note(AudioDamage::truncated(frames_));
    } else if (!stated_frames_ && !is_tag(rest) && rest.size() > 1024 && rest.front() != '\0') {
      note(AudioDamage::gaps());
    }
  }

  static bool is_tag(std::string_view bytes) {
    return bytes.starts_with("ID3") || bytes.starts_with("TAG") || bytes.starts_with("APETAGEX") ||
           bytes.starts_with("LYRICS");
  }

  const ByteSource& source_;
  ByteRange range_;
  std::unique_ptr<Cursor> cursor_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_{mpg123_new(nullptr, nullptr),
                                                                   mpg123_delete};
  /// Places in the source.
  Index part_begin_ = 0;
  Index packets_end_;
  /// Frames decoded: in all, of this part, and as its header states.
  Frames frames_ = 0;
  Frames part_frames_ = 0;
  std::optional<Frames> stated_frames_;
  /// What is left of the last packet, in mpg123's buffer.
  std::span<const float> decoded_;
  bool has_ended_ = false;
};

}  // namespace

bool starts_as_mpeg_frame(std::string_view bytes) {
  // Eleven bits of sync, and a layer. AAC has the same sync, with none.
  return bytes.size() >= 2 && bytes[0] == '\xFF' && (bytes[1] & 0xE0) == 0xE0 && (bytes[1] & 0x06) != 0;
}

Index end_of_id3_tags(const ByteSource& source, Index offset) {
  constexpr Index kHeaderBytes = 10;
  for (;;) {
    const std::string header = source.bytes_at(offset, kHeaderBytes);
    if (header.size() < kHeaderBytes || !header.starts_with("ID3")) return offset;
    Index size = 0;
    for (const char byte : header.substr(6)) size = size << 7 | (byte & 0x7F);
    offset += kHeaderBytes + size;
  }
}

std::unique_ptr<AudioDecoder> open_mpeg(const ByteSource& source, ByteRange range) {
  return std::make_unique<MpegDecoder>(source, range);
}

}  // namespace pl
