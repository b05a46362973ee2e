/* counting_host LIBRARY FOLDER RATE AUDIO_PORTS CONTROLS
 *
 * Prints the allocations and the locks of loading a plug-in, and then those of its audio thread. That thread
 * is new, so a thread-local variable or a static one that is first used there counts too. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <lv2/core/lv2.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static _Thread_local long allocations, locks;

void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

void* malloc(size_t size) { return ++allocations, __libc_malloc(size); }
void* calloc(size_t count, size_t size) { return ++allocations, __libc_calloc(count, size); }
void* realloc(void* old, size_t size) { return ++allocations, __libc_realloc(old, size); }
void* aligned_alloc(size_t alignment, size_t size) { return ++allocations, __libc_memalign(alignment, size); }
int posix_memalign(void** result, size_t alignment, size_t size) {
  return (*result = aligned_alloc(alignment, size)) == NULL;
}
void free(void* old) { ++allocations, __libc_free(old); }

#define COUNT_LOCK(name, Lock)                              \
  int name(Lock* lock) {                                    \
    ++locks;                                                \
    return ((int (*)(Lock*))dlsym(RTLD_NEXT, #name))(lock); \
  }
COUNT_LOCK(pthread_mutex_lock, pthread_mutex_t)
COUNT_LOCK(pthread_mutex_trylock, pthread_mutex_t)
COUNT_LOCK(pthread_rwlock_rdlock, pthread_rwlock_t)
COUNT_LOCK(pthread_rwlock_wrlock, pthread_rwlock_t)
COUNT_LOCK(__cxa_guard_acquire, long long)

enum { kMostPorts = 8, kLongest = 20000 };

static const LV2_Descriptor* plugin;
static LV2_Handle instance;
static int audio_ports, control_ports;
static float audio[kMostPorts][kLongest], controls[kMostPorts];

static void* play(void* counts) {
  const uint32_t blocks[] = {0, 1, 64, 1000, 7, kLongest, 256, 3};
  const float values[] = {0.5F, 1, NAN, -1e30F, 0.25F, INFINITY, 1e30F, 0.5F};
  for (int turn = 0; turn < 8; ++turn) {
    for (int i = 0; i < control_ports; ++i) controls[i] = values[turn];
    for (int i = 0; i < audio_ports; ++i) {
      for (uint32_t t = 0; t < blocks[turn]; ++t) audio[i][t] = t == 500 ? NAN : (float)(t % 37) / 37;
      plugin->connect_port(instance, i, audio[i]);
    }
    if (turn == 6) plugin->activate(instance);
    plugin->run(instance, blocks[turn]);
  }
  ((long*)counts)[0] = allocations;
  ((long*)counts)[1] = locks;
  return NULL;
}

int main(int argc, char** argv) {
  if (argc != 6) return 2;
  void* library = dlopen(argv[1], RTLD_LAZY);
  plugin = ((LV2_Descriptor_Function)dlsym(library, "lv2_descriptor"))(0);
  const LV2_Feature* no_features[] = {NULL};
  instance = plugin->instantiate(plugin, atof(argv[3]), argv[2], no_features);
  if (instance == NULL) return 1;
  audio_ports = atoi(argv[4]);
  control_ports = atoi(argv[5]);
  for (int i = 0; i <= control_ports; ++i) plugin->connect_port(instance, audio_ports + i, &controls[i]);
  plugin->activate(instance);

  long counts[2];
  pthread_t thread;
  const long loading[] = {allocations, locks};
  pthread_create(&thread, NULL, play, counts);
  pthread_join(thread, NULL);
  plugin->cleanup(instance);
  dlclose(library);
  printf("%ld %ld %ld %ld\n", loading[0], loading[1], counts[0], counts[1]);
  return 0;
}
