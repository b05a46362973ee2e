# What the build does differently on each system.

# The folder of api/os/ that is not built.
set(PULSELINE_OTHER_SYSTEM windows)
# How a binary names its own folder, to find a library there.
set(PULSELINE_ORIGIN $ORIGIN)

if(WIN32)
  set(PULSELINE_OTHER_SYSTEM posix)
  add_compile_definitions(NOMINMAX _FILE_OFFSET_BITS=64)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
      message(FATAL_ERROR "This MinGW does not read paths as UTF-8. Use GCC 13 or later, as scripts/test-windows does.")
    endif()
    # GCC aligns the stack to only 16 bytes here, yet spills AVX vectors with moves that need 32. A unity unit has
    # more sections than a plain object file can hold.
    add_compile_options(-Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
  endif()
elseif(APPLE)
  set(PULSELINE_ORIGIN @loader_path)
endif()

# A conda environment's compiler has a C library of its own, with which the system's libraries do not mix.
set(conda "$ENV{CONDA_PREFIX}")
cmake_path(IS_PREFIX conda ${CMAKE_CXX_COMPILER} is_in_conda)
if(conda AND is_in_conda)
  list(PREPEND CMAKE_PREFIX_PATH ${conda})
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()
