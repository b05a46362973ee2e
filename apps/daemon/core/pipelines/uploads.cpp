#include "apps/daemon/core/pipelines/uploads.h"

#include "api/os/atomic_file.h"
#include "apps/net/url.h"
#include "config/file_contents.h"
#include "pulse/run/state_file.h"

namespace pl {

namespace fs = std::filesystem;

fs::path Uploads::path_of(const std::string& name) const {
  return folder_ / (percent_encoded(name) + ".put");
}

void Uploads::save(const Upload& upload) const {
  SavedState saved;
  saved.identity = upload.replaces;
  saved.records["put"] = {.frames = upload.body, .state = upload.target};
  fs::create_directories(folder_);
  replace_file(path_of(upload.name), encode_state(saved));
}

void Uploads::remove(const std::string& name) const { fs::remove(path_of(name)); }

std::vector<std::string> Uploads::names() const {
  std::vector<std::string> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, absent)) {
    const fs::path& path = entry.path();
    const std::optional<std::string> name = percent_decoded(path.stem().string());
    if (name && path.extension() == ".put") found.push_back(*name);
  }
  return found;
}

Upload Uploads::read(const std::string& name) const {
  SavedState saved = decode_state(read_file(path_of(name)));
  SavedState::Record& record = saved.records["put"];
  return {name, std::move(record.state), std::move(record.frames), saved.identity};
}

}  // namespace pl
