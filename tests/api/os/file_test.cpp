#include "api/os/file.h"

#include <doctest/doctest.h>

#include <fstream>
#include <iterator>
#include <random>

#include "api/os/atomic_file.h"

namespace pl::test {
namespace {

namespace fs = std::filesystem;

/// A new folder, whose name has characters of two, three and four bytes.
struct ScratchFolder {
  fs::path path = scratch_folder() / ("größe-音-🎸-" + std::to_string(std::random_device{}()));
  ScratchFolder() { REQUIRE(fs::create_directory(path)); }
  ~ScratchFolder() { fs::remove_all(path); }
  auto count() const { return std::distance(fs::directory_iterator(path), {}); }
};

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

/// What a text mode would change, or take for the end.
const std::string kAwkwardBytes("a\nb\r\n\x1a\0z", 8);

TEST_CASE("a file is replaced only on commit, under a name in any script") {
  const ScratchFolder folder;
  const fs::path path = folder.path / "🎸.state";
  CHECK(path.filename().string() == "🎸.state");
  replace_file(path, "older");
  {
    AtomicFile abandoned(path);
    abandoned.write("never seen");
    CHECK(folder.count() == 2);
  }
  CHECK(contents_of(path) == "older");
  replace_file(path, kAwkwardBytes);
  CHECK(contents_of(path) == kAwkwardBytes);
  CHECK(folder.count() == 1);
}

TEST_CASE("a write that cannot begin names the remedy") {
  const ScratchFolder folder;
  CHECK_THROWS_WITH_AS(replace_file(folder.path / "no" / "x", ""), doctest::Contains("create its folder"),
                       WriteFault);
  CHECK_THROWS_AS(replace_file(folder.path, ""), WriteFault);
  CHECK(folder.count() == 0);
}

TEST_CASE("a file's status tells its kind, and is the same under each of its names") {
  const ScratchFolder folder;
  replace_file(folder.path / "a", "12345");
  replace_file(folder.path / "b", "12345");
  fs::create_hard_link(folder.path / "a", folder.path / "alias");
  const auto status = [&](const char* name) {
    return file_status(folder.path / name).value_or(FileStatus{});
  };
  CHECK(status("a").kind == FileStatus::Kind::Regular);
  CHECK(status("a").size == 5);
  CHECK(status(".").kind == FileStatus::Kind::Folder);
  CHECK(status("a").id == status("alias").id);
  CHECK(status("a").id != status("b").id);
  CHECK_FALSE(file_status(folder.path / "missing"));
}

TEST_CASE("reading at an offset leaves the position where it was") {
  const Descriptor file = create_scratch_file();
  REQUIRE(write_some(file.get(), kAwkwardBytes) == 8);
  std::string bytes(16, '-');
  CHECK(read_at_offset(file.get(), 1, bytes.data(), 2) == 2);
  REQUIRE(write_some(file.get(), "end") == 3);
  bytes.resize(read_at_offset(file.get(), 0, bytes.data(), std::ssize(bytes)));
  CHECK(bytes == kAwkwardBytes + "end");
}

}  // namespace
}  // namespace pl::test
