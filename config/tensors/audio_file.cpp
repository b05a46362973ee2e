#include "config/tensors/audio_file.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <mutex>
#include <regex>

#include "engine/error.h"

namespace pl {
namespace {

SNDFILE* open_sound(const std::filesystem::path& path, SF_INFO& info) {
  // libsndfile keeps the cause of a failed open in a global.
  static std::mutex opening;
  const std::scoped_lock lock(opening);
  if (SNDFILE* file = sf_open(path.c_str(), SFM_READ, &info)) return file;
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
  SF_INFO info{};
  file_.reset(open_sound(path, info));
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
