#include "api/os/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace pl {
namespace {

namespace fs = std::filesystem;

/// One call moves at most this many bytes, since its count has 32 bits.
constexpr std::int64_t kMostBytes = 1 << 30;
/// As on POSIX, an open file may still be renamed, replaced or removed.
constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;

/// Sets `errno` from the last call to Windows.
void note_failure() {
  switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH: errno = ENOENT; break;
    case ERROR_ACCESS_DENIED:
    case ERROR_WRITE_PROTECT: errno = EACCES; break;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION: errno = EBUSY; break;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS: errno = EEXIST; break;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: errno = ENOSPC; break;
    case ERROR_BROKEN_PIPE:
    case ERROR_PIPE_NOT_CONNECTED:
    case ERROR_NO_DATA: errno = EPIPE; break;
    case ERROR_FILENAME_EXCED_RANGE: errno = ENAMETOOLONG; break;
    case ERROR_INVALID_NAME: errno = EINVAL; break;
    case ERROR_INVALID_HANDLE: errno = EBADF; break;
    default: errno = EIO;
  }
}

bool succeeded(BOOL result) {
  if (result == FALSE) note_failure();
  return result != FALSE;
}

HANDLE handle_of(int descriptor) { return reinterpret_cast<HANDLE>(_get_osfhandle(descriptor)); }

/// Without FILE_FLAG_BACKUP_SEMANTICS a folder could not be opened, even to ask what it is.
Descriptor open_file(const fs::path& path, DWORD access, DWORD disposition,
                     DWORD flags = FILE_FLAG_BACKUP_SEMANTICS, SECURITY_ATTRIBUTES* security = nullptr) {
  HANDLE handle = CreateFileW(path.c_str(), access, kShareAll, security, disposition, flags, nullptr);
  if (!succeeded(handle != INVALID_HANDLE_VALUE)) return {};
  Descriptor file(_open_osfhandle(reinterpret_cast<intptr_t>(handle), _O_BINARY | _O_NOINHERIT));
  if (!file) CloseHandle(handle);
  return file;
}

/// Who may use the file, as a security descriptor. Empty if there is no such file, or its disk keeps none.
std::vector<char> access_list_of(const fs::path& path) {
  DWORD size = 0;
  GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, nullptr, 0, &size);
  std::vector<char> list(size);
  if (GetFileSecurityW(path.c_str(), DACL_SECURITY_INFORMATION, list.data(), size, &size) == FALSE) return {};
  return list;
}

std::uint64_t from_halves(DWORD high, DWORD low) { return std::uint64_t{high} << 32 | low; }

}  // namespace

std::optional<FileStatus> file_status(const fs::path& path) {
  if (path == "/dev/stdin") return file_status(STDIN_FILENO);
  if (path == "/dev/stdout") return file_status(STDOUT_FILENO);
  // Opening a named pipe would use up the connection that its server waits for.
  if (path.native().starts_with(LR"(\\.\pipe\)")) return FileStatus{};
  const Descriptor file = open_file(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING);
  return file ? file_status(file.get()) : std::nullopt;
}

std::optional<FileStatus> file_status(int descriptor) {
  HANDLE handle = handle_of(descriptor);
  if (handle == INVALID_HANDLE_VALUE) return std::nullopt;
  if (GetFileType(handle) != FILE_TYPE_DISK) return FileStatus{};
  BY_HANDLE_FILE_INFORMATION file = {};
  if (!succeeded(GetFileInformationByHandle(handle, &file))) return std::nullopt;
  const bool is_folder = (file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  const FILETIME& written = file.ftLastWriteTime;
  return FileStatus{
      .kind = is_folder ? FileStatus::Kind::Folder : FileStatus::Kind::Regular,
      .size = static_cast<std::int64_t>(from_halves(file.nFileSizeHigh, file.nFileSizeLow)),
      .id = {file.dwVolumeSerialNumber, from_halves(file.nFileIndexHigh, file.nFileIndexLow)},
      .changed = static_cast<std::int64_t>(from_halves(written.dwHighDateTime, written.dwLowDateTime))};
}

bool may_write(const fs::path& path) { return static_cast<bool>(open_to_write(path)); }

// isatty would also be true of NUL.
bool is_terminal(int descriptor) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(descriptor), &mode) != FALSE;
}

Descriptor open_to_read(const fs::path& path) { return open_file(path, GENERIC_READ, OPEN_EXISTING); }

Descriptor open_to_write(const fs::path& path) {
  return open_file(path, GENERIC_WRITE, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL);
}

Descriptor create_file(const fs::path& path, const fs::path& like) {
  std::vector<char> list = access_list_of(like);
  SECURITY_ATTRIBUTES security{.nLength = sizeof(security), .lpSecurityDescriptor = list.data()};
  return open_file(path, GENERIC_WRITE, CREATE_NEW, FILE_ATTRIBUTE_NORMAL,
                   list.empty() ? nullptr : &security);
}

fs::path scratch_folder() {
  if (const wchar_t* folder = _wgetenv(L"TMPDIR"); folder != nullptr && *folder != L'\0') return folder;
  wchar_t folder[MAX_PATH + 2] = {};
  GetTempPathW(std::size(folder), folder);
  return folder;
}

Descriptor create_scratch_file() {
  const fs::path path = scratch_folder() / fmt::format("pulseline-{:08x}", std::random_device{}());
  return open_file(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW,
                   FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
}

// Windows moves the position even when a read names its offset, so it is put back.
std::int64_t read_at_offset(int descriptor, std::int64_t offset, void* target, std::int64_t bytes) {
  const std::int64_t position = _telli64(descriptor);
  if (position < 0 || _lseeki64(descriptor, offset, SEEK_SET) < 0) return -1;
  std::int64_t done = 0;
  int got = 1;
  while (done < bytes && got > 0) {
    got = _read(descriptor, static_cast<char*>(target) + done, std::min(bytes - done, kMostBytes));
    done += std::max(got, 0);
  }
  _lseeki64(descriptor, position, SEEK_SET);
  return got < 0 ? -1 : done;
}

// The C runtime's `write` reports a closed pipe as an invalid argument.
std::int64_t write_some(int descriptor, std::string_view bytes) {
  const DWORD size = std::min<std::int64_t>(std::ssize(bytes), kMostBytes);
  DWORD written = 0;
  if (!succeeded(WriteFile(handle_of(descriptor), bytes.data(), size, &written, nullptr))) return -1;
  return written;
}

// An anonymous pipe cannot be waited on, so this looks at it every millisecond. One that is closed is ready.
bool wait_to_read(int descriptor, std::chrono::milliseconds most) {
  using Clock = std::chrono::steady_clock;
  HANDLE handle = handle_of(descriptor);
  if (GetFileType(handle) != FILE_TYPE_PIPE) return true;
  for (const Clock::time_point end = Clock::now() + most; Clock::now() < end;) {
    DWORD waiting = 0;
    if (PeekNamedPipe(handle, nullptr, 0, nullptr, &waiting, nullptr) == FALSE || waiting > 0) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// Every write blocks until it is done.
bool wait_to_write(int /*descriptor*/, std::chrono::milliseconds /*most*/) { return true; }

bool sync_file(int descriptor) { return succeeded(FlushFileBuffers(handle_of(descriptor))); }

bool rename_over(const fs::path& from, const fs::path& to) {
  return succeeded(MoveFileExW(from.c_str(), to.c_str(), MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH));
}

}  // namespace pl
