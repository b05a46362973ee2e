#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "bindings.h"
#include "config/audio/decoder.h"
#include "config/audio/wav_header.h"
#include "engine/error.h"

namespace pl::python {
namespace {

/// A file that Python reads, as `read(offset, count)`. It may be in an object store.
class PythonSource final : public ByteSource {
 public:
  PythonSource(nb::callable read, Index size, std::filesystem::path name)
      : read_(std::move(read)), size_(size), name_(std::move(name)) {}

  std::optional<Index> size() const override { return size_; }
  Index position() const override { return position_; }
  const std::filesystem::path& path() const override { return no_path_; }
  const std::filesystem::path& file_name() const override { return name_; }
  void skip(Index bytes) override { position_ += bytes; }

  std::string_view peek(Index least) override {
    constexpr Index kBlockBytes = Index{1} << 18;
    if (std::min(position_ + least, size_) > block_start_ + std::ssize(block_)) {
      block_ = bytes_at(position_, std::max(least, kBlockBytes));
      block_start_ = position_;
    }
    return std::string_view(block_).substr(position_ - block_start_);
  }

  void read_at(Index offset, void* target, Index bytes) const override {
    const auto got = nb::cast<nb::bytes>(read_(offset, bytes));
    if (static_cast<Index>(got.size()) != bytes) throw Error("the file has shrunk", "run it again");
    std::copy_n(got.c_str(), bytes, static_cast<char*>(target));
  }

 private:
  nb::callable read_;
  Index size_;
  std::filesystem::path name_;
  std::filesystem::path no_path_;
  std::string block_;
  Index block_start_ = 0;
  Index position_ = 0;
};

struct AudioFile {
  AudioFile(nb::callable read, Index size, std::filesystem::path name)
      : source(std::move(read), size, std::move(name)), decoder(open_audio(source)) {}

  PythonSource source;
  std::unique_ptr<AudioDecoder> decoder;
};

/// The array holds float32 or float64.
Frames read_frames(AudioFile& file, const nb::ndarray<nb::c_contig, nb::device::cpu>& block) {
  return file.decoder->read(block.itemsize() == sizeof(float) ? DType::Float32 : DType::Float64, block.data(),
                            static_cast<Index>(block.size()) / file.decoder->info().channels);
}

std::optional<std::string> describe_damage(const AudioFile& file) {
  const std::optional<AudioDamage>& damage = file.decoder->damage();
  return damage ? std::optional(damage->cause + "; " + damage->remedy) : std::nullopt;
}

}  // namespace

void bind_audio(nb::module_& module) {
  nb::class_<AudioFile>(module, "AudioFile")
      .def(nb::init<nb::callable, Index, std::filesystem::path>())
      .def_prop_ro("channels", [](const AudioFile& file) { return file.decoder->info().channels; })
      .def_prop_ro("rate", [](const AudioFile& file) { return file.decoder->info().rate; })
      .def("read", read_frames)
      .def("damage", describe_damage);
  module.def("wav_header", [](Index channels, Index rate, Frames frames) {
    const std::string header =
        format_wav_header({.channels = channels, .rate = rate, .has_room_for_rf64 = true}, frames);
    return nb::bytes(header.data(), header.size());
  });
}

}  // namespace pl::python
