#include "config/audio/codecs/sndfile_decoder.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <mutex>
#include <regex>

#include "engine/error.h"
#include "engine/limits.h"

namespace pl {
namespace {

/// libsndfile keeps the cause of a failed open in a global.
std::mutex opening;

[[noreturn]] void refuse_sound() {
  std::string cause = sf_strerror(nullptr);
  if (cause.ends_with('.')) cause.pop_back();
  throw Error(fmt::format("cannot read the file as audio ({})", cause),
              "copy it again if it is damaged, or convert it to WAV or FLAC");
}

/// libsndfile quietly shortens a chunk that overruns the file. Only its log tells, in a line such as
/// "data : 17640 (should be 944)".
bool data_overruns_file(SNDFILE* file) {
  // WAV and CAF, AIFF, AU, RF64 and W64 in turn.
  static const std::regex mismatch(
      R"((?:data|SSND|Data Size|Riff size|riff) +: (\d{1,18}) \(should be (\d{1,18})\))");
  std::string log(16384, '\0');
  log.resize(sf_command(file, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size())));
  std::smatch sizes;
  if (!std::regex_search(log, sizes, mismatch)) return false;
  const std::int64_t stated = std::stoll(sizes[1]);
  return stated > std::stoll(sizes[2]) && !is_unknown_wav_size(stated);
}

/// Bytes that libsndfile is shown in place of a size that it would take at its word.
struct SizePatch {
  Index offset = 0;
  std::string bytes;
  bool hides_truncation = false;
};

/// libsndfile refuses a CAF whose data chunk overruns the file, or has the size -1 of a recording.
SizePatch patch_for_caf(const ByteSource& source) {
  constexpr Index kChunkHeaderBytes = 12;
  const Index size = source.size().value_or(0);
  for (Index chunk = 8; chunk + kChunkHeaderBytes <= size;) {
    const std::string header = source.bytes_at(chunk, kChunkHeaderBytes);
    std::uint64_t stated = 0;
    for (const unsigned char byte : header.substr(4)) stated = stated << 8 | byte;
    const auto left = static_cast<std::uint64_t>(size - chunk - kChunkHeaderBytes);
    if (stated <= left) {
      chunk += kChunkHeaderBytes + static_cast<Index>(stated);
      continue;
    }
    if (!header.starts_with("data")) break;
    SizePatch patch{.offset = chunk + 4, .hides_truncation = stated != UINT64_MAX};
    for (int shift = 56; shift >= 0; shift -= 8) patch.bytes += static_cast<char>(left >> shift);
    return patch;
  }
  return {};
}

class SndfileDecoder final : public AudioDecoder {
 public:
  /// With a `path`, libsndfile opens that, since it knows some formats only by their extension.
  SndfileDecoder(const ByteSource& source, ByteRange range, std::filesystem::path path, SizePatch patch = {})
      : cursor_(source, range), path_(std::move(path)), patch_(std::move(patch)) {
    const SF_INFO info = open();
    info_ = {info.channels, static_cast<double>(info.samplerate)};
    if (info.frames != SF_COUNT_MAX) info_.frames = info.frames;
    const int encoding = info.format & SF_FORMAT_SUBMASK;
    if (encoding == SF_FORMAT_PCM_32 || encoding == SF_FORMAT_DOUBLE) info_.precision = DType::Float64;
    is_flac_ = (info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC;
    overruns_ = patch_.hides_truncation || data_overruns_file(file_.get());
  }

  Frames read(DType dtype, void* target, Frames most) override {
    if (has_ended_) return 0;
    Frames frames = decode(dtype, target, most);
    while (frames == 0 && is_flac_ && seek_past_damage()) frames = decode(dtype, target, most);
    has_ended_ = frames == 0;
    if (has_ended_ && (overruns_ || position_ < info_.frames)) note(AudioDamage::truncated(position_));
    if (has_ended_ && has_failed_) note(AudioDamage::gaps());
    return frames;
  }

  std::optional<double> progress() const override { return fraction_of(position_, info_.frames); }

 private:
  static SndfileDecoder& from(void* self) { return *static_cast<SndfileDecoder*>(self); }

  SF_INFO open() {
    SF_VIRTUAL_IO calls{.get_filelen = [](void* self) -> sf_count_t { return from(self).cursor_.size(); },
                        .seek = [](sf_count_t offset, int whence, void* self) -> sf_count_t {
                          return from(self).cursor_.seek(offset, whence);
                        },
                        .read = [](void* target, sf_count_t most, void* self) -> sf_count_t {
                          return from(self).read_bytes(target, most);
                        },
                        .tell = [](void* self) -> sf_count_t { return from(self).cursor_.position(); }};
    SF_INFO info{};
    const std::scoped_lock lock(opening);
    cursor_.seek(0, SEEK_SET);
    file_.reset(path_.empty() ? sf_open_virtual(&calls, SFM_READ, &info, this)
                              : sf_open(path_.string().c_str(), SFM_READ, &info));
    cursor_.rethrow_failure();
    if (!file_) refuse_sound();
    return info;
  }

  Frames decode(DType dtype, void* target, Frames most) {
    // Reading past the last frame of a FLAC would take a tag there for damage.
    if (info_.frames) most = std::min(most, *info_.frames - position_);
    const Frames frames = dtype == DType::Float32
                              ? sf_readf_float(file_.get(), static_cast<float*>(target), most)
                              : sf_readf_double(file_.get(), static_cast<double*>(target), most);
    cursor_.rethrow_failure();
    has_failed_ = has_failed_ || sf_error(file_.get()) != SF_ERR_NO_ERROR;
    position_ += frames;
    return frames;
  }

  /// libsndfile gives up at a damaged FLAC frame, and after a seek that fails, so each try opens it again.
  bool seek_past_damage() {
    for (Frames gap = 1024; gap < info_.frames.value_or(0) - position_; gap += gap / 2) {
      spend_work(kStepsToOpenAudio);
      open();
      if (sf_seek(file_.get(), position_ + gap, SEEK_SET) < 0) continue;
      position_ += gap;
      note(AudioDamage::gaps());
      return true;
    }
    return false;
  }

  Index read_bytes(void* target, Index most) {
    const Index begin = cursor_.position(), bytes = cursor_.read(target, most);
    const Index end = std::min(begin + bytes, patch_.offset + std::ssize(patch_.bytes));
    for (Index i = std::max(begin, patch_.offset); i < end; ++i)
      static_cast<char*>(target)[i - begin] = patch_.bytes[i - patch_.offset];
    return bytes;
  }

  Cursor cursor_;
  std::filesystem::path path_;
  SizePatch patch_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  Frames position_ = 0;
  bool is_flac_ = false;
  bool overruns_ = false;
  bool has_failed_ = false;
  bool has_ended_ = false;
};

}  // namespace

std::unique_ptr<AudioDecoder> open_sndfile(const ByteSource& source) {
  const ByteRange all{0, source.size().value_or(0)};
  if (source.bytes_at(0, 4) == "caff")
    return std::make_unique<SndfileDecoder>(source, all, "", patch_for_caf(source));
  return std::make_unique<SndfileDecoder>(source, all, source.path());
}

std::unique_ptr<AudioDecoder> open_sndfile(const ByteSource& source, ByteRange range) {
  return std::make_unique<SndfileDecoder>(source, range, "");
}

std::unique_ptr<AudioDecoder> open_unsized_wav(const ByteSource& source, const WavHeader& header) {
  return std::make_unique<SndfileDecoder>(source, ByteRange{0, source.size().value_or(0)}, "",
                                          SizePatch{header.bytes - 4, "\xFF\xFF\xFF\xFF"});
}

}  // namespace pl
