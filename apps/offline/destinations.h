#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <set>

#include "apps/io/signal_writer.h"
#include "apps/offline/inputs.h"

namespace pl {

/// One -o.
struct Destination {
  /// A position in the plan's outputs.
  Index output = 0;
  std::filesystem::path path;
  bool is_folder = false;
};

bool is_folder(const NamedPath& named);
void create_folders(const std::vector<Destination>& destinations);

/// The position of the output with this name; "" is the first. Throws an Error if there is none.
Index find_output(const Plan& plan, const std::string& name);

/// Throws an Error if --delayed is given, and the output has no delay.
void check_delay(const Port& output, const JobOptions& options);

/// Throws an Error if the name for --plot has an ending other than .svg.
void check_plot_name(const std::string& name);

/// The file that one signal goes to.
struct Target {
  std::filesystem::path path;
  FileFormat format;
};

/// In a folder, the file is named after the source. The format is the extension's, or `--output-format`, or
/// the input's if that can hold the signal, or else `.npy`.
Target choose_target(const Destination& destination, const SignalLayout& layout, const Source& source,
                     const JobOptions& options);

/// Keeps a run from writing over a file that it reads, or writing one file twice.
class PathClaims {
 public:
  /// A device and an inode.
  using FileId = std::pair<std::uint64_t, std::uint64_t>;

  void claim_for_reading(const std::filesystem::path& path);
  /// Throws an Error if the file is claimed for reading.
  void check_unread(const std::filesystem::path& path) const;
  /// Throws an Error if the file is claimed at all.
  void claim_for_writing(const std::filesystem::path& path);

 private:
  std::map<FileId, std::filesystem::path> read_;
  /// A claim is made between the large blocks of one job, and outlives them. On the common heap it would keep
  /// the next job from reusing their memory, so claims have an arena of their own.
  struct Written {
    std::pmr::monotonic_buffer_resource arena;
    std::pmr::set<std::pmr::string> paths{&arena};
  };
  std::unique_ptr<Written> written_ = std::make_unique<Written>();
};

}  // namespace pl
