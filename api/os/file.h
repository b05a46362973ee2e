#pragma once

// The calls on files that differ by system. posix/ and windows/ each define them all. A call that fails sets
// `errno`. Files are binary, and child processes do not inherit them. On every system, "/dev/stdin" and
// "/dev/stdout" have the status of the standard streams.

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>
#include <utility>

#include "api/os/descriptor.h"

namespace pl {

struct FileStatus {
  /// `Stream` is a pipe, a socket, a terminal or another device.
  enum class Kind { Regular, Folder, Stream };

  Kind kind = Kind::Stream;
  std::int64_t size = 0;
  /// The device, and the file's number on it. All the names of a file give the same pair.
  std::pair<std::uint64_t, std::uint64_t> id;
  /// When its contents or its attributes last changed, in the system's own units.
  std::int64_t changed = 0;
};

/// Links are followed.
std::optional<FileStatus> file_status(const std::filesystem::path& path);
std::optional<FileStatus> file_status(int descriptor);
bool may_write(const std::filesystem::path& path);
bool is_terminal(int descriptor);

Descriptor open_to_read(const std::filesystem::path& path);
/// Opens something that exists, such as a FIFO, and does not empty it.
Descriptor open_to_write(const std::filesystem::path& path);
/// Fails if `path` exists. If `like` does, the new file gets its permissions, and its owner where allowed.
Descriptor create_file(const std::filesystem::path& path, const std::filesystem::path& like);

/// $TMPDIR, or else the system's folder for temporary files.
std::filesystem::path scratch_folder();
/// A file in that folder to write and read, which is gone once it is closed.
Descriptor create_scratch_file();

/// Both return the bytes that they moved, or -1. The first leaves the descriptor's position as it was.
std::int64_t read_at_offset(int descriptor, std::int64_t offset, void* target, std::int64_t bytes);
std::int64_t write_some(int descriptor, std::string_view bytes);

/// Each is false if the time ran out, or a signal came, before a read or a write could go ahead.
bool wait_to_read(int descriptor, std::chrono::milliseconds most);
bool wait_to_write(int descriptor, std::chrono::milliseconds most);

/// Waits until what was written is on the disk.
bool sync_file(int descriptor);
/// In one step, so that `to` is at all times either the old file or the new.
bool rename_over(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace pl
