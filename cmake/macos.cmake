# A toolchain file for macOS on Arm, with Zig's Clang and libc++. PULSELINE_MACOS, in the environment, names the folder
# that scripts/build-macos has filled.

set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_FIND_ROOT_PATH $ENV{PULSELINE_MACOS})
include(${CMAKE_CURRENT_LIST_DIR}/own_root.cmake)

set(CMAKE_C_COMPILER ${CMAKE_FIND_ROOT_PATH}/tools/cc)
set(CMAKE_CXX_COMPILER ${CMAKE_FIND_ROOT_PATH}/tools/c++)
set(CMAKE_AR ${CMAKE_FIND_ROOT_PATH}/tools/ar CACHE FILEPATH "")
set(CMAKE_RANLIB ${CMAKE_FIND_ROOT_PATH}/tools/ranlib CACHE FILEPATH "")
# CMake insists on one, though nothing is installed.
set(CMAKE_INSTALL_NAME_TOOL /bin/false CACHE FILEPATH "")
# Zig would add UBSan to an unoptimised build, and debugging information to any.
foreach(language C CXX)
  set(CMAKE_${language}_FLAGS_INIT "-fno-sanitize=undefined -g0")
endforeach()
