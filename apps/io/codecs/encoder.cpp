#include "apps/io/codecs/encoder.h"

#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>

#include "apps/io/failure.h"
#include "apps/io/formats/pcm.h"
#include "apps/io/text.h"
#include "engine/error.h"

namespace pl {
namespace {

/// Lets libsndfile write to an OutputFile. Its encoders overlook some failed writes, so the first is kept.
struct VirtualFile {
  OutputFile& file;
  sf_count_t position = 0;
  sf_count_t size = 0;
  std::exception_ptr failure;

  static VirtualFile& from(void* self) { return *static_cast<VirtualFile*>(self); }

  sf_count_t seek(sf_count_t offset, int whence) {
    return position = offset + (whence == SEEK_CUR ? position : whence == SEEK_END ? size : 0);
  }

  sf_count_t write(const void* data, sf_count_t bytes) try {
    file.write_at(position, {static_cast<const char*>(data), static_cast<std::size_t>(bytes)});
    size = std::max(size, position += bytes);
    return bytes;
  } catch (...) {
    if (!failure) failure = std::current_exception();
    return 0;
  }

  SNDFILE* open(SF_INFO info) {
    SF_VIRTUAL_IO calls{
        .get_filelen = [](void* self) { return from(self).size; },
        .seek = [](sf_count_t offset, int whence, void* self) { return from(self).seek(offset, whence); },
        .read = [](void*, sf_count_t, void*) { return sf_count_t{0}; },
        .write = [](const void* data, sf_count_t bytes, void* self) { return from(self).write(data, bytes); },
        .tell = [](void* self) { return from(self).position; }};
    return sf_open_virtual(&calls, SFM_WRITE, &info, this);
  }
};

class Encoder final : public SignalWriter {
 public:
  Encoder(OutputFile& file, FrameType type, const SF_INFO& info, std::optional<Index> bits)
      : target_{file}, type_(std::move(type)), bits_(bits.value_or(0)), quantise_(bits.value_or(32)) {
    file.allow_seeking();
    sound_.reset(target_.open(info));
    rethrow_failure();
    if (!sound_) {
      throw Error(fmt::format("the format cannot hold {} at {} Hz ({})", count_of(info.channels, "channel"),
                              info.samplerate, sf_strerror(nullptr)),
                  "write a .wav or a .npy instead");
    }
    // A PEAK chunk holds the time of day, so no two runs would give the same file.
    sf_command(sound_.get(), SFC_SET_ADD_PEAK_CHUNK, nullptr, SF_FALSE);
    // Otherwise a FLAC of no frames would be left without its header.
    if ((info.format & SF_FORMAT_TYPEMASK) == SF_FORMAT_FLAC) {
      sf_command(sound_.get(), SFC_UPDATE_HEADER_NOW, nullptr, 0);
    }
  }

  void write(const std::byte* frames, Frames count) override {
    // The Vorbis encoder puts a whole call's frames on the stack.
    constexpr Frames kMostAtOnce = 8192;
    for (Frames done = 0; done < count; done += kMostAtOnce) {
      const Frames part = std::min(kMostAtOnce, count - done);
      const Frames written = encode(frames + done * type_.bytes(), part);
      rethrow_failure();
      if (written != part)
        throw Failure(target_.file.name(), sf_strerror(sound_.get()), "write a .wav or a .npy instead");
    }
  }

  void finish() override {
    sound_.reset();
    rethrow_failure();
  }

  std::vector<std::string> warnings() const override { return quantise_.warnings(); }

 private:
  Frames encode(const std::byte* frames, Frames count) {
    if (bits_ > 0) {
      integers_.clear();
      for_each_value(type_, frames, count,
                     [&](double value) { integers_.push_back(quantise_(value) << (32 - bits_)); });
      return sf_writef_int(sound_.get(), integers_.data(), count);
    }
    return type_.dtype == DType::Float32
               ? sf_writef_float(sound_.get(), reinterpret_cast<const float*>(frames), count)
               : sf_writef_double(sound_.get(), reinterpret_cast<const double*>(frames), count);
  }

  void rethrow_failure() const {
    if (target_.failure) std::rethrow_exception(target_.failure);
  }

  VirtualFile target_;
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> sound_{nullptr, sf_close};
  FrameType type_;
  Index bits_;
  Quantiser quantise_;
  std::vector<int> integers_;
};

int sndfile_format(std::string_view name, std::optional<Index> bits) {
  static const std::map<std::string_view, int> formats = {{"flac", SF_FORMAT_FLAC},
                                                          {"aiff", SF_FORMAT_AIFF},
                                                          {"aif", SF_FORMAT_AIFF},
                                                          {"au", SF_FORMAT_AU},
                                                          {"caf", SF_FORMAT_CAF},
                                                          {"w64", SF_FORMAT_W64},
                                                          {"ogg", SF_FORMAT_OGG | SF_FORMAT_VORBIS},
                                                          {"opus", SF_FORMAT_OGG | SF_FORMAT_OPUS},
                                                          {"mp3", SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III}};
  const int format = formats.at(name);
  const bool is_lossy = (format & SF_FORMAT_SUBMASK) != 0;
  if (is_lossy ? bits.has_value() : format == SF_FORMAT_FLAC && bits == 32) {
    throw Error(fmt::format("{} has no samples of {} bits", name, bits.value_or(0)), "leave out --bits");
  }
  if (is_lossy) return format;
  if (!bits) return format | SF_FORMAT_FLOAT;
  return format | (bits == 16 ? SF_FORMAT_PCM_16 : bits == 24 ? SF_FORMAT_PCM_24 : SF_FORMAT_PCM_32);
}

}  // namespace

std::unique_ptr<SignalWriter> open_encoder(OutputFile& file, std::string_view format, const FrameType& type,
                                           int rate, std::optional<Index> bits) {
  if (format == "flac" && !bits) bits = 24;
  const SF_INFO info{
      .samplerate = rate, .channels = static_cast<int>(type.size()), .format = sndfile_format(format, bits)};
  return std::make_unique<Encoder>(file, type, info, bits);
}

}  // namespace pl
