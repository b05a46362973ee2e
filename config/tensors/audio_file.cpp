#include "config/tensors/audio_file.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <algorithm>
#include <mutex>
#include <regex>

#include "engine/error.h"

namespace pl {
namespace {

/// libsndfile keeps the cause of a failed open in a global.
std::mutex opening;

AudioFile::InMemory& contents_of(void* user) { return *static_cast<AudioFile::InMemory*>(user); }

SF_VIRTUAL_IO memory_reader() {
  return {.get_filelen = [](void* user) -> sf_count_t { return std::ssize(contents_of(user).bytes); },
          .seek = [](sf_count_t offset, int whence, void* user) -> sf_count_t {
            auto& [bytes, position] = contents_of(user);
            const sf_count_t size = std::ssize(bytes);
            const sf_count_t origin = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? position : size;
            return position = origin + std::clamp(offset, -origin, size - origin);
          },
          .read = [](void* target, sf_count_t count, void* user) -> sf_count_t {
            auto& [bytes, position] = contents_of(user);
            const auto copied =
                static_cast<sf_count_t>(bytes.copy(static_cast<char*>(target), count, position));
            position += copied;
            return copied;
          },
          .tell = [](void* user) -> sf_count_t { return contents_of(user).position; }};
}

[[noreturn]] void refuse_sound() {
  std::string cause = sf_strerror(nullptr);
  if (cause.ends_with('.')) cause.pop_back();
  if (sf_error(nullptr) == SF_ERR_SYSTEM) {
    throw Error(fmt::format("cannot read the file ({})", cause), "check its path and permissions");
  }
  throw Error(fmt::format("cannot read the file as audio ({})", cause),
              "copy it again if it is damaged, or convert it to WAV or FLAC");
}

/// libsndfile quietly shortens a data chunk that overruns the file. Only its log tells, in a line such as
/// "data : 17640 (should be 944)".
bool data_overruns_file(SNDFILE* file) {
  // WAV, AIFF, AU and RF64 in turn.
  static const std::regex mismatch(
      R"((?:data|SSND|Data Size|Riff size) +: (\d{1,18}) \(should be (\d{1,18})\))");
  std::string log(16384, '\0');
  log.resize(sf_command(file, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size())));
  std::smatch sizes;
  if (!std::regex_search(log, sizes, mismatch)) return false;
  const std::int64_t stated = std::stoll(sizes[1]);
  return stated > std::stoll(sizes[2]) && !is_unknown_wav_size(stated);
}

}  // namespace

AudioFile::AudioFile(const std::filesystem::path& path) : file_(nullptr, sf_close) {
  open([&](SF_INFO& info) { return sf_open(path.c_str(), SFM_READ, &info); });
}

AudioFile::AudioFile(InMemory contents)
    : contents_(std::make_unique<InMemory>(contents)), file_(nullptr, sf_close) {
  SF_VIRTUAL_IO reader = memory_reader();
  open([&](SF_INFO& info) { return sf_open_virtual(&reader, SFM_READ, &info, contents_.get()); });
}

template <class Open>
void AudioFile::open(const Open& open_sound) {
  SF_INFO info{};
  const std::scoped_lock lock(opening);
  file_.reset(open_sound(info));
  if (!file_) refuse_sound();
  channels_ = info.channels;
  rate_ = info.samplerate;
  if (info.frames != SF_COUNT_MAX) frames_ = info.frames;
  const int encoding = info.format & SF_FORMAT_SUBMASK;
  if (encoding == SF_FORMAT_PCM_32 || encoding == SF_FORMAT_DOUBLE) precision_ = DType::Float64;
  // The length of an MP3 may be an estimate.
  length_is_exact_ = frames_ && (info.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG;
  is_truncated_ = data_overruns_file(file_.get());
}

Frames AudioFile::read(DType dtype, void* target, Frames most) {
  const Frames frames = dtype == DType::Float32
                            ? sf_readf_float(file_.get(), static_cast<float*>(target), most)
                            : sf_readf_double(file_.get(), static_cast<double*>(target), most);
  frames_read_ += frames;
  if (frames < most && length_is_exact_ && frames_read_ < frames_) is_truncated_ = true;
  return frames;
}

}  // namespace pl
