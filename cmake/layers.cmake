# Compiler settings, and the rule that makes each source folder a library.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The same objects go into the command, the shared library and the Python module.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# The kernels are unrolled by hand, so -O3 would only lengthen the build.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, every checkout shares one cache. So does a build from Python, which may set a locale.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 CCACHE_SLOPPINESS=locale ${CCACHE_PROGRAM})
endif()

# A fused multiply-add rounds differently, so the compiler must never choose where one goes.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# This takes any reference that a function returns for one into its temporary arguments, such as a key.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()
if(PULSELINE_WERROR)
  add_compile_options(-Werror)
endif()
if(PULSELINE_SANITIZERS)
  add_compile_options(-fsanitize=${PULSELINE_SANITIZERS} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${PULSELINE_SANITIZERS})
endif()

# pulseline_layer(FOLDER [ABOVE folders...] [EXCEPT regex] [PUBLIC libraries...] [PRIVATE libraries...])
#
# Builds FOLDER as a library: pulseline_ops for ops, and pulseline_io for apps/io. Its include path holds only
# itself and the layers below it, so an include that points up the layers, or across them, does not compile.
# Sources whose paths match EXCEPT are left out.
function(pulseline_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "EXCEPT" "ABOVE;PUBLIC;PRIVATE")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  if(layer_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${layer_EXCEPT})
  endif()
  list(TRANSFORM sources PREPEND ${PROJECT_SOURCE_DIR}/)

  cmake_path(GET folder FILENAME name)
  cmake_path(GET folder PARENT_PATH parent)
  set(view ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${view}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${view}/${folder} SYMBOLIC)

  add_library(pulseline_${name} STATIC ${sources})
  target_include_directories(pulseline_${name} PUBLIC ${view})
  list(TRANSFORM layer_ABOVE PREPEND pulseline_)
  target_link_libraries(pulseline_${name} PUBLIC ${layer_ABOVE} ${layer_PUBLIC} PRIVATE ${layer_PRIVATE})
endfunction()
