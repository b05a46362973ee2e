#include "apps/daemon/folders.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <filesystem>

#include "api/os/descriptor.h"
#include "apps/daemon/http/temporary_folder.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

void make_writable_folder(const std::string& folder) {
  if (folder.empty()) return;
  std::error_code fault;
  fs::create_directories(folder, fault);
  if (!fault && access(folder.c_str(), W_OK) == 0) return;
  throw Error(folder,
              fmt::format("cannot write in the folder ({})", fault ? fault.message() : describe_errno()),
              "choose a place where the daemon may write");
}

/// The folder may hold a user's own files too, so only names that the daemon gives are touched.
void tidy_folder(const fs::path& folder) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with(".pulseline-") && name.ends_with(".part")) fs::remove(entry, ignored);
    // Earlier versions let everyone read these, and a file that is replaced keeps its mode.
    if (name.ends_with(".state") || name.ends_with(".state.unused") || name.starts_with(".mqtt-")) {
      fs::permissions(entry, fs::perms::group_all | fs::perms::others_all,
                      fs::perm_options::remove | fs::perm_options::nofollow, ignored);
    }
  }
}

}  // namespace

void prepare_folders(const ServeOptions& options) {
  // Recordings and checkpoints hold people's voices.
  umask(S_IRWXG | S_IRWXO);
  make_writable_folder(options.state);
  make_writable_folder(options.record);
  std::error_code absent;
  tidy_folder(options.state);
  for (const fs::directory_entry& pipeline : fs::directory_iterator(options.state, absent))
    tidy_folder(pipeline);
  for (const fs::directory_entry& pipeline : fs::directory_iterator(options.record, absent))
    tidy_folder(pipeline.path() / "files");
  TemporaryFolder::remove_abandoned();
}

}  // namespace pl
