#include "config/files.h"

#include "config/file_contents.h"
#include "config/foreign_file.h"

namespace pl {

namespace fs = std::filesystem;

std::string_view Files::read(const fs::path& path) {
  if (!contents_.contains(path)) {
    constexpr double kStepsAByte = 8;
    paths_.push_back(path);
    const auto given = options_.files.find(path);
    const std::string_view bytes =
        given != options_.files.end() ? given->second : from_disk_.emplace_back(read_from_disk(path));
    const auto size = static_cast<double>(bytes.size());
    options_.limits.check(Limit::FileSize, size, "the file");
    spend_memory(size);
    allow_work(kStepsAByte * size);
    refuse_placeholder(bytes);
    contents_[path] = bytes;
  }
  // Each reader goes through it again.
  spend_work(static_cast<double>(contents_[path].size()) * cost::kByte);
  return contents_[path];
}

const Safetensors& Files::read_safetensors(const fs::path& path) {
  if (!archives_.contains(path)) archives_.emplace(path, Safetensors(read(path)));
  return archives_.at(path);
}

std::string_view Files::read_audio(const fs::path& path) {
  audio_.insert(path);
  return read(path);
}

std::string Files::read_from_disk(const fs::path& path) const {
  // One message for both cases, so that it does not tell what exists elsewhere.
  if (options_.root && !lies_within(path, *options_.root)) {
    throw options_.root->empty()
        ? Error("this pipeline may not read files", "write its weights inline, or allow a folder of models")
        : Error("there is no such file in the folder of models",
                "copy it there, and give its path from there");
  }
  // Only the user may name something that could keep the load waiting for ever.
  if (std::error_code ignored; paths_.size() > 1 && fs::is_other(path, ignored))
    throw Error("this is a device or a pipe", "name a file");
  return read_file(path, options_.limits);
}

}  // namespace pl
