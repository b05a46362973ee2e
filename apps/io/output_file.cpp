#include "apps/io/output_file.h"

#include "api/os/file.h"
#include "apps/io/failure.h"
#include "apps/io/interruption.h"
#include "engine/error.h"

namespace pl {
namespace {

namespace fs = std::filesystem;

AtomicFile open_output(const fs::path& path) try {
  if (path == "-" || path == "/dev/stdout") return {"standard output", Descriptor(dup(STDOUT_FILENO))};
  return AtomicFile(path);
} catch (const WriteFault& fault) {
  throw_if_interrupted();  // opening a FIFO waits for its other end
  if (fault.is_full_disk()) throw Failure(path.string(), fault.cause(), fault.remedy());
  throw Error(path.string(), fault.cause(), fault.remedy());
}

[[noreturn]] void throw_failure(std::string_view name, const WriteFault& fault) {
  throw_if_interrupted();
  throw Failure(name, fault.cause(), fault.remedy());
}

Failure spool_failure(std::string_view name) {
  const std::string reason = describe_errno();
  return {name, fmt::format("cannot write its temporary file in {} ({})", scratch_folder().string(), reason),
          "set TMPDIR to a folder that has room, and where you may write"};
}

}  // namespace

OutputFile::OutputFile(const fs::path& path) : file_(open_output(path)) {}

bool OutputFile::is_pipe() const {
  const std::optional<FileStatus> status = file_status(file_.descriptor());
  return !status || status->kind != FileStatus::Kind::Regular;
}

bool OutputFile::is_terminal() const { return pl::is_terminal(file_.descriptor()); }

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    throw_if_interrupted();
    const Index written = write_some(descriptor(), bytes);
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EPIPE && capture_interruption()) {
      return;  // Ctrl-C ended the reader too, and the other outputs must still be completed.
    } else if (errno == EAGAIN || errno == EINTR) {
      // A signal may go to another thread, or come just before the wait, so look up now and then.
      while (!wait_to_write(descriptor(), std::chrono::milliseconds(100))) throw_if_interrupted();
    } else {
      fail();
    }
  }
}

void OutputFile::allow_seeking() {
  if (file_.is_draft()) return;
  spool_ = create_scratch_file();
  if (!spool_) throw spool_failure(name());
}

void OutputFile::write_at(Index offset, std::string_view bytes) {
  if (lseek(descriptor(), offset, SEEK_SET) < 0) fail();
  write(bytes);
}

void OutputFile::close() try {
  if (spool_) copy_spool();
  file_.close();
} catch (const WriteFault& fault) {
  throw_failure(name(), fault);
}

void OutputFile::commit() try { file_.commit(); } catch (const WriteFault& fault) {
  throw_failure(name(), fault);
}

void OutputFile::copy_spool() {
  const Descriptor spool = std::exchange(spool_, {});
  std::string block(std::size_t{1} << 16, '\0');
  for (Index offset = 0, got = 1; got > 0; offset += got) {
    got = read_at_offset(spool.get(), offset, block.data(), std::ssize(block));
    if (got < 0) fail();
    write(std::string_view(block).substr(0, got));
  }
}

void OutputFile::fail() const {
  if (spool_) throw spool_failure(name());
  throw_failure(name(), {name(), errno == EPIPE ? "the pipe was closed before the end" : "writing failed"});
}

}  // namespace pl
