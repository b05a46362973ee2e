# A toolchain file for 64-bit Windows. PULSELINE_MINGW, in the environment, names a conda-forge environment with MinGW.
# wine runs the tests.

set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER $ENV{PULSELINE_MINGW}/bin/x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER $ENV{PULSELINE_MINGW}/bin/x86_64-w64-mingw32-g++)
set(CMAKE_RC_COMPILER $ENV{PULSELINE_MINGW}/bin/x86_64-w64-mingw32-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)

# The binaries then need no DLL of MinGW's.
foreach(kind EXE SHARED MODULE)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT -static)
endforeach()

set(CMAKE_FIND_ROOT_PATH $ENV{PULSELINE_MINGW}/x86_64-w64-mingw32)
include(${CMAKE_CURRENT_LIST_DIR}/own_root.cmake)
