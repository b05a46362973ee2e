// Counts allocations at malloc, so that Eigen's and the C library's are seen as well as operator new's.

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

#include "support/signals.h"

namespace {
thread_local std::int64_t allocations = 0;
}

std::int64_t pl::test::allocation_count() { return allocations; }

#if defined(__has_feature)
#define PULSELINE_HAS_FEATURE(name) __has_feature(name)
#else
#define PULSELINE_HAS_FEATURE(name) 0
#endif

#ifdef _WIN32
// The C runtime's malloc cannot be replaced here, so only operator new is counted.
void* operator new(std::size_t size) {
  ++allocations;
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, std::align_val_t alignment) {
  ++allocations;
  if (void* memory = _aligned_malloc(size, static_cast<std::size_t>(alignment))) return memory;
  throw std::bad_alloc();
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept { _aligned_free(memory); }
#else
// NOLINTBEGIN(bugprone-reserved-identifier,readability-*,cert-dcl*): these names are the runtime's own.
extern "C" {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    PULSELINE_HAS_FEATURE(address_sanitizer) || PULSELINE_HAS_FEATURE(thread_sanitizer)
void __sanitizer_malloc_hook(const volatile void*, std::size_t) { ++allocations; }
#else
// The C++ runtime must see these, though the project's names are hidden by default.
#pragma GCC visibility push(default)
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_realloc(void*, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t size) noexcept { return ++allocations, __libc_malloc(size); }
void* calloc(std::size_t count, std::size_t size) noexcept {
  return ++allocations, __libc_calloc(count, size);
}
void* realloc(void* old, std::size_t size) noexcept { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return ++allocations, __libc_memalign(alignment, size);
}
int posix_memalign(void** result, std::size_t alignment, std::size_t size) noexcept {
  *result = aligned_alloc(alignment, size);
  return *result == nullptr ? ENOMEM : 0;
}
#pragma GCC visibility pop
#endif
}
// NOLINTEND(bugprone-reserved-identifier,readability-*,cert-dcl*)
#endif
