#include "apps/daemon/http/temporary_folder.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "apps/io/failure.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolderPrefix = "pulseline-posted-file-";

Descriptor open_folder(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

}  // namespace

TemporaryFolder::TemporaryFolder()
    : path_(fs::temp_directory_path() / fmt::format("{}XXXXXX", kFolderPrefix)) {
  if (mkdtemp(path_.data()) == nullptr) {
    throw Failure(path_, fmt::format("cannot make the folder ({})", describe_errno()),
                  "set TMPDIR to a folder where the daemon may write");
  }
  lock_ = open_folder(path_);
  flock(lock_.get(), LOCK_EX);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::hidden_in(std::string text) const {
  for (std::size_t at; (at = text.find(path_ + "/")) != std::string::npos;) text.erase(at, path_.size() + 1);
  return text;
}

void TemporaryFolder::remove_abandoned() {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::temp_directory_path(ignored), ignored)) {
    // An empty one may be so new that its daemon has yet to lock it.
    if (!entry.path().filename().string().starts_with(kFolderPrefix) || fs::is_empty(entry, ignored))
      continue;
    const Descriptor folder = open_folder(entry);
    struct stat status = {};
    const bool is_ours = fstat(folder.get(), &status) == 0 && status.st_uid == geteuid();
    if (is_ours && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) fs::remove_all(entry, ignored);
  }
}

}  // namespace pl
