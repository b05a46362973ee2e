cmake_minimum_required(VERSION 3.21)
project(pulseline VERSION 0.1.0 DESCRIPTION "Runs whole-clip signal models live" LANGUAGES CXX)

option(PULSELINE_APPS "Build the pulseline command" ${PROJECT_IS_TOP_LEVEL})
option(PULSELINE_SOUND_CARDS "Let the command use sound cards, through RtAudio" ON)
option(PULSELINE_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
set(PULSELINE_PYTHON "" CACHE FILEPATH "An interpreter, with nanobind, for which to build the Python module")
option(PULSELINE_WERROR "Treat warnings as errors" OFF)
set(PULSELINE_SANITIZERS "" CACHE STRING "The value of -fsanitize=, such as address,undefined")

include(cmake/layers.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Protobuf REQUIRED)
find_library(ONNX_PROTO_LIBRARY onnx_proto REQUIRED)
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)

pulseline_layer(engine PUBLIC fmt::fmt)
pulseline_layer(pulse ABOVE engine)
pulseline_layer(ops ABOVE pulse PRIVATE Eigen3::Eigen hwy::hwy)
pulseline_layer(config ABOVE ops
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::sndfile ${ONNX_PROTO_LIBRARY} protobuf::libprotobuf)
pulseline_layer(api ABOVE config PUBLIC Threads::Threads)

# The kernels hold arrays of vectors, which SVE forbids. The other two would only lengthen the build.
target_compile_definitions(pulseline_ops PRIVATE EIGEN_MPL2_ONLY
  "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
target_compile_definitions(pulseline_config PRIVATE ONNX_ML=1 ONNX_NAMESPACE=onnx)

add_subdirectory(api/abi)
if(PULSELINE_APPS)
  add_subdirectory(apps)
endif()
if(PULSELINE_PYTHON OR SKBUILD)
  add_subdirectory(python)
endif()
if(PULSELINE_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
