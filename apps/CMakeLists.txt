find_package(CLI11 REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG)
find_package(spdlog REQUIRED)
pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)
pkg_check_modules(mosquitto REQUIRED IMPORTED_TARGET libmosquitto)
find_library(CSV_LIBRARY csv REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(pulseline ${sources})
# This is the top layer, so it may include any folder.
target_include_directories(pulseline PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(pulseline
  PRIVATE pulseline_api CLI11::CLI11 nlohmann_json::nlohmann_json PkgConfig::sndfile ${CSV_LIBRARY} Threads::Threads
          Boost::headers spdlog::spdlog PkgConfig::prometheus PkgConfig::mosquitto)
set_source_files_properties(cli/command_line.cpp PROPERTIES COMPILE_DEFINITIONS PULSELINE_VERSION="${PROJECT_VERSION}")

# The daemon serves these wherever it is installed: the examples as pipelines, and daemon/web/ as its pages.
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
find_file(CHART_JS_LICENSE copyright PATHS /usr/share/doc/libjs-chart.js NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(GLOB embedded CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.json)
file(GLOB_RECURSE pages CONFIGURE_DEPENDS daemon/web/*)
pulseline_embed(pulseline ${embedded} ${pages}
  apps/daemon/web/vendor/chart.js=${CHART_JS} apps/daemon/web/vendor/chart-license.txt=${CHART_JS_LICENSE}
  apps/daemon/web/microphone.html=${PROJECT_SOURCE_DIR}/examples/clients/microphone.html)
