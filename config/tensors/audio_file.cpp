#include "config/tensors/audio_file.h"

#include <fmt/format.h>
#include <sndfile.h>

#include <cstdlib>
#include <mutex>
#include <sstream>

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
  std::string log(16384, '\0');
  log.resize(sf_command(file, SFC_GET_LOG_INFO, log.data(), static_cast<int>(log.size())));
  std::istringstream lines(log);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    if (line.starts_with("*** Calculated frame count")) return true;
    if (!line.starts_with("data ") && !line.starts_with("SSND ") && !line.starts_with("Data Size")) continue;
    if (line.find("(should be") == std::string::npos) continue;
    return !is_unknown_wav_size(std::strtoll(line.c_str() + line.find(':') + 1, nullptr, 10));
  }
  return false;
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
